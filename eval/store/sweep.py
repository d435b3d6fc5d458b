"""A sweep's folder: sweep.json, and a run folder for each cell."""

from datetime import datetime
from pathlib import Path

from leadline.agent.common.records import Record
from leadline.agent.errors import InputError
from leadline.eval.store.files import read_json
from leadline.eval.store.folder import INFO, SWEEP, RunFolder, check_format
from leadline.eval.store.records import FORMAT

MARGIN = 0.05  # the loss of quality that a comparison takes as small enough


class Pruning(Record):
    """The question by which `--prune` stops cells."""

    margin: float = MARGIN
    metric: str | None = None


class SweepInfo(Record):
    """sweep.json"""

    format: int = FORMAT
    id: str
    name: str
    created: datetime
    cells: tuple[str, ...]  # folder names, in order
    pruning: Pruning | None = None


def read_sweep(path: Path) -> SweepInfo | None:
    if not (path / SWEEP).is_file():
        return None
    check_format(path / SWEEP)
    sweep = read_json(path / SWEEP, SweepInfo)
    if any(Path(cell).name != cell or cell == ".." for cell in sweep.cells):
        raise InputError(f"{path / SWEEP} names a cell outside its folder.")
    return sweep


def sweep_around(path: Path) -> list[RunFolder]:
    """Return the cells of the sweep that a run is part of, or none."""
    sweep = read_sweep(path.parent)
    cells = sweep.cells if sweep and path.name in sweep.cells else ()
    return [RunFolder.open(path.parent / cell) for cell in cells if (path.parent / cell / INFO).is_file()]


def runs_at(path: Path) -> list[RunFolder]:
    """Return the run in a folder, or the cells of the sweep in it."""
    sweep = read_sweep(path)
    return [RunFolder.open(path / cell) for cell in sweep.cells] if sweep else [RunFolder.open(path)]
