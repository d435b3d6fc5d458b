"""What the local judge observes of a claim: exact checks, word overlap and an entailment model's opinion.

The model is reliable where a claim stays close to one sentence, and too strict where a claim sums up a page.
So it has a veto in the first case, and is one signal among others in the second.
"""

import math
import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from leadline.agent.common.text import exact
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.sentence_index import SentenceIndex
from leadline.agent.common.text.terms import fold, terms, words
from leadline.agent.common.text.values import missing_numbers
from leadline.agent.inference.classifiers import Entailment, Entails

SURE = 0.9

# Openings that assert nothing of their own.
_FRAME = re.compile(
    r"^(?:(?:yes|no)[,.:] |(?:the )?(?:short )?answer(?: is:?|:) "
    r"|according to the (?:source|passage|text)s?, |(?:答案[是为：]|是的，)：?)(?=\s*\w)",
    re.IGNORECASE,
)
_CONNECTIVE = re.compile(
    r"同时|但是|然而|不过|此外|另外|首先|其次|最后|因此|所以|例如|比如|另一方面|总的来说|总之"
)
_PUNCTUATION = re.compile(r"[\s,;。、!\"“”'‘’]|\.(?!\d)")
_CLAUSE_END = re.compile(r"[，；：。！]|[,;:](?!\d)")
_LIGHT_CHARACTERS = frozenset("的了是在和与及或也都就而并等这那其之为有个一中上对以于可能会要")
_UNRELATED = Entailment(0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Reading:
    passage: str
    overlap: float  # the share of the claim's terms in its three best sentences
    entailed: float = 0.0
    copied: bool = False
    objection: str | None = None  # a fault that no signal outweighs
    partial: bool = False  # the objection is to an addition, and the rest may hold
    signals: dict[str, float] = field(default_factory=dict)


def read(claim: str, evidence: SentenceIndex, entails: Entails) -> Reading:
    claim = _FRAME.sub("", claim)
    wanted = set(terms(claim))
    chosen = evidence.cover(wanted, 5)
    if not chosen:
        return Reading("", 0, objection="The source has none of the claim's terms.")
    closest, passage = evidence.text(chosen[:1]), evidence.text(evidence.passage(chosen))
    closeness, overlap = evidence.share(wanted, chosen[:1]), evidence.share(wanted, chosen[:3])
    for text in (closest, evidence.text(chosen)):
        if _bare(claim) == _bare(_FRAME.sub("", text)):
            return Reading(text, 1, copied=True)
    if missing := missing_numbers(claim, evidence.numbers):
        return Reading(passage, overlap, objection=f"The source does not give the figure {missing[0]}.")
    if conflict := exact.conflict(claim, _FRAME.sub("", closest)):
        return Reading(closest, overlap, objection=conflict)

    alone = entails(closest, claim) if closeness >= 0.5 else _UNRELATED
    together = _UNRELATED
    if alone.entailed > SURE:
        passage = closest
    elif evidence.share(wanted, chosen) >= 0.25:
        together = entails(passage, claim)
    entailed = max(alone.entailed, together.entailed)
    if language_of(claim) == "zh" and entailed <= SURE and closeness >= 0.5 and alone.contradicted < 0.5:
        entailed = _without_copied_clauses(claim, passage, entailed, entails)

    nearby = evidence.around(chosen, 1)
    # How much of the closest sentence the claim uses.
    kept = closeness * len(wanted) / len(evidence.terms[chosen[0]])
    if entailed < 0.5:
        negated = exact.is_negated(claim) != exact.is_negated(closest)
        if (alone.contradicted > 0.5 and kept > 0.3) or (negated and together.contradicted > SURE):
            return Reading(passage, overlap, objection="The passage contradicts the claim.")
        if min(closeness, kept) >= (0.8 if language_of(claim) == "zh" else 0.65):
            return Reading(closest, overlap, objection="The claim changes what the passage says.")
        alien = entailed < 0.05 and closeness >= 0.4 and _has_alien_clause(claim, evidence, nearby)
        if alien or (entailed < 0.1 and kept >= 0.9):
            return Reading(
                passage, overlap, objection="The claim adds to what the passage says.", partial=True
            )

    ours, theirs, around = (
        set(words(text)) - _LIGHT_CHARACTERS for text in (claim, closest, evidence.text(nearby))
    )
    named = exact.names(claim)
    signals = {
        "overlap": overlap,
        "entailment": math.log((entailed + 0.002) / (1.002 - entailed)) / 6,  # log-odds, from -1 to 1
        "wording": len(ours & around) / max(len(ours), 1),
        "likeness": 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1),
        "length": math.log(len(wanted)),
        "stray_name": float(bool(named) and evidence.share(named, nearby) < 1),
    }
    return Reading(passage, overlap, entailed, signals=signals)


def _has_alien_clause(claim: str, evidence: SentenceIndex, nearby: list[int]) -> bool:
    clauses = (set(terms(clause)) for clause in _CLAUSE_END.split(claim))
    least = 6 if language_of(claim) == "zh" else 2
    return any(len(clause) >= least and not evidence.share(clause, nearby) for clause in clauses)


def _without_copied_clauses(claim: str, passage: str, entailed: float, entails: Entails) -> float:
    """The multilingual model doubts even a copy when it is long, so ask it only about what is new."""
    clauses = [part for part in _CLAUSE_END.split(claim) if _bare(part) and not _CONNECTIVE.fullmatch(part)]
    theirs = [bare for part in _CLAUSE_END.split(passage) if (bare := _bare(part))]
    start, _, size = SequenceMatcher(None, list(map(_bare, clauses)), theirs, False).find_longest_match()
    if len("".join(clauses[start : start + size])) < 8:
        return entailed
    new = clauses[:start] + clauses[start + size :]
    rest = entails(passage, "，".join(new) + "。").entailed if new else 1.0
    return rest if rest > 0.8 else min(rest, entailed)


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", fold(text))
