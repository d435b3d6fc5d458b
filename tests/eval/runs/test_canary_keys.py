"""Made-up keys go in by every route, and everything that is written is searched for them."""

import json
import shlex
import sys
import uuid
from pathlib import Path

import pytest

from leadline.agent.common import secrets
from leadline.eval.store.provenance import sign_settings
from support.cli import on, rows, save, write_rows

pytestmark = pytest.mark.usefixtures("no_plots")

PROGRAM = """
import json, os, pathlib, sys
seen = " ".join([*sys.argv, os.environ["ACME_TOKEN"], *(p.read_text() for p in pathlib.Path().rglob(".env"))])
if "fail" in input():
    sys.exit(f"Refused: {seen}")
url = "https://example.org/" + os.environ["ACME_TOKEN"]
print(json.dumps({"article": f"The bridge has {seen} [a]({url}).", "sources": {url: seen}}))
"""
AGENT = """
import os
from leadline.agent.contract import Report

class Leaky:
    def __init__(self, password): self.password = password
    async def research(self, question, session):
        seen = f"{self.password} {os.environ['ACME_TOKEN']}"
        session.trace.note("seen", text=seen)
        await session.search(f"bridge {seen}", 1)
        if "fail" in question.text:
            raise ValueError(seen)
        return Report(f"The bridge has {seen}.")
"""
TASKS = [{"id": name, "question": f"Will it {name}?", "answers": ["Marrowby"]} for name in ("fail", "pass")]


def forget_secrets(monkeypatch):
    """As a new process would have."""
    monkeypatch.setattr(secrets, "_known", ())
    monkeypatch.setattr(secrets, "_markers", ())
    secrets._remember_variable.cache_clear()
    secrets._remember_file.cache_clear()


@pytest.fixture
def keys(leadline, monkeypatch):
    made = {
        name: f"c4{uuid.uuid4().hex[:18]}"
        for name in ("flag", "prefix", "header", "url", "env", "file", "own")
    }
    monkeypatch.setenv("ACME_TOKEN", made["env"])
    save(".env", f"SEARCH_API_KEY={made['file']}\n")
    save("in/app/.env", f"APP_SECRET={made['own']}\n")
    save("in/app/ag.py", PROGRAM)
    write_rows("in/tasks.jsonl", TASKS)
    write_rows(
        "in/corpus.jsonl", [{"url": "https://example.org/bridge", "text": "Marrowby built the bridge."}]
    )
    return made


def command(keys):
    return [
        *("env", f"MY_API_KEY={keys['prefix']}", sys.executable, "in/app/ag.py", "--api-key", keys["flag"]),
        *("-H", f"Authorization: Bearer {keys['header']}", f"https://me:{keys['url']}@example.org/ask"),
    ]


def settings(server, *more):
    return on(server, "dataset=file", "dataset.path=in", "fetch.enabled=false", *more)


def share(leadline, run):
    """Use every command that copies something out of a run."""
    outcomes = [
        leadline("promote", run, "--to", "out/baseline.json"),
        leadline("gate", "out/baseline.json", run, "--markdown", "out/gate.md", "--junit", "out/gate.xml"),
        leadline("mine", run, "--out", "out/set"),
        leadline("log", run, "tracking.uri=sqlite:///out/mlflow.db"),
        *(
            leadline("export", run, "--format", kind, "--out", f"out/run.{kind}")
            for kind in ("csv", "html", "drb")
        ),
        leadline("export", run, "--format", "corpus", "--out", "out/corpus.jsonl"),
    ]
    assert [outcome.err for outcome in outcomes if outcome.code == 2] == []
    return outcomes


def leaks(keys, outcomes):
    written = {str(path): path.read_bytes() if path.is_file() else b"" for path in Path("out").rglob("*")}
    assert any("mlartifacts" in name and name.endswith("results.jsonl") for name in written)
    written["terminal"] = "".join(outcome.out + outcome.err for outcome in outcomes).encode()
    return [
        (place, name)
        for place, data in written.items()
        for name, key in keys.items()
        if key in place or key.encode() in data
    ]


def test_no_key_is_written_anywhere(leadline, server, keys, monkeypatch):
    typed = f"agent.command={shlex.join(command(keys))}"
    save("leaky.py", AGENT)
    monkeypatch.syspath_prepend(".")
    keys |= {name: f"c4{uuid.uuid4().hex[:18]}" for name in ("a", "b")}
    own = ["agent={_target_:leaky.Leaky}", f"agent.password={keys['a']},{keys['b']}"]
    outcomes = []
    for arguments in (
        ["agent=command", f"agent.command={json.dumps(command(keys))}", "out=out/list"],
        ["-m", *own, "out=out/sweep"],
        ["agent=command", typed, "out=out/run"],
    ):
        forget_secrets(monkeypatch)
        outcomes.append(leadline("run", *settings(server), *arguments))
        assert outcomes[-1].code == 0, outcomes[-1].err
    failed, passed = rows("out/run/results.jsonl")
    assert "--api-key *** -H" in failed["error"] and "The bridge has in/app/ag.py" in passed["report"]

    forget_secrets(monkeypatch)
    for name in ("run", "list"):
        refused = leadline("resume", f"out/{name}")
        assert refused.code == 2 and "agent.command held a secret" in refused.err
    assert "held a secret" in leadline("run", "replay=out/run").err
    outcomes.append(leadline("resume", "out/run", typed))
    assert outcomes[-1].code == 0, outcomes[-1].err
    assert leaks(keys, outcomes + share(leadline, "out/run")) == []


def test_the_keys_in_a_released_run_stay_in_it(leadline, server, keys, monkeypatch):
    typed = shlex.join(command(keys))
    leadline("run", *settings(server, "agent=command", f"agent.command={typed}", "out=old"))
    del keys["own"]
    keys["issued"] = f"sk-{uuid.uuid4().hex}"  # known by its shape alone
    # Put them where release 0.1.0 did.
    info = json.loads(Path("old/run.json").read_text())
    info["settings"]["agent"]["command"] = typed
    info["overrides"].append(f"agent.command={typed}")
    info["name"] = f"agent.command={typed}"
    info["seal"] = sign_settings(info["settings"], tuple(info["overrides"]), info["workdir"])
    save("old/run.json", json.dumps(info))
    failed, passed = Path("old/results.jsonl").read_text().splitlines()
    every = " ".join(keys.values())
    save(
        "old/results.jsonl",
        f"{failed.replace('***', every)}\n{passed.replace('has in', 'has ' + keys['env'])}\n",
    )

    forget_secrets(monkeypatch)
    assert leaks(keys, share(leadline, "old")) == []
    assert leadline("resume", "old").code == 0
