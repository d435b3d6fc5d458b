"""A folder of the user's own documents as a corpus. A file is read again only when it has changed."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from leadline.agent.common.files.rows import ROW_SUFFIXES
from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.agent.search.extract import extract_file
from leadline.agent.search.formats.limits import Unreadable, check_size
from leadline.agent.search.formats.markdown import EXTRACTION_S, KINDS, MAX_BYTES
from leadline.agent.search.formats.text import WrongEncoding

_log = logging.getLogger(__name__)

_VERSION = 2  # raise this when extraction changes
_HIDDEN = (".", "~$")  # Office keeps a "~$" file beside each open document
_NAMES_SHOWN = 5
_TABLE = (
    "CREATE TABLE IF NOT EXISTS files (url TEXT PRIMARY KEY, stamp TEXT, hash TEXT, fault TEXT, page TEXT)"
)


class Documents:
    """The files under a folder, or one file. Their URLs are relative, so a copy has the same fingerprint."""

    def __init__(self, path: Path, encoding: str | None = None, task_file: Path | None = None) -> None:
        self._path = path.resolve()
        self._root = self._path if self._path.is_dir() else self._path.parent
        self._encoding = encoding
        self._store = cache_folder("documents") / f"{digest(_VERSION, self._path.as_uri())}.sqlite"
        self._hashes: dict[str, str] = {}
        self.unread: list[str] = []  # a sentence on each file that was skipped, or read in part
        self._task_file = task_file and task_file.resolve()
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

    def _url_of(self, file: Path) -> str:
        return "corpus:///" + quote(os.fsencode(file.relative_to(self._root).as_posix()))

    def _connect(self) -> sqlite3.Connection:
        self._store.touch(mode=0o600)  # it holds the text of files that may be private
        database = sqlite3.connect(self._store, timeout=60, isolation_level=None, check_same_thread=False)
        database.execute("PRAGMA synchronous = OFF")
        return database

    def _refresh(self, database: sqlite3.Connection) -> None:
        database.execute(_TABLE)
        known = {url: rest for url, *rest in database.execute("SELECT url, stamp, hash, fault FROM files")}
        for file in self._list_files() if self._root == self._path else [self._path]:
            url = self._url_of(file)
            if file == self._task_file:
                self._skip(file, "it is the run's task file, and holds the answers")
                known.pop(url, None)  # another run may be reading it
                continue
            try:
                status = file.stat()
                stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {self._encoding}"
                if url in known and known[url][0] == stamp:
                    _, content_hash, fault = known[url]
                else:
                    content_hash, fault, page = _extract(file, url, self._encoding)
                    row = (url, stamp, content_hash, fault, page)
                    database.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)
                known.pop(url, None)
            except OSError as error:
                content_hash, fault = "", error.strerror
            if not content_hash:
                self._skip(file, fault)
                continue
            self._hashes[url] = content_hash
            if fault:
                self._warn(f"Read only part of {self._name(file)}: {fault}.")
        database.executemany("DELETE FROM files WHERE url = ?", [(url,) for url in known])

    def _list_files(self) -> Iterator[Path]:
        """Yield the documents in a fixed order. What a link leads to inside the folder is found where it lies."""
        root, others = self._root, []
        for folder, subfolders, names in os.walk(
            root, onerror=lambda error: self._skip(error.filename, error.strerror)
        ):
            subfolders[:] = sorted(
                name for name in subfolders if not name.startswith(".") and name != "node_modules"
            )
            for name in subfolders + sorted(name for name in names if not name.startswith(_HIDDEN)):
                path = Path(folder, name)
                if os.path.islink(path):  # noqa: PTH114 (pathlib raises in a folder that cannot be entered)
                    if not Path(os.path.realpath(path)).is_relative_to(root):
                        self._skip(path, "it is a link that leaves the folder")
                elif name in subfolders:
                    continue
                elif path.suffix.lower() not in KINDS:
                    others.append(str(path.relative_to(root)))
                elif (
                    path.parent == root
                    and path.stem.lower() == "tasks"
                    and path.suffix.lower() in ROW_SUFFIXES
                ):
                    self._skip(
                        path,
                        "a task file has this name, and holds the answers. Rename it to have it searched",
                    )
                elif os.path.isfile(path):  # noqa: PTH113
                    yield path
                else:
                    self._skip(path, "it cannot be opened as a file")
        if others:
            shown = ", ".join(map(repr, others[:_NAMES_SHOWN])) + (", ..." if others[_NAMES_SHOWN:] else "")
            self._warn(f"Skipped files of a type that is not read ({len(others)} in all): {shown}")

    def _skip(self, path: Path | str, reason: str | None) -> None:
        self._warn(f"Skipped {self._name(path)}: {reason}.")

    def _name(self, path: Path | str) -> str:
        return repr(str(Path(path).relative_to(self._root)))

    def _warn(self, text: str) -> None:
        self.unread.append(text)
        _log.warning("%s", text)


def _extract(file: Path, url: str, encoding: str | None) -> tuple[str, str, str]:
    """Return the content's hash (none if nothing was read), what was not read and why, and the page as JSON."""
    kind = KINDS.get(file.suffix.lower(), "text")
    try:
        check_size(file.stat().st_size, MAX_BYTES[kind])
        page, unread = extract_file(url, file.read_bytes(), kind, EXTRACTION_S, encoding)
    except WrongEncoding as error:
        return "", f"{error}. Save it as UTF-8, or state its encoding, as in search.encoding=cp1252", ""
    except Unreadable as error:
        return "", str(error), ""
    title = page.title or os.fsencode(file.stem).decode(errors="replace")
    stored = page.model_copy(update={"title": title}).model_dump_json()
    return digest(stored), unread, stored
