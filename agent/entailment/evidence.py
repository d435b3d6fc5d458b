"""Find the sentences of a long, noisy page that bear on a claim. No model is involved."""

import heapq
import math
import re
import textwrap
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterable, Sequence

from leadline.agent.text.sentences import split_sentences
from leadline.agent.text.terms import terms

LONGEST_SENTENCE = 700  # characters; a menu or table can run for pages without a full stop
CACHED_CHARACTERS = 4_000_000

_LINK_TARGET = re.compile(r"\]\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}\)")
_MARKUP = re.compile(r"\[\d{1,3}\]|!\[|[\[\]*`]|^[ \t]*(?:#+|>+|[-+] )", re.MULTILINE)


def plain(text: str) -> str:
    """Drop link targets, footnote marks and emphasis, which scraped pages are full of."""
    return _MARKUP.sub("", _LINK_TARGET.sub("]", text))


class Evidence:
    """The sentences of one or more sources, indexed by term. A sentence is named by its position."""

    def __init__(self, sources: Sequence[str]) -> None:
        self.size = sum(map(len, sources))
        self.sentences = [
            piece for source in sources for found in split_sentences(plain(source)) for piece in _cut(found)
        ]
        self.terms = [frozenset(terms(sentence)) for sentence in self.sentences]
        postings = defaultdict(list)
        for position, found in enumerate(self.terms):
            for term in found:
                postings[term].append(position)
        self.postings = dict(postings)

    def ranked(self, wanted: Collection[str], limit: int) -> list[int]:
        """Return the sentences that share most with `wanted`. Rare terms count more; shorter wins a tie."""
        scores: defaultdict[int, float] = defaultdict(float)
        for term in sorted(wanted):  # a fixed order of addition gives the same ties in every process
            positions = self.postings.get(term, ())
            weight = 1 + 0.3 * math.log(len(self.sentences) / len(positions)) if positions else 0
            for position in positions:
                scores[position] += weight
        return heapq.nsmallest(limit, scores, key=lambda at: (-scores[at], len(self.terms[at]), at))

    def cover(self, wanted: Collection[str], limit: int) -> list[int]:
        """Pick sentences one by one, each for the terms that the earlier ones lack."""
        chosen: list[int] = []
        missing = set(wanted)
        while len(chosen) < limit and (best := self.ranked(missing, 1)):
            chosen += best
            missing -= self.terms[best[0]]
        return chosen

    def share(self, wanted: Collection[str], positions: Iterable[int]) -> float:
        """Return the share of `wanted` that these sentences hold."""
        found = {term for position in positions for term in self.terms[position].intersection(wanted)}
        return len(found) / max(len(wanted), 1)

    def text(self, positions: Iterable[int]) -> str:
        return " ".join(self.sentences[position] for position in sorted(set(positions)))


def _cut(sentence: str) -> list[str]:
    return [sentence] if len(sentence) <= LONGEST_SENTENCE else textwrap.wrap(sentence, LONGEST_SENTENCE)


class _RecentEvidence:
    """Many claims cite the same page, so the last few million characters stay indexed."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, ...], Evidence] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def __call__(self, sources: Sequence[str]) -> Evidence:
        key = tuple(sources)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = Evidence(key)
                self._size += self._kept[key].size + 1
            self._kept.move_to_end(key)
            while self._size > CACHED_CHARACTERS and len(self._kept) > 1:
                self._size -= self._kept.popitem(last=False)[1].size + 1
            return self._kept[key]


evidence_of = _RecentEvidence()
