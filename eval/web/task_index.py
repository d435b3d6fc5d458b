"""One short entry for each result of a run, worst first. Rows are not validated: 10,000 must be quick."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import orjson

from leadline.agent.errors import InputError
from leadline.eval.store.folder import RESULTS, SCORES, TASKS
from leadline.eval.store.records import Key
from leadline.eval.web.run_index import IndexedRun, Stamp, stamp

T = TypeVar("T")
Outcome = tuple[str, str, tuple[float | None, ...]]  # the end of a TaskEntry

HEADLINES = ("task_completion", "citation_accuracy", "citation_recall", "race/overall", "fact/valid_rate")
SHOWN = (*HEADLINES, "steps", "tokens")
_LOST = b'"status":"lost"'


class TaskEntry(NamedTuple):
    task_id: str
    repeat: int
    question: str
    tags: tuple[str, ...]
    status: str  # ok, failed, lost, or pending until it is scored
    failure: str
    values: tuple[float | None, ...]  # of SHOWN


def entries(run: IndexedRun) -> list[TaskEntry]:
    path = run.folder.path
    return _entries(path, run.info.repeats, stamp(path, TASKS, SCORES, RESULTS))


def task_line(run: IndexedRun, task_id: str) -> bytes | None:
    wanted = orjson.dumps(task_id)
    lines = _lines(run.folder.path / TASKS)
    return next((line for line in lines if wanted in line and orjson.loads(line)["id"] == task_id), None)


@lru_cache(maxsize=8)
def _entries(path: Path, repeats: int, _: Stamp) -> list[TaskEntry]:
    return sorted(_read(path, repeats), key=_badness)


def _read(path: Path, repeats: int) -> Iterator[TaskEntry]:
    scored = dict(_read_rows(path / SCORES, _read_score))
    lost: set[Key] | None = None
    for task_id, question, tags in _read_rows(path / TASKS, _read_task):
        for repeat in range(repeats):
            outcome = scored.get(key := (task_id, repeat))
            if outcome is None:
                lost = set(_read_rows(path / RESULTS, _read_key, _LOST)) if lost is None else lost
                outcome = ("lost" if key in lost else "pending", "", (None,) * len(SHOWN))
            yield TaskEntry(task_id, repeat, question, tags, *outcome)


def _read_rows(path: Path, read: Callable[[Any], T], marker: bytes = b"") -> list[T]:
    """Only the rows with `marker` near their start are parsed."""
    try:
        return [read(orjson.loads(line)) for line in _lines(path) if line.find(marker, 0, 1000) >= 0]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged. Restore it, or run it again.") from None


def _read_key(row: Any) -> Key:
    return row["task_id"], row["repeat"]


def _read_task(row: Any) -> tuple[str, str, tuple[str, ...]]:
    return row["id"], row["question"], tuple(row.get("tags", ()))


def _read_score(row: Any) -> tuple[Key, Outcome]:
    failure = row["failure"]["type"] if row.get("failure") else ""
    values = tuple([_value(row["metrics"].get(name)) for name in SHOWN])
    return _read_key(row), (row["status"], failure, values)


def _value(tally: Any) -> float | None:
    return tally[0] / tally[1] if tally and tally[1] and tally[0] is not None else None


def _badness(entry: TaskEntry) -> tuple[object, ...]:
    rates = [2 if value is None else value for value in entry.values[: len(HEADLINES)]]
    return entry.status == "pending", entry.status == "ok", not entry.failure, rates


def _lines(path: Path) -> Iterator[bytes]:
    if path.is_file():
        with path.open("rb", buffering=1 << 18) as file:
            yield from (line for line in file if len(line) > 2 and line.endswith(b"\n"))
