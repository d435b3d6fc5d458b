"""Times ReWOO on a 12-step plan against its longest path. The model is scripted, and every wait is fixed.

python experiments/speed/rewoo_plan.py
"""

import statistics
from functools import cache
from typing import Any

from leadline.agent.methods.rewoo.agent import ReWOO
from leadline.agent.methods.rewoo.plan import Step
from leadline.eval import api
from leadline.experiments.loopback.script import Script
from leadline.experiments.loopback.server import LoopbackServer

MODEL_S = 0.2
SEARCH_S = 0.6
RUNS = 5

# Chains of unequal length and pace, so that working level by level would be slower than the longest path.
PLAN = [
    Step(tool="search", input="Tarnwick Bridge"),
    Step(tool="search", input="Cape Ennor Lighthouse"),
    Step(tool="search", input="Orlhaven census"),
    Step(tool="extract", input="The designer, by #E1"),
    Step(tool="search", input="Lighthouse keeper #E2"),
    Step(tool="extract", input="The population, by #E3"),
    Step(tool="search", input="Born #E4"),
    Step(tool="extract", input="The keeper, by #E5"),
    Step(tool="extract", input="The year of #E6"),
    Step(tool="extract", input="The birthplace, by #E7"),
    Step(tool="search", input="Orlhaven in #E9"),
    Step(tool="extract", input="What #E8, #E10 and #E11 share"),
]


class Planned(Script):
    def on_plan(self, text: str, schema: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"steps": [step.model_dump() for step in PLAN]}]

    def on_finding(self, text: str, schema: dict[str, Any]) -> list[dict[str, Any]]:
        return [{"value": "Vessary"}]


def duration_s(step: Step) -> float:
    return SEARCH_S if step.tool == "search" else MODEL_S


@cache
def earliest_end_s(place: int) -> float:
    return duration_s(PLAN[place]) + max(map(earliest_end_s, PLAN[place].needs), default=0.0)


def main() -> None:
    with LoopbackServer(Planned(), MODEL_S) as server:
        settings = api.Settings.parse(
            {
                "agent": ReWOO(max_plan_steps=len(PLAN)),
                "model": {"name": "scripted", "base_url": server.url, "limits": {"reads": False}},
                "faults": {"tools": ["search"], "slow_rate": 1, "slow_s": SEARCH_S},
            }
        )
        times = []
        for _ in range(RUNS):
            spans = api.ask("What do the bridge, the lighthouse and the town share?", settings).spans
            work = [span for span in spans if span.kind == "step" and span.name in ("search", "extract")]
            assert len(work) == len(PLAN)
            times.append(max(span.end_s for span in work) - min(span.start_s for span in work))
    longest, median = max(map(earliest_end_s, range(len(PLAN)))), statistics.median(times)
    print(f"one after another: {sum(map(duration_s, PLAN)):.2f} s; longest path: {longest:.2f} s")
    print(f"median of {RUNS}: {median:.2f} s ({median / longest - 1:+.1%}); slowest: {max(times):.2f} s")


if __name__ == "__main__":
    main()
