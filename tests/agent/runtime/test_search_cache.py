from pathlib import Path

import pytest

from support.cli import on, rows, write_rows
from support.faults import error
from support.methods import text_of

pytestmark = pytest.mark.model

QUESTIONS = [
    "Who designed the Tarnwick Bridge?",
    "Who was the designer of the Tarnwick Bridge?",
    "The population of Orlhaven in the census of 2014",
    "The population of Orlhaven in the census of 2024",
    "灯塔有多高",
    "奶酪用什么做",
]


@pytest.fixture
def hits(leadline, server):
    write_rows("set/tasks.jsonl", [{"question": question} for question in QUESTIONS])
    write_rows(
        "set/corpus.jsonl", [{"url": "https://a.test/", "text": "Tarnwick Bridge, Orlhaven. 灯塔很高。"}]
    )
    common = on(server, "agent=react", "dataset=file", "dataset.path=set", "search_cache.enabled=true")
    return lambda *overrides: leadline("run", *common, "parallel.tasks=1", *overrides)


def hit_rows(folder):
    return [row["metrics"]["cache_hits"][0] for row in rows(Path(folder) / "scores.jsonl")]


def test_only_a_paraphrase_hits_and_no_repeat_or_cell_shares(hits):
    assert hits("-m", "repeats=2", "agent.patience=2,3", "out=sweep").code == 0
    cells = list(Path("sweep").glob("*patience*"))
    assert [hit_rows(cell) for cell in cells] == [[0, 0, 1, 1] + [0] * 8] * 2


def test_a_resumed_run_keeps_its_cache_and_a_replay_its_hits(hits, leadline, server):
    server.intercept = lambda request: error(401, "No.") if QUESTIONS[1] in text_of(request) else None
    assert hits("out=run").code != 0
    server.intercept = None
    assert leadline("resume", "run").code == 0
    assert hits("out=again", "replay=run", "parallel.tasks=6").code == 0
    assert hit_rows("run") == hit_rows("again") == [0, 1, 0, 0, 0, 0]
