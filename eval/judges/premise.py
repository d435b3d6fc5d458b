"""Picks what the entailment model reads of a claim's sources. Words find the sentences, and decide nothing."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from leadline.agent.common.text.sentence_index import SentenceIndex
from leadline.agent.common.text.terms import terms
from leadline.agent.common.text.values import Values

Place = tuple[int, int]  # a page, and a sentence of it

_MOST_COVERING = 6
_MOST_FURTHER = 8
_CANDIDATES = 80


@dataclass(frozen=True)
class Premise:
    text: str  # for the model: the matches, with titles, table headers and neighbors
    passage: str  # for the reader: the matches alone, one a line


def find_premise(claim: str, pages: Sequence[SentenceIndex], room: int, hints: str = "") -> Premise:
    """Fill `room` bytes. The words of `hints` only choose among sentences that match the claim alike."""
    search = _Search(pages)
    wanted = set(terms(claim)) | set(_figures_as_written(claim, pages))
    overall = search.score(wanted)
    for place, score in search.score(set(terms(hints)) - wanted).items():
        if place in overall:
            overall[place] += 0.3 * score
    matches = search.cover(wanted, overall)
    more = search.cover_again(wanted, overall, matches)
    titles = [(page, 0) for page, _ in matches]
    by_worth = [
        *matches[:3],
        *titles,
        *filter(None, map(search.find_table_header, matches[:3])),
        *_shift(matches[:1], -1),
        *matches[3:],
        *more[:2],
        *_shift(matches[:1], 1),
        *_shift(matches[1:3], -1, 1),
        *more[2:5],
        *_shift(matches[:2], -2, 2),
        *more[5:],
    ]
    if not matches or sum(page.size for page in pages) < 2 * room:  # a paraphrase may share no word
        by_worth += [(page, at) for page, index in enumerate(pages) for at in range(len(index.sentences))]
    kept: dict[str, Place] = {}
    for place in by_worth:
        sentence = search.sentence(place)
        if sentence and sentence not in kept and (size := len(sentence.encode()) + 1) <= room:
            kept[sentence], room = place, room - size
    read = sorted(kept, key=kept.__getitem__)
    matched = [sentence for sentence in read if kept[sentence] in matches]
    return Premise(_join(read), "\n".join(matched or read))


class _Search:
    """Each page keeps its own index, so that a new set of pages costs no indexing."""

    def __init__(self, pages: Sequence[SentenceIndex]) -> None:
        self.pages = pages
        self.size = sum(len(page.sentences) for page in pages)

    def sentence(self, place: Place) -> str:
        sentences = self.pages[place[0]].sentences
        return sentences[place[1]] if 0 <= place[1] < len(sentences) else ""

    def terms(self, place: Place) -> frozenset[str]:
        return self.pages[place[0]].terms[place[1]]

    def score(self, wanted: Collection[str]) -> dict[Place, float]:
        scores: defaultdict[Place, float] = defaultdict(float)
        for term in sorted(wanted):  # a fixed order of addition gives the same ties in every process
            places = [
                (page, at) for page, index in enumerate(self.pages) for at in index.postings.get(term, ())
            ]
            for place in places:
                scores[place] += 1 + 0.4 * math.log(self.size / len(places))
        return scores

    def cover(self, wanted: Collection[str], overall: dict[Place, float]) -> list[Place]:
        """Pick the closest sentence, then others one by one for the terms that are still missing."""
        chosen: list[Place] = []
        missing = set(wanted)
        while len(chosen) < _MOST_COVERING and (gains := self.score(missing)):
            near = set(_shift(chosen, -2, -1, 1, 2))
            ranks = (
                (-gain - 0.3 * overall[place] - 1.2 * (place in near), len(self.terms(place)), place)
                for place, gain in gains.items()
            )
            chosen.append(min(ranks)[-1])
            missing -= self.terms(chosen[-1])
        return chosen

    def cover_again(self, wanted: set[str], overall: dict[Place, float], matches: list[Place]) -> list[Place]:
        """The first sentence with a term may not be the one that was meant. Each further one counts half."""
        worth = {term: max(self.score([term]).values(), default=0) for term in sorted(wanted)}
        near = set(_shift(matches, *range(-4, 5)))
        candidates = sorted(overall.keys() - matches, key=lambda place: (-overall[place], place))[
            :_CANDIDATES
        ]

        def gain(place: Place) -> float:
            held = sum(value for term, value in worth.items() if term in self.terms(place))
            return held * (1.5 if place in near else 1) / math.sqrt(len(self.sentence(place)) + 150)

        chosen: list[Place] = []
        last = matches
        for _ in range(min(_MOST_FURTHER, len(candidates))):
            for term in (term for place in last for term in self.terms(place) & wanted):
                worth[term] /= 2
            last = [max(candidates, key=gain)]
            candidates.remove(*last)
            chosen += last
        return chosen

    def find_table_header(self, row: Place) -> Place | None:
        page, at = row
        while "|" in self.sentence((page, at)) and "|" in self.sentence((page, at - 1)):
            at -= 1
        return (page, at) if at < row[1] else None


def _shift(places: Iterable[Place], *steps: int) -> list[Place]:
    return [(page, at + step) for page, at in places for step in steps]


def _figures_as_written(claim: str, pages: Sequence[SentenceIndex]) -> Iterator[str]:
    """The terms of the pages' own spelling of each figure: "41,666,455" for "about 41.7 million"."""
    for value in Values(claim):
        for page in pages:
            if own := page.numbers.find(value):
                yield from terms(page.numbers.text[own.start : own.end])


def _join(sentences: Sequence[str]) -> str:
    """The model sees no line breaks, so a heading gets a full stop. A line that a PDF wrapped does not."""
    return " ".join(
        f"{sentence}." if sentence[-1].isalnum() and not following[:1].islower() else sentence
        for sentence, following in pairwise([*sentences, ""])
    )
