"""Ranks search results and passages with a small cross-encoder, for models too small to choose for themselves."""

from collections.abc import Sequence
from dataclasses import replace

from leadline.agent.common.records import digest
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.evidence.bank import Evidence, Passage, are_ranked, top_k
from leadline.agent.inference.classifiers import RELEVANCE
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Hit

HITS_RANKED = 8
PASSAGES_RANKED = 5  # of one page, chosen by BM25
# These are in the model's log-odds, which run from about -11 to 11.
_PER_PLACE = 0.3  # what the engine's own order counts for
OFF_THE_SUBJECT = -10.0
_WORTH_SHOWING = 7.0  # behind the best passage
_WORTH_WRITING_UP = 4.0


async def rerank_hits(session: Session, query: str, hits: Sequence[Hit]) -> list[Hit]:
    scores = await _score(session, query, [f"{hit.title}. {hit.snippet}" for hit in hits])
    return [hits[at] for at in sorted(range(len(hits)), key=lambda at: _PER_PLACE * at - scores[at])]


async def score_passages(session: Session, question: str, title: str, texts: Sequence[str]) -> list[Passage]:
    """Return a page's passages, best first."""
    scores = await _score(session, question, [f"{title}. {text}" for text in texts])
    return sorted(map(Passage, texts, scores), key=lambda passage: -passage.relevance)


async def rescore_evidence(session: Session, question: str, evidence: Evidence) -> Evidence:
    """Score evidence for `question`. Scores for different questions are not comparable."""
    if not evidence.passages:
        return evidence
    texts = list(dict.fromkeys(passage.text for passage in evidence.passages))
    return replace(evidence, passages=tuple(await score_passages(session, question, evidence.title, texts)))


async def _score(session: Session, query: str, texts: Sequence[str]) -> list[float]:
    """Scores are journaled, so that a replay on another processor cannot break a near tie the other way."""
    request = {"query": query, "texts": digest(texts)}
    return await session.computed(
        "relevance", RELEVANCE.identity, request, lambda: [round(RELEVANCE(query, text), 2) for text in texts]
    )


def keep_best_passages(evidence: Sequence[Evidence], tokens: int) -> list[Evidence]:
    """Keep the best passages that fit. The second source comes early, as an answer may need two."""
    openers = [(item, item.passages[0]) for item in top_k(evidence, 2)]
    kept: list[tuple[Evidence, Passage]] = []
    for item, passage in dict.fromkeys([*openers, *_top_pairs(evidence, _WORTH_SHOWING)]):
        if (size := estimate_tokens(passage.text)) <= tokens or not kept:
            kept.append((item, passage))
            tokens -= size
    return _to_evidence(kept)


def assign_passages(groups: Sequence[Sequence[Evidence]], count: int) -> list[tuple[int, list[Evidence]]]:
    """Return the `count` best passages, each alone and with the index of the first group that holds it.

    A small model would write a passage up in every section that cites it, and mixes up two that it sees at once.
    Groups whose evidence was not ranked come back whole.
    """
    everything = list(dict.fromkeys(item for group in groups for item in group))
    if not are_ranked(everything):
        return [(place, list(group)) for place, group in enumerate(groups)]
    assigned = [
        (next(place for place, group in enumerate(groups) if item in group), _to_evidence([(item, passage)]))
        for item, passage in _top_pairs(everything, _WORTH_WRITING_UP)[:count]
    ]
    return sorted(assigned, key=lambda pair: pair[0])


def assign_one_passage_each(groups: Sequence[Sequence[Evidence]]) -> list[list[Evidence]]:
    """Give each group its best passage that no earlier one has, or its very best if it has no other."""
    assigned: list[list[Evidence]] = []
    taken: set[Passage] = set()
    for group in groups:
        if are_ranked(group):
            pair = min(_top_pairs(group, _WORTH_SHOWING), key=lambda pair: pair[1] in taken)
            taken.add(pair[1])
            group = _to_evidence([pair])
        assigned.append(list(group))
    return assigned


def _top_pairs(evidence: Sequence[Evidence], behind: float) -> list[tuple[Evidence, Passage]]:
    pairs = [(item, passage) for item in evidence for passage in item.passages]
    pairs.sort(key=lambda pair: -pair[1].relevance)
    return [pair for pair in pairs if pair[1].relevance >= pairs[0][1].relevance - behind]


def _to_evidence(pairs: Sequence[tuple[Evidence, Passage]]) -> list[Evidence]:
    by_source: dict[str, tuple[Evidence, list[Passage]]] = {}
    for item, passage in pairs:
        by_source.setdefault(item.source_url, (item, []))[1].append(passage)
    return [
        replace(item, raw_snippet=" ".join(passage.text for passage in passages), passages=tuple(passages))
        for item, passages in by_source.values()
    ]
