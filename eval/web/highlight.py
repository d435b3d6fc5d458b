"""Finds a judge's passage in its source, which the judge read as prose and may have quoted in pieces."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from leadline.agent.common.text.sentences import split_sentences
from leadline.eval.judges.spans import QUOTE_GAP

_WORD = re.compile(r"[a-zA-Z0-9]+|[^\W_]")
_BETWEEN_WORDS = r"(?:\]\([^()\s]{1,500}\)|\[\d{1,3}\]|[\W_]){0,40}?"
_SPACE = re.compile(r"\s")
_MOST_WORDS = 200


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


def highlight(source: str, passage: str, context: int | None = None) -> list[Piece]:
    """Return the source, or `context` characters around each mark. Empty if the passage is not in it."""
    pieces, done = [], 0
    for start, end in sorted(_places(source, passage)):
        if end > (start := max(start, done)):
            pieces.append(Piece(_shorten_middle(source[done:start], context if done else 0, context)))
            pieces.append(Piece(source[start:end], is_marked=True))
            done = end
    return [*pieces, Piece(_shorten_middle(source[done:], context, 0))] if pieces else []


def _places(source: str, passage: str) -> Iterator[tuple[int, int]]:
    if passage.strip() and (start := source.find(passage)) >= 0:
        yield start, start + len(passage)
        return
    for sentence in (found.strip() for part in QUOTE_GAP.split(passage) for found in split_sentences(part)):
        if not (words := _WORD.findall(sentence)[:_MOST_WORDS]):
            continue
        if (start := source.find(sentence)) >= 0:
            yield start, start + len(sentence)
        # Each step is atomic, so that a hostile page cannot make the search backtrack.
        elif match := re.search(
            re.escape(words[0]) + "".join(f"(?>{_BETWEEN_WORDS}{re.escape(word)})" for word in words[1:]),
            source,
            re.IGNORECASE,
        ):
            yield match.span()


def _shorten_middle(text: str, head: int | None, tail: int | None) -> str:
    if head is None or tail is None or len(text) <= (head + tail) * 1.25:
        return text
    before, after = text[:head], text[len(text) - tail :]
    before = before[:cut] if (cut := before.rfind(" ", max(head - 20, 0))) > 0 else before
    after = after[space.end() :] if (space := _SPACE.search(after, 0, 20)) else after
    return f"{before} … {after}" if head and tail else f"{before} …" if head else f"… {after}"
