"""Functions, services and programs that report their own usage."""

import json
import re
import shlex
import socket
import sys
import threading
from pathlib import Path
from urllib.request import urlopen

import aiohttp
import httpx2
import openai
import pytest
import requests

from leadline.eval import api
from leadline.eval.config.settings import Settings
from leadline.eval.data.local import BundledDataset
from leadline.eval.judges.lexical import LexicalJudge
from support.cli import rows, save
from support.web import Reply, WebServer

QUIET = ["judge=lexical", "tracking.enabled=false"]
BRIDGE = "https://roads.example.org/tarnwick-bridge"
ARTICLE = f"Ilse Marrowby designed the Tarnwick Bridge ([source]({BRIDGE}))."
FUNCTIONS = f"""
import time
from types import SimpleNamespace
from support.agents import Given

def plain(question, task_id, cost=0.01):
    usage = {{"tokens": 100, "cost_usd": cost, "steps": 3}}
    return {{"article": {ARTICLE!r} + " " + task_id, "sources": [{BRIDGE!r}], "usage": usage}}

async def later(question):
    return "You asked: " + question

def deep(question, depth):
    return "Yes."

def noisy(question):
    print("Thinking...")
    return "Yes."

def build(reports=None):
    return Given({{}}, {{}})

def troubled(question, repeat):
    if repeat == 0:
        return None
    if repeat == 1:
        time.sleep(60)
    error = RuntimeError("no")
    error.response = SimpleNamespace(status_code=[400, 429][repeat - 2])
    raise error from error
"""


@pytest.fixture
def run(leadline, monkeypatch, tmp_path):
    save("own_functions.py", FUNCTIONS)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda *overrides: leadline("run", *QUIET, "dataset.limit=1", "out=run", *overrides, "--json")


@pytest.fixture
def service(quick_retries):
    with WebServer() as running:
        running.agent = ["agent=http", f"agent.url={running.url}/ask"]
        yield running


def test_a_function_s_own_usage_and_sources_are_scored_and_gated(leadline, run):
    settings = ["run", *QUIET, "agent._target_=own_functions.plain", "--json"]
    summary = leadline(*settings, "out=before").json
    values = [
        summary["metrics"][name]["value"] for name in ("tokens", "steps", "cost_usd", "unretrieved_urls")
    ]
    assert (
        values == pytest.approx([100, 3, 0.01, 0]) and summary["metrics"]["effective_citations"]["value"] == 1
    )
    assert (summary["usage"]["spent_usd"], summary["usage"]["paid_tokens"]) == (pytest.approx(0.2), 0)
    leadline(*settings, "agent.cost=0.04", "out=after")
    assert leadline("gate", "before", "after").code == 1

    stopped = leadline(*settings, "budget_usd=0.025", "parallel.tasks=1", "out=capped").json
    assert (stopped["status"], stopped["tasks"]["ok"]) == ("incomplete", 3)
    assert leadline("resume", "capped", "budget_usd=1").code == 0


def test_an_async_function_that_reports_no_cost_did_not_cost_nothing(run):
    outcome = run("agent._target_=own_functions.later", "repeats=2", "budget_usd=1")
    assert outcome.json["usage"]["spent_usd"] is None and outcome.err.count("budget_usd cannot limit") == 1
    assert rows("run/results.jsonl")[0]["report"].startswith("You asked: ")


def test_a_function_that_builds_an_agent_is_still_called_first(run):
    run("agent._target_=own_functions.build")
    assert "KeyError" in rows("run/results.jsonl")[0]["error"]


@pytest.mark.parametrize("settings", ["later agent.depth=2", "deep"])
def test_a_function_s_unknown_or_missing_setting_stops_before_the_run(run, settings):
    outcome = run(*f"agent._target_=own_functions.{settings}".split())
    assert outcome.code == 2 and "'depth'" in outcome.err


def test_how_a_function_ends(run):
    run("agent._target_=own_functions.troubled", "repeats=4", "limits.seconds=0.5")
    assert [row["stop"] for row in rows("run/results.jsonl")] == [
        "invalid_reply",
        "time_limit",
        "exception",
        "lost",
    ]


async def get_with_aiohttp(url):
    async with aiohttp.request("GET", url, raise_for_status=True):
        pass


CLIENTS = [
    urlopen,
    lambda url: requests.get(url).raise_for_status(),
    lambda url: httpx2.get(url).raise_for_status(),
    lambda url: openai.OpenAI(base_url=url, api_key="none", max_retries=0).models.list(),
    lambda url: openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0).models.list(),
    get_with_aiohttp,
]


