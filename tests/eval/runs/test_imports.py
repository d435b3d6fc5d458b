from pathlib import Path

import pytest

from leadline.eval.store.folder import RunFolder
from support.cli import write_rows
from support.judging import LEXICAL, OFFLINE, values

DIMENSIONS = ("comprehensiveness", "insight", "instruction_following", "readability")


def test_fact_is_reproduced(leadline, shared_data):
    outcome = leadline("score", shared_data / "drb/fact", "--json", *OFFLINE)
    assert values(outcome) == {
        "fact/total_citations": 45.8,
        "fact/total_valid_citations": 31.0,
        "fact/valid_rate": 0.6768558951965066,
    }
    assert [metric["unscored"] for metric in outcome.json["metrics"].values()] == [3, 3, 20]


def test_race_is_reproduced(leadline, shared_data):
    found = values(leadline("score", shared_data / "drb/race/raw_results.jsonl", "--json", *OFFLINE))
    rounded = [round(found[f"race/{name}"], 4) for name in (*DIMENSIONS, "overall")]
    assert rounded == [0.4110, 0.4051, 0.4621, 0.4172, 0.4218]


def test_tasks_that_upstream_lost_are_unscored_and_the_runs_still_pair(leadline, shared_data):
    drb = shared_data / "drb"
    for name in ("run_9", "run_10"):
        chosen = ("dataset=drb", f"dataset.path={drb}", f"out={name}")
        outcome = leadline("score", drb / "repeats" / name, "--json", *OFFLINE, *chosen)
    overall = outcome.json["metrics"]["race/overall"]
    assert (round(overall["value"], 4), overall["n"], overall["unscored"]) == (0.5481, 96, 4)
    assert RunFolder(Path("run_9")).info.fingerprints == RunFolder(Path("run_10")).info.fingerprints


def test_a_failed_row_is_unscored_and_a_percentage_is_refused(leadline):
    row = {"id": 2, "prompt": "Why?", **dict.fromkeys((*DIMENSIONS, "overall_score"), 0.4)}
    write_rows("a.jsonl", [{"id": 1, "prompt": "How?", "error": "Failed"}, row])
    overall = leadline("score", "a.jsonl", "--json", *OFFLINE, "out=a").json["metrics"]["race/overall"]
    assert (overall["value"], overall["unscored"]) == (0.4, 1)
    assert "no reports" in leadline("score", "a", *LEXICAL).err
    write_rows("b.jsonl", [row | {"insight": 40}])
    assert "row 1: insight is 40" in leadline("score", "b.jsonl", *OFFLINE).err


@pytest.mark.parametrize("page", [{"validate_res": [{"result": "unknown"}]}, {"validate_error": "timed out"}])
def test_nothing_judged_is_undefined(leadline, page):
    cited = {"https://example.org/1": {"facts": ["It is red."], **page}}
    write_rows(
        "validated.jsonl", [{"id": 1, "prompt": "Why?", "article": "Red.", "citations_deduped": cited}]
    )
    rate = leadline("score", ".", "--json", *OFFLINE).json["metrics"]["fact/valid_rate"]
    assert (rate["value"], rate["unscored"]) == (None, 1)
