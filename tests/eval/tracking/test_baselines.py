import json
import subprocess
import sys
from pathlib import Path

import pytest

from leadline.agent.errors import InputError
from leadline.eval.store.folder import RunFolder
from leadline.eval.tracking.baselines import fetch_baseline, record_verdict, store_baseline
from support.scored_runs import every, scored_run
from support.tracking import edit

GATE = """
import os, sys
from leadline.eval.cli.main import main
sys.addaudithook(lambda event, args: event == "import" and args[0] == "mlflow" and os.write(1, b"<mlflow>"))
main(["gate", "run", "run", "--json"])
"""


def test_a_verdict_is_printed_before_mlflow_is_imported(leadline, make_run, logged):
    make_run("run")
    leadline("log", "run", "tracking.traces=0")
    printed = subprocess.run([sys.executable, "-c", GATE], check=True, capture_output=True, text=True).stdout
    verdict, imported, _ = printed.partition("<mlflow>")
    assert imported and json.loads(verdict)["status"] == logged.runs()[0].data.tags["gate.status"] == "pass"


def test_a_verdict_and_its_report_reach_the_store(leadline, make_run, logged):
    logged.client.create_experiment("leadline", str(Path("elsewhere").absolute()))  # a path, and not a URI
    make_run("run")
    leadline("log", "run", "tracking.traces=0")
    record_verdict(RunFolder(Path("run")), {"status": "pass"}, "# Fine")
    [run] = logged.runs()
    assert (run.data.tags["gate.status"], logged.text(run, "gate.md")) == ("pass", "# Fine")


def test_a_verdict_that_missed_the_store_is_logged_later(leadline, make_run, logged):
    make_run("run")
    leadline("log", "run", "tracking.traces=0")
    Path("mlflow.db").rename("away.db")
    outcome = leadline("gate", "run", "run")
    Path("away.db").rename("mlflow.db")
    assert outcome.code == 0 and "The verdict is not in MLflow" in outcome.err

    leadline("log", "run", "tracking.traces=0")
    assert logged.runs()[0].data.tags["gate.status"] == "pass"


def test_an_untracked_or_foreign_run_gets_no_verdict(leadline, make_run, logged):
    make_run("run")
    record_verdict(RunFolder(Path("run")), {"status": "pass"}, "")
    leadline("log", "run", "tracking.traces=0")
    edit("run/mlflow.json", seal="made elsewhere")
    record_verdict(RunFolder(Path("run")), {"status": "pass"}, "")
    assert not Path("run/gate.json").exists() and "gate.status" not in logged.runs()[0].data.tags


def test_a_name_stands_for_its_latest_whole_baseline(make_run, logged):
    make_run("run")
    folder, file = RunFolder(Path("run")), Path("kept.json")
    for name, content in [("main", "old"), ("main", "new"), ("release/1.0", "other")]:
        file.write_text(content)
        store_baseline(name, file, folder)
    with pytest.raises(Exception, match="No such file"):
        store_baseline("main", Path("missing.json"), folder)

    assert (fetch_baseline("main"), fetch_baseline("release/1.0")) == (b"new", b"other")
    with pytest.raises(InputError, match="no baseline named mian"):
        fetch_baseline("mian")
    with pytest.raises(InputError, match="cannot name"):
        fetch_baseline("it's")


def test_looking_for_a_baseline_creates_no_database(leadline):
    with pytest.raises(InputError, match="no baseline"):
        fetch_baseline("main")
    assert not list(Path().iterdir())


def test_the_gate_takes_a_named_baseline(leadline, logged, tmp_path):
    scored_run(tmp_path / "old")
    scored_run(tmp_path / "new", every({"steps": 20}))
    assert leadline("promote", "old", "--name", "main").code == 0
    assert leadline("gate", "mlflow:main", "new").code == 1
    assert leadline("gate", "mlflow:other", "new").code == 2
