"""What all plots share. Figures are made without pyplot, so they need no display and keep no global state."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from leadline.eval.analysis.compare.document import clip_middle
from leadline.eval.analysis.compare.records import ComparedCell
from leadline.eval.scoring.catalogue import describe

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#555555")
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name or a price with $ in it is text
    "text.usetex": False,
    "figure.figsize": (8.6, 4.4),
    "font.size": 10,
    "legend.fontsize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "savefig.dpi": 130,
}
# For the web app: its text is still 10 pixels high on a phone.
NARROW_STYLE: dict[Any, Any] = STYLE | {
    "figure.figsize": (4.4, 4.4),
    "legend.fontsize": 10,
    "savefig.dpi": 180,
}
_TITLE_CHARACTERS_AN_INCH = 9.3
_LONGEST_NAME = 46
_AXIS_NAMES = {
    "list_cost_usd": "Dollars a task, at list price",
    "cost_usd": "Dollars a task",
    "model_seconds": "Model seconds a task",
    "tokens": "Tokens a task",
    "latency_s": "Seconds a task",
}


def new_figure(
    title: str, panels: int = 1, *, height: float = 4.4, legend_entries: int = 0
) -> tuple[Figure, list[Axes]]:
    """Panels stand side by side, or in a narrow figure above each other."""
    width, across = rcParams["figure.figsize"][0], 1 if is_narrow() else panels
    down = panels // across
    lines = textwrap.wrap(title, int(width * _TITLE_CHARACTERS_AN_INCH))
    height *= 0.65 * down if is_narrow() and down > 1 else 1
    legend_lines = -(-legend_entries // _count_legend_columns())
    figure = Figure((width, height + 0.22 * (legend_lines + len(lines) - 1)), layout="constrained")
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontweight="bold")
    return figure, list(figure.subplots(down, across, squeeze=False).flat)


def is_narrow() -> bool:
    return bool(rcParams["figure.figsize"][0] < STYLE["figure.figsize"][0])


def _count_legend_columns() -> int:
    return 1 if is_narrow() else 2


def add_legend(figure: Figure, entries: Sequence[tuple[Any, str]], columns: int | None = None) -> None:
    columns = columns or _count_legend_columns()
    figure.legend(*zip(*entries, strict=True), loc="outside lower center", ncols=columns)


def series_style(place: int) -> dict[str, Any]:
    """A colour and marker for the nth series. Yellow is left to bars, where it can be seen."""
    colours = COLOURS[:6] + COLOURS[7:]
    return {"color": colours[place % len(colours)], "marker": "osD^v"[place // len(colours) % 5]}


def short_label(text: str) -> str:
    return clip_middle(text, _LONGEST_NAME)


def cell_name(cell: ComparedCell) -> str:
    return f"{cell.label}  {short_label(cell.name)}"


def label_axis(axis: Axis, metric: str) -> None:
    unit = describe(metric).unit
    axis.set_label_text(_AXIS_NAMES.get(metric, short_label(metric)))

    def tick(value: float, _: object) -> str:
        if unit == "rate":
            return f"{value * 100:g}%"
        return ("$" if unit == "usd" else "") + f"{value:,.8f}".rstrip("0").rstrip(".")

    axis.set_major_formatter(FuncFormatter(tick))
    axis.set_minor_formatter(NullFormatter())


def error_bars(cells: Sequence[ComparedCell], metric: str) -> tuple[list[float], list[list[float]]]:
    """Return the values, and how far each interval reaches below and above. Every cell must have a value."""
    estimates = [(e.value, e.low, e.high) for cell in cells if (e := cell.metrics[metric]).value is not None]
    below = [0 if low is None else max(value - low, 0) for value, low, _ in estimates]
    above = [0 if high is None else max(high - value, 0) for value, _, high in estimates]
    return [value for value, *_ in estimates], [below, above]
