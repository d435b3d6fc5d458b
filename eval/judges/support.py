"""Whether sources support a claim. A figure that they lack is a veto, and an entailment model decides the rest."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.sentence_index import SentenceIndex
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.values import missing_numbers, respell
from leadline.eval.claims.context import Context
from leadline.eval.judges.base import Label, Verdict
from leadline.eval.judges.hypothesis import find_lead, is_fragment
from leadline.eval.judges.premise import Premise, find_premise

Supports = Callable[[str, str], float]  # the probability that a premise supports a hypothesis

ROOM = {"en": 1_250, "zh": 950}  # bytes of premise: about 280 tokens in either
SUPPORTED = 0.5
DOUBTFUL = 0.3

_STANDS_FOR_A_RANGE = re.compile(r"\d+(?:0['’]?s\b|0 ?年代|[多余])")  # "the 1980s"


def check_support(
    claim: str, context: Context, pages: Sequence[SentenceIndex], supports: Supports
) -> Verdict:
    """A claim of several sentences is as strong as its weakest."""
    if not any(page.sentences for page in pages):
        return Verdict(label="unsupported", reason="The source has no text.", score=0)
    if figure := find_missing_figure(claim, pages):
        passage = make_pair(claim, context, pages)[0].passage
        reason = f"The source does not give the figure {figure}."
        return Verdict(label="unsupported", passage=passage, reason=reason, score=0)
    verdicts = []
    for sentence in [claim] if context.cells else split_sentences(claim):
        verdicts.append(_check_sentence(sentence, context, pages, supports))
        if not verdicts[-1].supported:
            return verdicts[-1]
        context = replace(context, before=sentence)
    passage = "\n".join(dict.fromkeys(line for verdict in verdicts for line in verdict.passage.split("\n")))
    return min(verdicts, key=lambda verdict: verdict.score or 0).model_copy(update={"passage": passage})


def make_pair(claim: str, context: Context, pages: Sequence[SentenceIndex]) -> tuple[Premise, str]:
    room = ROOM.get(language_of(claim), ROOM["en"]) * (1.3 if len(pages) > 1 else 1)
    premise = find_premise(claim, pages, int(room), hints=f"{context.heading} {context.before}")
    return premise, respell(claim, premise.text)


def _check_sentence(
    sentence: str, context: Context, pages: Sequence[SentenceIndex], supports: Supports
) -> Verdict:
    def read(text: str) -> Verdict:
        premise, hypothesis = make_pair(text, context, pages)
        score = supports(premise.text, hypothesis)
        label: Label = (
            "supported" if score >= SUPPORTED else "partial" if score >= DOUBTFUL else "unsupported"
        )
        reason = f"The judge gives a probability of {score:.2f} that the passage supports "
        reason += "the claim." if text == sentence else f"“{text}”"
        return Verdict(label=label, passage=premise.passage, reason=reason, score=score)

    if not (lead := find_lead(sentence, context)):
        return read(sentence)
    together = read(f"{lead} {sentence}")
    if together.supported or is_fragment(sentence):
        return together
    # The lead may be what failed, and it is not this claim's to support.
    alone = read(sentence)
    return together if alone.supported and read(lead).supported else alone


def find_missing_figure(claim: str, pages: Sequence[SentenceIndex]) -> str | None:
    """Only a figure in digits is sure enough for a veto. The model reads the others."""
    claim = _STANDS_FOR_A_RANGE.sub("", claim)
    first, *others = (missing_numbers(claim, page.numbers) for page in pages)
    missing = (figure for figure in first if all(figure in each for each in others))
    return next((figure for figure in missing if any(map(str.isdigit, figure))), None)
