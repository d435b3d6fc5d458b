"""Where each cell's failures, cost and context come from."""

from collections.abc import Mapping, Sequence
from typing import get_args

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from leadline.eval.analysis.compare.records import ComparedCell, Comparison
from leadline.eval.analysis.plots.selection import choose_named, title_for, with_metrics
from leadline.eval.analysis.plots.style import (
    COLOURS,
    add_legend,
    cell_name,
    is_narrow,
    label_axis,
    new_figure,
    series_style,
)
from leadline.eval.store.records import FailureType


def failure_types(comparison: Comparison, among: Sequence[ComparedCell]) -> Figure | None:
    cells = choose_named(comparison, among)
    shares = {
        kind: [cell.failures.get(kind, 0) / cell.tasks.total for cell in cells]
        for kind in get_args(FailureType)
    }
    figure = _stacked_bars(title_for("Failure types", cells, among), cells, shares, "failure/any")
    if figure:
        figure.axes[0].set_xlabel("Share of results")
    return figure


def cost_by_role(comparison: Comparison, among: Sequence[ComparedCell]) -> Figure | None:
    whole = "cost_usd" if comparison.cost == "list_cost_usd" else "tokens"
    among = with_metrics(among, whole)
    cells = choose_named(comparison, among)
    parts = {
        role: [cell.value(f"{whole}/{role}") or 0 for cell in cells]
        for role in ("planner", "reader", "writer", "tools")
    }
    totals = [cell.value(whole) or 0 for cell in cells]
    rest = [total - sum(own) for total, *own in zip(totals, *parts.values(), strict=True)]
    parts["other"] = [part if part > 1e-6 * total else 0 for part, total in zip(rest, totals, strict=True)]
    return _stacked_bars(title_for("Cost by role", cells, among), cells, parts, whole)


def context_by_step(comparison: Comparison, among: Sequence[ComparedCell]) -> Figure | None:
    among = [cell for cell in among if cell.context_by_step]
    cells = choose_named(comparison, among)
    if not any(len(cell.context_by_step) > 1 for cell in cells):
        return None
    figure, (axes,) = new_figure(
        title_for("Context size by step", cells, among), height=4, legend_entries=len(cells)
    )
    entries = []
    for place, cell in enumerate(cells):
        (line,) = axes.plot(
            *zip(*cell.context_by_step.items(), strict=True), ms=4, alpha=0.85, **series_style(place)
        )
        entries.append((line, cell_name(cell)))
    label_axis(axes.yaxis, "tokens")
    axes.set(xlabel="Step", ylabel="Tokens in the step's largest prompt (mean)")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    add_legend(figure, entries)
    return figure


def _stacked_bars(
    title: str, cells: Sequence[ComparedCell], parts: Mapping[str, Sequence[float]], metric: str
) -> Figure | None:
    if not any(map(any, parts.values())):
        return None
    figure, (axes,) = new_figure(title, height=1.7 + 0.46 * len(cells))
    starts, entries = [0.0] * len(cells), []
    # An empty part uses up its colour too, so that each keeps its own in every plot.
    for colour, (name, sizes) in zip((*COLOURS, "#BBBBBB"), parts.items(), strict=False):
        if any(sizes):
            entries.append((axes.barh(range(len(cells)), sizes, 0.42, starts, color=colour), name))
            starts = [start + size for start, size in zip(starts, sizes, strict=True)]
    for place, cell in enumerate(cells):  # above its bar, where a long name takes no width from it
        axes.annotate(cell_name(cell), (0, place - 0.21), (4, 3), textcoords="offset points", in_layout=False)
    axes.set(yticks=[], ylim=(len(cells) - 0.6, -0.8))
    axes.set_xlim(0, 1.03 * max(starts))
    axes.xaxis.set_major_locator(MaxNLocator(4 if is_narrow() else 8, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", visible=False)
    label_axis(axes.xaxis, metric)
    add_legend(figure, entries, columns=min(len(entries), 3 if is_narrow() else 6))
    return figure
