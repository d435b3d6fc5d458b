"""How often the gate's own code raises a false alarm, and how often it catches a real drop."""

import argparse
from collections import Counter

import numpy as np

from leadline.eval.analysis.gate.decision import decide_gate
from leadline.eval.analysis.gate.policy import Policy
from leadline.experiments.gate.worlds import World

DROP = (0.80, 0.75)
ALONE = Policy(metrics=["citation_accuracy"])


def outcomes(world: World, trials: int) -> dict[str, float]:
    """The share of trials with each verdict, and with an alarm had there been no tolerance."""
    random, policy = np.random.default_rng([world.tasks, *world.repeats]), Policy()
    counts: Counter[str] = Counter()
    for _ in range(trials):
        runs = world.draw(random)
        verdict = decide_gate(*runs, policy)
        counts["alone"] += decide_gate(*runs, ALONE).status == "regression"
        counts[verdict.status] += 1
        counts["rejects"] += any(metric.p_value <= policy.alpha for metric in verdict.metrics)
        counts["accuracy"] += any(m.regressed and m.metric == "citation_accuracy" for m in verdict.metrics)
    return {
        key: counts[key] / trials
        for key in ("pass", "regression", "cannot_tell", "rejects", "accuracy", "alone")
    }


def false_alarms(trials: int) -> None:
    print("| Tasks | Repeats | Completion | Trials | False alarms | With no tolerance | Cannot tell |")
    print("|--:|---|--:|--:|--:|--:|--:|")
    usual = [(World(tasks, (n, n), run_sd=0.5), trials) for tasks in (20, 50, 200) for n in (1, 3)]
    uneven = [(World(50, repeats, completion=(0.95, 0.95)), trials // 2) for repeats in ((1, 5), (5, 1))]
    for world, count in (*usual, *uneven):
        found = outcomes(world, count)
        shares = " | ".join(f"{found[key]:.1%}" for key in ("regression", "rejects", "cannot_tell"))
        repeats = " and ".join(map(str, world.repeats))
        print(f"| {world.tasks} | {repeats} | {world.completion[0]:.0%} | {count:,} | {shares} |", flush=True)


def power(trials: int, judges: list[list[float]]) -> None:
    print(
        "| Judge | Run-to-run SD | Tasks | Trials | Caught in citation accuracy | Exits 1 | If guarded alone |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    worlds = [
        (
            f"{sensitivity:.1%} and {specificity:.1%}",
            World(tasks, accuracy=DROP, run_sd=sd, sensitivity=sensitivity, specificity=specificity),
        )
        for sensitivity, specificity in judges
        for tasks, sd in ((100, 0), (100, 0.5), (150, 0))
    ]
    for name, world in worlds:
        found = outcomes(world, trials)
        shares = " | ".join(f"{found[key]:.1%}" for key in ("accuracy", "regression", "alone"))
        print(f"| {name} | {world.run_sd:g} | {world.tasks} | {trials:,} | {shares} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("false-alarms", "power"))
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument(
        "--judge",
        nargs=2,
        type=float,
        action="append",
        metavar=("SENSITIVITY", "SPECIFICITY"),
        help="for power; may be repeated (default: 1 1)",
    )
    arguments = parser.parse_args()
    if arguments.table == "power":
        power(arguments.trials, arguments.judge or [[1, 1]])
    else:
        false_alarms(arguments.trials)
