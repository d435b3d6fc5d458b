"""Simulated runs of an agent whose true quality is known."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from leadline.eval.analysis.compare.snapshot import Origin, Snapshot

CITATIONS = 20
CITATION_TASK_SD = 0.7
COMPLETION_TASK_SD = 1.5


@dataclass(frozen=True)
class World:
    """Standard deviations are on the logit scale; steps and tokens are log-normal."""

    tasks: int
    repeats: tuple[int, int] = (1, 1)
    accuracy: tuple[float, float] = (0.8, 0.8)  # of the baseline and the candidate
    completion: tuple[float, float] = (0.7, 0.7)
    run_sd: float = 0.0  # how much a task moves from run to run; its repeats all share the move
    sensitivity: float = 1.0
    specificity: float = 1.0

    def draw(self, random: np.random.Generator) -> tuple[Snapshot, Snapshot]:
        traits = random.standard_normal((6, self.tasks, 1))
        return self._run(0, traits, random), self._run(1, traits, random)

    def _run(self, side: int, traits: np.ndarray, random: np.random.Generator) -> Snapshot:
        shape = (self.tasks, self.repeats[side])
        moves = self.run_sd * random.standard_normal(traits.shape)

        def chance(trait: int, mean: float, task_sd: float) -> np.ndarray:
            centre = find_centre(mean, float(np.hypot(task_sd, self.run_sd)))
            return expit(centre + task_sd * traits[trait] + moves[trait])

        def judged(truth: np.ndarray) -> np.ndarray:
            return truth * self.sensitivity + (1 - truth) * (1 - self.specificity)

        correct = random.binomial(CITATIONS, judged(chance(0, self.accuracy[side], CITATION_TASK_SD)), shape)
        effort = 0.4 * traits[3] + 0.3 * moves[3]
        steps = 3 + random.poisson(8 * np.exp(effort), shape)
        tallies = {
            "task_completion": (
                random.binomial(1, chance(1, self.completion[side], COMPLETION_TASK_SD), shape),
                1,
            ),
            "citation_accuracy": (correct, CITATIONS),
            "key_point_recall": (random.binomial(4, chance(5, 0.7, 1.0), shape) / 4, 1),
            "effective_citations": (correct, 1),
            # Recall's own noise is drawn apart, so that it does not give accuracy a second chance.
            "citation_recall": (random.binomial(15, chance(4, 0.7, 0.7), shape) / 15, 1),
            "source_recall": (random.binomial(2, chance(2, 0.75, 1.5), shape) / 2, 1),
            "retrieval_recall": (random.binomial(2, chance(2, 0.85, 1.5), shape) / 2, 1),
            "steps": (steps, 1),
            "tokens": (np.round(800 * steps * random.lognormal(0, 0.6, shape)), 1),
        }
        return make_snapshot(str(side), shape, tallies)


def make_snapshot(name: str, shape: tuple[int, int], tallies: dict[str, tuple]) -> Snapshot:
    """`tallies` has each metric's totals and counts, by task and repeat."""
    metrics = {metric: np.zeros((*shape, 3)) for metric in tallies}
    for metric, (total, n) in tallies.items():
        metrics[metric][..., 0], metrics[metric][..., 1] = total, n
    return Snapshot(
        Origin(id=name, name=name, repeats=shape[1]),
        _ids(shape[0]),
        metrics,
        ok=np.ones(shape, bool),
        stops=np.full(shape, "finished", object),
        failures=np.full(shape, "", object),
    )


@cache
def find_centre(mean: float, sd: float) -> float:
    """The logit around which tasks must spread for their mean rate to be `mean`."""
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    return brentq(lambda centre: np.average(expit(centre + sd * points), weights=weights) - mean, -20, 20)


@cache
def _ids(tasks: int) -> tuple[str, ...]:
    return tuple(f"{number:06}" for number in range(tasks))
