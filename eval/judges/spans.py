"""Finds a judge's passage in the raw text of its source, which it read as prose and may quote in pieces."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import fold

TextSpan = tuple[int, int]  # text[start:end]

QUOTE_GAP = re.compile(r"\.\.\.|…|\n")  # where a quote may skip text
# A link's target and a footnote mark are no part of the prose. The group is a run of letters and digits.
_RUN = re.compile(r"\]\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}+\)|\[\d{1,3}(?=\])|([^\W_]+)")
_SHORTEST_PART = 24  # letters; a shorter part of a sentence may stand anywhere by chance


class SourceText:
    """Compares letters and digits alone, so that case, spacing, punctuation and markup do not matter."""

    def __init__(self, text: str) -> None:
        self.text = text

    def locate(self, passage: str) -> tuple[TextSpan, ...]:
        """Return the spans in page order. What is not in the text is left out."""
        if not passage.strip():
            return ()
        if (start := self.text.find(passage)) >= 0:
            return ((start, start + len(passage)),)
        found: list[TextSpan] = []
        for sentence in (each for part in QUOTE_GAP.split(passage) for each in split_sentences(part)):
            after = found[-1][1] if found else 0
            if (start := _find(self.text, sentence, after)) >= 0 and _letters(sentence):
                found.append((start, start + len(sentence)))
            else:
                found += self._parts(_letters(sentence), after)
        return self._merged(found)

    def _parts(self, letters: str, after: int) -> Iterator[TextSpan]:
        """A sentence that is not there whole, such as one that an image interrupts, is sought in halves."""
        plain, starts, places = self._index
        hint = starts[max(bisect_right(places, after) - 1, 0)] if plain else 0
        if letters and (at := _find(plain, letters, hint)) >= 0:
            yield self._place(at), self._place(at + len(letters) - 1) + 1
        elif (half := len(letters) // 2) >= _SHORTEST_PART:
            yield from self._parts(letters[:half], after)
            yield from self._parts(letters[half:], after)

    @cached_property
    def _index(self) -> tuple[str, "array[int]", "array[int]"]:
        """The letters, where each run starts among them, and where it starts in the text."""
        runs, starts, places, length = [], array("q"), array("q"), 0
        for run in _RUN.finditer(self.text):
            if run[1]:
                runs.append(_folded(run[1]))
                starts.append(length)
                places.append(run.start())
                length += len(run[1])
        return "".join(runs), starts, places

    def _place(self, letter: int) -> int:
        _, starts, places = self._index
        run = bisect_right(starts, letter) - 1
        return places[run] + letter - starts[run]

    def _merged(self, spans: list[TextSpan]) -> tuple[TextSpan, ...]:
        merged: list[TextSpan] = []
        for start, end in sorted(spans):
            if merged and not _letters(self.text[merged[-1][1] : start]):
                start, before = merged.pop()
                end = max(end, before)
            merged.append((start, end))
        return tuple(merged)


def _find(text: str, part: str, after: int) -> int:
    """A part that stands in several places is most likely the one after the part before it."""
    at = text.find(part, after)
    return at if at >= 0 else text.find(part)


def _letters(text: str) -> str:
    return "".join(map(_folded, _RUN.findall(text)))


def _folded(run: str) -> str:
    """Keeps the length, so that offsets hold."""
    return folded if len(folded := fold(run)) == len(run) else "".join(fold(each)[0] for each in run)
