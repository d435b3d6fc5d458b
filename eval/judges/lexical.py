"""A judge with no model: word overlap and exact numbers. For tests and benchmarks."""

from collections.abc import Sequence

from leadline.agent.common.records import Options, digest
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import SentenceIndex, evidence_of
from leadline.agent.common.text.terms import terms
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import Agreement, JudgeFailure, Verdict

VERSION = 1
SENTENCES = 3
ENOUGH = 0.6


class LexicalJudge(Options):
    @property
    def name(self) -> str:
        return "lexical"

    @property
    def fingerprint(self) -> str:
        return digest(self.name, VERSION, SENTENCES, ENOUGH)

    @property
    def agreement(self) -> Sequence[Agreement]:
        return (
            Agreement(labels="WiCE", sensitivity=0.843, specificity=0.684),
            Agreement(labels="ExpertQA", sensitivity=0.485, specificity=0.676),
            Agreement(labels="CiteCheck", sensitivity=0.84, specificity=0.924),
        )

    async def check(
        self, claims: Sequence[str], sources: Sequence[str], session: Session
    ) -> list[Verdict | JudgeFailure]:
        evidence = evidence_of(sources)
        return [_judge(strip_markup(claim), evidence) for claim in claims]


def _judge(claim: str, evidence: SentenceIndex) -> Verdict | JudgeFailure:
    wanted = set(terms(claim))
    chosen = evidence.cover(wanted, SENTENCES)
    share = evidence.share(wanted, chosen)
    passage = evidence.text(chosen)
    if absent := sorted(term for term in wanted if term[0].isdigit() and term not in evidence.postings):
        return Verdict(label="unsupported", passage=passage, reason=f"The source lacks {absent[0]}.", score=0)
    return Verdict(
        label="supported" if share >= ENOUGH else "partial" if share >= ENOUGH / 2 else "unsupported",
        passage=passage,
        reason=f"The passage holds {share:.0%} of the claim's terms.",
        score=share,
    )
