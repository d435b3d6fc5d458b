"""The judge is scripted, so these count calls and say nothing of quality."""

import json

import pytest

from leadline.experiments.loopback.script import message
from support.cli import rows
from support.judging import OFFLINE, between, claims_in, judged_by, prompt_of


@pytest.mark.parametrize(
    ("verdict", "extraction", "calls"),
    [("supported", "parser", 21), ("unsupported", "parser", 38), ("supported", "model", 117)],
)
def test_fact_takes_one_call_for_each_cited_page(leadline, server, shared_data, verdict, extraction, calls):
    published = rows(shared_data / "drb/fact/validated.jsonl")

    def rule(request):
        case = prompt_of(request)
        if "tools" not in request:
            opening = between("report", case)[0][:200]
            return {"content": json.dumps(next(r["citations"] for r in published if opening in r["article"]))}
        quote = between("source", case)[0].split("\n")[0]
        verdicts = [{"claim": n + 1, "quote": quote, "verdict": verdict} for n in range(len(claims_in(case)))]
        return message(request, [("give_verdicts", {"verdicts": verdicts})])

    server.intercept = rule
    leadline("score", shared_data / "drb/fact", *OFFLINE, "out=imported")
    chosen = ("scorers=[fact]", f"scorers.fact.extraction={extraction}", "out=run")
    outcome = leadline("score", "imported", "--json", *judged_by(server, *chosen))
    citations = [(row["task_id"], c) for row in rows("run/claims.jsonl") for c in row["citations"]]
    assert len({(task, citation["url"]) for task, citation in citations if citation["alone"]}) == 21
    assert outcome.json["metrics"]["fact/valid_rate"]["value"] == (verdict == "supported")
    assert server.calls == calls
