"""Faults of the harness's own parts, and resuming from awkward places."""

import asyncio
import contextvars
import json
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from leadline.agent.contract import Report
from leadline.eval import api
from leadline.eval.store.records import Tally
from leadline.experiments.loopback.server import HANG, Raw, completion
from support.cli import LEADLINE, on, rows, write_rows
from support.faults import error, recorded

PRICE = ["model.price.input=2", "model.price.output=10"]
ONE_CALL = ["agent._target_=support.agents.OneCall", "dataset.limit=2"]

pytestmark = pytest.mark.usefixtures("quick_retries", "no_plots")


class Fragile:
    calls = 0

    async def score(self, case):
        Fragile.calls += 1
        return {"mine": Tally(1 / (Fragile.calls != 1))}


def test_a_scorer_that_raises_costs_no_other_task_and_no_call(leadline, server):
    scorer = f"scorers.mine._target_={__name__}.Fragile"
    outcome = leadline("run", *on(server, "dataset.limit=4", scorer, "out=run"), "--json")
    assert outcome.code == 1 and "could not be scored. ZeroDivisionError" in outcome.err
    assert (outcome.json["tasks"]["ok"], outcome.json["metrics"]["mine"]["n"]) == (4, 3)
    summary = leadline("resume", "run", "--json").json
    assert (summary["status"], summary["usage"]["model_calls"]) == ("finished", server.calls)


def test_a_report_that_always_breaks_the_judge_ends_as_unscored(leadline, server):
    judge = ["judge=llm", f"judge.model.base_url={server.url}", "judge.model.name=judge"]
    server.intercept = lambda r: error(500, "no") if r["model"] == "judge" else None
    assert leadline("run", *on(server, "dataset.limit=1", "out=run", *judge)).code == 1
    assert leadline("resume", "run").code == 1  # the judge is down for everything
    server.intercept = lambda r: None if "the word OK" in str(r["messages"]) else error(500, "no")
    outcome = leadline("resume", "run", "--json")
    accuracy = outcome.json["metrics"]["citation_accuracy"]
    assert (outcome.code, accuracy["value"]) == (0, None) and accuracy["unscored"]


class CancelsItsOwn:
    roles, searches = (), False

    async def research(self, question, session):
        session.trace.note("counts", by_year={2020: 1})
        helper = asyncio.ensure_future(asyncio.sleep(9))
        helper.cancel()
        return Report(await helper)


def test_an_agents_own_cancellation_fails_its_task(tmp_path):
    settings = api.Settings(
        agent=CancelsItsOwn(), judge={"_target_": "leadline.eval.judges.lexical.LexicalJudge"}, out=tmp_path
    )
    assert api.run(settings).summary().stops == {"exception": 20}


class CountsContext:
    roles = ()

    async def research(self, question, session):
        await session.search("bridge")
        return Report(f"{len(contextvars.copy_context())} variables.")


def test_a_finished_task_leaves_nothing_behind_in_memory(leadline, server):
    agent = f"agent._target_={__name__}.CountsContext"
    leadline("run", *on(server, agent, "dataset.limit=3", "parallel.tasks=1", "out=run"))
    assert len({row["report"] for row in rows("run/results.jsonl") if row["status"] == "ok"}) == 1


def test_a_call_cut_off_by_the_time_limit_keeps_its_attempts_and_its_unknown_price(leadline, server):
    broken = lambda r: Raw(completion(r, {}) | {"choices": []})  # noqa: E731
    server.intercept = lambda r: broken(r) if server.calls == 2 else HANG if server.calls > 2 else None
    leadline("doctor", *on(server, "agent=closed_book"))  # loads the client, outside the limit
    server.calls = 1
    summary = leadline("run", *on(server, "dataset.limit=1", "limits.seconds=1"), "--json").json
    assert summary["usage"]["tokens"] == summary["usage"]["paid_tokens"] > 0
    assert summary["metrics"]["cost_usd"]["value"] is None
    assert summary["metrics"]["outline_rounds"]["value"] == 0


