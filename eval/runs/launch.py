"""Starts a run or a sweep in a new folder."""

import re
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

from leadline.agent.errors import InputError
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.execute import execute
from leadline.eval.runs.run import Cell, Run
from leadline.eval.store.files import write_json
from leadline.eval.store.folder import INFO, SWEEP, RunFolder, check_free, claim_folder
from leadline.eval.store.sweep import SweepInfo

RUNS = Path("runs")
_LONGEST_NAME = 90


async def run_cells(
    batch: Batch, cells: Sequence[Cell], sweep: str | None = None, tasks: Sequence[TaskSet] = ()
) -> Path:
    """Run one cell, or a sweep if it has a name, and return the folder. `tasks` replace the cells' data sets."""
    return await execute(batch, *open_cells(batch, cells, sweep, tasks))


def open_cells(
    batch: Batch, cells: Sequence[Cell], sweep: str | None = None, tasks: Sequence[TaskSet] = ()
) -> tuple[Path, list[Run]]:
    """Check every cell, and only then give each its folder."""
    first = cells[0].settings
    if any((cell.settings.out, cell.settings.budget_usd) != (first.out, first.budget_usd) for cell in cells):
        raise InputError("out and budget_usd belong to the whole sweep, and cannot be swept.")
    if first.out:
        check_free(first.out.expanduser())  # before any download
    runs = [Run(batch, cell, own) for cell, own in zip_longest(cells, tasks)]
    infos = [run.describe() for run in runs]
    path = new_folder(first.out, infos[0].name if sweep is None else sweep)
    if sweep is None:
        runs[0].open(RunFolder.create(path, infos[0]))
        return path, runs

    names = tuple(f"{number}-{_file_name(cell.name)}" for number, cell in enumerate(cells))
    with claim_folder(path):
        for name in names:  # a kill before sweep.json was written leaves cells that never began
            if {file.name for file in (path / name).glob("[!.]*")} == {INFO}:
                (path / name / INFO).unlink()
        folders = [RunFolder.create(path / name, info) for name, info in zip(names, infos, strict=True)]
        write_json(
            path / SWEEP, SweepInfo(id=uuid.uuid4().hex, name=sweep, created=datetime.now(UTC), cells=names)
        )
    for run, folder in zip(runs, folders, strict=True):
        run.open(folder)
    return path, runs


def new_folder(out: Path | None, name: str) -> Path:
    if out:
        return out.expanduser()
    return RUNS / f"{datetime.now():%Y%m%d-%H%M%S}-{_file_name(name).lower()}-{uuid.uuid4().hex[:4]}"


def _file_name(text: str) -> str:
    return (
        re.sub(r"[^\w.=+-]+", "-", text).strip("-.").encode()[:_LONGEST_NAME].decode(errors="ignore") or "run"
    )
