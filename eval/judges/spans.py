"""Finds a judge's passage in the raw text of its source, which it read as prose and may quote in pieces."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from leadline.agent.common.text.markup import HIDDEN, hide_markup, strip_footnotes, strip_markup
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import fold

TextSpan = tuple[int, int]  # text[start:end]

QUOTE_GAP = re.compile(r"\.\.\.|…|\n")  # where a quote may skip text
_RUN = re.compile(r"[^\W_]+")
_BREAK = re.compile(r"[\n.!?。！？|]")  # between two sentences, lines or cells
_SPACES = re.compile(r"\s{2,}")
_SHORTEST_PART = 24  # letters; a shorter part of a sentence may stand anywhere by chance
_MOST_OCCURRENCES = 500


class _Index(NamedTuple):
    letters: str
    starts: "array[int]"  # of each run, among the letters
    places: "array[int]"  # of each run, in the text


class SourceText:
    """Compares the letters and digits of the prose, so that case, spacing, punctuation and markup do not matter."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def visible(self) -> str:
        """The text at its own length, with its markup hidden."""
        return hide_markup(self.text)

    def read(self, start: int, end: int | None) -> str:
        """Return a part of the text as prose."""
        text = self.visible[start:end].replace(HIDDEN, "")
        return _SPACES.sub(lambda spaces: "\n" if "\n" in spaces[0] else " ", text)

    def locate(self, passage: str) -> tuple[TextSpan, ...]:
        """Return the spans in page order. What is not in the text is left out."""
        if not _RUN.search(passage):
            return ()
        if (start := self.visible.find(passage)) >= 0 and len(passage) >= _SHORTEST_PART:
            return ((start, start + len(passage)),)
        found: list[TextSpan] = []
        for sentence in (each for part in QUOTE_GAP.split(passage) for each in split_sentences(part)):
            found += self._find_sentence(sentence, found[-1][1] if found else 0)
        return self._merge(found)

    def covers(self, spans: Sequence[TextSpan], passage: str) -> bool:
        """Whether the spans hold every letter of the passage, in any order."""
        marked = _letters("".join(self.read(*span) for span in spans))
        return Counter(_letters(strip_footnotes(strip_markup(passage)))) <= Counter(marked)

    def _find_sentence(self, sentence: str, after: int) -> list[TextSpan]:
        start = self.visible.find(sentence, after)
        if start >= 0 and len(sentence) >= _SHORTEST_PART and _RUN.search(sentence):
            return [(start, start + len(sentence))]
        if _letters(sentence) not in self._index.letters:  # it may be quoted with its markup
            sentence = strip_footnotes(strip_markup(sentence))
        parts = self._find_parts(_letters(sentence), self._count_letters(after))
        spans = [(self._place(start), self._place(end - 1) + 1) for start, end in parts]
        if spans:  # with the signs at its ends, as in "$5" and "40%."
            opening, *_, closing = _RUN.split(sentence)
            spans[0] = (self._extend(spans[0][0] - 1, opening[::-1], -1) + 1, spans[0][1])
            spans[-1] = (spans[-1][0], self._extend(spans[-1][1], closing, 1))
        return spans

    def _find_parts(self, letters: str, after: int) -> list[TextSpan]:
        """What looks like one sentence may be several: a title, a list item or a row has no full stop."""
        parts, done, is_whole = [], 0, True
        while done < len(letters):
            start, length = 0, 0
            if is_whole or letters[done : done + _SHORTEST_PART] in self._index.letters:
                start, length = self._find_opening(letters[done:], after)
            if length:
                parts.append((start, after := start + length))
            done, is_whole = done + (length or 1), is_whole and length > 0
        return [(start, end) for start, end in parts if is_whole or end - start >= _SHORTEST_PART]

    def _find_opening(self, letters: str, after: int) -> tuple[int, int]:
        """Return the place and length of the longest opening of `letters` that does not match by chance."""
        page = self._index.letters
        longest = bisect_left(range(len(letters)), True, key=lambda n: letters[: n + 1] not in page)
        if longest == len(letters):
            return self._choose(letters, after), longest
        for length in range(longest, max(longest - _SHORTEST_PART, 0), -1):
            start = self._choose(letters[:length], after)
            if start + length in self._breaks and (start in self._breaks or length >= _SHORTEST_PART):
                return start, length
        return (self._choose(letters[:longest], after), longest) if longest >= _SHORTEST_PART else (0, 0)

    def _choose(self, letters: str, after: int) -> int:
        """Of several occurrences, prefer a whole line or sentence, and then the one after the part before."""
        page, breaks = self._index.letters, self._breaks
        found: list[int] = []
        for since, until in ((after, len(page)), (0, after + len(letters))):
            found += islice(_find_all(page, letters, since, until), _MOST_OCCURRENCES)
        return max(found, key=lambda start: (start in breaks) + (start + len(letters) in breaks))

    def _extend(self, edge: int, signs: str, step: int) -> int:
        at, signs = edge, "".join(signs.split())
        while signs and 0 <= at < len(self.text):
            if fold(self.visible[at]) == fold(signs[0]):
                edge, signs = at + step, signs[1:]
            elif self.visible[at] not in (HIDDEN, " "):
                break
            at += step
        return edge

    @cached_property
    def _index(self) -> _Index:
        runs, starts, places, length = [], array("q"), array("q"), 0
        for run in _RUN.finditer(self.visible):
            runs.append(run[0])
            starts.append(length)
            places.append(run.start())
            length += len(run[0])
        return _Index(_fold("".join(runs)), starts, places)

    @cached_property
    def _breaks(self) -> set[int]:
        """Where a line or sentence starts or ends, among the letters."""
        inner = (self._count_letters(found.start()) for found in _BREAK.finditer(self.visible))
        return {0, *inner, len(self._index.letters)}

    def _count_letters(self, place: int) -> int:
        """Count those of the runs that start before `place`."""
        letters, starts, places = self._index
        run = bisect_left(places, place)
        return starts[run] if run < len(starts) else len(letters)

    def _place(self, letter: int) -> int:
        _, starts, places = self._index
        run = bisect_right(starts, letter) - 1
        return places[run] + letter - starts[run]

    def _merge(self, spans: list[TextSpan]) -> tuple[TextSpan, ...]:
        merged: list[TextSpan] = []
        for start, end in sorted(spans):
            if merged and not _RUN.search(self.visible, merged[-1][1], start):
                start, before = merged.pop()
                end = max(end, before)
            merged.append((start, end))
        return tuple(merged)


def _find_all(text: str, part: str, since: int, until: int) -> Iterator[int]:
    while (since := text.find(part, since, until) + 1) > 0:
        yield since - 1


def _letters(text: str) -> str:
    return _fold("".join(_RUN.findall(text)))


def _fold(letters: str) -> str:
    """Fold each letter to one letter, so that offsets hold."""
    return letters.translate({ord(each): fold(each)[0] for each in set(letters)})
