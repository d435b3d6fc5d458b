"""Find the sentences of a long, noisy page that bear on a claim. No model is involved."""

import math
import textwrap
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from leadline.agent.common.text.markup import strip_footnotes, strip_markup
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import terms
from leadline.agent.common.text.values import Values

# Sizes are in bytes, which track tokens in both languages.
SENTENCE_BYTES = 700  # a menu or table can run for pages without a full stop
PASSAGE_BYTES = 850
CONTEXT_BYTES = 550
CACHED_CHARACTERS = 4_000_000
CACHED_SOURCES = 256


class SentenceIndex:
    """The sentences of one or more sources, indexed by term. A sentence is named by its position."""

    def __init__(self, sources: Sequence[str]) -> None:
        self.size = sum(map(len, sources))
        self.sentences = [
            piece
            for source in sources
            for found in split_sentences(strip_footnotes(strip_markup(source)))
            for piece in _cut(found)
        ]
        self.terms = [frozenset(terms(sentence)) for sentence in self.sentences]
        postings = defaultdict(list)
        for position, found in enumerate(self.terms):
            for term in found:
                postings[term].append(position)
        self.postings = dict(postings)

    @cached_property
    def numbers(self) -> Values:
        return Values("\n".join(self.sentences))

    def cover(self, wanted: Collection[str], limit: int) -> list[int]:
        """Pick the closest sentence, then others one by one for the terms that are still missing."""
        overall = self._scores(wanted)
        chosen: list[int] = []
        missing = set(wanted)
        while len(chosen) < limit and (gains := self._scores(missing) if chosen else overall):
            near = {position + step for position in chosen for step in (-2, -1, 1, 2)}
            ranks = (
                (-gain - 0.2 * overall[at] - 0.7 * (at in near), len(self.terms[at]), at)
                for at, gain in gains.items()
            )
            chosen.append(min(ranks)[-1])
            missing -= self.terms[chosen[-1]]
        return chosen

    def _scores(self, wanted: Collection[str]) -> dict[int, float]:
        scores: defaultdict[int, float] = defaultdict(float)
        for term in sorted(wanted):  # a fixed order of addition gives the same ties in every process
            if positions := self.postings.get(term):
                weight = 1 + 0.15 * math.log(len(self.sentences) / len(positions))
                for position in positions:
                    scores[position] += weight
        return scores

    def passage(self, chosen: Sequence[int]) -> list[int]:
        """Fit the chosen sentences to a model's reach. Spare room goes to what a pronoun may point at."""
        kept = list(chosen[:1])
        context = self.around(kept, 1)
        for position, room in [
            *((at, PASSAGE_BYTES) for at in chosen),
            *((at, CONTEXT_BYTES) for at in context),
        ]:
            if position not in kept and len(self.text([*kept, position]).encode()) <= room:
                kept.append(position)
        return kept

    def around(self, positions: Iterable[int], reach: int) -> list[int]:
        nearby = {at + step for at in positions for step in range(-reach, reach + 1)}
        return sorted(at for at in nearby if 0 <= at < len(self.sentences))

    def share(self, wanted: Collection[str], positions: Iterable[int]) -> float:
        """Return the share of `wanted` that these sentences hold."""
        found = {term for position in positions for term in self.terms[position].intersection(wanted)}
        return len(found) / max(len(wanted), 1)

    def text(self, positions: Iterable[int]) -> str:
        return " ".join(self.sentences[position] for position in sorted(set(positions)))


def _cut(sentence: str) -> list[str]:
    size = len(sentence.encode())
    return (
        [sentence]
        if size <= SENTENCE_BYTES
        else textwrap.wrap(sentence, SENTENCE_BYTES * len(sentence) // size)
    )


class _IndexCache:
    """Many claims cite the same page, so the last few million characters stay indexed."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, ...], SentenceIndex] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def __call__(self, sources: Sequence[str]) -> SentenceIndex:
        key = tuple(sources)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = SentenceIndex(key)
                self._size += self._kept[key].size + 1
            self._kept.move_to_end(key)
            while len(self._kept) > (1 if self._size > CACHED_CHARACTERS else CACHED_SOURCES):
                self._size -= self._kept.popitem(last=False)[1].size + 1
            return self._kept[key]


evidence_of = _IndexCache()
