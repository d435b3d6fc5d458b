"""Compare the claim parser with the statement-URL pairs that DeepResearch Bench's model extracted.

Usage: python experiments/claims/agreement.py PATH/TO/validated.jsonl
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from leadline.agent.common.text.terms import terms
from leadline.eval.claims.parser import parse_report
from leadline.eval.claims.urls import url_key

# The model shortens and joins sentences, so two texts match when this share of the shorter is in the longer.
SAME_STATEMENT = 0.8


def same_statement(one: set[str], other: set[str]) -> bool:
    return bool(one and other) and len(one & other) >= SAME_STATEMENT * min(len(one), len(other))


def compare(row: dict[str, Any]) -> Counter[str]:
    claims = [
        (set(terms(claim.text)), set(map(url_key, claim.urls)))
        for claim in parse_report(row["article"]).claims
    ]
    theirs = [
        (set(terms(fact)), url)
        for url, group in row.get("citations_deduped", {}).items()
        for fact in group["facts"]
    ]
    counts: Counter[str] = Counter()
    for fact, url in theirs:
        matching = [urls for claim, urls in claims if same_statement(fact, claim)]
        counts["upstream pairs"] += 1
        if any(url_key(url) in urls for urls in matching):
            counts["found by the parser"] += 1
        elif url not in row["article"]:
            counts["missed: URL is not in the report"] += 1
        elif matching:
            counts["missed: the sentence does not cite that URL"] += 1
        else:
            counts["missed: no such sentence"] += 1
    for claim, key in {(frozenset(claim), key) for claim, keys in claims for key in keys}:
        counts["parser pairs"] += 1
        counts["parser pairs that upstream has"] += any(
            url_key(url) == key and same_statement(fact, set(claim)) for fact, url in theirs
        )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("validated", type=Path)
    lines = parser.parse_args().validated.read_text(encoding="utf-8").split("\n")
    by_report = {row["id"]: compare(row) for row in map(json.loads, filter(None, lines))}
    print(json.dumps({"total": sum(by_report.values(), Counter()), "reports": by_report}, indent=2))


if __name__ == "__main__":
    main()
