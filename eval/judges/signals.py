"""What the local judge observes of a claim: word overlap, exact checks and an entailment model's opinion."""

import math
import re
from dataclasses import dataclass
from itertools import groupby

from leadline.agent.entailment import exact
from leadline.agent.entailment.evidence import Evidence
from leadline.agent.entailment.models import Entailment, Entails
from leadline.agent.text.terms import fold, terms, words

SENTENCES = 5
_FRAME = re.compile(
    r"^(?:(?:yes|no)[,.:] |(?:the )?(?:short )?answer(?: is:?|:) |according to the (?:source|passage|text)s?, "
    r"|(?:答案[是为：]|是的，)：?)(?=\s*\w)",
    re.IGNORECASE,
)
_UNRELATED = Entailment(0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Reading:
    passage: str
    signals: dict[str, float]
    copied: bool = False
    objection: str | None = None  # a fault that no other signal outweighs
    absent: tuple[str, ...] = ()  # words of the claim that the passage lacks


def read(claim: str, evidence: Evidence, entails: Entails) -> Reading:
    claim = _FRAME.sub("", claim)
    ordered = terms(claim)
    wanted = set(ordered)
    chosen = evidence.cover(wanted, SENTENCES)
    closest = evidence.text(chosen[:1])
    closeness = evidence.share(wanted, chosen[:1])
    passage = evidence.text(evidence.passage(chosen))
    opinion = single= _UNRELATED
    if evidence.share(wanted, chosen) >= 0.25:
        if closeness >= 0.5:
            opinion = single = entails(closest, claim)
        if opinion.entailed <= 0.9:
            opinion = entails(passage, claim)
    wide = evidence.around(chosen, 1)
    found = {t for at in wide for t in evidence.terms[at]}
    gap = max((len(list(g)) for k, g in groupby(ordered, found.__contains__) if not k), default=0)
    e = max(opinion.entailed, single.entailed)
    lg = lambda p: math.log((p + 0.002) / (1.002 - p)) / 6
    names = exact.names(claim)
    kept = evidence.share(evidence.terms[chosen[0]] & wanted, chosen[:1]) * len(evidence.terms[chosen[0]] & wanted) / len(evidence.terms[chosen[0]]) if chosen else 0
    chars=set(words(claim)); have=set(words(evidence.text(wide)))
    cl=[set(terms(c)) for c in re.split(r"[,;:，；：。]| and | but | which | while ",claim)]
    cl=[c for c in cl if len(c)>=3] or [wanted]
    return Reading(passage, dict(
        bias=1.0, entailed=e, overlap=evidence.share(wanted, chosen[:3]), e=e, le=lg(e), c=opinion.contradicted, lc=lg(opinion.contradicted), c1=single.contradicted, s1=closeness,
        s3=evidence.share(wanted, chosen[:3]), s5=evidence.share(wanted, chosen), wide=evidence.share(wanted, wide),
        win=evidence.share(wanted, evidence.around(chosen[:1], 2)),
        whole=sum(t in evidence.postings for t in wanted) / max(1, len(wanted)),
        gap=math.log1p(gap), nmiss=math.log1p(len(wanted - found)), n=math.log1p(len(wanted)), kept=kept,
        chars=len(chars&have)/max(1,len(chars)), cmiss=math.log1p(len(chars-have)),
        weakest=min(len(c&found)/max(1,len(c)) for c in cl),
        num=float(bool(exact.missing_numbers(claim, exact.values(evidence.text(wide))))),
        numall=float(bool(exact.missing_numbers(claim, exact.values(" ".join(evidence.sentences))))),
        name=float(any(t not in found for t in names)), nameall=float(any(t not in evidence.postings for t in names)),
        conflict=float(bool(exact.conflict(claim, closest))),
    ), objection=exact.conflict(claim, closest))
