"""The confusion matrix beside the figures and their intervals."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leadline.agent.common.wording import pluralize
from leadline.eval.runs.calibration.agreement import LABELS, NO_VERDICT, Calibration

_BLUE = "#2166ac"


def draw(found: Calibration, title: str) -> Figure:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    figure.suptitle(
        f"{title}: {pluralize(found.n, 'row')} judged, {found.unscored:,} unscored", parse_math=False
    )
    _matrix(figure.add_subplot(1, 2, 1), found)
    _figures(figure.add_subplot(1, 2, 2), found)
    return figure


def _matrix(axes: Axes, found: Calibration) -> None:
    counts = [list(found.confusion[label].values()) for label in LABELS]
    shares = [[count / max(sum(row), 1) for count in row] for row in counts]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for y, row in enumerate(counts):
        for x, count in enumerate(row):
            text = f"{count:,}\n{shares[y][x]:.0%}" if count else "0"
            axes.text(x, y, text, ha="center", va="center", color="white" if shares[y][x] > 0.6 else "black")
    axes.set_xticks(range(len(LABELS) + 1), [*LABELS, NO_VERDICT])
    axes.set_yticks(range(len(LABELS)), LABELS)
    axes.set(xlabel="Verdict (share of each label)", ylabel="Label")


def _figures(axes: Axes, found: Calibration) -> None:
    for y, (name, interval) in enumerate(found.intervals.items()):
        if interval is None:
            axes.text(0.5, y, "undefined", ha="center", va="center", color="grey")
            continue
        value = getattr(found, name)
        axes.plot(interval, [y, y], color=_BLUE, linewidth=2)
        axes.plot(value, y, "o", color=_BLUE)
        axes.text(value, y - 0.15, f"{value:.3f}", ha="center")
    lowest = min([0, *(interval[0] for interval in found.intervals.values() if interval)])
    axes.set_yticks(range(len(found.intervals)), [name.replace("_", " ") for name in found.intervals])
    axes.set(xlim=(lowest - 0.05, 1.05), ylim=(len(found.intervals) - 0.5, -0.6))
    axes.set_xlabel("Supported against the rest, with 95% intervals")
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
