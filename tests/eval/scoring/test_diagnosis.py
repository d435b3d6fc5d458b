import shlex
import sys
from pathlib import Path

import pytest

from leadline.experiments.diagnosis.development import DEADLINE, PLANTS
from leadline.experiments.diagnosis.world import FACT, INVENTED, PAGES, TASK, diagnosed
from support.cli import on, rows, write_rows

GOLD = TASK["sources"][0]
OTHER = "https://example.org/ferry"


@pytest.mark.parametrize(
    "plant",
    [plant for plant in PLANTS if plant.settings != DEADLINE][::2],
    ids=lambda p: f"{p.agent}: {p.name}",
)
def test_a_planted_failure_gets_its_type_and_step(plant, server, tmp_path):
    failure, step = diagnosed(plant, server, tmp_path / "plant")
    assert (failure and (failure.type, failure.step)) == (plant.type and (plant.type, step))
    assert failure is None or (0 < len(failure.reason) <= 200 and "\n" not in failure.reason)


@pytest.mark.parametrize(
    ("article", "read", "expected"),
    [
        (f"{FACT} [a]({GOLD}).", [GOLD], None),
        (f"{FACT}.", [GOLD], None),
        (f"{FACT} [a]({GOLD}). Owls nest on its towers [a]({GOLD}).", [GOLD], None),
        (
            f"{FACT} [a]({GOLD}). Owls nest on its towers [b](https://example.org/made-up).",
            [GOLD],
            "hallucination",
        ),
        (f"{INVENTED} [a]({GOLD}).", [GOLD], "hallucination"),
        (f"{INVENTED} [a]({OTHER}).", [OTHER], "retrieval"),
        ("The sources do not answer this question.", [GOLD], "omission"),
    ],
    ids=["right", "uncited", "half wrong", "invented URL", "invented", "not found", "declines"],
)
def test_a_report_from_elsewhere_has_a_type_and_no_step(leadline, article, read, expected):
    sources = {url: PAGES[url.rpartition("/")[2]] for url in read}
    write_rows("tasks.jsonl", [TASK])
    report = {"id": "bridge", "prompt": TASK["question"], "article": article, "sources": sources}
    write_rows("reports.jsonl", [report])
    settings = ["dataset=file", "dataset.path=tasks.jsonl", "judge=lexical", "tracking.enabled=false"]
    outcome = leadline("score", "reports.jsonl", *settings, "fetch.enabled=false", "out=run")
    assert outcome.code == 0, outcome.err
    failure = rows("run/scores.jsonl")[0]["failure"]
    assert (failure and (failure["type"], failure["step"])) == (expected and (expected, None))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (f"print({INVENTED!r} + ' [a]({GOLD}).')", "hallucination"),
        (f"print({INVENTED!r} + '.')", "unclassified"),
        ("print('The sources do not answer this question.')", "unclassified"),
        ("pass", "unclassified"),
        ("raise SystemExit(3)", "unclassified"),
    ],
)
def test_a_command_has_a_type_and_no_step(leadline, server, code, expected):
    write_rows("tasks.jsonl", [TASK])
    write_rows("corpus.jsonl", [{"url": GOLD, "text": FACT}])
    Path("mine.py").write_text(code)
    agent = ["agent=command", f"agent.command={shlex.join([sys.executable, 'mine.py'])}"]
    outcome = leadline("run", *on(server, *agent, "dataset=file", "dataset.path=tasks.jsonl", "out=run"))
    assert outcome.code == 0, outcome.err
    failure = rows("run/scores.jsonl")[0]["failure"]
    assert (failure["type"], failure["step"]) == (expected, None)
