"""How often the corrected interval for citation accuracy covers the truth, and how wide it is."""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from leadline.eval.scoring.stats.corrected import JudgedClaims, estimate_corrected
from leadline.eval.scoring.stats.intervals import Ratio
from leadline.experiments.gate.worlds import CITATION_TASK_SD, find_centre


@dataclass(frozen=True)
class Labelling:
    accuracy: float = 0.8
    sensitivity: float = 0.9
    specificity: float = 0.7
    labels: int = 100
    tasks: int = 100
    claims: int = 20  # a task's mean
    judge_sd: float = 0.0  # how much the judge's leniency varies from task to task, on the logit scale

    def draw(self, random: np.random.Generator) -> tuple[JudgedClaims, np.ndarray]:
        """Return the claims in a random order, and the labels of the first."""
        sizes = 1 + random.poisson(self.claims - 1, self.tasks)
        tasks = random.permutation(np.repeat(np.arange(self.tasks), sizes))
        quality, leniency = random.standard_normal((2, self.tasks))[:, tasks]
        chance = expit(find_centre(self.accuracy, CITATION_TASK_SD) + CITATION_TASK_SD * quality)
        true = random.random(len(tasks)) < chance
        passes = np.where(
            true, *(find_centre(p, self.judge_sd) for p in (self.sensitivity, 1 - self.specificity))
        )
        passed = random.random(len(tasks)) < expit(passes + self.judge_sd * leniency)
        ones = np.ones(len(tasks))
        return JudgedClaims(tasks, ones, ones, passed * ones), (true * ones)[: self.labels]


def measure(world: Labelling, trials: int) -> dict[str, tuple[float, float]]:
    """The coverage and mean width of each kind of interval."""
    random = np.random.default_rng(world.labels)
    ends: dict[str, list[object]] = {"corrected": [], "labels": [], "judge": []}
    for _ in range(trials):
        claims, labels = world.draw(random)
        ends["corrected"].append(estimate_corrected(claims, labels)[1:])
        ends["labels"].append(estimate_corrected(claims, labels, use_judge=False)[1:])
        ratio = Ratio()
        for passed, n in zip(
            np.bincount(claims.tasks, claims.passed), np.bincount(claims.tasks), strict=True
        ):
            ratio.add(float(passed), int(n))
        ends["judge"].append(ratio.interval(is_rate=True))
    found = {kind: np.array(pairs, float).T for kind, pairs in ends.items()}
    return {
        kind: (float(((low <= world.accuracy) & (world.accuracy <= high)).mean()), float((high - low).mean()))
        for kind, (low, high) in found.items()
    }


WORLDS = {
    "As above": Labelling(),
    "True accuracy 50%": Labelling(accuracy=0.5),
    "True accuracy 92%": Labelling(accuracy=0.92),
    "True accuracy 98%": Labelling(accuracy=0.98),
    "The judge errs by task (SD 1.5)": Labelling(judge_sd=1.5),
    "20 tasks, and the judge errs by task": Labelling(tasks=20, judge_sd=1.5),
    "3 claims a task": Labelling(claims=3),
    "30 labels": Labelling(labels=30),
    "A judge of 98% and 95%": Labelling(sensitivity=0.98, specificity=0.95),
    "A judge that guesses": Labelling(sensitivity=0.5, specificity=0.5),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    count = parser.parse_args().trials
    print(
        "| Case | Corrected covers | Its width, in points | Labels alone cover | Their width | The judge alone covers |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, case in WORLDS.items():
        result = measure(case, count)
        cells = [f"{result[kind][0]:.1%} | {100 * result[kind][1]:.1f}" for kind in ("corrected", "labels")]
        print(f"| {name} | {' | '.join(cells)} | {result['judge'][0]:.1%} |", flush=True)
