"""A panel for each metric, with a line for each series and a bar for each 95% interval."""

import io
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from leadline.eval.analysis.compare.document import clip_middle
from leadline.eval.analysis.plots.style import STYLE, add_legend, label_axis, series_style
from leadline.eval.store.files import write_output
from leadline.eval.tracking.history import History

FORMATS = (".png", ".svg", ".pdf")
_SPREAD = 0.3  # of the distance between commits, so that the series' intervals do not hide each other
_MOST_TICKS = 15
_LONGEST_LABEL = 150


def plot_history(history: History, out: Path) -> None:
    columns = min(len(history.metrics), 2)
    rows = -(-len(history.metrics) // columns)
    image = io.BytesIO()
    with rc_context(STYLE):
        figure = Figure((11, 0.9 + 2.7 * rows + 0.22 * len(history.series)), layout="constrained")
        title = "Metrics over commits, with 95% intervals (hollow: the checkout had uncommitted edits)"
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
        for number, metric in enumerate(history.metrics, 1):
            _draw(figure.add_subplot(rows, columns, number), history, metric)
        labels = [clip_middle(series.label, _LONGEST_LABEL) for series in history.series]
        add_legend(
            figure, [(Line2D([], [], **series_style(n)), label) for n, label in enumerate(labels)], columns=1
        )
        figure.savefig(image, format=out.suffix[1:].lower())
    write_output(out, image.getvalue())


def _draw(axes: Axes, history: History, metric: str) -> None:
    places = {commit: place for place, commit in enumerate(history.commits)}
    for number, series in enumerate(history.series):
        style, shift = series_style(number), _SPREAD * ((number + 0.5) / len(history.series) - 0.5)
        line = []
        for point in series.points:
            if (estimate := point.metrics.get(metric)) and estimate.value is not None:
                x = places[point.commit] + shift
                line.append((x, estimate.value))
                if estimate.low is not None and estimate.high is not None:
                    axes.vlines(x, estimate.low, estimate.high, color=style["color"], alpha=0.55)
                face = "white" if point.dirty else style["color"]
                axes.plot(x, estimate.value, markersize=5, markerfacecolor=face, zorder=3, **style)
        axes.plot([x for x, _ in line], [y for _, y in line], color=style["color"], linewidth=1.2)
    ticks = range(len(places) - 1, -1, -1 - (len(places) - 1) // _MOST_TICKS)
    axes.set_xticks(ticks, [history.commits[tick][:7] for tick in ticks], rotation=45, ha="right", fontsize=8)
    axes.set_xlim(-0.5, len(places) - 0.5)
    label_axis(axes.yaxis, metric)
