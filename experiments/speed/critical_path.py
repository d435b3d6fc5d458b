"""Times one WebWeaver task, at 200 ms a call, against its critical path and against a serial design."""

import argparse
import time

from leadline.agent.methods.webweaver.agent import WebWeaver
from leadline.eval.api import Settings, ask
from leadline.eval.judges.lexical import LexicalJudge
from leadline.experiments.loopback.script import Script
from leadline.experiments.loopback.server import LoopbackServer

DELAY_S = 0.2
QUESTION = "Who designed the Tarnwick Bridge, and what did it change for the island?"
# The reference code runs queries and sections one at a time, and reads up to five pages of a query at once.
DESIGNS = {
    "Leadline": {"calls": 64},
    "serial queries and sections": {"calls": 5, "queries": 1, "sections": 1},
    "one call at a time": {"calls": 1},
}


def main(rounds: int) -> None:
    with LoopbackServer(Script(queries=4, sections=8, terminates=False)) as server:
        model = {"name": "scripted", "base_url": server.url}
        base = {
            "agent": WebWeaver(max_rounds=rounds, stop_early=False),
            "model": model,
            "judge": LexicalJudge(),
        }
        ask(QUESTION, Settings.parse(base))  # loads the SDK and the index
        server.delay_s = DELAY_S
        reports = set()
        for name, parallel in DESIGNS.items():
            started = time.perf_counter()
            answer = ask(QUESTION, Settings.parse(base | {"parallel": parallel}))
            print(f"{name}: {time.perf_counter() - started:.2f} s for {answer.paid.calls} calls")
            reports.add(answer.report)

    # Calls of one kind in one round can all run at once. The kinds follow each other.
    stages, rounds_done = set(), 0
    for span in answer.spans:
        if span.kind == "model":
            stages.add((rounds_done, span.name))
            rounds_done += span.name == "write_outline"
    print(f"critical path: {len(stages) * DELAY_S:.2f} s. Same report: {len(reports) == 1}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    main(parser.parse_args().rounds)
