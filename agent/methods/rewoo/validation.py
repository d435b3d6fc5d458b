"""Rejects old or short evidence, and rates the rest for the solver."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from pydantic import NonNegativeInt

from leadline.agent.common.records import Options
from leadline.agent.common.text.terms import terms, words
from leadline.agent.common.wording import pluralize
from leadline.agent.evidence.bank import Evidence
from leadline.agent.runtime.session import Session

_RELIABILITY = {"high": 1.0, "low": 0.7}
_ENOUGH_OF_EXPECTED = 0.7


class Validator(Options):
    max_age_days: NonNegativeInt | None = None  # at `as_of`; undated evidence is always kept
    expected_words: NonNegativeInt = 5  # evidence with under 70% of them is rejected

    def filter_evidence(self, session: Session, evidence: Sequence[Evidence]) -> list[Evidence]:
        """Drop old or short evidence as it arrives, so that no later step takes a value from it."""
        kept = []
        for item in evidence:
            age = age_days(item, session.services.as_of)
            if self.max_age_days is not None and age is not None and age > self.max_age_days:
                session.trace.note(
                    "rejected", url=item.source_url, reason=f"It is {pluralize(age, 'day')} old."
                )
            elif len(words(item.raw_snippet)) < _ENOUGH_OF_EXPECTED * self.expected_words:
                session.trace.note("rejected", url=item.source_url, reason="It is too short.")
            else:
                kept.append(item)
        return kept


@dataclass(frozen=True)
class RatedEvidence:
    evidence: Evidence
    confidence: float
    age_days: int | None


def confidence(evidence: Evidence, queries: Sequence[str]) -> float:
    """The source's reliability, scaled from a half to the whole by the share of a query's terms it holds."""
    held = set(terms(f"{evidence.title} {evidence.raw_snippet}"))
    shares = [len(wanted & held) / len(wanted) for query in queries if (wanted := set(terms(query)))]
    return _RELIABILITY[evidence.trust] * (1 + max(shares, default=0)) / 2


def age_days(evidence: Evidence, as_of: date) -> int | None:
    with suppress(ValueError):
        return max((as_of - date.fromisoformat((evidence.published or "")[:10])).days, 0)
    return None
