"""Kills a run with SIGKILL at random moments, resumes it each time, and compares it with an unbroken run."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from leadline.experiments.loopback.server import LoopbackServer

KILLS = 20
AT_ONCE = 4
LEADLINE = [sys.executable, "-m", "leadline.eval.cli.main"]


def outcome(folder: Path) -> list[Any]:
    """All that a run found, without its timings."""
    names = ("results", "claims", "scores")
    rows = [
        json.loads(line) for name in names for line in (folder / f"{name}.jsonl").read_bytes().splitlines()
    ]
    for row in rows:
        for fields in (row, row.get("metrics", {})):
            for timing in ("started", "latency_s", "model_seconds"):
                fields.pop(timing, None)
    return rows


def main() -> int:
    chance = random.Random(0)
    with LoopbackServer(delay_s=0.02) as server, tempfile.TemporaryDirectory() as scratch:
        unbroken, broken = Path(scratch, "unbroken"), Path(scratch, "broken")
        run = ["run", "model=api", "model.name=scripted", f"model.base_url={server.url}", "judge=lexical"]
        run += ["dataset=starter_extended", f"parallel.calls={AT_ONCE}", "tracking.enabled=false"]
        subprocess.run([*LEADLINE, *run, f"out={unbroken}"], check=True, capture_output=True)
        needed = Counter(map(json.dumps, server.requests))
        server.requests.clear()

        moments = sorted(chance.sample(range(1, needed.total() - 20), KILLS))
        for number, moment in enumerate(moments):
            command = ["resume", str(broken)] if number else [*run, f"out={broken}"]
            process = subprocess.Popen(
                [*LEADLINE, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            target = max(moment, len(server.requests) + 1)
            while len(server.requests) < target and process.poll() is None:
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.03))  # so that it falls anywhere between two calls
            process.kill()
            if process.wait() >= 0:
                sys.exit("The run ended before it was killed.")
        subprocess.run([*LEADLINE, "resume", str(broken)], check=True, capture_output=True)

        again = (Counter(map(json.dumps, server.requests)) - needed).total()
        same = outcome(broken) == outcome(unbroken)
    print(f"{KILLS} kills in {needed.total()} calls. Same reports and scores: {same}.")
    print(f"Sent again: {again}, of at most {KILLS * AT_ONCE} in flight.")
    return 0 if same and again <= KILLS * AT_ONCE else 1


if __name__ == "__main__":
    sys.exit(main())
