"""Counts the model calls that two installs make for the same scripted outlines. It says nothing about quality.

python experiments/speed/model_calls.py OTHER_LEADLINE [OVERRIDES]
"""

import subprocess
import sys
import tempfile
from collections import Counter

from leadline.experiments.loopback.script import Script, offered
from leadline.experiments.loopback.server import LoopbackServer

SCRIPTS = {
    "narrow: 2 searches, 2 sections": Script(queries=2, sections=2),
    "broad: 4 searches, 8 sections": Script(queries=4, sections=8, finished=True),
    "broad, never terminates": Script(queries=4, sections=8, finished=True, terminates=False),
}
SETTINGS = ("model=api", "model.name=scripted", "judge=lexical", "tracking.enabled=false")


def count_calls(leadline: list[str], script: Script, overrides: list[str]) -> Counter[str]:
    with LoopbackServer(script) as server, tempfile.TemporaryDirectory() as folder:
        command = [
            *leadline,
            "run",
            *SETTINGS,
            f"model.base_url={server.url}",
            f"out={folder}/run",
            *overrides,
        ]
        subprocess.run(command, check=True, capture_output=True)
        return Counter(next(iter(offered(request))) for request in server.requests)


def main(other: str, *overrides: str) -> None:
    for name, script in SCRIPTS.items():
        theirs = count_calls([other], script, list(overrides))
        ours = count_calls([sys.executable, "-m", "leadline.eval.cli.main"], script, list(overrides))
        print(f"{name}: {theirs.total()} to {ours.total()} calls, {ours.total() / theirs.total() - 1:+.1%}")
        print("  " + ", ".join(f"{tool} {theirs[tool]} to {ours[tool]}" for tool in theirs | ours))


if __name__ == "__main__":
    main(*sys.argv[1:])
