"""Tells copying from writing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from leadline.agent.common.text.passages import split_passages
from leadline.agent.common.text.terms import words

QUOTED_SHARE = 0.8


def is_quoted(claim: str, sources: Sequence[str]) -> bool:
    """Whether at least 80% of the claim's words stand, in order, in one passage of a source."""
    wanted = words(claim)
    needed = QUOTED_SHARE * len(wanted)
    for source in sources:
        passages, postings = _index(source)
        shared = Counter(position for word in wanted for position in postings.get(word, ()))
        if any(count >= needed and _in_order(wanted, passages[at]) >= needed for at, count in shared.items()):
            return True
    return False


@lru_cache(maxsize=32)
def _index(source: str) -> tuple[list[list[str]], dict[str, list[int]]]:
    passages = [words(passage) for passage in split_passages(source)]
    postings = defaultdict(list)
    for position, passage in enumerate(passages):
        for word in set(passage):
            postings[word].append(position)
    return passages, postings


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
