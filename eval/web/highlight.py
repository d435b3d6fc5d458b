"""A source as prose, with a judge's passage marked."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from leadline.agent.common.text.markup import strip_footnotes, strip_markup
from leadline.eval.judges.spans import TextSpan

_OPEN, _CLOSE = "\ue000\ue001"  # they ride through the stripping of markup as text
_MARKED = re.compile(f"{_OPEN}([^{_OPEN}{_CLOSE}]+){_CLOSE}")
_MARK = re.compile(f"[{_OPEN}{_CLOSE}]")
_SPACE = re.compile(r"\s")


class Piece(NamedTuple):
    text: str
    is_marked: bool = False


def as_prose(source: str) -> str:
    return strip_footnotes(strip_markup(source))


def highlight(source: str, spans: Sequence[TextSpan], context: int | None = None) -> list[Piece]:
    """Return the source, or `context` characters around each mark. Empty if there is nothing to mark."""
    source, marked, done = _MARK.sub(" ", source), [], 0
    for start, end in spans:
        marked += [source[done:start], _OPEN, source[start:end], _CLOSE]
        done = end
    *parts, rest = _MARKED.split(as_prose("".join(marked) + source[done:]))
    pieces: list[Piece] = []
    for before, passage in zip(parts[::2], parts[1::2], strict=True):
        pieces.append(Piece(_shorten_middle(_MARK.sub("", before), context if pieces else 0, context)))
        pieces.append(Piece(passage, is_marked=True))
    return [*pieces, Piece(_shorten_middle(_MARK.sub("", rest), context, 0))] if pieces else []


def _shorten_middle(text: str, head: int | None, tail: int | None) -> str:
    if head is None or tail is None or len(text) <= (head + tail) * 1.25:
        return text
    before, after = text[:head], text[len(text) - tail :]
    before = before[:cut] if (cut := before.rfind(" ", max(head - 20, 0))) > 0 else before
    after = after[space.end() :] if (space := _SPACE.search(after, 0, 20)) else after
    return f"{before} … {after}" if head and tail else f"{before} …" if head else f"… {after}"
