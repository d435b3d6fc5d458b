"""A folder of the user's own documents as a corpus. A file is read again only when it has changed."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.agent.search.extract import MAX_BYTES, DocumentType, Unreadable, check_size, extract_page

_log = logging.getLogger(__name__)

KINDS: dict[str, DocumentType] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".rst", ".txt"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
}
_VERSION = 1  # raise this when extraction changes
_EXTRACTION_S = 120
_NAMES_SHOWN = 5
_TABLE = (
    "CREATE TABLE IF NOT EXISTS files (url TEXT PRIMARY KEY, stamp TEXT, hash TEXT, fault TEXT, page TEXT)"
)


class Documents:
    """The files under a folder, or one file. Their URLs are relative, so a copy has the same fingerprint."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._store = cache_folder("documents") / f"{digest(_VERSION, self._path.as_uri())}.sqlite"
        self._hashes: dict[str, str] = {}
        with FileLock(self._store.with_suffix(".lock")), closing(self._connect()) as database:
            self._refresh(database)
        if not self._hashes:
            raise InputError(
                f"search.path is {str(path)!r}, which holds no document that can be read. "
                f"It takes files that end in {', '.join(KINDS)}, or a corpus.jsonl."
            )
        self.fingerprint = digest(self._hashes)

    def pages(self) -> Iterator[Page]:
        with closing(self._connect()) as database:
            for entry in self._hashes.items():
                rows = database.execute("SELECT page FROM files WHERE url = ? AND hash = ?", entry).fetchall()
                if not rows:
                    raise InputError(f"{entry[0]} changed while it was in use. Run the command again.")
                yield Page.model_validate_json(rows[0][0])

    def _connect(self) -> sqlite3.Connection:
        self._store.touch(mode=0o600)  # it holds the text of files that may be private
        database = sqlite3.connect(self._store, timeout=60, isolation_level=None, check_same_thread=False)
        database.execute("PRAGMA synchronous = OFF")
        return database

    def _refresh(self, database: sqlite3.Connection) -> None:
        database.execute(_TABLE)
        known = {url: rest for url, *rest in database.execute("SELECT url, stamp, hash, fault FROM files")}
        root = self._path if self._path.is_dir() else self._path.parent
        for file in _files_under(root) if root == self._path else [self._path]:
            url = "corpus:///" + quote(os.fsencode(file.relative_to(root).as_posix()))
            try:
                status = file.stat()
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                if url in known and known[url][0] == stamp:
                    _, content_hash, fault = known[url]
                else:
                    content_hash, fault, page = _extract(file, url)
                    row = (url, stamp, content_hash, fault, page)
                    database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)
                known.pop(url, None)
            except OSError as error:
                fault = error.strerror
            if fault:
                _skip(file, fault)
            else:
                self._hashes[url] = content_hash
        database.executemany("DELETE FROM files WHERE url = ?", [(url,) for url in known])


def _extract(file: Path, url: str) -> tuple[str, str, str]:
    """Return the content's hash, the fault if there is one, and the page as JSON."""
    kind = KINDS.get(file.suffix.lower(), "text")
    try:
        check_size(file.stat().st_size, MAX_BYTES[kind])
        page = extract_page(url, file.read_bytes(), kind, _EXTRACTION_S)
    except Unreadable as error:
        return "", str(error), ""
    title = page.title or os.fsencode(file.stem).decode(errors="replace")
    stored = page.model_copy(update={"title": title}).model_dump_json()
    return digest(stored), "", stored


def _files_under(root: Path) -> Iterator[Path]:
    """Yield the documents in a fixed order. What a link leads to inside the folder is found where it lies."""
    others = []
    for folder, subfolders, names in os.walk(
        root, onerror=lambda error: _skip(error.filename, error.strerror)
    ):
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith(".") and name != "node_modules"
        )
        for name in subfolders + sorted(name for name in names if not name.startswith(".")):
            path = Path(folder, name)
            if os.path.islink(path):  # noqa: PTH114 (pathlib raises in a folder that cannot be entered)
                if not Path(os.path.realpath(path)).is_relative_to(root):
                    _skip(path, "it is a link that leaves the folder")
            elif name in subfolders:
                continue
            elif path.suffix.lower() not in KINDS:
                others.append(str(path.relative_to(root)))
            elif os.path.isfile(path):  # noqa: PTH113
                yield path
            else:
                _skip(path, "it cannot be opened as a file")
    if others:
        shown = ", ".join(map(repr, others[:_NAMES_SHOWN])) + (", ..." if others[_NAMES_SHOWN:] else "")
        _log.warning("Skipped what is not Markdown, text, HTML or PDF (%d in all): %s", len(others), shown)


def _skip(path: Path | str, reason: str | None) -> None:
    _log.warning("Skipped %r: %s.", str(path), reason)
