"""95% intervals for a ratio of sums. The task is the unit: its repeats and citations move together."""

import math
from dataclasses import dataclass
from functools import lru_cache


@lru_cache(maxsize=4096)  # the pairs of a sweep ask for the same few
def t_quantile(degrees: float, probability: float) -> float:
    from scipy.special import stdtrit  # late, and not scipy.stats, which is much slower to import

    return float(stdtrit(degrees, probability))


def degrees_of_freedom(effective_tasks: float) -> float:
    """Kish's effective number of tasks is small when a few tasks hold most of the citations."""
    return max(effective_tasks - 1, 1.0)


@dataclass(slots=True)
class Ratio:
    """Running sums over tasks, so that a run of any size is summarised in constant memory."""

    tasks: int = 0
    total: float = 0.0
    n: float = 0.0
    _total_squared: float = 0.0
    _n_squared: float = 0.0
    _product: float = 0.0
    _has_negatives: bool = False

    def add(self, total: float, n: float) -> None:
        """Add one task, summed over its repeats."""
        if total or n:
            self.tasks += 1
            self.total += total
            self.n += n
            self._total_squared += total * total
            self._n_squared += n * n
            self._product += total * n
            self._has_negatives |= total < 0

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
        effective_tasks = self.n**2 / self._n_squared
        degrees = degrees_of_freedom(effective_tasks)
        variance = residuals / self.n**2 * (degrees + 1) / degrees
        t = t_quantile(degrees, 0.975)
        if not is_rate or not 0 <= value <= 1:
            return self._amount_interval(value, t * math.sqrt(variance))
        # Wilson's interval, on the number of independent trials that would vary this much. Where tasks
        # all agree, as at 0 and 1, nothing shows that a task is worth more than one trial.
        trials = value * (1 - value) / variance if variance and 0 < value < 1 else effective_tasks
        return wilson(value, trials, t)

    def _amount_interval(self, value: float, half: float) -> tuple[float, float]:
        """A sample that missed the few costly tasks is low and narrow, so the upper end reaches further."""
        if self._has_negatives or not value:
            return value - half, value + half
        return max(value - half, 0.0), value + half * (1 + min(2 * half / value, 1))


def wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    weight = z * z / trials
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * rate * (1 - rate) + weight * weight / 4) / (1 + weight)
    return max(min(centre - half, rate), 0.0), min(max(centre + half, rate), 1.0)
