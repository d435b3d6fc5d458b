"""The difference between two runs in a ratio of sums, paired by task. See docs/statistics.md."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from leadline.eval.scoring.stats.intervals import degrees_of_freedom, t_quantile

# By task, then repeat, then (total, n, unscored). NaN where the metric does not apply.
Tallies = NDArray[np.float64]

ALPHA = 0.05
LARGEST_ALPHA = 0.1  # past it a p-value decides nothing, and is not worth a second test
POWER = 0.8
MOST_TASKS = 1_000_000
_ENOUGH_CHANGES = 10  # with this many changed tasks, their own spread is to be trusted
_EXACT_UP_TO = 13
_SWAPPED_UP_TO = 400  # past it the t distribution is as good


@dataclass(frozen=True)
class Paired:
    before: float
    after: float
    tasks: int
    effective_tasks: float
    is_rate: bool
    is_pass_or_fail: bool
    variance: float  # of the change, as the tasks show it
    reach: float  # how far one task could move
    changed: NDArray[np.float64]  # a row for each task that differs: total and n before, total and n after
    sums: NDArray[np.float64]  # those four over all tasks

    @property
    def change(self) -> float:
        return self.after - self.before

    def swap_sides(self) -> "Paired":
        """The same pair with before and after exchanged."""
        sides = [2, 3, 0, 1]
        return replace(
            self, before=self.after, after=self.before, changed=self.changed[:, sides], sums=self.sums[sides]
        )

    def error(self, tasks: int | None = None) -> float:
        """The standard error, or what it would be with this many tasks.

        Where few tasks changed, the sample understates what others might do. It is padded with a task that
        moves all the way up and one that moves all the way down, which fade as real changes come in.
        """
        tasks = tasks or self.tasks
        growth = tasks / self.tasks
        padding = max(0.0, 1 - len(self.changed) * growth / _ENOUGH_CHANGES)
        return math.sqrt(self.variance / growth + 2 * padding * (self.reach / tasks) ** 2)

    def margin_of_error(self, alpha: float, tasks: int | None = None) -> float:
        """How far the true change may lie from the measured one, on one side."""
        degrees = degrees_of_freedom(self.effective_tasks * (tasks or self.tasks) / self.tasks)
        return t_quantile(degrees, 1 - alpha) * self.error(tasks)

    def interval(self, alpha: float = ALPHA) -> tuple[float, float] | None:
        if self.tasks < 2:
            return None
        half, limit = self.margin_of_error(alpha / 2), 1.0 if self.is_rate else math.inf
        return max(self.change - half, -limit), min(self.change + half, limit)

    @cached_property
    def p_value(self) -> float:
        """One-sided, in the direction of the change: the larger of a t-test's and a swap test's."""
        from scipy.special import stdtr

        if not len(self.changed) or not self.change or self.tasks < 2:
            return 0.5
        error = self.error()
        p_value = (
            float(stdtr(degrees_of_freedom(self.effective_tasks), -abs(self.change) / error))
            if error
            else 0.0
        )
        if p_value > LARGEST_ALPHA or len(self.changed) > _SWAPPED_UP_TO:
            return p_value
        return min(max(p_value, self._swap_test()), 0.5)

    def _swap_test(self) -> float:
        """If the runs are alike, either of a task's two results could have come from either run."""
        moved = _swaps(len(self.changed)) @ (self.changed[:, 2:] - self.changed[:, :2])
        before, after = self.sums[:2] + moved, self.sums[2:] - moved
        with np.errstate(divide="ignore", invalid="ignore"):
            changes = after[:, 0] / after[:, 1] - before[:, 0] / before[:, 1]
        as_large = len(changes) - int((changes * np.sign(self.change) < abs(self.change) * (1 - 1e-9)).sum())
        # Where no sampled swap comes close, the sample is too coarse to say more than the t-test does.
        return as_large / len(changes) if as_large > 1 else 0.5 ** len(self.changed)

    def detectable_change(self, alpha: float) -> float | None:
        """The true change that a test at `alpha` finds four times in five. None if it can find none."""
        fewest = fewest_changes(alpha)
        if self.tasks < fewest:
            return None
        size = self.margin_of_error(alpha) + self.margin_of_error(1 - POWER)
        if self.is_pass_or_fail:
            # The Poisson mean that gives `fewest` changes or more that often, by Wilson and Hilferty's rule.
            root = 1 - 1 / (9 * fewest) + NormalDist().inv_cdf(POWER) / (3 * math.sqrt(fewest))
            size = max(size, fewest * root**3 / self.tasks)
        return min(size, 1.0) if self.is_rate else size

    def tasks_to_resolve(self, gap: float, alpha: float) -> int | None:
        """How many tasks like these would bring the margin_of_error under `gap`. None if no sane number would."""
        counts = range(self.tasks + 1, MOST_TASKS)
        place = bisect_left(counts, True, key=lambda tasks: self.margin_of_error(alpha, tasks) < gap)
        return counts[place] if place < len(counts) else None


def fewest_changes(alpha: float) -> int:
    """With fewer changed tasks than this, even all of them getting worse could be chance."""
    return math.ceil(-math.log2(alpha))


def mask_counted(tallies: Tallies) -> NDArray[np.bool_]:
    """Which results count: the metric applies, and is not wholly unscored."""
    return np.asarray((tallies[..., 1] > 0) | (tallies[..., 2] == 0), bool)


