import csv
import json
from pathlib import Path

import pytest

from leadline.experiments.loopback.server import Raw
from support.cli import rows, write_rows
from support.judging import LEXICAL, JudgeScript, judged_by, report

CORRECTED = "citation_accuracy_corrected"


def reports():
    """Of each report's four claims, two are true, one is the page's words turned round, and one is invented."""
    for n in range(40):
        page = f"Depot K{n} supplies the harbour mill. Depot K{n} stores barley. The quarry owns depot K{n}."
        claims = [*page.split(". ")[:2], f"Depot K{n} owns the quarry", f"Penguins {n} migrate at night"]
        yield report(" ".join(f"{claim} [1]." for claim in claims), page, id=n)


@pytest.fixture
def run(leadline):
    assert leadline("score", write_rows("in.jsonl", reports()), *LEXICAL, "out=run").code == 0
    info = Path("run/run.json")  # its id seeds the sample
    info.write_text(json.dumps(json.loads(info.read_text()) | {"id": "fixed"}))


def labelled(path="sample.jsonl"):
    return [row | {"label": row["claim"].rstrip(".") in row["evidence"][0]} for row in rows(path)]


def test_blind_labels_correct_the_estimate_in_the_summary_and_comparison(leadline, run, no_plots):
    assert leadline("correct", "run", "--out", "sample.jsonl").code == 0
    assert not any(word in Path("sample.jsonl").read_text() for word in ("supported", "verdict", "passage"))
    assert leadline("correct", "run", "--out", "sample.jsonl").code == 2
    summary = leadline("correct", "run", "--labels", write_rows("done.jsonl", labelled()), "--json").json
    judged, corrected = (summary["metrics"][name] for name in ("citation_accuracy", CORRECTED))
    assert judged["low"] > corrected["high"] > 0.5 > corrected["low"]
    assert (summary["correction"]["labels"], summary["correction"]["claims"]) == (100, 160)
    assert summary == json.loads(Path("run/summary.json").read_text())
    assert leadline("resume", "run", "--json").json["metrics"][CORRECTED] == corrected

    assert leadline("score", "run", *LEXICAL, "out=again", "--json").json["metrics"][CORRECTED] == corrected
    assert f"{corrected['value']:.1%}" in leadline("correct", "again", "--labels", "done.jsonl").out
    assert f"{corrected['value']:.1%}" in leadline("compare", "run", "again").out

    assert leadline("correct", "run", "--out", "rest.jsonl", "--sample", "999").code == 0
    rest = write_rows("rest.jsonl", labelled("rest.jsonl"))
    whole = leadline("correct", "run", "--labels", rest, "--json").json["metrics"][CORRECTED]
    assert (len(rows(rest)), whole["value"]) == (60, pytest.approx(0.5))


def test_labels_that_were_picked_are_no_sample(leadline, run):
    leadline("correct", "run", "--out", "sample.jsonl")
    own = [
        {"id": f"web{n}", "claim": row["claim"], "label": row["label"]} for n, row in enumerate(labelled())
    ]
    assert "picked by hand" in leadline("correct", "run", "--labels", write_rows("own.jsonl", own)).err
    flattering = write_rows("true.jsonl", [row for row in labelled() if row["label"]])
    outcome = leadline("correct", "run", "--labels", flattering)
    assert outcome.code == 2 and "not a random sample" in outcome.err
    assert CORRECTED not in Path("run/summary.json").read_text()
    outcome = leadline("correct", "run", "--labels", write_rows("some.jsonl", labelled()[:25]), "--json")
    assert 25 <= outcome.json["correction"]["labels"] < 45 and "cannot count" in outcome.err


def test_unclear_labels_widen_the_interval_and_a_spreadsheet_will_do(leadline, run):
    leadline("correct", "run", "--out", "sample.jsonl")

    def apply(changes):
        with Path("labels.csv").open("w", newline="", encoding="utf-8-sig") as file:
            cells = [[row["id"], *changes.get(n, (row["label"], ""))] for n, row in enumerate(labelled())]
            csv.writer(file).writerows([["ID", "Label", "Idle"], *cells[::-1]])
        return leadline("correct", "run", "--labels", "labels.csv", "--json")

    clear, unclear = (
        apply(each).json["metrics"][CORRECTED] for each in ({}, dict.fromkeys(range(20), ("Unclear", "")))
    )
    assert unclear["low"] < clear["low"] - 0.03 and unclear["high"] > clear["high"] + 0.03
    assert "at least one that is not idle" in apply({0: ("supported", "1")}).err
    assert "the label is 'fine'" in apply({0: ("fine", "")}).err


def test_an_idle_source_is_a_wrong_citation(leadline):
    both = [
        report(f"Depot K{n} stores barley [1][2].", *[f"Depot K{n} stores barley."] * 2) for n in range(5)
    ]
    leadline("score", write_rows("in.jsonl", both), *LEXICAL, "out=run")
    leadline("correct", "run", "--out", "sample.jsonl")
    labels = write_rows("done.jsonl", [row | {"idle": [2]} for row in labelled()])
    assert leadline("correct", "run", "--labels", labels, "--json").json["metrics"][CORRECTED]["value"] == 0.5


def test_a_stronger_judge_sees_only_the_sample_and_is_paid_once(leadline, run, server):
    server.script = JudgeScript()
    leadline("correct", "run", "--out", "sample.jsonl", "--sample", "30")
    assert "own judge" in leadline("correct", "run", "judge=lexical").err
    for _ in range(2):
        by_judge = leadline("correct", "run", *judged_by(server), "--sample", "30", "--json").json
        assert server.calls == 30
    assert leadline("score", "run", *LEXICAL, "out=again", "--json").json["correction"] is None
    by_file = leadline("correct", "run", "--labels", write_rows("done.jsonl", labelled()), "--json").json
    assert by_judge["metrics"] == by_file["metrics"] and by_judge["usage"]["paid_calls"] == 0


def test_a_judge_s_outage_is_no_label(leadline, run, server, quick_retries):
    server.intercept = lambda _: Raw(503, b"down")
    outcome = leadline("correct", "run", *judged_by(server, "judge.model.attempts=1"), "--sample", "20")
    assert outcome.code == 1 and not Path("run/sample-labels.jsonl").exists()


def test_a_tracked_run_gets_the_estimate_in_mlflow(leadline, run):
    from leadline.eval.tracking.library import MlflowClient

    link = leadline("log", "run", "tracking.traces=0", "tracking.uri=sqlite:///store.db", "--json").json
    leadline("correct", "run", "--out", "sample.jsonl")
    found = leadline("correct", "run", "--labels", write_rows("done.jsonl", labelled()), "--json").json
    logged = MlflowClient(link["uri"]).get_run(link["run_id"]).data.metrics
    assert [logged[CORRECTED + end] for end in ("", ".ci_low")] == [
        found["metrics"][CORRECTED][k] for k in ("value", "low")
    ]
