"""Mines a scripted model's failures on a task set, and counts those that come again on the mined corpus.

python experiments/diagnosis/mined_again.py TASK_FOLDER
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from leadline.eval import api
from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.store.folder import RunFolder
from leadline.experiments.loopback.server import LoopbackServer

SETTINGS = (
    *("model=api", "model.name=scripted", "model.limits.reads=false", "judge=lexical"),
    *("agent.max_rounds=1", "agent.self_check=false", "tracking.enabled=false", "dataset=file"),
)


def run(url: str, tasks: Path, out: Path) -> RunFolder:
    (cell,) = build_cells(
        [*SETTINGS, f"model.base_url={url}", f"dataset.path={tasks}", f"out={out}"], sweep=False
    )
    return RunFolder.open(api.run(cell.settings).path)


def main() -> None:
    with LoopbackServer(keep=False) as server, TemporaryDirectory() as scratch:
        first = run(server.url, Path(sys.argv[1]), Path(scratch, "first"))
        for limit in (None, 20):
            mined = api.mine([first.path], Path(scratch, f"mined-{limit}"), limit=limit)
            again = run(server.url, Path(mined.out), Path(scratch, f"again-{limit}"))
            now = {score.task_id: score.failure.type if score.failure else None for score in again.scores}
            then = {task.id: task.failure.type for task in mined.added if task.failure}
            failing = sum(now[task] is not None for task in then)
            same = sum(now[task] == kind for task, kind in then.items())
            passing = sum(now[task] is None for task in now.keys() - then.keys())
            print(
                f"limit {limit}: {mined.pages} pages; {failing} of {len(then)} fail again, {same} with the same "
                f"type; {passing} of {mined.anchors} anchors pass again"
            )


if __name__ == "__main__":
    main()
