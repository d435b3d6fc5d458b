"""Draws the plots that apply to a comparison."""

import warnings
from pathlib import Path

from matplotlib import rc_context

from leadline.eval.analysis.compare.records import Comparison
from leadline.eval.analysis.plots import breakdowns, tradeoffs
from leadline.eval.analysis.plots.style import NARROW_STYLE, STYLE

PLOTS = {
    "quality_cost": tradeoffs.quality_against_cost,
    "rounds": tradeoffs.against_rounds,
    "parallelism": tradeoffs.latency_against_parallelism,
    "failure_types": breakdowns.failure_types,
    "cost_by_role": breakdowns.cost_by_role,
    "context_by_step": breakdowns.context_by_step,
}


def draw_all(comparison: Comparison, folder: Path, *, is_narrow: bool = False) -> list[Path]:
    """Cells share a plot only if they can be compared, so each further group gets files of its own."""
    for name in PLOTS:  # those of an earlier comparison would pass for this one's
        for stale in (folder / f"{name}.png", *folder.glob(f"{name}-[0-9]*.png")):
            stale.unlink(missing_ok=True)
    finished = [cell for cell in comparison.cells if cell.status == "finished"]
    groups = [[cell for cell in finished if cell.label in group.cells] for group in comparison.conclusions]
    if len(comparison.cells) == 1 and finished:
        groups = [finished]
    paths = []
    with rc_context(NARROW_STYLE if is_narrow else STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the cell's letter still names it
        for number, cells in enumerate(groups, 1):
            for name, plot in PLOTS.items():
                if figure := plot(comparison, cells):
                    folder.mkdir(parents=True, exist_ok=True)
                    paths.append(folder / (f"{name}.png" if number == 1 else f"{name}-{number}.png"))
                    figure.savefig(paths[-1])
    return paths
