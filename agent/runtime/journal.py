"""The journal's SQLite file: calls, what was paid for them, the pages read and each task's trace."""

import contextlib
import sqlite3
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import orjson

from leadline.agent.common.records import digest
from leadline.agent.common.secrets import redact, redact_json
from leadline.agent.errors import InputError, StorageError
from leadline.agent.model.usage import Unanswered, Usage
from leadline.agent.runtime.trace import Span
from leadline.agent.search.base import Page

_SCHEMA = """
CREATE TABLE IF NOT EXISTS calls (
    key TEXT PRIMARY KEY, task_id TEXT, repeat INTEGER, kind TEXT, identity TEXT, request BLOB, answer BLOB);
CREATE TABLE IF NOT EXISTS payments (role TEXT, is_model INTEGER, tokens INTEGER, estimated INTEGER, usd REAL);
CREATE TABLE IF NOT EXISTS pages (id TEXT PRIMARY KEY, url TEXT, title TEXT, published TEXT, text TEXT);
CREATE TABLE IF NOT EXISTS traces (task_id TEXT, repeat INTEGER, spans BLOB, PRIMARY KEY (task_id, repeat));
"""
_UNANSWERED = 2  # in the column `estimated`, beside 0 and 1


@dataclass(frozen=True, slots=True)
class Call:
    key: str
    task_id: str
    repeat: int
    kind: str  # "model", "search", "read", "verdicts"...
    identity: str  # of the model, engine or judge that answers
    request: Any


@dataclass(frozen=True, slots=True)
class Paid:
    """What a run itself paid for, before and after any resume."""

    calls: int = 0
    tokens: int = 0
    estimated_tokens: int = 0
    usd: float | None = 0.0  # None if any price is unknown
    known_usd: float = 0.0
    unanswered_calls: int = 0  # part of `calls`
    unanswered_usd: float = 0.0  # part of `usd`