def pair(before: Tallies, after: Tallies, *, is_rate: bool) -> Paired | None:
    """Compare the tasks that count on both sides. None if either side's ratio is undefined on them."""
    return next(pair_each(before, after[None], is_rate=is_rate))


def pair_each(before: Tallies, afters: Tallies, *, is_rate: bool) -> Iterator[Paired | None]:
    """Pair one run with several, which are stacked on a first axis. A task that does not count becomes zeros."""
    kept = [mask_counted(before), mask_counted(afters)]
    both = np.asarray(kept[0].any(axis=-1) & kept[1].any(axis=-1))
    kept = [mask & both[..., None] for mask in kept]
    results = [
        np.where(mask[..., None], side[..., :2], 0.0)
        for side, mask in zip((before, afters), kept, strict=True)
    ]
    repeats = [mask.sum(axis=-1) for mask in kept]
    # A task weighs the same on both sides, however many of its repeats count.
    means = [
        side.sum(axis=-2) / np.maximum(n, 1)[..., None] for side, n in zip(results, repeats, strict=True)
    ]
    rows = np.concatenate(means, axis=-1)  # by run and task: total and n before, total and n after
    sums, tasks = rows.sum(axis=1), rows.any(axis=-1).sum(axis=1)
    differs = (abs(means[1] - means[0]) > 1e-9 * abs(means[0])).any(axis=-1)
    pooled = np.concatenate(results, axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):  # an undefined ratio gives no pair, below
        old_n, new_n = sums[:, 1:2], sums[:, 3:4]
        old, new = sums[:, 0:1] / old_n, sums[:, 2:3] / new_n
        influence = (rows[..., 2] - new * rows[..., 3]) / new_n - (rows[..., 0] - old * rows[..., 1]) / old_n
        weights = rows[..., 1] / old_n + rows[..., 3] / new_n
        effective_tasks = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
        values = pooled[..., 0] / pooled[..., 1]
    is_valued = pooled[..., 1] > 0
    is_binary = ((values == 0) | (values == 1)).all(axis=(1, 2), where=is_valued)
    highest = values.max(axis=(1, 2), where=is_valued, initial=-np.inf)
    spreads = highest - values.min(axis=(1, 2), where=is_valued, initial=np.inf)
    squares, is_uneven = (influence**2).sum(axis=1), (repeats[0] != repeats[1]).any(axis=1)

    for run, counted in enumerate(both):
        if not sums[run, 1] or not sums[run, 3]:
            yield None
            continue
        variance = squares[run] * (1 + 1 / degrees_of_freedom(effective_tasks[run]))
        if is_uneven[run]:
            masks, counts = ([side[run, counted] for side in sides] for sides in (kept, repeats))
            variance = max(
                variance, _permutation_variance(pooled[run, counted], np.hstack(masks), counts, sums[run])
            )
        is_pass_or_fail, changed = is_rate and bool(is_binary[run]), rows[run, differs[run]]
        yield Paired(
            before=old[run].item(),
            after=(new if len(changed) else old)[run].item(),
            tasks=int(tasks[run]),
            effective_tasks=float(effective_tasks[run]),
            is_rate=is_rate,
            is_pass_or_fail=is_pass_or_fail,
            variance=float(variance),
            reach=1.0 if is_rate and (is_pass_or_fail or not spreads[run]) else float(spreads[run]),
            changed=changed,
            sums=sums[run],
        )


def _permutation_variance(
    pooled: Tallies, kept: NDArray[np.bool_], repeats: Sequence[NDArray[np.int64]], sums: NDArray[np.float64]
) -> float:
    """The variance of the change if each task's repeats were assigned to the two sides at random.

    The side with more repeats meets more rare failures, which looks like a steady loss from task to task.
    """
    residuals = pooled[..., 0] - (sums[0] + sums[2]) / (sums[1] + sums[3]) * pooled[..., 1]
    count = repeats[0] + repeats[1]
    squares = (kept * (residuals - (residuals.sum(axis=1) / count)[:, None]) ** 2).sum(axis=1)
    weights = 1 / (repeats[0] * sums[1]) + 1 / (repeats[1] * sums[3])
    return float((weights**2 * repeats[0] * repeats[1] / count * squares / (count - 1)).sum())


def _swaps(tasks: int) -> NDArray[np.float64]:
    """Rows of 0 and 1: every choice of tasks to swap, or a fixed sample that starts with swapping none."""
    if tasks <= _EXACT_UP_TO:
        return _every_swap()[: 2**tasks, :tasks]
    return _sampled_swaps()[:tasks].T


@cache
def _every_swap() -> NDArray[np.float64]:
    return ((np.arange(2**_EXACT_UP_TO)[:, None] >> np.arange(_EXACT_UP_TO)) & 1).astype(np.float64)


@cache
def _sampled_swaps() -> NDArray[np.float64]:
    # A bit generator's raw stream is the same in every version of NumPy.
    words = np.random.PCG64(0).random_raw(_SWAPPED_UP_TO * 2**_EXACT_UP_TO // 64).astype("<u8")
    swaps = np.unpackbits(words.view(np.uint8)).reshape(_SWAPPED_UP_TO, -1).astype(np.float64)
    swaps[:, 0] = 0
    return swaps


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, so that all together raise no more false alarms than one would."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[place] * (len(p_values) - rank)))
        corrected[place] = highest
    return corrected