def test_ask_keeps_what_it_paid_for(leadline, server):
    question = ["ask", "Who designed the Tarnwick Bridge?", *on(server)]
    whole, needed = leadline(*question), server.calls
    assert not Path("runs").exists()
    server.intercept = lambda _: error(503, "down") if server.calls > needed + 5 else None
    lost = leadline(*question, "parallel.calls=1")
    (kept,) = Path("runs").iterdir()
    assert lost.code == 1 and f"reuse={kept}" in lost.err
    server.intercept, server.calls = None, 0
    assert leadline(*question, f"reuse={kept}").out == whole.out
    assert server.calls == needed - 5


def test_doctor_checks_what_the_agent_needs(leadline):
    outcome = leadline("doctor", "agent=command", "agent.command=no-such-program", "judge=lexical")
    assert outcome.code == 1 and "FAIL agent: " in outcome.out


def test_a_cell_resumed_alone_shares_the_sweeps_budget_and_calls(leadline, server):
    leadline("run", "-m", *on(server, *PRICE, "dataset.limit=2", "repeats=1,4", "budget_usd=0.08", "out=s"))
    assert leadline("resume", "s/1-repeats=4").code == 1
    summaries = [json.loads(path.read_text()) for path in Path("s").glob("*/summary.json")]
    assert sum(summary["usage"]["spent_usd"] for summary in summaries) <= 0.08

    server.intercept = lambda _: recorded("quota_exhausted")
    leadline("run", "-m", *on(server, *ONE_CALL, "repeats=1,2", "out=t"))
    server.intercept, server.calls = None, 0
    assert [leadline("resume", cell).code for cell in ("t/0-repeats=1", "t/1-repeats=2")] == [0, 0]
    assert server.calls == 4


def test_a_setting_repaired_before_the_first_call_is_in_the_record(leadline, server):
    server.intercept = lambda r: None if r["model"] == "right" else error(404, "The model does not exist")
    leadline("run", *on(server, *ONE_CALL, "out=run"))
    assert "onecall right on" in leadline("resume", "run", "model.name=right").out
    assert leadline("run", "replay=run", "tracking.enabled=false").code == 0

    leadline("run", "-m", *on(server, *ONE_CALL, "model.name=a,b", "out=sweep"))
    assert "model.name cannot change" in leadline("resume", "sweep", "model.name=right").err


def test_a_kill_while_folders_are_made_leaves_nothing_in_the_way(leadline, server):
    sweep = ["run", "-m", *on(server, *ONE_CALL, "seed=1,2", "out=s")]
    assert leadline(*sweep).code == 0
    Path("s/sweep.json").unlink()
    assert leadline(*sweep).code == 2  # cells with results are never overwritten
    for path in Path("s").glob("*/*"):
        if path.is_file() and path.name != "run.json":
            path.unlink()
    Path("alone").mkdir()
    shutil.copy("s/0-seed=1/run.json", "alone")
    assert leadline(*sweep).code == 0

    Path("alone/journal.sqlite").touch()
    assert leadline("resume", "alone").code == 0


def test_a_moved_run_resumes_without_the_run_that_it_reused(leadline, server):
    leadline("run", *on(server, *ONE_CALL, "out=first"))
    server.intercept = lambda _: recorded("quota_exhausted")
    leadline("run", *on(server, *ONE_CALL, "repeats=2", "reuse=first", "out=second"))
    server.intercept = None
    shutil.rmtree("first")
    Path("second").rename("moved")
    assert "reuse=null" in leadline("resume", "moved").err
    assert leadline("resume", "moved", "reuse=null").code == 0
    calls, results = server.calls, rows("moved/results.jsonl")
    assert leadline("resume", "moved").code == 0
    assert (server.calls, rows("moved/results.jsonl")) == (calls, results)


def test_a_sweep_may_need_more_files_than_the_shell_allows(leadline, server):
    write_rows("tasks.jsonl", [{"question": "Why?"}])
    sweep = ["run", "-m", *on(server, "agent=closed_book", "dataset=file", "dataset.path=tasks.jsonl")]
    sweep += ["seed=range(6)", "--json"]
    leadline(*sweep, "out=first")
    again = subprocess.run(
        [*LEADLINE, *sweep, "reuse=first"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 60)),
        capture_output=True,
        text=True,
    )
    assert (again.returncode, server.calls) == (0, 6), again.stderr
