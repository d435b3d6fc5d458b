"""95% intervals for a ratio of sums. The task is the unit: its repeats and citations move together."""

import math
from dataclasses import dataclass


def t_quantile(degrees: float, probability: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, probability))


@dataclass(slots=True)
class Ratio:
    """Running sums over tasks, so that a run of any size is summarised in constant memory."""

    tasks: int = 0
    total: float = 0.0
    n: float = 0.0
    _total_squared: float = 0.0
    _n_squared: float = 0.0
    _product: float = 0.0

    def add(self, total: float, n: float) -> None:
        """Add one task, summed over its repeats."""
        if total or n:
            self.tasks += 1
            self.total += total
            self.n += n
            self._total_squared += total * total
            self._n_squared += n * n
            self._product += total * n

    @property
    def value(self) -> float | None:
        return self.total / self.n if self.n else None

    def interval(self, *, is_rate: bool) -> tuple[float, float] | None:
        """One task says nothing of how tasks vary, so it has no interval."""
        if self.tasks < 2 or (value := self.value) is None:
            return None
        residuals = self._total_squared - 2 * value * self._product + value**2 * self._n_squared
        if residuals <= 1e-12 * self._total_squared:
            residuals = 0.0
        variance = residuals / self.n**2 * self.tasks / (self.tasks - 1)
        t = t_quantile(self.tasks - 1, 0.975)
        if not is_rate:
            low = value - t * math.sqrt(variance)
            return max(low, 0.0) if value >= 0 else low, value + t * math.sqrt(variance)
        # Wilson's interval, on the number of independent trials that would vary this much. Where tasks
        # all agree, as at 0 and 1, nothing shows that a task is worth more than one trial.
        trials = value * (1 - value) / variance if variance else self.n**2 / self._n_squared
        return wilson(value, trials, t)


def wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    weight = z * z / trials
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * rate * (1 - rate) + weight * weight / 4) / (1 + weight)
    return max(min(centre - half, rate), 0.0), min(max(centre + half, rate), 1.0)
