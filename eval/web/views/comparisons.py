"""Two runs side by side, and sweeps. Tests and plots read every score, so they are parts that load later."""

import base64
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from leadline.eval.analysis.compare.comparison import compare_runs
from leadline.eval.analysis.compare.records import Comparison
from leadline.eval.analysis.compare.report import comparison_blocks
from leadline.eval.analysis.gate.actions import run_gate
from leadline.eval.analysis.gate.report import verdict_blocks
from leadline.eval.analysis.gate.verdict import GateResult
from leadline.eval.tracking.address import Link
from leadline.eval.web.rendering import View, sections
from leadline.eval.web.run_index import IndexedRun, Stamp, Sweep
from leadline.eval.web.task_index import entries
from leadline.eval.web.views.audit import Attempt, report_html
from leadline.eval.web.views.listing import Query, list_rows
from leadline.eval.web.views.runs import by_layer, describe_table

_WORSE_A_PAGE = 10
_drawing = threading.Lock()  # Matplotlib's style is global

Versions = tuple[tuple[Path, Stamp], ...]


def pair_page(
    runs: Sequence[IndexedRun], baseline: IndexedRun | None, candidate: IndexedRun | None, page: int
) -> View:
    layers = by_layer(baseline, candidate) if baseline and candidate else {}
    values = {"runs": runs, "baseline": baseline, "candidate": candidate, "layers": layers, "page": page}
    return View("compare", "Compare", values)


def verdict(baseline: IndexedRun, candidate: IndexedRun, page: int) -> View:
    found = _gate((baseline.version, candidate.version))
    (outcome, opening), *rest = sections(verdict_blocks(found.model_copy(update={"worse_tasks": ()}))).items()
    values = {
        "verdict": found,
        "outcome": outcome,
        "opening": opening,
        "sections": rest,
        "worse": list_rows(found.worse_tasks, Query(page=page), {}, _WORSE_A_PAGE),
        "questions": {entry.task_id: entry.question for entry in entries(candidate)},
        "runs": {"baseline": baseline.key, "candidate": candidate.key},
    }
    return View("verdict", values=values)


def task_pair(baseline: IndexedRun, candidate: IndexedRun, task_id: str, repeat: int) -> View:
    attempts = {
        side: Attempt(run, task_id, min(repeat, run.info.repeats - 1))
        for side, run in (("Baseline", baseline), ("Candidate", candidate))
    }
    values = {
        "sides": [(side, attempt, report_html(attempt)) for side, attempt in attempts.items()],
        "task": attempts["Candidate"].task,
        "runs": {"baseline": baseline.key, "candidate": candidate.key},
        "repeat": repeat,
        "repeats": range(max(baseline.info.repeats, candidate.info.repeats)),
        "failures": {e.repeat: e.failure for e in entries(candidate) if e.task_id == task_id and e.failure},
    }
    return View("task_pair", f"Compare {task_id}", values)


def sweep_page(
    sweep: Sweep, cells: Sequence[IndexedRun], problems: Sequence[str], findings: str | None = None
) -> View:
    """`findings` is the HTML of `sweep_findings`. Without it, the page fetches them once it is shown."""
    values = {
        "sweep": sweep,
        "listing": list_rows(cells, Query(), {}, len(cells)),
        "problems": problems,
        "findings": findings,
        "mlflow": Link.read(sweep.path),
    }
    return View("sweep", sweep.info.name, values | describe_table(cells, cells))


def sweep_findings(sweep: Sweep, cells: Sequence[IndexedRun], problems: Sequence[str]) -> View:
    comparison, plots = _compare(sweep.path, tuple(cell.version for cell in cells))
    _cells, *rest, (_, conclusion) = sections(comparison_blocks(comparison)).items()
    values = {
        "conclusion": conclusion,
        "left_out": [note for note in comparison.left_out if note not in problems],
        "plots": plots,
        "sections": rest,
        "names": {cell.label: cell.name for cell in comparison.cells},
    }
    return View("findings", values=values)


def run_plots(run: IndexedRun) -> View:
    plots = _compare(run.folder.path, (run.version,))[1] if run.status == "finished" else {}
    return View("findings", values={"conclusion": None, "left_out": (), "plots": plots, "sections": ()})


@lru_cache(maxsize=16)
def _gate(runs: Versions) -> GateResult:
    return run_gate(runs[0][0], runs[1][0])


@lru_cache(maxsize=16)
def _compare(path: Path, _: Versions) -> tuple[Comparison, dict[str, str]]:
    from leadline.eval.analysis.plots.gallery import draw_all

    comparison = compare_runs(path)
    with _drawing, TemporaryDirectory() as scratch:
        files = draw_all(comparison, Path(scratch), is_narrow=True)
        return comparison, {file.stem: base64.b64encode(file.read_bytes()).decode() for file in files}
