"""Writes an export. The file appears whole or not at all."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import orjson

from leadline.agent.errors import InputError
from leadline.eval.store.files import replace_file
from leadline.eval.store.folder import belongs_to_a_run


def check_destination(out: Path) -> None:
    if belongs_to_a_run(out):
        raise InputError(f"{out} is a run's own file. Choose another --out.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a plain file. Give --out a file's name.")


def write_rows(out: Path, rows: Iterable[object]) -> int:
    return write_chunks(out, (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows))


def write_chunks(out: Path, chunks: Iterator[bytes]) -> int:
    """Return how many there were."""
    first = next(chunks)  # a run with nothing to export says so before a folder is made
    count = 0

    def count_chunks() -> Iterable[bytes]:
        nonlocal count
        for chunk in chain([first], chunks):
            count += 1
            yield chunk

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    replace_file(out, count_chunks())
    return count
