"""Files that survive a kill or a full disk: JSON replaced whole, and JSONL that only grows."""

import mmap
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from leadline.agent.common.secrets import redact_json
from leadline.agent.errors import InputError, StorageError
from leadline.eval.store.records import Key, Row

M = TypeVar("M", bound=BaseModel)
R = TypeVar("R", bound=Row)

_SEARCHES_BEFORE_INDEXING = 20
_ROW = re.compile(rb'(\{"task_id":"(?:[^"\\]|\\.)*+","repeat":\d++,).*+')


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {path} cannot be made: {error.strerror}.") from None


def replace_file(path: Path, chunks: Iterable[bytes]) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise StorageError(path, error) from None
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, data: bytes) -> None:
    """Write in place, since the path may be a CI system's own file or a pipe."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None


def write_json(path: Path, record: BaseModel) -> None:
    replace_file(path, [record.model_dump_json(indent=2).encode(), b"\n"])


def read_json(path: Path, shape: type[M]) -> M:
    try:
        return _parse(path.read_bytes(), shape, str(path))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def count_rows(path: Path) -> tuple[int, bool]:
    """Return how many whole lines the file has, and whether part of one follows them."""
    count, chunk = 0, b"\n"
    if path.is_file():
        with path.open("rb") as file:
            for chunk in iter(partial(file.read, 1 << 20), b""):
                count += chunk.count(b"\n")
    return count, not chunk.endswith(b"\n")


def _parse(data: bytes, shape: type[M], where: str) -> M:
    try:
        return shape.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{where} is damaged: {' '.join(map(str, first['loc']))} {first['msg']}.") from None


class _Index:
    """Where each task's rows lie in one version of a file. A few searches cost less than indexing it."""

    def __init__(self, version: object) -> None:
        self.version = version
        self._searches = 0
        self._spans: dict[bytes, tuple[int, int]] | None = None  # from the first row to the end of the last

    def lines(self, data: mmap.mmap, opening: bytes) -> Iterator[bytes]:
        self._searches += 1
        if self._spans is None and self._searches > _SEARCHES_BEFORE_INDEXING:
            spans: dict[bytes, tuple[int, int]] = {}
            for row in _ROW.finditer(data):
                spans[row[1]] = (spans.get(row[1], row.span())[0], row.end())
            self._spans = spans
        end, last = (0, len(data)) if self._spans is None else self._spans.get(opening, (0, 0))
        while (start := data.find(opening, end, last)) >= 0 and (end := data.find(b"\n", start)) >= 0:
            yield data[start:end]


class RowFile(Generic[R]):
    """Rows keyed by task and repeat. A last line with no line break is a torn write, and does not count.

    Secrets are masked as rows are written, and as they are read, since release 0.1.0 stored some.
    """

    def __init__(self, path: Path, shape: type[R]) -> None:
        self.path = path
        self._shape = shape
        self._index: _Index | None = None

    def __iter__(self) -> Iterator[R]:
        for number, (_, line) in enumerate(self._lines(), 1):
            yield _parse(redact_json(line), self._shape, f"{self.path}, line {number},")

    def of(self, key: Key) -> list[R]:
        """Find one task's rows without parsing the others."""
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        opening = orjson.dumps({"task_id": key[0], "repeat": key[1]})[:-1] + b","
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            facts = os.fstat(file.fileno())
            version, index = (facts.st_ino, facts.st_mtime_ns, len(data)), self._index
            if index is None or index.version != version:
                index = self._index = _Index(version)
            return [
                _parse(redact_json(line), self._shape, str(self.path)) for line in index.lines(data, opening)
            ]

    def append(self, rows: Sequence[R]) -> None:
        data = b"".join(redact_json(row.model_dump_json().encode()) + b"\n" for row in rows)
        try:
            with self.path.open("ab", buffering=0) as file:
                size = file.tell()
                if file.write(data) != len(data):
                    file.truncate(size)
                    raise OSError("No space left on device")
        except OSError as error:
            raise StorageError(self.path, error) from None

    def tidy(self, rank: Callable[[R], int | None], *, last_only: bool = False) -> None:
        """Put rows in the order of `rank`, without those that it gives none, and without a torn line.

        With `last_only`, a row replaces the earlier ones of its rank.
        """
        places: list[tuple[int, int, int]] = []  # rank, offset and size of each stretch of rows
        for number, (offset, line) in enumerate(self._lines(), 1):
            if (place := rank(_parse(line, self._shape, f"{self.path}, line {number},"))) is None:
                continue
            if not last_only and places and places[-1][0] == place and sum(places[-1][1:]) == offset:
                places[-1] = (place, places[-1][1], places[-1][2] + len(line))
            else:
                places.append((place, offset, len(line)))
        if last_only:
            places = list({stretch[0]: stretch for stretch in places}.values())
        if not self.path.exists():
            replace_file(self.path, [])
        elif places != sorted(places) or sum(size for *_, size in places) != self.path.stat().st_size:
            replace_file(self.path, self._slices(sorted(places)))

    def _slices(self, places: Sequence[tuple[int, int, int]]) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            for _, offset, size in places:
                file.seek(offset)
                yield file.read(size)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        if not self.path.exists():
            return
        offset = 0
        with self.path.open("rb") as file:
            for line in file:
                if line.endswith(b"\n") and line.strip():
                    yield offset, line
                offset += len(line)
