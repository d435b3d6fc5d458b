"""Times the web app's pages over 200 runs and a run of 10,000 tasks, both made by copying a real run's rows.

python experiments/speed/web_pages.py RUN

Each first request goes to a server that has just started. CPU time is the server's, and needs Linux.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import httpx2

from leadline.eval.scoring.summary import summarise
from leadline.eval.store.folder import RunFolder

RUNS, TASKS = 200, 10_000
LAST = f"task=task-{TASKS - 1}"
PAGES = (
    "/",
    "/research",
    "/runs/large",
    "/runs/large?q=what&sort=-tokens&page=50",
    f"/runs/large/report?{LAST}",
    f"/runs/large/trace?{LAST}",
    "/runs/large/metrics",
    "/compare?baseline=large&candidate=large-too",
    f"/compare/task?baseline=large&candidate=large-too&{LAST}",
)
PARTS = ("/compare/verdict?baseline=large&candidate=large-too", "/runs/large/plots")  # they load afterwards


def enlarge(small: RunFolder, path: Path, count: int = TASKS) -> None:
    """Each task takes the rows of one drawn at random, so that two such runs differ."""
    shutil.copytree(small.path, path, ignore=shutil.ignore_patterns("*.jsonl"))
    large, tasks, random = RunFolder(path), small.tasks(), Random(path.name)
    originals = {f"task-{number}": random.choice(tasks) for number in range(count)}
    large.write_info(small.info.model_copy(update={"id": path.name, "name": path.name, "task_count": count}))
    large.write_tasks(
        task.model_copy(update={"id": name, "question": f"{task.question} ({name})"})
        for name, task in originals.items()
    )
    for kind in ("results", "claims", "scores"):
        rows = {task.id: getattr(small, kind).of((task.id, 0)) for task in tasks}
        getattr(large, kind).append(
            [
                row.model_copy(update={"task_id": name})
                for name, task in originals.items()
                for row in rows[task.id]
            ]
        )
    with large.journal(write=True) as journal:
        traces = {task.id: journal.trace(task.id, 0) for task in tasks}
        for name, task in originals.items():
            journal.store_trace(name, 0, traces[task.id])
        large.write_summary(summarise(large, journal))


@contextmanager
def started(runs: Path) -> Iterator[tuple[httpx2.Client, int]]:
    command = [sys.executable, "-m", "leadline.eval.cli.main", "serve", "--port=0", f"--runs={runs}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            with httpx2.Client(base_url=server.stdout.readline().strip(), timeout=120) as client:
                client.get("/static/icon.svg")
                yield client, server.pid
        finally:
            server.terminate()


def timed(client: httpx2.Client, pid: int, url: str) -> tuple[float, float]:
    """Return seconds of the server's CPU, and of the clock."""

    def cpu_s() -> float:
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
        return sum(int(file.read_text().split()[0]) for file in threads) / 1e9

    before, start = cpu_s(), time.perf_counter()
    client.get(url).raise_for_status()
    return cpu_s() - before, time.perf_counter() - start


def main() -> None:
    small = RunFolder.open(Path(sys.argv[1]))
    with TemporaryDirectory() as scratch:
        runs = Path(scratch)
        enlarge(small, runs / "large")
        enlarge(small, runs / "large-too")
        for number in range(RUNS - 2):
            shutil.copytree(small.path, runs / f"run-{number}", ignore=shutil.ignore_patterns("journal*"))
        print("First request, then the second: ms of CPU (and of the clock)")
        for url in (*PAGES, *PARTS):
            with started(runs) as (client, pid):
                times = [timed(client, pid, url) for _ in range(2)]
            print(*(f"{cpu * 1000:5.0f} ({wall * 1000:5.0f})" for cpu, wall in times), url, flush=True)


if __name__ == "__main__":
    main()
