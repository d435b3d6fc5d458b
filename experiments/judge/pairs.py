"""Turns labelled claims into the pairs that the judge would hand to its model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import evidence_of
from leadline.agent.common.text.sentences import split_sentences
from leadline.eval.judges.hypothesis import find_lead
from leadline.eval.judges.support import find_missing_figure, make_pair
from leadline.experiments.judge.examples import Example


@dataclass(frozen=True)
class Pair:
    premise: str
    hypothesis: str
    example: Example


def to_pair(example: Example) -> Pair:
    claim = strip_markup(example.claim)
    text = f"{find_lead(claim, example.context)} {claim}".strip()
    premise, hypothesis = make_pair(text, example.context, [evidence_of([each]) for each in example.sources])
    return Pair(premise.text, hypothesis, example)


def to_sentences(examples: Sequence[Example]) -> Iterator[Example]:
    """The model reads one sentence at a time, and none that a figure has vetoed.

    Of a false claim, the false sentence is known where all the others also stand in true claims.
    """
    seen = set()
    true = {(each.sources, part) for each in examples if each.true for part in split_sentences(each.claim)}
    for example in examples:
        parts = split_sentences(example.claim)
        if not example.true:
            parts = [part for part in parts if (example.sources, part) not in true]
        pages = [evidence_of([each]) for each in example.sources]
        for part in parts if example.true or len(parts) == 1 else []:
            if (example.sources, part) not in seen and not find_missing_figure(strip_markup(part), pages):
                seen.add((example.sources, part))
                yield replace(example, claim=part)
