"""One metric's paired difference, as it is stored and shown."""

from collections.abc import Sequence
from typing import Self

from leadline.agent.common.records import Record
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.paired import Paired, holm


class Difference(Record):
    """`low` and `high` bound the change, after minus before, at 95%. `p_value` is corrected."""

    metric: str
    before: float
    after: float
    change: float
    low: float | None
    high: float | None
    tasks: int
    p_value: float | None = None

    @classmethod
    def of(cls, metric: str, paired: Paired, p_value: float | None = None, **more: object) -> Self:
        low, high = paired.interval() or (None, None)
        values = {"before": paired.before, "after": paired.after, "change": paired.change}
        return cls(metric=metric, low=low, high=high, tasks=paired.tasks, p_value=p_value, **values, **more)

    @property
    def loss(self) -> float:
        return loss(self.metric, self.change)

    def values_shown(self) -> tuple[str, str]:
        return describe(self.metric).show(self.before), describe(self.metric).show(self.after)

    def change_shown(self) -> str:
        if describe(self.metric).is_rate:
            return f"{self._signed(self.change)} points"
        return self._signed(self.change) + (f" ({self.change / self.before:+.0%})" if self.before > 0 else "")

    def interval_shown(self) -> str:
        if self.low is None or self.high is None:
            return ""
        return f"{self._signed(self.low)} to {self._signed(self.high)}"

    def p_shown(self) -> str:
        return "" if self.p_value is None else "<0.001" if self.p_value < 0.001 else f"{self.p_value:.3f}"

    def _signed(self, value: float) -> str:
        metric = describe(self.metric)
        return ("-" if value < 0 else "+") + (
            f"{abs(value) * 100:.1f}" if metric.is_rate else metric.show(abs(value))
        )


def loss(metric: str, change: float) -> float:
    """A change, signed so that worse is positive."""
    return -change if describe(metric).higher_is_better else change


def format_size(metric: str, size: float) -> str:
    return f"{size * 100:.3g} points" if describe(metric).is_rate else describe(metric).show(size)


def two_sided(pairs: Sequence[Paired]) -> list[float]:
    return holm([2 * paired.p_value for paired in pairs])
