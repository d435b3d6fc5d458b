"""How near two short texts are in meaning."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from leadline.agent.common.text.terms import terms
from leadline.agent.inference.embeddings import embed

_LAST_LATIN_LETTER = "\u024f"


@dataclass(frozen=True, eq=False)
class Meaning:
    terms: frozenset[str]
    # None for a script that the English model cannot read: all such texts look alike to it.
    vector: Any | None

    def similarity(self, other: "Meaning") -> float:
        """The cosine of the two embeddings, or else of the two sets of terms."""
        if self.vector is not None and other.vector is not None:
            return round(float(self.vector @ other.vector), 3)  # the last digits differ between processors
        return len(self.terms & other.terms) / (math.sqrt(len(self.terms) * len(other.terms)) or 1)

    def same_figures(self, other: "Meaning") -> bool:
        """Embeddings hardly tell 2019 from 2024."""
        return not any(term[0].isdigit() for term in self.terms ^ other.terms)


async def meanings(texts: Sequence[str]) -> list[Meaning]:
    return await asyncio.to_thread(lambda: [_meaning(text) for text in texts])


@lru_cache(maxsize=4096)
def _meaning(text: str) -> Meaning:
    readable = all(letter <= _LAST_LATIN_LETTER for letter in text if letter.isalpha())
    return Meaning(frozenset(terms(text)), embed([text])[0] if readable else None)
