"""How often the 95% intervals hold the true value, for one run and for a paired difference."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from leadline.eval.scoring.stats.intervals import Ratio
from leadline.eval.scoring.stats.paired import pair

TRIALS = 1000
Random = np.random.Generator
# From each task's difficulty to its totals and counts.
Draw = Callable[[Random, np.ndarray], tuple[np.ndarray, np.ndarray]]


def passes(centre: float) -> Draw:
    return lambda random, ease: (random.binomial(1, expit(centre + 1.5 * ease)), np.ones(len(ease)))


def citations(centre: float, task_sd: float) -> Draw:
    def draw(random: Random, ease: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts = random.geometric(1 / 10, len(ease))
        return random.binomial(counts, expit(centre + task_sd * ease)), counts

    return draw


def amounts(sd: float) -> Draw:
    return lambda random, ease: (
        np.exp(-sd * (0.8 * ease + 0.6 * random.normal(size=len(ease)))),
        np.ones(len(ease)),
    )


def runaways(random: Random, ease: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    runs_away = random.binomial(1, expit(-3.4 - ease))
    return random.gamma(9, size=len(ease)) * (1 + 9 * runs_away), np.ones(len(ease))


def retries(random: Random, ease: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return random.poisson(np.exp(-1.2 - 0.7 * ease)), np.ones(len(ease))


CASES = {
    "pass or fail, near 65%": (passes(0.9), True),
    "pass or fail, near 95%": (passes(3.9), True),
    "citations, near 80%": (citations(1.5, 0.7), True),
    "citations, near 95%, errors in a few tasks": (citations(4.5, 2), True),
    "tokens, log-normal with SD 0.5": (amounts(0.5), False),
    "tokens, log-normal with SD 1": (amounts(1), False),
    "tokens, 1 task in 20 ten times the rest": (runaways, False),
    "retries, mostly none": (retries, False),
}


def coverage(draw: Draw, is_rate: bool, tasks: int, trials: int = TRIALS) -> tuple[float, float]:
    random = np.random.default_rng(tasks)

    def truth(shift: float) -> float:
        totals, counts = draw(random, random.normal(shift, size=400_000))
        return totals.sum() / counts.sum()

    value, change, held = truth(0), truth(-0.3) - truth(0), np.zeros(2)
    for _ in range(trials):
        ease, ratio = random.normal(size=tasks), Ratio()
        runs = [
            np.stack([*draw(random, ease + shift), np.zeros(tasks)], axis=-1)[:, None] for shift in (0, -0.3)
        ]
        for total, n, _ in runs[0][:, 0].tolist():
            ratio.add(total, n)
        intervals = ratio.interval(is_rate=is_rate), pair(*runs, is_rate=is_rate).interval()
        held += [low <= true <= high for (low, high), true in zip(intervals, (value, change), strict=True)]
    return tuple(held / trials)


if __name__ == "__main__":
    sizes = (10, 20, 100)
    print(
        "| Metric |",
        " | ".join(f"{kind}, {n} tasks" for kind in ("One run", "Difference") for n in sizes),
        "|",
    )
    print("|---|" + "--:|" * 6)
    for name, case in CASES.items():
        found = np.array([coverage(*case, tasks) for tasks in sizes])
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in found.T.flat), "|")
