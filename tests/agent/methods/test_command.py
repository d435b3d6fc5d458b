import asyncio
import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from leadline.agent.common.paths import bundled_folder
from leadline.agent.contract import Question
from leadline.agent.errors import TaskFailed
from leadline.agent.methods.command import Command
from leadline.agent.runtime.session import Session
from support.cli import on, rows

PAGE = (Path(__file__).parents[3] / "docs" / "own-agent.md").read_text("utf-8")
PROGRAM, CLASS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
QUIET = ["judge=lexical", "tracking.enabled=false"]


def report_of(code, question=None, session=None, **settings):
    agent = Command(command=[sys.executable, "-S", "-c", code], **settings)
    return asyncio.run(agent.research(question or Question("Why?"), session or Session.detached()))


def test_the_documented_program_is_run_and_gated_and_never_replayed(leadline):
    def run(code, *overrides):
        Path("my_agent.py").write_text(code)
        command = shlex.join(
            [sys.executable, "-S", "my_agent.py", str(bundled_folder("datasets") / "starter/corpus.jsonl")]
        )
        return leadline("run", "agent=command", f"agent.command={command}", *QUIET, *overrides, "--json").json

    assert len(PROGRAM.splitlines()) <= 20
    assert run(PROGRAM, "out=before")["metrics"]["citation_accuracy"]["value"] > 0.9
    run(PROGRAM, "out=same")
    run(PROGRAM.replace("page = max", "page = min"), "out=worse", "reuse=before")
    assert (leadline("gate", "before", "same").code, leadline("gate", "before", "worse").code) == (0, 1)


def test_the_documented_class_is_swept_and_gated(leadline, server, no_plots):
    assert len(CLASS.splitlines()) <= 20
    Path("one_search.py").write_text(CLASS)
    swept = on(server, "agent._target_=one_search.OneSearch", "agent.top_k=1,5", "out=sweep")
    assert leadline("run", "-m", *swept).code == 0
    narrow, wide = sorted(Path("sweep").glob("*top_k*"))
    assert all(row["status"] == "ok" for row in rows(wide / "results.jsonl"))
    assert leadline("gate", narrow, wide).code == 1  # it reads more pages, and so costs more


def test_the_question_and_its_turns_arrive_as_text():
    code = (
        "import os, sys; print(sys.stdin.read(), os.environ['LEADLINE_TURNS'], os.environ['LEADLINE_REPEAT'])"
    )
    report = report_of(code, Question("$(echo 灯塔); `x`", turns=('a "b"',)))
    assert report.markdown == '$(echo 灯塔); `x`\n ["a \\"b\\""] 0\n' and not report.sources_known


def test_a_row_s_sources_are_all_that_was_retrieved():
    session, row = Session.detached(), {"article": "Yes.", "sources": {"https://a.test/": "Text."}}
    assert report_of(f"print({json.dumps(row)!r})", Question("x" * 500_000), session).sources_known
    assert session.pages["https://a.test/"].text == "Text."


@pytest.mark.parametrize(
    ("code", "stop", "said"),
    [
        ("import sys; sys.exit('x' * 10**6 + ' no key')", "exception", "no key"),
        ("while True: print('x' * 10**5)", "report_too_large", "1 MB"),
        ("""print('{"report": "Yes."}')""", "invalid_reply", "article"),
        ("""print('{"article": "Ye')""", "invalid_reply", "JSON"),
    ],
)
def test_a_failure_is_named(code, stop, said):
    with pytest.raises(TaskFailed, match=said) as failure:
        report_of(code, max_output_mb=1)
    assert failure.value.stop == stop and len(str(failure.value)) < 2100


@pytest.mark.parametrize("ending", ["exit", "time_limit", "cancel"])
def test_its_children_end_with_it(tmp_path, ending):
    lock, ready, wait_s = tmp_path / "lock", tmp_path / "ready", 0 if ending == "exit" else 60
    code = (
        f"import fcntl, os, time; held = open({str(lock)!r}, 'w'); fcntl.flock(held, fcntl.LOCK_EX)\n"
        f"if os.fork(): open({str(ready)!r}, 'w'); print('Done.'); time.sleep({wait_s})\n"
        "else: time.sleep(60)"
    )
    agent = Command(command=[sys.executable, "-S", "-c", code], timeout_s=1 if ending == "time_limit" else 50)

    async def scenario():
        task = asyncio.create_task(agent.research(Question("Why?"), Session.detached()))
        while not (ready.exists() or task.done()):
            await asyncio.sleep(0.01)
        if ending == "cancel":
            task.cancel()
        return (await asyncio.gather(task, return_exceptions=True))[0]

    outcome = asyncio.run(scenario())
    assert getattr(outcome, "stop", "cancel") == ending.replace("exit", "finished")
    with FileLock(lock, timeout=10):  # free only once the grandchild is gone
        pass


@pytest.mark.parametrize("command", [["agent.command=no-such-program x"], ["agent.command=a 'b"], []])
def test_a_bad_command_stops_before_the_run(leadline, command):
    outcome = leadline("run", "agent=command", *command, *QUIET, "out=run")
    assert outcome.code == 2 and "agent.command" in outcome.err and not Path("run").exists()


@pytest.mark.parametrize(
    ("usage", "spent"), [({"cost_usd": 0.5}, "$0.50"), ({}, "an unknown sum (the agent reported no cost")]
)
def test_the_spend_does_not_deny_a_programs_own_calls(leadline, usage, spent):
    Path("my_agent.py").write_text(f"print({json.dumps({'article': 'Yes.', 'usage': usage})!r})")
    command = shlex.join([sys.executable, "-S", "my_agent.py"])
    done = leadline("run", "agent=command", f"agent.command={command}", "dataset.limit=1", *QUIET)
    assert f"0 tokens through Leadline, and spent {spent}" in done.out
