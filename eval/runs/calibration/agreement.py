"""How far a judge's verdicts agree with labels: `supported` against the rest."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from leadline.agent.common.records import Record
from leadline.eval.judges.base import Label

LABELS: tuple[Label, ...] = get_args(Label)
NO_VERDICT = "unscored"
_DRAWS = 20_000


class Calibration(Record):
    """A figure is None where the rows leave it undefined, as sensitivity is with no supported claim."""

    n: int  # claims with a verdict
    unscored: int
    balanced_accuracy: float | None
    sensitivity: float | None
    specificity: float | None
    kappa: float | None
    intervals: dict[str, tuple[float, float] | None]  # 95%, by figure
    confusion: dict[str, dict[str, int]]  # by label, then by verdict


def measure_agreement(pairs: Iterable[tuple[Label, Label | None]]) -> Calibration:
    """Take each claim's label and its verdict, which is None where the judge gave none."""
    counts = Counter(pairs)
    table = np.zeros((2, 2))
    for (label, verdict), count in counts.items():
        if verdict:
            table[int(label != "supported"), int(verdict != "supported")] += count
    values = {
        name: None if np.isnan(value) else float(value) for name, value in _figures(table.ravel()).items()
    }
    # Jeffreys' posterior of the table. Unlike a bootstrap, it stays wide when a few rows all agree.
    draws = _figures(np.random.default_rng(0).dirichlet(table.ravel() + 0.5, _DRAWS).T)
    return Calibration(
        n=int(table.sum()),
        unscored=counts.total() - int(table.sum()),
        intervals={
            name: None if value is None else _interval(value, draws[name]) for name, value in values.items()
        },
        confusion={
            label: {verdict or NO_VERDICT: counts[label, verdict] for verdict in (*LABELS, None)}
            for label in LABELS
        },
        **values,
    )


def _figures(cells: NDArray[Any]) -> dict[str, Any]:
    hits, misses, false_alarms, rejections = cells
    with np.errstate(invalid="ignore"):
        sensitivity, specificity = hits / (hits + misses), rejections / (rejections + false_alarms)
        chance = (hits + false_alarms) * (false_alarms + rejections) + (hits + misses) * (misses + rejections)
        kappa = 2 * (hits * rejections - misses * false_alarms) / chance
    return {
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "kappa": kappa,
    }


def _interval(value: float, draws: NDArray[Any]) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return min(low, value), max(high, value)
