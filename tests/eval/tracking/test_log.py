import json
import math
import re
from datetime import datetime
from pathlib import Path

import pytest
import yaml

from leadline.experiments.loopback.server import Raw
from support.cli import rows, write_rows
from support.tracking import ODD_METRICS, edit, read


def test_a_run_logged_twice_is_there_once_and_whole(leadline, make_run, logged, server):
    make_run("run")
    first, second = leadline("log", "run", "--json"), leadline("log", "run", "--json")

    [run] = logged.runs()
    assert first.json == second.json and first.json["run_id"] == read("run/mlflow.json")["run_id"]
    assert (run.info.run_id, run.info.status) == (first.json["run_id"], "FINISHED")
    tokens = read("run/summary.json")["metrics"]["tokens"]
    shown = [run.data.metrics[f"tokens{part}"] for part in ("", ".ci_low", ".ci_high", ".n", ".unscored")]
    assert shown == [tokens[name] for name in ("value", "low", "high", "n", "unscored")]
    assert len(logged.client.get_metric_history(run.info.run_id, "tokens")) == 1
    assert "cost_usd" not in run.data.metrics  # the price is unknown
    assert run.data.params["agent.max_rounds"] == "1"
    [data] = run.inputs.dataset_inputs
    assert data.dataset.digest == read("run/run.json")["fingerprints"]["tasks"]
    assert {"results.jsonl", "config.yaml"} <= logged.artifacts(run)
    assert "journal.sqlite" not in logged.artifacts(run)
    assert len(json.loads(logged.text(run, "per_task.json"))["data"]) == 2

    traces = {trace.info.tags["leadline.task_id"]: trace for trace in logged.traces()}
    assert len(logged.traces()) == 2
    for result, score in zip(rows("run/results.jsonl"), rows("run/scores.jsonl"), strict=True):
        trace = traces[result["task_id"]]
        started = datetime.fromisoformat(result["started"]).timestamp()
        assert trace.info.request_time == pytest.approx(started * 1000, abs=2)
        assert trace.info.token_usage["total_tokens"] == score["metrics"]["tokens"][0]
        feedback = [note.value for note in trace.info.assessments if note.name == "task_completion"]
        assert feedback == [score["metrics"]["task_completion"][0]]
        calls = trace.search_spans(span_type="CHAT_MODEL")
        assert len(calls) == score["metrics"]["model_calls"][0]
        assert all(call.inputs in server.requests and call.outputs["choices"] for call in calls)


def test_long_param_and_odd_metric_names(leadline, make_run, logged):
    prompt = "0123456789" * 700
    make_run("run", "scorers.odd._target_=support.tracking.OddScorer", f"scorers.odd.prompt='{prompt}'")
    assert leadline("log", "run", "tracking.traces=1").code == 0

    [run] = logged.runs()
    assert len(run.data.params["scorers.odd.prompt"]) == 6000
    assert yaml.safe_load(logged.text(run, "config.yaml"))["scorers"]["odd"]["prompt"] == prompt
    odd = [
        value for key, value in run.data.metrics.items() if re.fullmatch(r"(recall_5|cost_usd_|f1_)\w+", key)
    ]
    assert sorted(odd) == sorted(ODD_METRICS.values())


def test_a_resumed_run_shows_its_last_settings_and_no_stale_figure(leadline, make_run, logged, server):
    server.intercept = lambda request: Raw({"error": {"message": "No such key."}}, 401)
    assert make_run("run").code == 1
    leadline("log", "run")
    [run] = logged.runs()
    assert (run.info.status, run.data.tags["leadline.status"]) == ("KILLED", "incomplete")
    assert run.data.metrics["tasks/pending"] == 2 and "task_completion" not in run.data.metrics
    assert [row[3] for row in json.loads(logged.text(run, "per_task.json"))["data"]] == ["pending"] * 2

    server.intercept = None
    assert leadline("resume", "run", "model.name=other").code == 0
    leadline("log", "run", "tracking.traces=0")
    [run] = logged.runs()
    assert (run.info.status, run.data.params["model.name"]) == ("FINISHED", "other")
    assert run.data.metrics["tasks/pending"] == 0 and "leadline.stopped" not in run.data.tags
    assert math.isnan(run.data.metrics["usage/spent_usd"])  # nothing then, and unknown now


def test_traces_are_bounded_with_failures_first_and_annotated_ones_stay(leadline, make_run, logged):
    from leadline.eval.tracking.library import TracingClient, entities

    make_run("run", "dataset.limit=3")
    scores = [score | {"failure": None} for score in rows("run/scores.jsonl")]
    scores[2]["failure"] = {"type": "loop", "step": 3, "reason": "It repeated itself."}
    write_rows("run/scores.jsonl", scores)
    leadline("log", "run", "tracking.traces=1")
    [trace] = logged.traces()
    assert trace.info.tags["leadline.task_id"] == scores[2]["task_id"]
    assert ("failure", "loop") in [(note.name, note.value) for note in trace.info.assessments]

    note = entities.Feedback("useful", False, source=entities.AssessmentSource("HUMAN", "reviewer"))
    TracingClient(logged.uri).log_assessment(trace.info.trace_id, note)
    leadline("log", "run", "tracking.traces=2")
    assert len(logged.traces()) == 2
    leadline("log", "run", "tracking.traces=0")
    assert [kept.info.trace_id for kept in logged.traces()] == [trace.info.trace_id]


def test_logging_that_was_cut_short_is_made_whole(leadline, make_run, logged, monkeypatch):
    make_run("run")
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.tracing.client.TracingClient.log_spans", lambda *_: 1 / 0)
        assert leadline("log", "run").code == 1
    assert "citation_accuracy" in logged.runs()[0].data.metrics

    assert leadline("log", "run").code == 0
    assert [run.info.status for run in logged.runs()] == ["FINISHED"]
    assert len(logged.traces()) == 2
    for trace in logged.traces():
        names = [note.name for note in trace.info.assessments]
        assert len(trace.data.spans) > 5 and len(names) == len(set(names)) > 0


def test_a_foreign_folder_names_no_server_and_links_no_file(leadline, make_run, logged, server):
    make_run("run")
    settings = read("run/run.json")["settings"]
    edit("run/run.json", settings=settings | {"tracking": {"uri": "sqlite:///elsewhere.db"}})
    Path("private.txt").write_text("private")
    Path("run/comparison.md").symlink_to("../private.txt")
    Path("run/plots").symlink_to("..")
    Path("run/.env").write_text("KEY=private")

    assert leadline("log", "run", "tracking.traces=0").code == 0
    assert not Path("elsewhere.db").exists()
    assert not logged.artifacts(logged.runs()[0]) & {"comparison.md", "plots", ".env"}


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("tracking.uri=localhost:5000", "is not an MLflow store"),
        ("tracking.uri=sqlite:///:memory:", "is not an MLflow store"),
        ("tracking.trace=3", "Did you mean"),
        ("seed=3", "takes only"),
    ],
)
def test_bad_usage_is_refused(leadline, make_run, override, cause):
    make_run("run", "dataset.limit=1")
    outcome = leadline("log", "run", override)
    assert outcome.code == 2 and cause in outcome.err
