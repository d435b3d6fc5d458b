"""A source as prose, with a judge's passage marked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from leadline.eval.judges.spans import SourceText, TextSpan

_SPACE = re.compile(r"\s")


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


def highlight(source: SourceText, spans: Sequence[TextSpan], context: int | None = None) -> list[Piece]:
    """Return the whole source, or `context` characters around each mark."""
    pieces: list[Piece] = []
    done = 0
    for start, end in spans:
        pieces.append(Piece(_shorten_middle(source.read(done, start), context if pieces else 0, context)))
        pieces.append(Piece(source.read(start, end), is_marked=True))
        done = end
    pieces.append(Piece(_shorten_middle(source.read(done, None).rstrip(), context, 0)))
    return [Piece(pieces[0].text.lstrip()), *pieces[1:]]


def _shorten_middle(text: str, head: int | None, tail: int | None) -> str:
    if head is None or tail is None or len(text) <= (head + tail) * 1.25:
        return text
    before, after = text[:head], text[len(text) - tail :]
    before = before[:cut] if (cut := before.rfind(" ", max(head - 20, 0))) > 0 else before
    after = after[space.end() :] if (space := _SPACE.search(after, 0, 20)) else after
    return f"{before} … {after}" if head and tail else f"{before} …" if head else f"… {after}"
