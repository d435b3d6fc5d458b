"""The memory bank: evidence stays here, and prompts get ids and summaries until the text is needed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.dialogue.actions import FormatError
from leadline.agent.evidence.excerpts import append_text, best_excerpts, join_excerpts, split_excerpts
from leadline.agent.search.base import Trust, site_of

_ANY_SPELLING = re.compile(r"\W{0,3}(?:ev(?:idence)?\\?[_ -]?)?0{0,3}(\d{1,6})\W{0,3}", re.IGNORECASE)


def normalize_id(evidence_id: str) -> str:
    """Read `[ev_3]`, `EV3` or `3` as `ev_3`. Asking again would cost a call, and often bring the same."""
    return f"ev_{found[1]}" if (found := _ANY_SPELLING.fullmatch(evidence_id)) else evidence_id


EvidenceId = Annotated[str, AfterValidator(normalize_id)]


class Passage(NamedTuple):
    text: str
    relevance: float  # to the question


@dataclass(frozen=True)
class Evidence:
    source_url: str
    title: str
    summary: str
    raw_snippet: str  # the source's own words: prose on one line, and a line for each row of a table
    trust: Trust
    published: str | None = None
    evidence_id: str = ""  # given by the bank
    passages: tuple[Passage, ...] = ()  # the parts of `raw_snippet`, best first, where the reader ranked them

    @property
    def site(self) -> str:
        return site_of(self.source_url)


class MemoryBank:
    """One entry per URL. Ids count up in the order of `add`, which callers keep in plan order."""

    def __init__(self) -> None:
        self._by_id: dict[str, Evidence] = {}
        self._by_url: dict[str, Evidence] = {}
        # What each reading added. It only grows, so a prompt that lists it starts as the last one did.
        self.readings: list[Evidence] = []

    def add(self, evidence: Evidence) -> Evidence:
        """Return the stored entry. A URL found again keeps its id and its text, which may be cited."""
        if evidence.source_url not in self._by_url:
            entry = replace(evidence, evidence_id=f"ev_{len(self._by_id) + 1}")
            self._by_id[entry.evidence_id] = self._by_url[entry.source_url] = entry
            self.readings.append(entry)
        return self._by_url[evidence.source_url]

    def extend(self, evidence: Evidence) -> Evidence:
        """Add a page, or what a later reading took from it. Nothing that may be cited is lost."""
        if (known := self.at(evidence.source_url)) is None:
            return self.add(evidence)
        entry = replace(
            known,
            summary=f"{known.summary} {evidence.summary}".strip(),
            raw_snippet=append_text(known.raw_snippet, evidence.raw_snippet),
            passages=tuple(sorted(known.passages + evidence.passages, key=lambda each: -each.relevance)),
        )
        self._by_id[entry.evidence_id] = self._by_url[entry.source_url] = entry
        self.readings.append(replace(evidence, evidence_id=entry.evidence_id))
        return entry

    def retrieve(self, ids: Iterable[str]) -> list[Evidence]:
        return [self._by_id[evidence_id] for evidence_id in dict.fromkeys(ids)]

    def at(self, url: str) -> Evidence | None:
        return self._by_url.get(url)

    @property
    def ids(self) -> list[str]:
        return list(self._by_id)

    def __iter__(self) -> Iterator[Evidence]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)


def check_ids(used: Iterable[str], allowed: Sequence[str], *, tolerated_after: int | None = None) -> None:
    if unknown := [evidence_id[:40] for evidence_id in dict.fromkeys(used) if evidence_id not in allowed]:
        feedback = f"These ids are not available: {', '.join(unknown[:10])}. Use only: {', '.join(allowed) or 'none'}."
        raise FormatError("parameter", feedback, tolerated_after=tolerated_after)


def merge_by_page(evidence: Iterable[Evidence]) -> list[Evidence]:
    """One piece a page, in order of first appearance, with all that was taken from it."""
    by_url: dict[str, Evidence] = {}
    for item in evidence:
        known = by_url.setdefault(item.source_url, item)
        if item.raw_snippet not in known.raw_snippet:
            text = append_text(known.raw_snippet, item.raw_snippet)
            by_url[item.source_url] = replace(
                known, raw_snippet=text, passages=known.passages + item.passages
            )
    return list(by_url.values())


def count_tokens(evidence: Iterable[Evidence]) -> int:
    return sum(estimate_tokens(item.raw_snippet) for item in evidence)


def fit_evidence(evidence: Sequence[Evidence], focus: str, tokens: int) -> list[Evidence]:
    """Share a prompt's room. Short pieces stay whole, and the others keep what is nearest to `focus`."""
    fitted = {}
    for done, item in enumerate(sorted(evidence, key=lambda item: count_tokens([item]))):
        share, text = max(tokens // (len(evidence) - done), 40), item.raw_snippet
        if estimate_tokens(text) > share:
            text = join_excerpts(best_excerpts(split_excerpts(text), focus, share))
        fitted[item] = replace(item, raw_snippet=text)
        tokens -= estimate_tokens(text)
    return [fitted[item] for item in evidence]


def interleave_by_rank(results: Sequence[Sequence[Evidence]]) -> list[Evidence]:
    """Return the best of each result, then the second best of each, so that a cut drops the worst."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*results)))))


def are_ranked(evidence: Sequence[Evidence]) -> bool:
    return bool(evidence) and all(item.passages for item in evidence)


def top_k(evidence: Sequence[Evidence], count: int) -> list[Evidence]:
    """Return the `count` most relevant. Evidence that was not ranked keeps its order."""
    if are_ranked(evidence):
        evidence = sorted(evidence, key=lambda item: -item.passages[0].relevance)
    return list(evidence[:count])


def one_line(text: str) -> str:
    return " ".join(text.split())
