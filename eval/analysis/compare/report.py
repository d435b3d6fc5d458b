"""A comparison for people."""

from collections.abc import Iterator, Sequence

from leadline.eval.analysis.compare.document import Block, Bullets, Grid, Heading
from leadline.eval.analysis.compare.records import CellDifference, ComparedCell, Comparison
from leadline.eval.scoring.catalogue import describe, in_order
from leadline.eval.store.records import Estimate

_ALL_PAIRS_UP_TO = 3


def comparison_blocks(comparison: Comparison, width: int | None = None) -> Iterator[Block]:
    """`width` is that of the terminal, if they are for one."""
    cells = comparison.cells
    yield Heading("Comparison")
    rows = [
        [c.label, c.name, c.status, *(f"{n:,}" for n in (c.tasks.total, c.tasks.ok, c.tasks.failed))]
        for c in cells
    ]
    yield Grid(("Cell", "Name", "Status", "Results", "Ok", "Failed"), rows, labels=3)
    if comparison.left_out:
        yield Bullets(comparison.left_out)
    if names := _worth_showing(comparison):
        yield from _metric_blocks(cells, names, width)
    if comparison.differences:
        yield from _difference_blocks(comparison)
    if comparison.quality and (tags := list(dict.fromkeys(tag for cell in cells for tag in cell.by_tag))):
        yield Heading(f"{comparison.quality} by tag (not tested)")
        yield _tag_grid(cells, tags, comparison.quality)
    if comparison.notes:
        yield from (Heading("Notes"), Bullets(comparison.notes))
    yield Heading("Conclusion")
    everyone = len(cells) + len(comparison.left_out)
    for conclusion in comparison.conclusions:
        among = f"Among {', '.join(conclusion.cells)}: " if len(conclusion.cells) < everyone else ""
        yield among + conclusion.text
    if pruned := [f"{cell.title}: {cell.stopped}" for cell in cells if cell.status == "pruned"]:
        yield Bullets(pruned)
    if not comparison.conclusions:
        yield "None: it takes two finished runs that share their tasks, judge and a measure of quality."


def _worth_showing(comparison: Comparison) -> list[str]:
    """Rates are shown even at 0. Counts that are all 0, and the parts of cost, are left to the JSON."""
    names = {
        name
        for cell in comparison.cells
        for name, estimate in cell.metrics.items()
        if (estimate.value or (describe(name).is_rate and estimate.value is not None))
        and not name.startswith(("cost_usd/", "tokens/"))
    }
    if all(cell.value("cost_usd") == cell.value("list_cost_usd") for cell in comparison.cells):
        names.discard("cost_usd")
    return in_order(names)


def _metric_blocks(cells: Sequence[ComparedCell], names: Sequence[str], width: int | None) -> Iterator[Block]:
    """Where values and intervals are too wide together, they part, so that the cells stay side by side."""
    grid = _metric_grid(cells, names)
    needed = sum(max(map(len, column)) + 2 for column in zip(grid.headings, *grid.rows, strict=True)) - 2
    if width is None or needed <= width:
        yield from (Heading("Metrics, with 95% intervals"), grid)
        return
    for title, part in (("Metrics", _value), ("Their 95% intervals", _interval)):
        rows = [[name, *(part(name, cell.metrics.get(name)) for cell in cells)] for name in names]
        yield from (Heading(title), Grid(grid.headings[1:], rows))


def _metric_grid(cells: Sequence[ComparedCell], names: Sequence[str]) -> Grid:
    rows, above = [], ""
    for name in names:
        layer = describe(name).layer
        rows.append(
            [
                "" if layer == above else layer,
                name,
                *(_format_estimate(name, cell.metrics.get(name)) for cell in cells),
            ]
        )
        above = layer
    return Grid(("Layer", "Metric", *(cell.label for cell in cells)), rows, labels=2)


def _tag_grid(cells: Sequence[ComparedCell], tags: Sequence[str], metric: str) -> Grid:
    rows = []
    for tag in tags:
        estimates = [cell.by_tag.get(tag) for cell in cells]
        tasks = max((estimate.n for estimate in estimates if estimate), default=0)
        rows.append([tag, f"{tasks:,}", *(_format_estimate(metric, estimate) for estimate in estimates)])
    return Grid(("Tag", "Tasks", *(cell.label for cell in cells)), rows)


def _format_estimate(name: str, estimate: Estimate | None) -> str:
    value, interval = _value(name, estimate), _interval(name, estimate)
    return f"{value} ({interval})" if interval else value


def _value(name: str, estimate: Estimate | None) -> str:
    return describe(name).show(estimate.value if estimate else None)


def _interval(name: str, estimate: Estimate | None) -> str:
    metric = describe(name)
    if not estimate or estimate.low is None or estimate.high is None:
        return ""
    low, high = (
        f"{end * 100:.0f}" if metric.is_rate else metric.show(end).removesuffix(" s")
        for end in (estimate.low, estimate.high)
    )
    return f"{low}–{high}"


def _difference_blocks(comparison: Comparison) -> Iterator[Block]:
    everything = shown = comparison.differences
    if len(comparison.cells) > _ALL_PAIRS_UP_TO:
        later = {difference.second for difference in everything}
        shown = tuple(difference for difference in everything if difference.first not in later)
    rows, above = [], ""
    for row in shown:
        pair = f"{row.second} minus {row.first}"
        rows.append(
            [
                "" if pair == above else pair,
                row.metric,
                _finding(row),
                row.change_shown(),
                row.interval_shown(),
                row.p_shown(),
            ]
        )
        above = pair
    yield Heading("Paired differences")
    yield Grid(("Cells", "Metric", "Finding", "Change", "95% interval", "p"), rows, labels=3)
    tests = "1 comparison" if len(everything) == 1 else f"{len(everything):,} comparisons"
    rest = " The JSON has the other pairs." if len(shown) < len(everything) else ""
    yield (
        f"p is two-sided and corrected for {tests}; each interval stands alone. "
        f'"Not shown" does not mean that the cells are as good: '
        f"the interval says how far apart they may be.{rest}"
    )


def _finding(difference: CellDifference) -> str:
    if not difference.significant:
        return "not shown"
    if describe(difference.metric).is_rate:
        return "worse" if difference.loss > 0 else "better"
    return "more" if difference.change > 0 else "less"
