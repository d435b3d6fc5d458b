"""The sentences of a written part, each with its place, so that one can be changed and its twin left alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.evidence.citations import MARKER
from leadline.agent.evidence.sanitize import split_at_fences

_LIST_MARK = re.compile(r"\s*(?:(?:[-*+>]|\d{1,3}[.)])(?:\s+|$))?")
_TABLE_RULE = re.compile(r"(?=.*\|)[ |:]*+-[ |:-]*+")


@dataclass(frozen=True, order=True)
class Sentence:
    line: int
    start: int  # in its line
    text: str

    @property
    def is_row(self) -> bool:
        return self.text.startswith("|")


def locate_sentences(text: str) -> list[Sentence]:
    """A table row counts as one sentence. Code and a table's header are left out."""
    found, first = list[Sentence](), 0
    for piece, is_code in split_at_fences(text):
        for at, (line, below) in enumerate(pairwise([*piece.split("\n"), ""]), first):
            if not (is_code or _TABLE_RULE.fullmatch(line) or _TABLE_RULE.fullmatch(below)):
                found += _split_line(at, line)
        first += piece.count("\n")
    return found


def replace_sentences(text: str, changes: Mapping[Sentence, str]) -> str:
    """An empty replacement deletes a sentence, and its line if nothing else is on it."""
    lines = text.split("\n")
    for old in sorted(changes, reverse=True):
        line, new = lines[old.line], changes[old]
        rest = line[old.start + len(old.text) :]
        lines[old.line] = (line[: old.start] + (new + rest if new else rest.lstrip())).rstrip()
    emptied = {old.line for old in changes if _LIST_MARK.fullmatch(lines[old.line])}
    # Nor is the blank line after a deleted paragraph kept.
    emptied |= {at + 1 for at in emptied if lines[at - 1 : at] == lines[at + 1 : at + 2] == [""]}
    return "\n".join(line for at, line in enumerate(lines) if at not in emptied).strip()


def _split_line(at: int, line: str) -> Iterator[Sentence]:
    """A marker after a full stop stays with the sentence before it."""
    mark = _LIST_MARK.match(line)
    assert mark  # every part is optional
    end = mark.end()
    if line.startswith("|", end):
        yield Sentence(at, end, line[end:].rstrip())
        return
    blanked = MARKER.sub(lambda marker: " " * len(marker[0]), line)
    for sentence in split_sentences(blanked[end:]):
        start = len(line) - len(line[end:].lstrip())
        end = blanked.index(sentence, end) + len(sentence)
        while marker := MARKER.match(line, end):
            end = marker.end()
        yield Sentence(at, start, line[start:end])
