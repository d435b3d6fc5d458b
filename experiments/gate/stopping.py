"""What `run --against` and `run --prune` save, and how often they decide as the whole run would."""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from leadline.eval.analysis.compare.cells import ComparedRun
from leadline.eval.analysis.compare.conclusion import conclude
from leadline.eval.analysis.compare.pruning import find_prunable
from leadline.eval.analysis.compare.records import ComparedCell
from leadline.eval.analysis.compare.snapshot import Snapshot
from leadline.eval.analysis.gate.decision import apply_policy, decide_gate
from leadline.eval.analysis.gate.interim import is_settled
from leadline.eval.analysis.gate.policy import Policy
from leadline.eval.scoring.stats.sequential import plan_samples
from leadline.eval.store.records import Estimate, TaskCounts
from leadline.experiments.gate.worlds import (
    CITATION_TASK_SD,
    CITATIONS,
    COMPLETION_TASK_SD,
    World,
    find_centre,
    make_snapshot,
)


def measure_against(world: World, trials: int, seed: int = 0) -> tuple[float, float, float]:
    """The share of trials that exit 1 on the whole run, and with stopping, and the mean share of tasks run."""
    random, policy, found, samples = np.random.default_rng(seed), Policy(), [], []
    for _ in range(trials):
        baseline, candidate = world.draw(random)
        samples = samples or plan_samples(baseline.task_ids, 0)
        whole = early = decide_gate(baseline, candidate, policy)
        share = 1.0
        for sample in samples:
            before, after = baseline.select(sample), candidate.select(sample)
            if is_settled(before, after, policy, len(sample) / world.tasks):
                early, share = apply_policy(before, after, policy), len(sample) / world.tasks
                break
        found.append((whole.exit_code == 1, early.exit_code == 1, share))
    return tuple(np.mean(found, axis=0))


@dataclass(frozen=True)
class Tiers:
    """Each tier costs twice the one before. Tasks differ in difficulty and cost, alike for every tier."""

    metric: str
    qualities: tuple[float, ...]
    tasks: int
    margin: float

    def draw(self, random: np.random.Generator) -> dict[str, Snapshot]:
        shape = (self.tasks, 1)
        ease, effort = random.standard_normal((2, *shape))
        n, sd = (
            (CITATIONS, CITATION_TASK_SD) if self.metric == "citation_accuracy" else (1, COMPLETION_TASK_SD)
        )
        cells = {}
        for tier, quality in enumerate(self.qualities):
            hits = random.binomial(n, expit(find_centre(quality, sd) + sd * ease))
            cost = 2**tier * random.lognormal(0.4 * effort, 0.3)
            cells[str(tier)] = make_snapshot(str(tier), shape, {self.metric: (hits, n), "tokens": (cost, 1)})
        return cells

    def choose(self, cells: dict[str, Snapshot]) -> str | None:
        runs = []
        for name, scores in cells.items():
            cell = ComparedCell(
                **dict.fromkeys(("label", "name", "id", "folder"), name),
                status="pruned" if (scores.stops == "").any() else "finished",
                tasks=TaskCounts(total=self.tasks),
                metrics={"tokens": Estimate(value=scores.value("tokens"))},
            )
            runs.append(ComparedRun(cell, scores))
        return conclude(runs, self.metric, "tokens", self.margin).choice


def measure_pruning(tiers: Tiers, trials: int, seed: int = 0) -> tuple[float, float, float]:
    """The share of trials with a choice on the whole sweep, and with the same outcome pruned, and of the spend."""
    random, found, samples = np.random.default_rng(seed), [], []
    for _ in range(trials):
        whole, pruned = tiers.draw(random), {}
        samples = samples or plan_samples(whole["0"].task_ids, 0)
        for sample in samples:
            live = {name: cell.hide_others(sample) for name, cell in whole.items() if name not in pruned}
            stopped = find_prunable(live | pruned, live, tiers.metric, "tokens", tiers.margin)
            pruned |= {name: live[name] for name in stopped}
            if len(pruned) == len(whole) - 1:
                break
        spends = [
            sum(np.nansum(c.metrics["tokens"][..., 0]) for c in cells.values())
            for cells in (whole, whole | pruned)
        ]
        choice = tiers.choose(whole)
        found.append((choice is not None, tiers.choose(whole | pruned) == choice, spends[1] / spends[0]))
    return tuple(np.mean(found, axis=0))


CHANGES = {
    "None": World(200, run_sd=0.5),
    "Citation accuracy, 80% to 77%": World(200, accuracy=(0.8, 0.77)),
    "Citation accuracy, 80% to 76%, with noise": World(200, accuracy=(0.8, 0.76), run_sd=0.5),
    "Citation accuracy, 80% to 75%, with noise": World(200, accuracy=(0.8, 0.75), run_sd=0.5),
    "Citation accuracy, 80% to 60%, with noise": World(200, accuracy=(0.8, 0.6), run_sd=0.5),
    "Completion, 70% to 58%, with noise": World(200, completion=(0.7, 0.58), run_sd=0.5),
    "Completion, 70% to 50%, with noise": World(200, completion=(0.7, 0.5), run_sd=0.5),
}
_PLATEAU = (0.5, 0.65, 0.8, 0.8, 0.8, 0.8)
SWEEPS = (
    Tiers("citation_accuracy", _PLATEAU, 200, 0.05),
    Tiers("citation_accuracy", (0.5, 0.65, 0.78, 0.79, 0.8, 0.8), 200, 0.05),
    Tiers("citation_accuracy", (0.4, 0.5, 0.6, 0.7, 0.8, 0.9), 200, 0.05),
    Tiers("task_completion", _PLATEAU, 1000, 0.1),
    Tiers("task_completion", _PLATEAU, 200, 0.1),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("against", "prune"))
    parser.add_argument("--trials", type=int, default=500, help="six times as many where nothing changes")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.table == "against":
        print(
            "| Change | Trials | The whole run exits 1 | `--against` exits 1 | Tasks run |\n|---|--:|--:|--:|--:|"
        )
        for title, change in CHANGES.items():
            count = arguments.trials * (6 if title == "None" else 1)
            shares = " | ".join(f"{share:.1%}" for share in measure_against(change, count, arguments.seed))
            print(f"| {title} | {count:,} | {shares} |", flush=True)
    else:
        print("| Metric | The tiers, in % | Tasks | Margin | Has a choice | Same outcome | Spend |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for sweep in SWEEPS:
            shares = " | ".join(
                f"{share:.1%}" for share in measure_pruning(sweep, arguments.trials, arguments.seed)
            )
            levels = ", ".join(f"{100 * quality:.0f}" for quality in sweep.qualities)
            print(
                f"| `{sweep.metric}` | {levels} | {sweep.tasks:,} | {sweep.margin} | {shares} |", flush=True
            )
