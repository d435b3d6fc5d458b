"""Writes a run in a named format. The file appears whole or not at all."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal

import orjson

from leadline.agent.errors import InputError
from leadline.eval.export.rows import benchmark_rows, corpus_rows
from leadline.eval.export.sft import Standard, conversations
from leadline.eval.export.table import csv_lines
from leadline.eval.store.files import replace_file
from leadline.eval.store.folder import RunFolder, belongs_to_a_run
from leadline.eval.store.sweep import runs_at

Format = Literal["drb", "sft", "csv", "corpus", "html"]


def export(run: Path, kind: Format, out: Path, *, repeat: int = 0, standard: Standard | None = None) -> int:
    """Return the number of rows. `repeat` is for `drb`, and `standard` for `sft`."""
    run, out = run.expanduser(), out.expanduser()
    if belongs_to_a_run(out):
        raise InputError(f"{out} is a run's own file. Choose another --out.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a plain file. Give --out a file's name.")
    match kind:
        case "csv":
            return _write(out, csv_lines(runs_at(run))) - 1
        case "html":
            from leadline.eval.web.share import saved_html

            return _write(out, saved_html(run)) - 2  # its views, without its opening and end
        case "drb":
            rows = benchmark_rows(RunFolder.open(run), repeat)
        case "sft":
            rows = conversations(runs_at(run), standard or Standard())
        case "corpus":
            rows = corpus_rows(runs_at(run))
    return _write(out, (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows))


def _write(out: Path, lines: Iterator[bytes]) -> int:
    first = next(lines)  # a run with nothing to export says so before a folder is made
    count = 0

    def counted() -> Iterable[bytes]:
        nonlocal count
        for line in chain([first], lines):
            count += 1
            yield line

    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None
    replace_file(out, counted())
    return count
