"""Traces with feedback, as the real libraries write them, become a set that runs and gates."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from leadline.experiments.loopback.server import LoopbackServer
from support import production
from support.cli import on, rows, write_rows
from support.judging import JudgeScript, judged_by
from support.production import EXPLAINED, REPLY, UNEXPLAINED, USER, comment, page, question

# Recorded from these instrumentations, each around one call to the loopback model.
RECORDED = sorted((Path(__file__).parents[3] / "fixtures" / "traces").iterdir())

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture(scope="module")
def mlflow_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    with LoopbackServer() as model:
        model.intercept = lambda _: {"content": REPLY}
        subprocess.run([sys.executable, "-P", production.__file__, model.url], cwd=folder, check=True)
    return folder


def mine(leadline, *arguments):
    outcome = leadline("mine", *arguments, "--out", "set", "--json")
    assert outcome.code == 0, outcome.err
    return outcome


def check_set(outcome):
    tasks = {row["question"]: row for row in rows("set/tasks.jsonl")}
    assert tasks.keys() == set(map(question, [UNEXPLAINED, *EXPLAINED]))
    for town in EXPLAINED:
        (item,), failure = tasks[question(town)]["rubric"], tasks[question(town)]["failure"]
        assert item.endswith(comment(town))
        assert (failure["type"], failure["actual"]) == ("unclassified", REPLY)
    assert rows("set/corpus.jsonl") == list(map(page, sorted([UNEXPLAINED, *EXPLAINED])))
    unexplained = tasks[question(UNEXPLAINED)]["id"]
    assert [outcome.json[key] for key in ("not_bad", "unrated", "unscored")] == [1, 1, [unexplained]]
    assert all(USER not in path.read_text() for path in Path("set").iterdir())
    return unexplained


def check_runs_and_gates(leadline, server, unexplained):
    server.script = JudgeScript()
    settings = on(
        server, "dataset=file", "dataset.path=set", "agent.max_rounds=1", "model.limits.reads=false"
    )
    settings = [*(item for item in settings if not item.startswith(("judge", "track"))), *judged_by(server)]
    baseline = leadline("run", *settings, "out=baseline", "--json").json
    completion = baseline["metrics"]["task_completion"]
    assert [completion[key] for key in ("value", "n", "unscored")] == [1, len(EXPLAINED), 1]
    assert (baseline["awaiting_criteria"], baseline["judged_without_criteria"]) == ([unexplained], 0)

    leadline("run", *settings, "reuse=baseline", "out=same")
    assert leadline("gate", "baseline", "same").code == 0
    worse = [item for item in settings if not item.startswith("agent.")]
    leadline("run", *worse, "agent=closed_book", "out=worse")
    verdict = leadline("gate", "baseline", "worse", "--json")
    assert verdict.code == 1
    assert {"task_completion", "rubric_score"} <= {reason["check"] for reason in verdict.json["reasons"]}


@pytest.mark.services
def test_an_autologged_mlflow_store_becomes_a_set_that_runs_and_gates(leadline, server, mlflow_folder):
    outcome = mine(leadline, f"sqlite:///{mlflow_folder}/mlflow.db", "--experiment", "support")
    check_runs_and_gates(leadline, server, check_set(outcome))


@pytest.mark.services
@pytest.mark.parametrize("export", ["traces.jsonl", "search.json", "table.csv", "table.json"])
def test_every_mlflow_export_gives_the_same_set(leadline, mlflow_folder, export):
    check_set(mine(leadline, mlflow_folder / export))


@pytest.mark.services
def test_a_bare_chat_call_brings_its_turns_tool_pages_and_expectations(leadline, mlflow_folder):
    mine(leadline, mlflow_folder / "mlflow.db", "--experiment", "chat")
    (task,) = rows("set/tasks.jsonl")
    assert task.pop("failure")["actual"] == REPLY
    assert task == {
        **{"id": task["id"], "question": "Who designed it?", "turns": ["What crosses the Orl?"]},
        **{"answers": ["Ilse Marroworlby"], "key_points": ["It is a bridge."]},
    }
    assert rows("set/corpus.jsonl") == [page("Orlby")]


@pytest.mark.services
def test_other_feedback_can_be_chosen(leadline, mlflow_folder):
    store = [mlflow_folder / "mlflow.db", "--experiment", "support"]
    (task,) = mine(leadline, *store, "--rating", "relevance").json["added"]
    assert task["question"] == question(production.RATED_UP)
    assert mine(leadline, *store, "--bad", "all").json["total"] == len(production.TOWNS)
    assert "'relevance', 'user_feedback'" in leadline("mine", *store, "--rating", "x", "--out", "set").err
    assert "'support'" in leadline("mine", store[0], "--experiment", "x", "--out", "set").err


def test_opentelemetry_spans_become_a_set_that_runs_and_gates(leadline, server):
    production.trace_with_opentelemetry("spans.json")
    check_runs_and_gates(leadline, server, check_set(mine(leadline, "spans.json")))


@pytest.mark.parametrize("how", ["link", "response id"])
def test_later_feedback_finds_its_trace(leadline, how):
    production.trace_with_opentelemetry("spans.json", how)
    check_set(mine(leadline, "spans.json"))


def test_a_response_id_that_many_share_blames_none_of_them(leadline):
    production.trace_with_opentelemetry("spans.json", "same id")
    outcome = mine(leadline, "spans.json")
    assert outcome.json["total"] == 0 and "hold no question" in outcome.err


@pytest.mark.parametrize("source", RECORDED, ids=lambda path: path.stem)
def test_each_instrumentation_gives_the_question_reply_comment_and_page(leadline, source):
    mine(leadline, *(source.iterdir() if source.is_dir() else [source]))
    (task,), (found,) = rows("set/tasks.jsonl"), rows("set/corpus.jsonl")
    assert (task["question"], task["failure"]["actual"]) == (question("Tarnwick"), REPLY)
    assert task["rubric"][0].endswith(": It names nobody.") and "turns" not in task
    assert (found["url"], found["text"]) == (
        "https://example.org/bridge",
        "The Tarnwick Bridge was designed by Ilse Marrowby.",
    )


def span(**attributes):
    asked = json.dumps([{"role": "user", "content": "Why?"}])
    return {"name": "chat", "trace_id": "1", "attributes": {"gen_ai.input.messages": asked} | attributes}


def judged(name, value):
    return span(**{"gen_ai.evaluation.name": name, "gen_ai.evaluation.score.value": value})


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([span()], "no rated trace, among 1"),
        ([judged("relevance", 0), judged("tone", 1)], "'relevance', 'tone'. Choose one with --rating"),
        ([judged("contains_pii", 0), judged("contains_pii", 1)], "the high ones may be the bad ones"),
        ([judged("relevance", 0.4)], "more than one scale"),
        ([span(), {"query": "Why?"}], "row 2: it is no trace"),
        ([{"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": [1]}]}]}]}], "Export it again"),
        ([{"info": {"trace_id": "1", "assessments": [{}]}}], "Export it again"),
    ],
)
def test_traces_that_do_not_say_what_failed_are_refused(leadline, spans, message):
    outcome = leadline("mine", write_rows("spans.jsonl", spans), "--out", "set")
    assert (outcome.code, message in " ".join(outcome.err.split())) == (2, True), outcome.err
    assert not Path("set").exists()


def test_another_database_is_left_as_it_is(leadline):
    with closing(sqlite3.connect("app.db")) as database:
        database.execute("CREATE TABLE feedback (query)")
    before = Path("app.db").read_bytes()
    assert "not an MLflow store" in leadline("mine", "app.db", "--out", "set").err
    assert "does not exist" in leadline("mine", "sqlite:///typo.db", "--out", "set").err
    assert (Path("app.db").read_bytes(), Path("typo.db").exists()) == (before, False)
