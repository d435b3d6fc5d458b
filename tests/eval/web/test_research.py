import json

import pytest

from leadline.eval.cli.compose.configs import CONFIGS
from leadline.eval.cli.overrides import build_settings
from leadline.eval.runs.run import Cell
from leadline.eval.store.folder import RunFolder
from leadline.eval.web.live.choices import Choices
from leadline.experiments.loopback.server import Raw
from support.web_app import events_in

QUESTION = "What programming language is Quillbase written in?"


@pytest.mark.parametrize("agent", ["", "todo", "react", "rewoo", "closed_book"])
def test_every_agent_streams_to_a_run_like_any_other(app, world, agent):
    reply = app.post("/api/research", json={"topic": QUESTION, "agent": agent})
    events = events_in(reply.text)
    assert reply.headers["content-type"].startswith("text/event-stream")
    stages = [(event["stage"], event["percentage"]) for event in events if event["type"] == "progress"]
    assert (stages[0], *stages[-2:]) == (("planning", 10), ("reporting", 90), ("completed", 100))
    folder = RunFolder.open(world.runs / events[0]["run"])
    (report,) = [event["data"] for event in events if event["type"] == "report"]
    assert report == next(iter(folder.results)).report
    assert report == app.get(f"/runs/{folder.path.name}/markdown?task=question").text
    assert [e["tokens"] for e in events if e["type"] == "spend"][-1] == folder.summary().usage.paid_tokens
    if agent in ("", "todo"):
        plan = [event["data"] for event in events if event["type"] == "plan"][-1]
        summaries = [event["task_id"] for event in events if event["type"] == "task_summary"]
        assert sorted(summaries) == [item["id"] for item in plan]
        assert any(event["type"] == "search" and event["urls"] for event in events)
    if agent == "todo":
        assert [share for stage, share in stages if stage == "executing"] == [10, 33, 56, 80]
    rest = app.get(f"/api/research/{folder.path.name}/events", headers={"Last-Event-ID": "2"})
    assert events_in(rest.text) == events[2:]


def test_a_refused_key_is_an_error_event(app, world):
    world.model.intercept = lambda request: Raw({"error": {"message": "Incorrect API key"}}, 401)
    last = events_in(app.post("/api/research", json={"topic": QUESTION}).text)[-1]
    assert last["type"] == "error" and "Incorrect API key" in last["message"]


@pytest.mark.parametrize(
    "extra",
    [
        {"topic": "  "},
        {"topic": "\ud800"},
        {"agent": "command"},
        {"model": "api"},
        {"search": "corpus search.path=docs"},
        {"model": "../agent/react"},
        {"overrides": ["seed=1"]},
    ],
)
def test_the_browser_picks_only_complete_named_configs(app, world, extra):
    before = set(world.runs.iterdir())
    reply = app.post(
        "/api/research",
        content=json.dumps({"topic": QUESTION} | extra),
        headers={"Content-Type": "application/json"},
    )
    assert reply.status_code in (400, 422) and reply.json()["message"]
    assert set(world.runs.iterdir()) == before


def test_a_picked_model_inherits_nothing_that_was_typed_for_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    typed = [
        "model=api",
        "model.name=own",
        "model.base_url=http://127.0.0.1:9/v1",
        "roles.writer.name=w",
        "seed=7",
    ]
    choices = Choices(typed, lambda overrides: Cell(build_settings(overrides)), [CONFIGS])
    settings = choices.cell({"model": "openai"}).settings
    assert (settings.model.base_url, settings.roles.writer, settings.seed) == (
        "https://api.openai.com/v1",
        None,
        7,
    )
    assert choices.cell({"model": ""}).settings.model.name == "own"
    needs = {option.name: option.missing_key for option in choices.options["model"]}
    assert (needs["openai_small"], needs["local_small"]) == ("OPENAI_API_KEY", "")
    assert not {"api", "azure", "ollama"} & needs.keys()
