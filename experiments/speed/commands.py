"""Times each command, the Python API and the web app on a small and a large input, as whole processes.

python experiments/speed/commands.py

It prints seconds of CPU, and in brackets of the clock. The model is scripted and answers at once, the judge is
`lexical`, and MLflow is on. A page is timed at its first request to a new server.
"""

import os
import subprocess
import sys
import time
from contextlib import chdir
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import orjson

from leadline.agent.common.paths import bundled_folder
from leadline.eval.store.files import write_json
from leadline.eval.store.folder import SWEEP, RunFolder
from leadline.eval.store.sweep import SweepInfo
from leadline.experiments.gate.speed import cpu_of_children
from leadline.experiments.loopback.script import Script
from leadline.experiments.loopback.server import LoopbackServer
from leadline.experiments.speed.overhead import run_settings
from leadline.experiments.speed.web_pages import enlarge, started, timed

CELLS = 200
API = "from pathlib import Path; from leadline.eval import api"
RERUN = "api.run(api.Settings.parse(api.RunFolder(Path('{}')).info.settings | dict(out=None)))"
SWEEP_OF = "run -m SETTINGS dataset.limit=5 seed=range({0}) tracking.experiment=cells-{0}"
RUNS, PAGES = ("small", "large"), ("41.jsonl", "10000.jsonl")
# A name, the two sizes, a command, and what stands for {} at each size. SETTINGS are those of a run.
ROWS = (
    ("run", "20 and 200 tasks", "run SETTINGS dataset.limit={}", "20 out=few", "200 out=many"),
    ("run -m", "2 and 12 cells of 5 tasks", SWEEP_OF, "2", "12"),
    ("history", "2 and 12 runs", "history tracking.experiment=cells-{}", "2", "12"),
    ("resume", "20 and 200 tasks, all done", "resume {}", "few", "many"),
    ("score", "20 and 200 reports", "score {} judge=lexical", "few", "many"),
    ("ask", "41 and 10,000 new pages", "ask Orlhaven? SETTINGS search.path={}", *PAGES),
    ("doctor", "41 and 10,000 indexed pages", "doctor SETTINGS search.path={}", *PAGES),
    ("compare", "2 runs of 20 and 10,000 tasks", "compare {0} {0}-too", *RUNS),
    ("compare", f"2 and {CELLS} cells of 100 tasks", "compare {}", "sweep/0 sweep/1", "sweep"),
    ("gate", "2 runs of 20 and 10,000 tasks", "gate {0} {0}-too", *RUNS),
    ("promote", "20 and 10,000 tasks", "promote {0} --to {0}.json", *RUNS),
    ("mine", "20 and 10,000 tasks", "mine {0} --out {0}-mined", *RUNS),
    ("export csv", "20 and 10,000 tasks", "export {0} --format csv --out {0}.csv", *RUNS),
    ("export drb", "20 and 10,000 tasks", "export {0} --format drb --out {0}.jsonl", *RUNS),
    ("export html", "20 and 10,000 tasks", "export {0} --format html --out {0}.html", *RUNS),
    ("log", "20 and 10,000 tasks", "log {}-too", *RUNS),
    ("calibrate", "50 and 3,000 labels", "calibrate labels-{}.jsonl judge=lexical", "50", "3000"),
    ("api.run", "20 and 200 tasks", RERUN, "few", "many"),
    ("api.gate", "2 runs of 20 and 10,000 tasks", "api.gate('{0}', '{0}-too')", *RUNS),
    ("api.compare", "2 runs of 20 and 10,000 tasks", "api.compare('{0}', '{0}-too')", *RUNS),
    ("serve: a run", "20 and 10,000 tasks", "/runs/{}", *RUNS),
    ("serve: its plots", "20 and 10,000 tasks", "/runs/{}/plots", *RUNS),
    (
        "serve: a verdict",
        "2 runs of 20 and 10,000 tasks",
        "/compare/verdict?baseline={0}&candidate={0}-too",
        *RUNS,
    ),
)


def seconds(command: str, settings: list[str]) -> tuple[float, float]:
    """Return the time of the CPU, child processes included, and of the clock."""
    if command.startswith("/"):
        with started(Path.cwd()) as (client, pid):
            return timed(client, pid, command)
    words = ["-c", f"{API}; {command}"]
    if not command.startswith("api."):
        words = ["-m", "leadline.eval.cli.main"]
        words += [
            word for given in command.split() for word in (settings if given == "SETTINGS" else [given])
        ]
    cpu, start = cpu_of_children(), time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    if done.returncode and not (command.startswith("gate") and done.stdout):  # any verdict will do
        sys.exit(f"{command} failed: {done.stdout[-1000:]}{done.stderr[-2000:]}")
    return cpu_of_children() - cpu, time.perf_counter() - start


def write_texts() -> None:
    """Pages of eight sentences of the starter corpus, and claims from the same page or from another."""
    lines = (bundled_folder("datasets") / "starter" / "corpus.jsonl").read_bytes().splitlines()
    sentences = [sentence for line in lines for sentence in orjson.loads(line)["text"].split(". ")]
    random = Random(0)
    texts = [". ".join(random.sample(sentences, 8)) for _ in range(10_000)]
    pages = [{"url": f"https://example.org/{n}", "text": text} for n, text in enumerate(texts)]
    labels = [
        {
            "claim": texts[n + n % 2].split(". ")[0],
            "evidence": texts[n],
            "label": "un" * (n % 2) + "supported",
        }
        for n in range(3000)
    ]
    files = {"41": pages[:41], "10000": pages, "labels-50": labels[:50], "labels-3000": labels}
    for name, rows in files.items():
        Path(f"{name}.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))


def write_runs(settings: list[str]) -> None:
    git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.org"]
    for step in (["init", "-q"], ["commit", "-qm", "Start", "--allow-empty"]):  # history goes by commit
        subprocess.run([*git, *step], check=True)
    seconds("run SETTINGS dataset.limit=20 out=real", settings)  # also makes the index and MLflow's store
    real, cells = RunFolder(Path("real")), tuple(map(str, range(CELLS)))
    counts = {"small": 20, "small-too": 20, "large": 10_000, "large-too": 10_000}
    counts |= {f"sweep/{cell}": 100 for cell in cells}
    with get_context("spawn").Pool(2) as pool:
        pool.starmap(enlarge, [(real, Path(name), count) for name, count in counts.items()], chunksize=1)
    write_json(Path("sweep", SWEEP), SweepInfo(id="0", name="sweep", created=datetime.now(UTC), cells=cells))


def main() -> None:
    with (
        LoopbackServer(Script(queries=1), 0, keep=False) as server,
        TemporaryDirectory() as scratch,
        chdir(scratch),
    ):
        os.environ["LEADLINE_CACHE"] = str(Path(scratch, ".cache"))
        os.environ.pop("MLFLOW_TRACKING_URI", None)
        settings = run_settings(Path(scratch), server, 200)
        write_texts()
        write_runs(settings)
        print("| Command | Small and large input | Small | Large |\n|---|---|--:|--:|")
        for name, sizes, command, *inputs in ROWS:
            times = [seconds(command.format(each), settings) for each in inputs]
            shown = " | ".join(f"{cpu:.1f} ({wall:.1f})" for cpu, wall in times)
            print(f"| `{name}` | {sizes} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
