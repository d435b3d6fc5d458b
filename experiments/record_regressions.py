"""Runs datasets/regressions on the real 135M model, gates it, and stores it as the recording and baseline.

python experiments/record_regressions.py [--accept]

Run it when a change to a prompt makes the replay test fail. Only the calls that changed are made again.
"""

import argparse
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from leadline.agent.common.paths import bundled_folder
from leadline.eval.cli.main import main as leadline
from leadline.eval.store.folder import RunFolder

SET = bundled_folder("datasets") / "regressions"
RECORDING, BASELINE = SET / "recording", SET / "baseline.json"
OVERRIDES = ("dataset=regressions", "model=local_small", "judge=lexical")


def store_recording(run: RunFolder) -> None:
    """Keep what a replay needs, and nothing of this machine."""
    RECORDING.mkdir(exist_ok=True)
    settings = run.info.settings | {"out": None, "reuse": None}
    portable = {"settings": settings, "overrides": OVERRIDES, "workdir": "", "seal": ""}
    RunFolder(RECORDING).write_info(run.info.model_copy(update=portable))
    with closing(sqlite3.connect(shutil.copy(run.path / "journal.sqlite", RECORDING))) as journal:
        journal.executescript("DELETE FROM pages; DELETE FROM traces; DELETE FROM payments; VACUUM;")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--accept", action="store_true", help="store the run even if it does not pass the gate"
    )
    accept = parser.parse_args().accept
    out = Path(tempfile.mkdtemp()) / "run"
    reuse = [f"reuse={RECORDING}"] if RECORDING.exists() else []
    if code := leadline(["run", *OVERRIDES, *reuse, "tracking.enabled=false", f"out={out}"]):
        return code
    if BASELINE.exists() and (code := leadline(["gate", str(BASELINE), str(out)])) and not accept:
        return code
    store_recording(RunFolder.open(out))
    return leadline(["promote", str(out), "--to", str(BASELINE)])


if __name__ == "__main__":
    sys.exit(main())
