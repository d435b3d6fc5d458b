from pathlib import Path

import pytest

from support.cli import rows, write_rows
from support.judging import JudgeScript, judged_by

PAGE = "The barrage has ten turbines. It opened in 2011."
LABELS = [
    {"claim": "The barrage has ten turbines.", "evidence": [PAGE], "label": "supported"},
    {"claim": "Otters swim there.", "evidence": [PAGE], "label": "supported"},
    {"claim": "It leaks badly.", "evidence": [PAGE], "label": "unsupported"},
    {"claim": "Herons nest nearby.", "evidence": "Nothing lives here.", "label": "partial"},
]


@pytest.fixture
def calibrate(leadline):
    return lambda labels, *arguments: leadline("calibrate", write_rows("labels.jsonl", labels), *arguments)


def test_figures_verdicts_and_a_plot(calibrate):
    outcome = calibrate(LABELS, "judge=lexical", "--json", "--out", "out")
    found = outcome.json
    assert (outcome.code, found["n"], found["unscored"], found["fitted_on"]) == (0, 4, 0, 0)
    assert (found["balanced_accuracy"], found["kappa"]) == (0.75, 0.5)
    assert [row["verdict"] for row in rows("out/calibration-verdicts.jsonl")] == [
        "supported",
        *["unsupported"] * 3,
    ]
    assert Path("out/calibration.png").read_bytes().startswith(b"\x89PNG")


def test_the_llm_judge_is_not_paid_twice_for_one_folder(calibrate, server):
    server.script = JudgeScript()
    for _ in range(2):
        found = calibrate(LABELS, *judged_by(server), "--json", "--out", "out").json
        assert (found["balanced_accuracy"], server.calls) == (0.75, 2)
        assert found["paid_tokens"] == server.delivered_tokens


def test_no_verdict_at_all_is_a_failure_and_not_a_zero(calibrate):
    outcome = calibrate([{"claim": "Плотина имеет турбины.", "evidence": PAGE, "label": 1}], "--json")
    assert (outcome.code, outcome.json["balanced_accuracy"], outcome.json["unscored"]) == (1, None, 1)


def test_it_says_where_the_judge_was_fitted_on_the_rows(leadline, shared_data):
    outcome = leadline("calibrate", shared_data / "upstream/CiteCheck/dataset/dev.jsonl", "judge=lexical")
    assert "balanced accuracy" in outcome.out
    assert "fitted on 10 of these claims" in outcome.err


def test_bad_labels_stop_it_before_anything_is_written(calibrate):
    outcome = calibrate([{"claim": "A.", "evidence": "B.", "label": "perhaps"}], "--out", "out")
    assert (outcome.code, Path("out").exists()) == (2, False)
