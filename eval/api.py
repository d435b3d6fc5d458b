"""The Python API: what the commands do, with no need of Hydra or MLflow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadline.eval.analysis.failures.mining import mine
from leadline.eval.config.settings import Settings
from leadline.eval.runs.ask import Answer, answer
from leadline.eval.runs.doctor import Check, run_checks
from leadline.eval.runs.execute import block_on, execute
from leadline.eval.runs.launch import Cell, start_run, start_sweep
from leadline.eval.runs.resume import reopen_all
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.score import score_path
from leadline.eval.runs.shared import Observer, Shared
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import runs_at
from leadline.eval.store.trust import in_workdir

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

    def start(shared: Shared) -> tuple[Path, list[Runner]]:
        runner = start_run(cell, shared)
        return runner.folder.path, [runner]

    return RunFolder.open(execute(start, observer))


def sweep(
    cells: Mapping[str, Settings] | Sequence[Cell], name: str = "sweep", *, observer: Observer | None = None
) -> list[RunFolder]:
    """Run several settings, by name, under one budget and sharing the calls that they have in common."""
    listed = [Cell(settings, key) for key, settings in cells.items()] if isinstance(cells, Mapping) else cells
    return runs_at(execute(lambda shared: start_sweep(listed, name, shared), observer))


def resume(
    path: Path | str,
    changes: dict[str, Any] | None = None,
    *,
    trust: bool = False,
    observer: Observer | None = None,
) -> list[RunFolder]:
    """Finish a run or sweep. `changes` are nested settings, such as {"budget_usd": 20}."""
    whole = Path(path).resolve()
    folders = runs_at(whole)

    def start(shared: Shared) -> tuple[Path, list[Runner]]:
        return whole, reopen_all(folders, changes or {}, shared, trust=trust)

    with in_workdir(folders[0]):
        execute(start, observer)
    return runs_at(Path(path))


def score(
    path: Path | str, settings: Settings | Cell | None = None, *, observer: Observer | None = None
) -> list[RunFolder]:
    """Score a run, a sweep or any agent's reports into new runs. Only a `dataset` that is set is joined."""
    cell = settings if isinstance(settings, Cell) else Cell(settings or Settings())
    return runs_at(score_path(Path(path).expanduser(), cell, observer))


def compare(*runs: RunFolder | Path | str, margin: float = 0.05, metric: str | None = None) -> "Comparison":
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
    return block_on(lambda shared: answer(question, settings or Settings(), shared, conversation), observer)


def doctor(settings: Settings | None = None) -> list[Check]:
    """Check keys, endpoints, models and search with one tiny call each."""
    return block_on(lambda shared: run_checks(settings or Settings(), shared), None)
