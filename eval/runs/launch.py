"""Starts a run or a sweep in a new folder."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path

from leadline.agent.errors import InputError
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.setup import set_up
from leadline.eval.runs.shared import Shared
from leadline.eval.store.files import write_json
from leadline.eval.store.folder import INFO, SWEEP, RunFolder, check_free, claim_folder
from leadline.eval.store.sweep import SweepInfo

RUNS = Path("runs")
_LONGEST_NAME = 90


@dataclass(frozen=True)
class Cell:
    settings: Settings
    name: str = ""
    overrides: Sequence[str] = ()  # as typed, for the record


def new_folder(out: Path | None, name: str) -> Path:
    if out:
        return out.expanduser()
    return RUNS / f"{datetime.now():%Y%m%d-%H%M%S}-{_file_name(name).lower()}-{uuid.uuid4().hex[:4]}"


def start_run(cell: Cell, shared: Shared, tasks: TaskSet | None = None) -> Runner:
    if cell.settings.out:
        check_free(cell.settings.out.expanduser())  # before any download
    setup = set_up(cell.settings, shared, tasks)
    info = setup.describe(cell.name, cell.overrides)
    return Runner(RunFolder.create(new_folder(cell.settings.out, info.name), info), setup, shared)


def start_sweep(
    cells: Sequence[Cell], name: str, shared: Shared, tasks: Sequence[TaskSet] = ()
) -> tuple[Path, list[Runner]]:
    """Every cell is checked, and given its folder, before the first one runs. `tasks` replace their data sets."""
    first = cells[0].settings
    if any((cell.settings.out, cell.settings.budget_usd) != (first.out, first.budget_usd) for cell in cells):
        raise InputError("out and budget_usd belong to the whole sweep, and cannot be swept.")
    path = new_folder(first.out, name)
    check_free(path)
    setups = [set_up(cell.settings, shared, own) for cell, own in zip_longest(cells, tasks)]
    names = tuple(f"{number}-{_file_name(cell.name)}" for number, cell in enumerate(cells))
    with claim_folder(path):
        for folder in names:  # a kill before sweep.json was written leaves cells that never began
            if {file.name for file in (path / folder).glob("[!.]*")} == {INFO}:
                (path / folder / INFO).unlink()
        folders = [
            RunFolder.create(path / folder, setup.describe(cell.name, cell.overrides))
            for cell, setup, folder in zip(cells, setups, names, strict=True)
        ]
        write_json(
            path / SWEEP, SweepInfo(id=uuid.uuid4().hex, name=name, created=datetime.now(UTC), cells=names)
        )
    return path, [Runner(folder, setup, shared) for folder, setup in zip(folders, setups, strict=True)]


def _file_name(text: str) -> str:
    return (
        re.sub(r"[^\w.=+-]+", "-", text).strip("-.").encode()[:_LONGEST_NAME].decode(errors="ignore") or "run"
    )
