"""The default judge: free, offline, English and Chinese. `experiments/judge/fit.py` fits its weights."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from leadline.agent.common.records import Options, Record, digest
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import SentenceIndex, evidence_of
from leadline.agent.common.text.terms import terms
from leadline.agent.inference.classifiers import ENGLISH, MULTILINGUAL
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import Agreement, JudgeFailure, Label, Verdict
from leadline.eval.judges.signals import Reading, read

VERSION = 2  # raise it whenever a change to the code could change a verdict
MODELS = {"en": ENGLISH, "zh": MULTILINGUAL}
FITTED = Path(__file__).with_name("local_weights.json")
LONGEST_CLAIM = 4_000  # characters

# From experiments/blind_check.py. None of these claims was fitted on.
ON_REPORTS = Agreement(labels="a small model's reports, model-labelled", sensitivity=0.966, specificity=0.32)


class Fitted(Record):
    weights: dict[str, dict[str, float]]  # by language, then by signal
    agreement: list[Agreement]


@cache
def load_weights() -> Fitted:
    return Fitted.model_validate_json(FITTED.read_bytes())


class LocalJudge(Options):
    @property
    def name(self) -> str:
        return "local"

    @property
    def fingerprint(self) -> str:
        return digest(
            self.name, VERSION, load_weights().weights, [model.identity for model in MODELS.values()]
        )

    @property
    def agreement(self) -> Sequence[Agreement]:
        return [*load_weights().agreement, ON_REPORTS]

    async def check(
        self, claims: Sequence[str], sources: Sequence[str], session: Session
    ) -> list[Verdict | JudgeFailure]:
        identity, texts = self.fingerprint, digest(sources)
        rulings: list[Verdict | JudgeFailure] = []
        for claim in claims:  # one at a time, so that an interrupt waits for one claim at most
            call = session.call("verdict", identity, {"claim": claim, "sources": texts})
            judge = partial(asyncio.to_thread, _recordable, claim, sources)
            ruling, _ = await session.services.calls.answer(call, judge, free=True)
            rulings.append(Verdict(**ruling) if "label" in ruling else JudgeFailure(**ruling))
        return rulings


def _recordable(claim: str, sources: Sequence[str]) -> dict[str, object]:
    return _judge(claim, sources).model_dump()


def _judge(claim: str, sources: Sequence[str]) -> Verdict | JudgeFailure:
    claim, evidence = strip_markup(claim), evidence_of(sources)
    if failure := unreadable(claim, evidence):
        return failure
    language = language_of(claim)
    return decide(read(claim, evidence, MODELS[language]), load_weights().weights[language])


def unreadable(claim: str, evidence: SentenceIndex) -> JudgeFailure | None:
    if len(claim) > LONGEST_CLAIM:
        return JudgeFailure(reason=f"The claim is over {LONGEST_CLAIM:,} characters. Use judge=llm.")
    language = language_of(claim)
    if language not in MODELS:
        return JudgeFailure(reason="The local judge reads only English and Chinese. Use judge=llm.")
    wanted = set(terms(claim))
    chosen = evidence.cover(wanted, 3)
    if evidence.share(wanted, chosen) >= 0.5 and language_of(evidence.text(chosen)) == language:
        return None  # a page may mix languages; what counts is the part that bears on the claim
    spread = range(0, len(evidence.sentences), len(evidence.sentences) // 100 + 1)
    if evidence.postings and language_of(evidence.text(spread)) != language:
        return JudgeFailure(reason="The claim and its source are in different languages. Use judge=llm.")
    return None


def decide(reading: Reading, weights: Mapping[str, float]) -> Verdict:
    passage = reading.passage
    if reading.copied:
        return Verdict(
            label="supported", passage=passage, reason="The source says so word for word.", score=1
        )
    if reading.objection:
        label: Label = "partial" if reading.partial else "unsupported"
        return Verdict(label=label, passage=passage, reason=reading.objection, score=0)
    total = weights["bias"] + sum(weights.get(name, 0) * value for name, value in reading.signals.items())
    score = 1 / (1 + math.exp(-total))
    return Verdict(
        label="supported" if score >= 0.5 else "partial" if reading.overlap >= 0.4 else "unsupported",
        passage=passage,
        reason=f"The best sentences hold {reading.overlap:.0%} of the claim's terms, and the model gives "
        f"entailment a probability of {reading.entailed:.2f}.",
        score=score,
    )
