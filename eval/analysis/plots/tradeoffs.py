"""Quality, cost and latency against each other, and against the setting that was swept."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from leadline.agent.common.wording import pluralize
from leadline.eval.analysis.compare.records import ComparedCell, Comparison
from leadline.eval.analysis.plots.selection import choose_named, frontier, with_metrics
from leadline.eval.analysis.plots.style import (
    add_legend,
    cell_name,
    error_bars,
    is_narrow,
    label_axis,
    new_figure,
    series_style,
    short_label,
)
from leadline.eval.scoring.catalogue import describe

Point = tuple[float, float]

_NEAR = 0.05  # of an axis


def quality_against_cost(comparison: Comparison, cells: Sequence[ComparedCell]) -> Figure | None:
    quality, cost = comparison.quality, comparison.cost
    cells = with_metrics(cells, quality, cost)
    if not (quality and cost and len(cells) > 1):
        return None
    named = choose_named(comparison, cells)
    figure, (axes,) = new_figure("Quality against cost, with 95% intervals", legend_entries=len(named) + 2)

    def draw(group: Sequence[ComparedCell], **style: Any) -> object:
        (x, across), (y, upright) = error_bars(group, cost), error_bars(group, quality)
        return axes.errorbar(x, y, upright, across, elinewidth=1, ls="", clip_on=False, **style)[0]

    entries = [
        (draw([cell], ms=7, zorder=3, **series_style(n)), cell_name(cell)) for n, cell in enumerate(named)
    ]
    if others := [cell for cell in cells if cell not in named]:
        entries.append((draw(others, marker=".", color="#c8c8c8"), pluralize(len(others), "other cell")))
    cheapest, dearest = (extreme(error_bars(cells, cost)[0]) for extreme in (min, max))
    best = frontier(cells, quality, cost)
    costs, qualities = error_bars(best, cost)[0], error_bars(best, quality)[0]
    (line,) = axes.step(
        [*costs, dearest], [*qualities, qualities[-1]], where="post", color="#888888", ls="--", lw=1
    )
    entries.append((line, "Frontier, as measured"))
    choices = {conclusion.choice for conclusion in comparison.conclusions}
    for cell in (cell for cell in cells if cell.label in choices):
        (ring,) = axes.plot(
            error_bars([cell], cost)[0],
            error_bars([cell], quality)[0],
            "o",
            ms=15,
            mfc="none",
            mec="black",
            clip_on=False,
        )
        entries.append((ring, "Cheapest shown to be enough"))
    if cheapest > 0 and dearest > 8 * cheapest:
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(
            LogLocator(subs=(1,) if is_narrow() and dearest > 100 * cheapest else (1, 3))
        )
    else:
        axes.set_xlim(left=0)
        axes.xaxis.set_major_locator(MaxNLocator(4 if is_narrow() else 8, steps=[1, 2, 5, 10]))
    axes.set_ylim(0, 1)
    _label_points(axes, [((cell.value(cost) or 0, cell.value(quality) or 0), cell.label) for cell in named])
    label_axis(axes.xaxis, cost)
    label_axis(axes.yaxis, quality)
    add_legend(figure, entries)
    return figure


def _label_points(axes: Axes, points: Sequence[tuple[Point, str]]) -> None:
    """Points that lie close together share a label, since their own would cover each other."""
    axes.autoscale_view()
    place = (axes.transData + axes.transAxes.inverted()).transform
    groups: dict[Point, list[str]] = {}
    for point, label in sorted(points):
        near = (other for other in groups if abs(place(other) - place(point)).max() < _NEAR)
        groups.setdefault(next(near, point), []).append(label)
    for point, labels in groups.items():
        axes.annotate(", ".join(labels), point, (6, 6), textcoords="offset points")


def against_rounds(comparison: Comparison, cells: Sequence[ComparedCell]) -> Figure | None:
    metrics = [name for name in (comparison.quality, comparison.cost) if name]
    return _against("Quality and cost against outline rounds", cells, "agent.max_rounds", metrics)


def latency_against_parallelism(_: Comparison, cells: Sequence[ComparedCell]) -> Figure | None:
    keys = [key for key in cells[0].settings if key.startswith("parallel.") and key != "parallel.cells"]
    key = max(keys, key=lambda key: len({cell.settings[key] for cell in cells}), default="")
    return _against("Latency against parallelism", cells, key, ["latency_s"], doubling=True)


def _against(
    title: str, cells: Sequence[ComparedCell], key: str, metrics: Sequence[str], *, doubling: bool = False
) -> Figure | None:
    cells = [cell for cell in with_metrics(cells, *metrics) if isinstance(cell.settings.get(key), int)]
    ticks = sorted({cell.settings[key] for cell in cells})
    if len(ticks) < 2 or not metrics:
        return None
    lines = _lines(cells, key)
    figure, panels = new_figure(
        f"{title}, with 95% intervals", len(metrics), height=4, legend_entries=len(lines) - 1
    )
    for axes, metric in zip(panels, metrics, strict=True):
        entries = []
        for place, line in enumerate(lines):
            values, reach = error_bars(line, metric)
            nudge = 0.012 * (place - (len(lines) - 1) / 2)  # so that equal lines do not hide each other
            steps = [cell.settings[key] for cell in line]
            across = [
                x * (ticks[-1] / ticks[0]) ** nudge if doubling else x + (ticks[-1] - ticks[0]) * nudge
                for x in steps
            ]
            drawn = axes.errorbar(
                across,
                values,
                reach,
                capsize=3,
                elinewidth=1,
                clip_on=False,
                **series_style(place),
            )
            entries.append((drawn[0], _shared_name(line)))
        if doubling:
            axes.set_xscale("log", base=2)
            axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xticks(ticks, map(str, ticks))
        axes.set_xlabel(key)
        axes.set_ylim(0, 1 if describe(metric).is_rate else None)
        label_axis(axes.yaxis, metric)
    if len(lines) > 1:
        add_legend(figure, entries)
    return figure


def _lines(cells: Sequence[ComparedCell], key: str) -> list[list[ComparedCell]]:
    """Cells that differ only in `key`, or in what moves in step with it, make one line."""
    steps = {cell.settings[key] for cell in cells}
    others = [
        other
        for other in cells[0].settings
        if len({(cell.settings[key], str(cell.settings[other])) for cell in cells}) > len(steps)
        or other.partition(".")[0] != key.partition(".")[0]
    ]
    lines = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.settings[key]):
        lines[str([cell.settings[other] for other in others])].append(cell)
    return list(lines.values())


def _shared_name(cells: Sequence[ComparedCell]) -> str:
    words = [word for word in cells[0].name.split() if all(word in cell.name.split() for cell in cells)]
    return short_label(f"{', '.join(cell.label for cell in cells)}  {' '.join(words)}")
