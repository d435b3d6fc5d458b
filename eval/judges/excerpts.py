"""Cuts sources to what bears on the claims, and checks a judge's quotes against them."""

from collections.abc import Sequence

from leadline.agent.common.text.passages import best_passages
from leadline.agent.common.text.terms import estimate_tokens, words
from leadline.eval.judges.spans import QUOTE_GAP

_WHOLE = 10**9


def excerpts(sources: Sequence[str], claims: Sequence[str], room: int) -> list[str]:
    """Fit the sources into `room` tokens. Short ones stay whole, and leave their share to the long."""
    texts = [best_passages(source, "", _WHOLE) for source in sources]
    by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    for done, index in enumerate(by_length):
        share = room // (len(texts) - done)
        if estimate_tokens(texts[index]) > share:
            texts[index] = _cut(sources[index], texts[index], claims, share)
        room -= estimate_tokens(texts[index])
    return texts


def _cut(source: str, prose: str, claims: Sequence[str], room: int) -> str:
    """Every claim gets its own share, so that none is judged without its passages."""
    chosen = (best_passages(source, claim, room // len(claims)) for claim in claims)
    parts = dict.fromkeys(part for passages in chosen for part in passages.split("\n\n"))
    return "\n\n".join(sorted(parts, key=lambda part: prose.find(part[:60])))


class QuoteFinder:
    """Compares words, so that case, spacing and punctuation do not matter. An ellipsis may skip text."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = [_normalize(text) for text in texts]

    def holds(self, quote: str) -> bool:
        pieces = [piece for piece in map(_normalize, QUOTE_GAP.split(quote)) if piece.strip()]
        return bool(pieces) and all(any(piece in text for text in self._texts) for piece in pieces)


def _normalize(text: str) -> str:
    return f" {' '.join(words(text))} "
