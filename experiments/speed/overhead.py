"""Leadline, Inspect AI and the bare SDK make the same calls to one loopback server, as whole processes.

python experiments/speed/overhead.py [--tasks 1000] [--delay 0.2] [--only leadline|sdk|inspect|gateway] [OVERRIDE...]

Leadline goes first, with its journal, MLflow and the lexical judge on. The others then send as many requests
of the same sizes, in the same groups. Inspect AI is installed with uv into an environment of its own.
With `--only gateway`, Leadline sends those requests twice: from a Python class, and from a program through the gateway.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson
import psutil

from leadline.agent.common.paths import bundled_folder, cache_folder
from leadline.eval.data.local import BundledDataset
from leadline.eval.store.folder import RunFolder
from leadline.experiments.loopback.script import Script
from leadline.experiments.loopback.server import LoopbackServer

AT_ONCE = 64
PEERS = Path(__file__).with_name("peers")
ENVELOPE_BYTES = 70  # of a peer's request, around its text


@dataclass(frozen=True)
class Measured:
    wall_s: float
    cpu_s: float
    own_cpu_s: float  # without its children
    peak_mb: float  # of the process and its children together
    calls: int
    request_bytes: int


def measure(command: Sequence[str | Path], server: LoopbackServer, folder: Path) -> Measured:
    server.calls = server.request_bytes = 0
    peak, ended = 0, threading.Event()

    def watch_memory() -> None:
        nonlocal peak
        while not ended.wait(0.2):
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(
                    peak, sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True)))
                )

    with (folder / "output.log").open("wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        threading.Thread(target=watch_memory).start()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        own_cpu_s = sum(psutil.Process(process.pid).cpu_times()[:2])
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        ended.set()
    if status:
        sys.exit((folder / "output.log").read_text()[-3000:])
    cpu_s = usage.ru_utime + usage.ru_stime
    return Measured(wall_s, cpu_s, own_cpu_s, peak / 1e6, server.calls, server.request_bytes)


def run_settings(folder: Path, server: LoopbackServer, count: int) -> list[str]:
    """Nine calls a task: search, choose, three reads, outline, and one for each of three parts."""
    tasks = BundledDataset(parts=("tasks", "extended")).load(0).tasks
    with (folder / "tasks.jsonl").open("wb") as file:
        for number in range(count):
            task = tasks[number % len(tasks)]
            row = task.model_dump(exclude_defaults=True) | {
                "id": str(number),
                "question": f"{task.question} ({number})",
            }
            file.write(orjson.dumps(row) + b"\n")
    return [
        *("judge=lexical", "agent.max_rounds=1"),
        *("model=api", "model.name=scripted", f"model.base_url={server.url}", f"parallel.calls={AT_ONCE}"),
        *(
            "dataset=file",
            "dataset.path=tasks.jsonl",
            f"search.path={bundled_folder('datasets') / 'starter'}",
        ),
    ]


def write_workload(folder: Path) -> int:
    """Store the size of each request that Leadline made, by task, and return the mean size of a reply."""
    sizes, replies = defaultdict(list), []
    with RunFolder.open(folder / "run").journal() as journal:
        for call in journal.calls("model"):
            sizes[call.task_id].append(len(orjson.dumps(call.request)) - ENVELOPE_BYTES)
            replies.append(len(orjson.dumps((journal.answer(call.key) or {})["message"])))
    (folder / "workload.json").write_bytes(orjson.dumps(list(sizes.values())))
    return sum(replies) // len(replies)


def inspect_python() -> Path:
    python = cache_folder("benchmark") / "inspect" / "bin" / "python"
    if not python.exists():
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, python.parents[1]], check=True)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", str(python)]
    subprocess.run([*install, "inspect-ai", "openai"], check=True)
    return python


def compare_gateway(command: Sequence[str], server: LoopbackServer, folder: Path) -> None:
    """The program's own CPU is left out. Starting it, and importing FastAPI, count against the gateway."""
    program = shlex.join([sys.executable, "-S", str(PEERS / "with_gateway.py")])
    common = [word for word in command if not word.startswith(("out=", "agent."))]
    common += ["tracking.enabled=false", "parallel.tasks=8"]
    ways = {
        "session": ["agent._target_=leadline.experiments.speed.peers.with_session.Caller"],
        "gateway": ["agent=command", "agent.gateway=true", f"agent.command={program}"],
    }
    milliseconds = {}
    for name, agent in ways.items():
        run = measure([*common, *agent, f"out={name}"], server, folder)
        milliseconds[name] = 1000 * run.own_cpu_s / run.calls
        print(
            f"{name}: {run.calls:,} calls, {run.request_bytes / 1e6:.1f} MB, {milliseconds[name]:.2f} ms of CPU a call"
        )
    print(f"The gateway adds {milliseconds['gateway'] - milliseconds['session']:.2f} ms of CPU a call.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for Leadline's run")
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--delay", type=float, default=0.2)
    parser.add_argument(
        "--only", nargs="+", default=["sdk", "inspect"], choices=["leadline", "sdk", "inspect", "gateway"]
    )
    arguments = parser.parse_args()
    with (
        LoopbackServer(Script(queries=1), arguments.delay, keep=False) as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        folder = Path(scratch)
        command = [sys.executable, "-m", "leadline.eval.cli.main", "run", "out=run"]
        command += [*run_settings(folder, server, arguments.tasks), *arguments.overrides]
        results = {"leadline": measure(command, server, folder)}
        reply = {"content": "word " * (write_workload(folder) // 5)}
        server.intercept = lambda _: reply
        if "gateway" in arguments.only:
            compare_gateway(command, server, folder)
        for name in ("sdk", "inspect"):
            if name in arguments.only:
                python = inspect_python() if name == "inspect" else sys.executable
                results[name] = measure(
                    [python, PEERS / f"with_{name}.py", server.url, str(AT_ONCE)], server, folder
                )

    ours = results["leadline"]
    print(
        "| Harness | Calls | MB sent | Wall, s | CPU a call, ms | Peak MB | Leadline's wall | Leadline's CPU |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name, run in results.items():
        print(
            f"| {name} | {run.calls:,} | {run.request_bytes / 1e6:.1f} | {run.wall_s:.1f} "
            f"| {1000 * run.cpu_s / run.calls:.2f} | {run.peak_mb:.0f} "
            f"| {ours.wall_s / run.wall_s:.2f} | {ours.cpu_s / run.cpu_s:.2f} |"
        )


if __name__ == "__main__":
    main()
