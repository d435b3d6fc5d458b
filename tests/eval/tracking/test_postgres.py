"""A sweep, its verdict and a baseline on a real tracking server, backed by a real PostgreSQL."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.cli import on
from support.tracking import Logged, read

pytestmark = pytest.mark.services
PASSWORD = "canary-93be41d7"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def postgres():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("PostgreSQL's server programs are not installed")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        Path(folder, "password").write_text(PASSWORD)
        call(
            "initdb",
            "--username=mlflow",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
        )
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        call("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield f"postgresql+psycopg2://mlflow:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def tracking_server(database, folder):
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": database,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "the tracking server ended"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_sweep_on_a_tracking_server(leadline, server, postgres, tmp_path_factory, monkeypatch):
    with tracking_server(postgres, tmp_path_factory.mktemp("server")) as site:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", site.replace("://", f"://me:{PASSWORD}@"))
        overrides = ("dataset.limit=2", "agent.max_rounds=1,2", "out=sweep", "tracking.enabled=true")
        outcome = leadline("run", "-m", *on(server, *overrides))
        assert outcome.code == 0 and "leadline log sweep" not in outcome.err
        assert leadline("log", "sweep").code == 0
        cell = Path("sweep", read("sweep/sweep.json")["cells"][0])
        assert leadline("promote", cell, "--name", "main").code == 0
        assert leadline("gate", "mlflow:main", cell).code == 0

        logged, link = Logged(site), read("sweep/mlflow.json")
        runs = {run.info.run_id: run for run in logged.runs()}
        assert PASSWORD not in repr(runs)
        assert [run.info.status for run in runs.values()] == ["FINISHED"] * 3
        assert link["url"] == f"{site}/#/experiments/{logged.experiment_id}/runs/{link['run_id']}"
        assert logged.artifacts(runs[link["run_id"]], "plots")
        child = runs[read(cell / "mlflow.json")["run_id"]]
        assert (child.data.tags["mlflow.parentRunId"], child.data.tags["gate.status"]) == (
            link["run_id"],
            "pass",
        )
        assert child.data.metrics["tokens"] == read(cell / "summary.json")["metrics"]["tokens"]["value"]
        assert logged.text(child, "gate.md") == (cell / "gate.md").read_text("utf-8")
        assert logged.text(child, "results.jsonl") == (cell / "results.jsonl").read_text("utf-8")
        assert [bool(trace.data.spans and trace.info.assessments) for trace in logged.traces()] == [True] * 4

    stored = b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())
    assert PASSWORD not in outcome.out + outcome.err and PASSWORD.encode() not in stored
