import json
import socket
import subprocess
import time
from itertools import takewhile
from pathlib import Path

import pytest

from leadline.experiments.loopback.server import HANG
from support.cli import LEADLINE, on
from support.tracking import Logged, read

PASSWORD = "canary-6f1d0c2b"


def test_a_sweep_is_a_parent_with_a_child_for_each_cell(leadline, server, logged):
    Path("mlflow.py").write_text("raise SystemExit('the working folder was imported')")
    overrides = ("dataset.limit=1", "agent.max_rounds=1,2", "out=sweep", "tracking.enabled=true")
    outcome = leadline("run", "-m", "--json", *on(server, *overrides))

    assert outcome.code == 0 and outcome.json and "MLflow" not in outcome.err
    runs = {run.info.run_id: run for run in logged.runs()}
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    parent = runs.pop(read("sweep/mlflow.json")["run_id"])
    assert [run.data.tags["mlflow.parentRunId"] for run in runs.values()] == [parent.info.run_id] * 2
    assert {run.data.params["agent.max_rounds"] for run in runs.values()} == {"1", "2"}
    assert {"comparison.json", "comparison.md", "plots"} <= logged.artifacts(parent)
    assert len(logged.traces()) == 2


def test_results_are_printed_and_the_wait_is_named_while_mlflow_still_hangs(server, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "60")
    with socket.create_server(("127.0.0.1", 0)) as hung:
        tracking = ("tracking.enabled=true", f"tracking.uri=http://127.0.0.1:{hung.getsockname()[1]}")
        command = [*LEADLINE, "run", "--json", *on(server, "dataset.limit=1", *tracking)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            printed = b"".join(takewhile(b"}\n".__ne__, process.stdout))
            with hung.accept()[0] as request:  # MLflow's first request is still waiting for its answer
                request.recv(65536)
                request.settimeout(0.2)
                with pytest.raises(TimeoutError):
                    request.recv(1)
                assert any(b"Waiting for MLflow" in line for line in process.stderr)
            process.kill()
    assert json.loads(printed + b"}")["status"] == "finished"


def test_a_killed_run_is_one_run_after_its_resume(leadline, server, logged):
    server.intercept = lambda request: HANG
    command = [*LEADLINE, "run", *on(server, "dataset.limit=1", "out=run", "tracking.enabled=true")]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("run/mlflow.json").exists():
            time.sleep(0.05)
        process.kill()
    assert [run.info.status for run in logged.runs()] == ["RUNNING"]

    server.intercept = None
    assert leadline("resume", "run").code == 0
    assert [run.info.status for run in logged.runs()] == ["FINISHED"]
    assert len(logged.traces()) == 1


@pytest.mark.parametrize("listens", [False, True], ids=["dead", "hung"])
def test_a_server_that_is_down_costs_one_warning_and_no_secret(make_run, monkeypatch, listens):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        uri = f"http://me:{PASSWORD}@127.0.0.1:{port.getsockname()[1]}"
        outcome = make_run("run", "--json", "tracking.enabled=true", f"tracking.uri={uri}")

    assert (outcome.code, outcome.json["status"]) == (0, "finished")
    assert outcome.err.count("leadline log run") == 1
    assert ("timed out" if listens else "refused") in outcome.err
    stored = b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())
    assert PASSWORD not in outcome.out + outcome.err and PASSWORD.encode() not in stored


@pytest.mark.parametrize(
    ("uri", "words"),
    [
        ("mlruns", "is not an MLflow store"),
        ("databricks", "cannot be used"),
        ("databricks://me", "cannot be used"),
    ],
)
def test_a_uri_that_names_no_usable_store_is_refused(make_run, leadline, uri, words):
    outcome = make_run("run", "tracking.enabled=true", f"tracking.uri={uri}")
    assert outcome.code == 0 and f"{uri} {words}" in outcome.err
    assert leadline("log", "run").code == 2


def test_processes_that_create_one_database_at_once_all_succeed(make_run):
    make_run("run", "dataset.limit=1")
    Path("研究 100%").mkdir()
    Path("研究 100%/.new.db.draft").write_text("what a kill in the migration left")
    command = [*LEADLINE, "log", "run", "--json", "tracking.uri=sqlite:///研究 100%/new.db"]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]

    assert [process.wait() for process in processes] == [0, 0]
    logged = Logged(read("run/mlflow.json")["uri"])
    assert (len(logged.runs()), len(logged.traces())) == (1, 1)
    assert "results.jsonl" in logged.artifacts(logged.runs()[0])
    assert {path.name for path in Path().iterdir()} == {"run", "研究 100%"}