class Journal:
    def __init__(self, path: Path | None, *, write: bool = False) -> None:
        """With no path, the journal lives in memory."""
        self._path = path
        self._write = write
        address = f"{path.resolve().as_uri()}?mode={'rwc' if write else 'ro'}" if path else ":memory:"
        try:
            self._db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
            self._db.execute("PRAGMA trusted_schema = OFF")
            if write or not path:
                self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")
            self._db.execute("SELECT 1 FROM calls LIMIT 1")
        except sqlite3.Error as error:
            raise InputError(f"The call journal {path} cannot be opened: {error}.") from None

    def answer(self, key: str) -> Any | None:
        row = self._db.execute("SELECT answer FROM calls WHERE key = ?", (key,)).fetchone()
        return _load(row[0]) if row else None

    def request(self, key: str) -> Any | None:
        row = self._db.execute("SELECT request FROM calls WHERE key = ?", (key,)).fetchone()
        return _load(row[0]) if row else None

    def record(self, call: Call, answer: Any) -> None:
        row = (call.key, call.task_id, call.repeat, call.kind, call.identity)
        blobs = (redact_json(orjson.dumps(call.request)), redact_json(orjson.dumps(answer)))
        self._store("INSERT OR IGNORE INTO calls VALUES (?, ?, ?, ?, ?, ?, ?)", row + blobs)

    def calls(self, kind: str, task: tuple[str, int] | None = None) -> Iterator[Call]:
        """Yield the calls of one kind, of the whole run or of one task and repeat, oldest first."""
        query = "SELECT key, task_id, repeat, kind, identity, request FROM calls WHERE kind = ?"
        query += " AND task_id = ? AND repeat = ?" if task else ""
        for key, task_id, repeat, _, identity, request in self._db.execute(query, (kind, *(task or ()))):
            yield Call(key, task_id, repeat, kind, identity, _load(request))

    def pay(self, role: str, usage: Usage | None, usd: float | None) -> None:
        """Record a model call, or with no usage a tool's fee."""
        counts: tuple[int, int, int] = (1, usage.tokens, usage.estimated) if usage else (0, 0, 0)
        if isinstance(usage, Unanswered):
            counts = (1, 0, _UNANSWERED)
        self._store("INSERT INTO payments VALUES (?, ?, ?, ?, ?)", (role, *counts, usd))

    def sum_payments(self, role: str | None = None) -> Paid:
        calls, tokens, estimated, usd, unpriced, unanswered, unanswered_usd = self._db.execute(
            "SELECT TOTAL(is_model), TOTAL(tokens * (estimated = 0)), TOTAL(tokens * (estimated = 1)), TOTAL(usd),"
            " COUNT(*) - COUNT(usd), TOTAL(estimated = :unanswered), TOTAL(usd * (estimated = :unanswered))"
            " FROM payments WHERE :role IS NULL OR role || '/' LIKE :role || '/%'",
            {"role": role, "unanswered": _UNANSWERED},
        ).fetchone()
        counts = int(calls), int(tokens), int(estimated)
        return Paid(*counts, None if unpriced else usd, usd, int(unanswered), unanswered_usd)

    def store_page(self, page: Page) -> str:
        """Store a page once, however many tasks read it, and return its id."""
        page_id = digest(page.url, page.title, page.text)
        row = (page_id, redact(page.url), redact(page.title), page.published, redact(page.text))
        self._store("INSERT OR IGNORE INTO pages VALUES (?, ?, ?, ?, ?)", row)
        return page_id

    def page(self, page_id: str) -> Page | None:
        return next(self._pages("WHERE id = ?", page_id), None)

    def page_at(self, url: str) -> Page | None:
        return next(self._pages("WHERE url = ?", url), None)

    def pages(self) -> Iterator[Page]:
        return self._pages("ORDER BY url, id")

    def _pages(self, clause: str, *values: str) -> Iterator[Page]:
        for url, title, published, text in self._db.execute(
            f"SELECT url, title, published, text FROM pages {clause}", values
        ):
            yield Page(url=redact(url), title=redact(title), published=published, text=redact(text))

    def store_trace(self, task_id: str, repeat: int, spans: Sequence[Span]) -> None:
        blob = redact_json(orjson.dumps(spans, default=str, option=orjson.OPT_NON_STR_KEYS))
        self._store("INSERT OR REPLACE INTO traces VALUES (?, ?, ?)", (task_id, repeat, blob))

    def trace(self, task_id: str, repeat: int) -> list[Span]:
        stored = self.read_raw_trace(task_id, repeat)
        spans = [Span(**span) for span in stored]
        if stored and "gave_up" not in stored[0]:
            _migrate_gave_up([span for span in spans if span.kind == "model"])
        return spans

    def store_judge_trace(self, task_id: str, repeat: int, spans: Sequence[Span]) -> None:
        """It is kept under a negative repeat, so that whatever copies a task's traces copies this one too."""
        self.store_trace(task_id, -1 - repeat, spans)

    def judge_trace(self, task_id: str, repeat: int) -> list[Span]:
        return self.trace(task_id, -1 - repeat)

    def read_raw_trace(self, task_id: str, repeat: int) -> list[dict[str, Any]]:
        """The fields of each span, for a reader of many traces: building spans costs more than parsing them."""
        query = "SELECT spans FROM traces WHERE task_id = ? AND repeat = ?"
        row = self._db.execute(query, (task_id, repeat)).fetchone()
        return _load(row[0]) if row else []

    def _store(self, statement: str, values: Sequence[object]) -> None:
        try:
            self._db.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise StorageError(self._path, error) from None

    def copy_to(self, other: "Journal", *, payments: bool = False) -> None:
        """Copy everything to an empty journal. The payments stay with the run that made them."""
        try:
            self._db.backup(other._db)
        except sqlite3.OperationalError as error:
            raise StorageError(other._path, error) from None
        if not payments:
            other._store("DELETE FROM payments", ())

    def copy_tasks(self, other: "Journal", task_ids: Container[str]) -> None:
        """Copy in the calls and traces of some tasks, and the pages."""
        with self._transaction():
            self._insert(other, "pages")
            for table, column in (("calls", 1), ("traces", 0)):
                self._insert(other, table, lambda row, column=column: row[column] in task_ids)

    def merge(self, other: "Journal", name: str) -> None:
        """Copy in everything, payments too. Merging the same name again adds nothing."""
        with self._transaction():
            self._db.execute("CREATE TABLE IF NOT EXISTS absorbed (name TEXT PRIMARY KEY)")
            if self._db.execute("INSERT OR IGNORE INTO absorbed VALUES (?)", (name,)).rowcount:
                for table in ("calls", "payments", "pages", "traces"):
                    self._insert(other, table)

    def _insert(self, other: "Journal", table: str, wanted: Callable[..., bool] = bool) -> None:
        for row in filter(wanted, other._db.execute(f"SELECT * FROM {table}")):
            self._store(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._store("BEGIN IMMEDIATE", ())
        with self._db:  # rolls back on an error
            yield
            self._store("COMMIT", ())

    def close(self) -> None:
        if self._write:
            # One plain file can be copied, and read from a read-only folder. A reader may prevent it.
            with contextlib.suppress(sqlite3.OperationalError):
                self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self._db.close()


def _load(blob: bytes) -> Any:
    """Release 0.1.0 stored keys that it did not know for keys."""
    return orjson.loads(redact_json(blob))


def _migrate_gave_up(calls: Sequence[Span]) -> None:
    """Release 0.1.0 did not store `gave_up`. Its turns were adjacent calls, with at most four rejected replies."""
    for _, group in groupby(calls, lambda span: (span.role, span.name, span.lane, span.step)):
        rejections = 0
        for span in group:
            rejections = rejections % 4 + bool(span.detail.get("rejected")) if span.fault else 0
            span.gave_up = rejections == 4
        span.gave_up = bool(span.detail.get("rejected")) or span.fault == "context"
