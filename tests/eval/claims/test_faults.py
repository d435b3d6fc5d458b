import json
from pathlib import Path

import pytest

from leadline.eval.claims.parser import parse_report
from leadline.eval.claims.urls import url_key

FIXTURE = Path(__file__).parents[2] / "fixtures" / "reports.jsonl"
ROWS = [json.loads(line) for line in FIXTURE.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["name"])
def test_faulty_report_gives_its_claims_and_counts(row):
    report = parse_report(row["article"])
    expected = row["expected"]
    assert [(claim.text, list(claim.urls)) for claim in report.claims] == [
        (claim["text"], claim["urls"]) for claim in expected["claims"]
    ]
    cited = {url_key(url) for claim in report.claims for url in claim.urls}
    assert len(cited - set(map(url_key, row["sources"]))) == expected["counts"]["unretrieved_urls"]
    assert report.dangling_markers == expected["counts"]["dangling_markers"]
    assert len(report.uncited_references) == expected["counts"]["uncited_references"]
