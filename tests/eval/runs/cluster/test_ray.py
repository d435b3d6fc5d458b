"""Real Ray. It opens ports, so the test starts itself again in namespaces that hold nothing but loopback."""

import asyncio
import json
import os
import shlex
import socket
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from support.cli import LEADLINE, on
from support.cluster import PRICED, findings, names_in

pytestmark = pytest.mark.services

INSIDE = "LEADLINE_TEST_IN_NAMESPACE"
# With process ids of its own too, so that no process of Ray's outlives the test.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c"]
KEY = "a-key-for-the-workers-alone"


def test_ray_gives_the_local_scores_and_survives_the_loss_of_a_worker(request, tmp_path):
    if not find_spec("ray") or not find_spec("hydra_plugins"):
        pytest.skip("the ray extra is not installed")
    if not os.environ.get(INSIDE):
        return start_again_inside(request, tmp_path)
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    leadline, server, _ = map(request.getfixturevalue, ("leadline", "server", "no_plots"))
    sweep_with_a_kill(leadline, server)
    shards_on_a_running_cluster(leadline, server)
    logs = [file for file in Path(os.environ["RAY_TMPDIR"]).rglob("*") if file.is_file()]
    assert logs and not [file for file in logs if KEY.encode() in file.read_bytes()]
    return None


def start_again_inside(request, home):
    if subprocess.run(
        shlex.join([*UNSHARE, "ip link set lo up"]), shell=True, capture_output=True
    ).returncode:
        pytest.skip("no network namespace can be made: it takes Linux, unshare and ip")
    # With this file an API server asks no cloud's metadata address: that of `ray start`, or one that we let slip.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    test = [sys.executable, "-m", "pytest", "-q", f"--basetemp={home / 'inside'}", str(request.path)]
    with TemporaryDirectory() as short:  # the path of a socket has at most 107 bytes
        own = {INSIDE: "1", "HOME": str(home), "RAY_TMPDIR": short, "SOME_KEY": KEY}
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        command = [*UNSHARE, f"ip link set lo up && {shlex.join(test)}"]
        inside = subprocess.run(command, env=inherited | own, capture_output=True, text=True, timeout=500)
    assert inside.returncode == 0 and "1 passed" in inside.stdout, inside.stdout + inside.stderr


def on_ray(*arguments):
    done = subprocess.run([*LEADLINE, "run", *arguments, "hydra/launcher=ray", "--json"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def workers():
    """This test's own descendants that have a shard open."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.name().startswith("ray::") and any(".shards" in f.path for f in process.open_files()):
                found.append(process)
    return found


def api_servers():
    """The process of Ray's that would ask the metadata addresses. We see only our own namespace's."""
    commands = (process.info["cmdline"] or () for process in psutil.process_iter(["cmdline"]))
    return [command for command in commands if any(word.endswith("/dashboard.py") for word in command)]


def sweep_with_a_kill(leadline, server):
    cell = [
        "dataset.limit=4",
        "agent.max_rounds=1",
        "model.name=a,b",
        "model.api_key_env=SOME_KEY",
        "parallel.calls=1",
        "budget_usd=1",
    ]
    sweep = ["-m", *on(server, *PRICED, *cell)]
    assert leadline("run", *sweep, "out=local").code == 0
    local_calls, killed = server.calls, []
    server.requests.clear()

    async def kill_one_of_two(request):
        """Each worker waits in its tenth call until both have come so far."""
        made = Counter(each["model"] for each in server.requests)
        if killed or made[request["model"]] < 10:
            return
        if min(made["a"], made["b"]) >= 10:
            both = workers()
            both[0].kill()
            killed.append((len(both), api_servers()))
        while not killed:
            await asyncio.sleep(0.05)
        return

    server.intercept = kill_one_of_two
    on_ray(*sweep, "model.timeout_s=200", "out=ray", "hydra.launcher.ray.init.num_cpus=2")
    server.intercept = None
    assert killed == [(2, [])]
    cells = [cell.name for cell in Path("local").glob("*-model.name=*")]
    assert len(cells) == 2 and all(findings(f"ray/{cell}") == findings(f"local/{cell}") for cell in cells)
    assert len(server.requests) == local_calls + 1  # the one in flight
    assert names_in(".") == {"local", "ray"}


def shards_on_a_running_cluster(leadline, server):
    os.environ |= {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback
        "RAY_USAGE_STATS_REPORT_URL": server.url,  # `ray start` reports that its statistics are off
    }
    head = "start --head --port=6390 --num-cpus=2 --object-store-memory=80000000 --include-dashboard=false"
    unused = ["--disable-usage-stats", "--no-monitor", "--include-log-monitor=false"]
    ray = [sys.executable, "-m", "ray.scripts.scripts", *head.split(), *unused]
    subprocess.run(ray, check=True, cwd="/")
    assert api_servers()  # so the sweep's would have been seen

    run = on(server, "dataset.limit=5", "repeats=2", "agent.max_rounds=1", "model.api_key_env=SOME_KEY")
    whole = leadline("run", *run, "out=whole", "--json").json
    address = "hydra.launcher.ray.init.address=127.0.0.1:6390"
    sharded = on_ray(*run, "out=sharded", "shards=3", address, "tracking.enabled=true")
    assert findings("sharded") == findings("whole") and sharded["usage"] == whole["usage"]
    with closing(sqlite3.connect("mlflow.db")) as mlflow:
        assert mlflow.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)]