@pytest.mark.parametrize(("status", "ending"), [(503, "lost"), (400, "failed"), (None, "lost")])
def test_a_function_whose_provider_is_down_loses_its_task(service, tmp_path, status, ending):
    service.routes["/v1"] = service.routes["/v1/models"] = Reply("No", status)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = service.url if status else f"http://127.0.0.1:{closed.getsockname()[1]}"
        settings = {"judge": LexicalJudge(), "dataset": BundledDataset(limit=1), "repeats": len(CLIENTS)}
        api.run(
            Settings(agent=lambda _, repeat: CLIENTS[repeat](f"{url}/v1"), out=tmp_path / "run", **settings)
        )
    assert [row["status"] for row in rows(tmp_path / "run/results.jsonl")] == [ending] * len(CLIENTS)


def test_what_a_function_prints_stays_out_of_the_json(run):
    assert run("agent._target_=own_functions.noisy").json["tasks"]["ok"] == 1


def test_blocking_functions_from_python_run_side_by_side(tmp_path):
    together = threading.Barrier(10, timeout=20)

    def agent(question):
        return f"Number {together.wait()}."

    api.run(Settings(agent=agent, judge=LexicalJudge(), out=tmp_path / "run", parallel={"tasks": 10}))
    assert {row["status"] for row in rows(tmp_path / "run/results.jsonl")} == {"ok"}


def test_a_service_is_tried_again_and_its_key_is_not_stored(run, service, monkeypatch):
    monkeypatch.setenv("SERVICE_KEY", "canary-for-the-service")
    row = {"article": ARTICLE, "sources": {BRIDGE: "Other words."}, "usage": {"tokens": 9}}
    replies = [Reply("Busy", 429), Reply("Down", 503), Reply(row)]
    service.routes["/ask"] = lambda _: replies.pop(0)
    summary = run(*service.agent, "agent.api_key_env=SERVICE_KEY").json
    assert (summary["usage"]["tokens"], summary["metrics"]["citation_accuracy"]["value"]) == (9, 0)
    assert service.requests[2].headers["Authorization"] == "Bearer canary-for-the-service"
    assert json.loads(service.requests[2].body)["question"].endswith(("?", "？"))
    assert not any(b"canary" in file.read_bytes() for file in Path("run").glob("*.*"))


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_service_that_stays_down_is_never_a_regression(leadline, run, service, status):
    service.routes["/ask"] = Reply(ARTICLE)
    leadline("run", *QUIET, *service.agent, "dataset.limit=1", "out=before")
    service.routes["/ask"] = Reply("Down", status)
    assert run(*service.agent).json["tasks"]["lost"] == 1
    assert leadline("resume", "run", "--json").json["tasks"]["lost"] == 1
    assert leadline("gate", "before", "run").code == 2
    service.routes["/ask"] = Reply(ARTICLE)
    assert leadline("resume", "run").code == 0


def test_a_service_with_shapes_of_its_own(leadline, service):
    service.routes["/ask"] = lambda request: Reply({"messages": [{}, json.loads(request.body)["input"]]})
    shapes = ["agent.body.input.content='Q: {question}'", "agent.report_path=messages.-1.content"]
    assert 'Q: Is "a\\b" {x}?' in leadline("ask", 'Is "a\\b" {x}?', *service.agent, *shapes).out


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Reply("Too long", 422), "exception.*HTTP 422"),
        (Reply({"answer": "Yes."}), "invalid_reply.*report_path"),
        (Reply("x" * 2_000_000), "report_too_large"),
        (Reply({"article": "Yes.", "usage": {"cost_usd": -1}}), "invalid_reply.*usage.cost_usd"),
        (Reply('"Yes.\\n"', headers={"Content-Type": "application/json"}), r"finished.*'Yes.\\n'"),
        (Reply("Who?", 401), "agent.api_key_env"),
        (Reply("", 307, {"Location": "/elsewhere"}), "agent.url"),
    ],
)
def test_how_a_service_s_task_ends(run, service, reply, ending):
    service.routes["/ask"] = reply
    stopped = run(*service.agent, "agent.max_output_mb=1").json["stopped"]
    assert re.search(ending, stopped or str(rows("run/results.jsonl"))) and len(service.requests) == 1


def test_exit_status_75_loses_the_task_however_often(leadline, run):
    command = shlex.join([sys.executable, "-S", "-c", "raise SystemExit(75)"])
    assert run("agent=command", f"agent.command={command}").json["tasks"]["lost"] == 1
    assert leadline("resume", "run", "--json").json["tasks"]["lost"] == 1
