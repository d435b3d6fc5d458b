"""What the local judge observes of a claim: exact checks, word overlap and an entailment model's opinion.

The model is reliable where a claim stays close to one sentence, and too strict where a claim sums up a page.
So it has a veto in the first case, and is one signal among others in the second.
"""

import math
import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from leadline.agent.entailment import exact
from leadline.agent.entailment.evidence import Evidence
from leadline.agent.entailment.models import Entailment, Entails
from leadline.agent.text.terms import fold, is_chinese, terms, words

SURE = 0.9

# Openings that assert nothing of their own.
_FRAME = re.compile(
    r"^(?:(?:yes|no)[,.:] |(?:the )?(?:short )?answer(?: is:?|:) |according to the (?:source|passage|text)s?, "
    r"|(?:答案[是为：]|是的，)：?)(?=\s*\w)",
    re.IGNORECASE,
)
_CONNECTIVE = re.compile(r"同时|但是|然而|不过|此外|另外|首先|其次|最后|因此|所以|例如|比如|另一方面|总的来说|总之")
_PUNCTUATION = re.compile(r"[\s,;。、!\"“”'‘’]|\.(?!\d)")
_CLAUSE_END = re.compile(r"[，；：。！]|[,;:](?!\d)")
_UNRELATED = Entailment(0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Reading:
    passage: str
    overlap: float  # the share of the claim's terms in its three best sentences
    entailed: float = 0.0
    copied: bool = False
    objection: str | None = None  # a fault that no signal outweighs
    signals: dict[str, float] = field(default_factory=dict)


def read(claim: str, evidence: Evidence, entails: Entails) -> Reading:
    claim = _FRAME.sub("", claim)
    wanted = set(terms(claim))
    chosen = evidence.cover(wanted, 5)
    if not chosen:
        return Reading("", 0, objection="The source has none of the claim's terms.")
    closest, passage = evidence.text(chosen[:1]), evidence.text(evidence.passage(chosen))
    closeness, overlap = evidence.share(wanted, chosen[:1]), evidence.share(wanted, chosen[:3])
    for text in (closest, evidence.text(chosen)):
        if _bare(claim) == _bare(text):
            return Reading(text, 1, copied=True)
    if missing := exact.missing_numbers(claim, evidence.numbers):
        return Reading(passage, overlap, objection=f"The source does not give the figure {missing[0]}.")
    if conflict := exact.conflict(claim, closest):
        return Reading(closest, overlap, objection=conflict)

    alone = entails(closest, claim) if closeness >= 0.5 else _UNRELATED
    together = _UNRELATED
    if alone.entailed > SURE:
        passage = closest
    elif evidence.share(wanted, chosen) >= 0.25:
        together = entails(passage, claim)
    entailed = max(alone.entailed, together.entailed)
    if is_chinese(claim) and entailed <= SURE and closeness >= 0.5 and alone.contradicted < 0.5:
        entailed = _without_copied_clauses(claim, passage, entailed, entails)

    kept = closeness * len(wanted) / len(evidence.terms[chosen[0]])  # how much of that sentence the claim uses
    nearby = evidence.around(chosen, 1)
    own_words = set(words(claim))
    found = own_words.intersection(words(evidence.text(nearby)))
    signals = {
        "overlap": overlap,
        "entailment": math.log((entailed + 0.002) / (1.002 - entailed)) / 6,
        "stray_name": float(bool(named := exact.names(claim)) and evidence.share(named, nearby) < 1),
        "exact_overlap": len(found) / len(own_words),
        "new_words": math.log1p(len(own_words - found)),
        "s1": closeness, "kept": kept, "e": entailed, "c": together.contradicted, "c1": alone.contradicted, "neg": exact.is_negated(claim) != exact.is_negated(closest),
        "weakest": min((evidence.share(c, nearby) for part in _CLAUSE_END.split(claim) if len(c := set(terms(part))) >= 3), default=1),
    }
    return Reading(passage, overlap, entailed, signals=signals)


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
