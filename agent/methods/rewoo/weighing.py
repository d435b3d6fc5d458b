"""What the solver is told of each piece of evidence, and what it is not shown at all."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from leadline.agent.evidence.bank import Evidence
from leadline.agent.text.terms import terms
from leadline.agent.tools.toolbox import Observation, by_rank

_RELIABILITY = {"high": 1.0, "low": 0.7}


@dataclass(frozen=True)
class Weighed:
    evidence: Evidence
    confidence: float
    age_days: int | None


def pooled(results: Sequence[Observation]) -> list[Evidence]:
    """One piece a page, best first, with what each step took from it."""
    by_url: dict[str, Evidence] = {}
    for item in by_rank([result.evidence for result in results]):
        known = by_url.setdefault(item.source_url, item)
        if item.raw_snippet not in known.raw_snippet:
            by_url[item.source_url] = replace(known, raw_snippet=f"{known.raw_snippet} … {item.raw_snippet}")
    return list(by_url.values())


def confidence(evidence: Evidence, queries: Sequence[str]) -> float:
    """The source's reliability, scaled from a half to the whole by the share of a query's terms it holds."""
    held = set(terms(f"{evidence.title} {evidence.raw_snippet}"))
    shares = [len(wanted & held) / len(wanted) for query in queries if (wanted := set(terms(query)))]
    return _RELIABILITY[evidence.trust] * (1 + max(shares, default=0)) / 2


def age_days(evidence: Evidence, as_of: date) -> int | None:
    with suppress(ValueError):
        return max((as_of - date.fromisoformat((evidence.published or "")[:10])).days, 0)
    return None
