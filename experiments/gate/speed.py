"""The time of `leadline gate`, imports included, on two runs of 1,000 tasks and 30 metrics."""

import resource
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from leadline.eval.data.task import Task
from leadline.eval.scoring.catalogue import METRICS
from leadline.eval.scoring.summary import summarise
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import RunInfo, Score, Tally

TASKS = 1000


def write_run(path: Path) -> Path:
    random, ids = Random(path.name), [str(number) for number in range(TASKS)]
    info = RunInfo(
        id=path.name, name=path.name, created=datetime.now(UTC), dataset="made up", task_count=TASKS
    )
    folder = RunFolder.create(path, info)
    folder.write_tasks(Task(id=task_id, question="?") for task_id in ids)
    for task_id in ids:
        metrics = {name: Tally(random.random()) for name in list(METRICS)[:30]}
        folder.scores.append([Score(task_id=task_id, status="ok", tags=(task_id[-1],), metrics=metrics)])
    with folder.journal() as journal:
        folder.write_summary(summarise(folder, journal))
    return path


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        runs = [write_run(Path(scratch, name)) for name in ("baseline", "candidate")]
        for _ in range(3):
            started, cpu = time.perf_counter(), cpu_of_children()
            done = subprocess.run(
                [sys.executable, "-m", "leadline.eval.cli.main", "gate", *runs], capture_output=True
            )
            took = f"{time.perf_counter() - started:.2f} s, {cpu_of_children() - cpu:.2f} s of CPU"
            print(f"{took}: {(done.stdout or done.stderr).decode().splitlines()[0]}")
