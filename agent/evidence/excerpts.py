"""A page as passages and table rows, joined so that a gap is marked and a row never loses its header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from leadline.agent.common.text.markup import strip_footnotes, strip_markup
from leadline.agent.common.text.passages import best_passages, rank_parts, split_passages
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import estimate_tokens

GAP = "[…]"

_RULE = re.compile(r"[ |:]*+-[ |:-]*+")
_ROWS_TOKENS = 170  # as long as a passage
_LONGEST_ROW = 3000  # a longer one lays out a page, and is read as prose


@dataclass(frozen=True, order=True)
class Excerpt:
    place: int  # in its page
    text: str  # one line of prose, or a table's rows
    header: str = ""  # of that table

    def __str__(self) -> str:
        return f"{self.header}\n{self.text}" if self.header else self.text


@lru_cache(maxsize=16)
def split_excerpts(text: str) -> tuple[Excerpt, ...]:
    found: list[tuple[str, str]] = []
    for is_table, runs in groupby(_split_at_bars(text), _is_table):
        if is_table:
            found += [piece for run in runs for piece in _split_table(run)]
        else:
            prose = "\n".join(line for run in runs for line in run)
            found += [(" ".join(strip_footnotes(passage).split()), "") for passage in split_passages(prose)]
    return tuple(Excerpt(place, *piece) for place, piece in enumerate(found) if piece[0])


def best_excerpts(excerpts: Sequence[Excerpt], focus: str, tokens: int) -> list[Excerpt]:
    """Return all of them if they fit `tokens`, else those nearest to `focus`, in page order."""
    if sum(map(_cost, excerpts)) > tokens:
        excerpts = [excerpts[at] for at in rank_parts([str(excerpt) for excerpt in excerpts], focus)]
    return first_excerpts(excerpts, focus, tokens)


def first_excerpts(excerpts: Iterable[Excerpt], focus: str, tokens: int) -> list[Excerpt]:
    """Return as many as fit `tokens`, in page order. If the first alone is too long, it is shortened."""
    kept: list[Excerpt] = []
    for excerpt in excerpts:
        if (cost := _cost(excerpt)) > tokens:
            return sorted(kept) or [_shorten(excerpt, focus, tokens)]
        kept.append(excerpt)
        tokens -= cost
    return sorted(kept)


def join_excerpts(excerpts: Sequence[Excerpt]) -> str:
    """Prose stays on one line. A table has lines of its own, and its header again after each gap."""
    text = ""
    for before, excerpt in zip([None, *excerpts], excerpts, strict=False):
        follows = before is None or before.place + 1 == excerpt.place
        if follows and before and excerpt.header and before.header == excerpt.header:
            text += f"\n{excerpt.text}"
        else:
            text = append_text(text, str(excerpt), after_gap=not follows)
    return text


def append_text(text: str, more: str, *, after_gap: bool = True) -> str:
    if not text or not more:
        return text or more
    ends_table, starts_table = text.endswith("|"), more.startswith("|")
    gap = GAP if after_gap and not text.endswith(GAP) and not more.startswith(GAP) else ""
    if ends_table or starts_table:
        return f"{text}\n{gap}\n{more}"
    return " ".join(filter(None, (text, gap, more)))


def _cost(excerpt: Excerpt) -> int:
    return estimate_tokens(f"{excerpt} {GAP}")


def _shorten(excerpt: Excerpt, focus: str, tokens: int) -> Excerpt:
    """Keep its best rows or sentences. A row is never cut."""
    texts = excerpt.text.split("\n") if excerpt.header else split_sentences(excerpt.text)
    if len(texts) < 2:
        return (
            excerpt if excerpt.header else replace(excerpt, text=best_passages(excerpt.text, focus, tokens))
        )
    room = tokens - estimate_tokens(excerpt.header)
    if not excerpt.header:
        return replace(
            excerpt, text=join_excerpts(best_excerpts([*map(Excerpt, range(len(texts)), texts)], focus, room))
        )
    best = rank_parts(texts, focus)[: max(room // estimate_tokens(max(texts, key=len)), 1)]
    return replace(excerpt, text="\n".join(texts[at] for at in sorted(best)))


def _split_at_bars(text: str) -> Iterator[list[str]]:
    return (list(run) for _, run in groupby(text.splitlines(), lambda line: "|" in line))


def _is_table(lines: list[str]) -> bool:
    if len(lines) < 2 or "|" not in lines[0] or max(map(len, lines)) > _LONGEST_ROW:
        return False
    if _RULE.fullmatch(lines[1]):
        return len(lines) > 2
    return all(line.lstrip().startswith("|") for line in lines)


def _split_table(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield runs of rows, each with the header."""
    head, *rows = (_tidy_row(line) for line in lines)
    head = head or "| " * lines[0].count("|") + "|"
    header, run = f"{head}\n{'|---' * (head.count('|') - 1)}|", list[str]()
    for row in filter(None, rows):
        if run and estimate_tokens("".join([*run, row])) > _ROWS_TOKENS:
            yield "\n".join(run), header
            run = []
        run.append(row)
    yield ("\n".join(run), header) if run else (head.strip("| "), "")


def _tidy_row(line: str) -> str:
    """Return the row without markup and with a bar at both ends, or nothing if it holds no text."""
    row = strip_footnotes(strip_markup(f"|{line.strip().removeprefix('|')}"))
    return f"{row.removesuffix('|').rstrip()} |" if row else ""
