"""The Python API: what the commands do, with no need of Hydra or MLflow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadline.eval.analysis.failures.mining import mine
from leadline.eval.config.settings import Settings
from leadline.eval.runs.ask import Answer, answer
from leadline.eval.runs.batch import Batch, Observer
from leadline.eval.runs.doctor import Check, run_checks
from leadline.eval.runs.launch import run_cells
from leadline.eval.runs.resume import resume_runs
from leadline.eval.runs.run import Cell
from leadline.eval.runs.score import score_path
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import runs_at

if TYPE_CHECKING:  # these bring in NumPy, which a run should not wait for
    from leadline.eval.analysis.compare.records import Comparison
    from leadline.eval.analysis.gate.policy import Policy
    from leadline.eval.analysis.gate.verdict import GateResult

__all__ = [
    "Cell",
    "Observer",
    "RunFolder",
    "Settings",
    "ask",
    "compare",
    "doctor",
    "gate",
    "mine",
    "resume",
    "run",
    "score",
    "sweep",
]


def run(settings: Settings | Cell | None = None, *, observer: Observer | None = None) -> RunFolder:
    """Run an agent over a task set and score it. `summary()` of the result has the figures."""
    cell = settings if isinstance(settings, Cell) else Cell(settings or Settings())
    with Batch(observer) as batch:
        return RunFolder.open(batch.wait(run_cells(batch, [cell])))


def sweep(
    cells: Mapping[str, Settings] | Sequence[Cell], name: str = "sweep", *, observer: Observer | None = None
) -> list[RunFolder]:
    """Run several settings, by name, under one budget and sharing the calls that they have in common."""
    listed = [Cell(settings, key) for key, settings in cells.items()] if isinstance(cells, Mapping) else cells
    with Batch(observer) as batch:
        return runs_at(batch.wait(run_cells(batch, listed, name)))


def resume(
    path: Path | str,
    changes: dict[str, Any] | None = None,
    *,
    trust: bool = False,
    observer: Observer | None = None,
) -> list[RunFolder]:
    """Finish a run or sweep. `changes` are nested settings, such as {"budget_usd": 20}."""
    with Batch(observer) as batch:
        batch.wait(resume_runs(batch, Path(path), changes or {}, trust=trust))
    return runs_at(Path(path))


def score(
    path: Path | str, settings: Settings | Cell | None = None, *, observer: Observer | None = None
) -> list[RunFolder]:
    """Score a run, a sweep or any agent's reports into new runs. Only a `dataset` that is set is joined."""
    cell = settings if isinstance(settings, Cell) else Cell(settings or Settings())
    with Batch(observer) as batch:
        return runs_at(batch.wait(score_path(batch, Path(path), cell)))


def compare(
    *runs: RunFolder | Path | str, margin: float | None = None, metric: str | None = None
) -> "Comparison":
    """Compare runs, or the cells of a sweep, on the rate `metric`: task_completion unless it is named."""
    from leadline.eval.analysis.compare import comparison

    return comparison.compare_runs(*runs, margin=margin, metric=metric)


def gate(
    baseline: RunFolder | Path | str,
    candidate: RunFolder | Path | str,
    policy: "Policy | Path | str | None" = None,
    *,
    tracking_uri: str | None = None,
) -> "GateResult":
    """Test a run against a run folder, a baseline file or `mlflow:NAME`. Nothing is written."""
    from leadline.eval.analysis.gate import actions

    return actions.run_gate(baseline, candidate, policy, tracking_uri=tracking_uri)


def ask(
    question: str,
    settings: Settings | None = None,
    *,
    conversation: Path | None = None,
    observer: Observer | None = None,
) -> Answer:
    """Research one question, and return the report without scoring it.

    `conversation` is a JSON file that carries earlier questions over to this one, and this one to the next.
    """
    with Batch(observer) as batch:
        return batch.wait(answer(batch, question, settings or Settings(), conversation))


def doctor(settings: Settings | None = None) -> list[Check]:
    """Check keys, endpoints, models and search with one tiny call each."""
    with Batch() as batch:
        return batch.wait(run_checks(batch, settings or Settings()))
