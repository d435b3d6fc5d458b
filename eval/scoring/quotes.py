"""Tells copying from writing."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import ceil

from leadline.agent.common.text.passages import split_passages
from leadline.agent.common.text.terms import words

QUOTED_SHARE = 0.8


class CopyFinder:
    """One report's sources. Each is indexed once, however many there are."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._passages: list[tuple[str, list[str]]] = []
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for url, text in texts.items():
            for passage in _passages(text):
                for word in set(passage):
                    self._postings[word].append(len(self._passages))
                self._passages.append((url, passage))

    def is_quoted(self, claim: str, urls: Collection[str] = ()) -> bool:
        """Whether 80% of the claim's words stand, in order, in one passage of these sources, or else of any."""
        wanted = words(claim)
        needed = ceil(QUOTED_SHARE * len(wanted))
        # Such a passage cannot lack all of the claim's rarest words.
        rarest = sorted((self._postings.get(word, ()) for word in wanted), key=len)[
            : len(wanted) - needed + 1
        ]
        candidates = (self._passages[at] for at in set().union(*rarest))
        return any(
            (not urls or url in urls) and _in_order(wanted, passage) >= needed for url, passage in candidates
        )


@lru_cache(maxsize=32)  # the tasks of a run often cite the same pages
def _passages(source: str) -> list[list[str]]:
    return [words(passage) for passage in split_passages(source)]


def _in_order(claim: Sequence[str], passage: Sequence[str]) -> int:
    """The length of the longest common subsequence, with one bit for each word of the claim."""
    places: defaultdict[str, int] = defaultdict(int)
    for position, word in enumerate(claim):
        places[word] |= 1 << position
    unmatched = everything = (1 << len(claim)) - 1
    for word in passage:
        if found := unmatched & places.get(word, 0):
            unmatched = ((unmatched + found) | (unmatched - found)) & everything
    return len(claim) - unmatched.bit_count()
