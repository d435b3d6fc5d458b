"""Which cells a plot names, where there are too many to tell apart."""

from collections.abc import Sequence

from leadline.eval.analysis.compare.difference import loss
from leadline.eval.analysis.compare.records import ComparedCell, Comparison

MOST_NAMED = 14


def with_metrics(cells: Sequence[ComparedCell], *metrics: str | None) -> list[ComparedCell]:
    return [cell for cell in cells if all(cell.value(metric) is not None for metric in metrics)]


def frontier(cells: Sequence[ComparedCell], quality: str, cost: str) -> list[ComparedCell]:
    """The cells that no other beats on both, the cheapest first."""

    def shortfall(cell: ComparedCell) -> float:
        return loss(quality, cell.value(quality) or 0)

    best: list[ComparedCell] = []
    for cell in sorted(cells, key=lambda cell: (cell.value(cost), shortfall(cell))):
        if not best or shortfall(cell) < shortfall(best[-1]):
            best.append(cell)
    return best


def choose_named(comparison: Comparison, cells: Sequence[ComparedCell]) -> list[ComparedCell]:
    """The choice comes first, then the frontier, then the best of the rest. They keep their order."""
    quality, cost = comparison.quality or "", comparison.cost or ""
    choices = {conclusion.choice for conclusion in comparison.conclusions}
    best = {cell.label for cell in frontier(with_metrics(cells, quality, cost), quality, cost)}

    def rank(cell: ComparedCell) -> tuple[bool, bool, float]:
        return cell.label not in choices, cell.label not in best, loss(quality, cell.value(quality) or 0)

    named = {cell.label for cell in sorted(cells, key=rank)[:MOST_NAMED]}
    return [cell for cell in cells if cell.label in named]


def title_for(subject: str, named: Sequence[ComparedCell], cells: Sequence[ComparedCell]) -> str:
    return (
        subject if len(named) == len(cells) else f"{subject} (the leading {len(named)} of {len(cells)} cells)"
    )
