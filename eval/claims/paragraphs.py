"""From lines to paragraphs, and from a masked paragraph to its sentences and their citations."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import attrgetter

from leadline.agent.common.text.sentences import STOPS, split_sentences
from leadline.eval.claims.entries import INNER_MARKER
from leadline.eval.claims.inline import CITE, LINK_CLOSE, LINK_OPEN, STYLE, Cite, MaskedText
from leadline.eval.claims.lines import BAR_IN_CELL, Line, LineKind

_CITED = re.compile(r"[\x01-\x03]")
# A citation beside a full stop settles what an abbreviation leaves open: "in the U.S. [1] Profits fell".
_CITED_STOP = re.compile(
    r"\x01(?:(?<=\.\x01)\x01*+(?:\.(?!\S) ?| (?=[A-Z]))|(?<!\x01\x01)\x01*+\.[\"”)\x00]*+ )"
)
_VISIBLE = re.compile(r"\x01*+([^\x01]*+)")  # matching the filler is faster than searching past it
_ENDS_A_THOUGHT = re.compile(r"(?:[\]】:：]|\*\*|\]\([^()]*\)\)?|://\S*)$")
SOURCE_COLUMN = re.compile(
    r"(?i)(?:key |source )?(?:source|ref|reference|citation|link|url|snippet(?= id))(?: id)?(?:s|\(s\))?\.?"
    r"|quellen?|fuentes?|fontes?|источник|出典|출처|(?:资料|数据)?来源|出处|参考文献|链接"
)
_OPENS_WITH_MARKER = re.compile(rf"(?:\[\^?\d[\d, –-]*+\] ?)++(?:[,;{STOPS}]|[a-z])")
_REST_OF_SENTENCE = re.compile(r"(?!where )[a-z]++\b[^.]*+(?<!\b\w)\.(?!\w)")
_PAGE_NUMBER = re.compile(r"[\s-]*+(?:Page )?\d++(?: of \d++)?[\s-]*+")
_WRAPPED_LINE_CHARS = 50
_COMPOUNDS = ("well-", "long-", "short-", "high-", "low-", "large-", "self-", "non-", "twenty-", "year-")
_PAGE_BREAK_CHARS = 24  # blank lines and a page number


@dataclass(slots=True)
class Sentence:
    text: str
    start: int
    end: int
    cites: list[Cite]
    cells: tuple[tuple[str, str], ...] = ()


def join_wrapped(markdown: str, lines: list[Line]) -> list[Line]:
    """Join lines that were wrapped in mid-sentence. Offsets hold, since line breaks become filler."""
    groups: list[list[Line]] = []
    for line in lines:
        if groups and _is_wrapped(markdown, groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [_join_lines(group) if len(group) > 1 else group[0] for group in groups]


def _is_wrapped(markdown: str, above: Line, line: Line) -> bool:
    if line.kind is not LineKind.TEXT or above.kind not in (LineKind.TEXT, LineKind.ITEM):
        return False
    is_open = above.text[-1:].isalnum()
    is_full = len(above.text[:_WRAPPED_LINE_CHARS].encode(errors="replace")) >= _WRAPPED_LINE_CHARS
    if is_open and _OPENS_WITH_MARKER.match(line.text):
        return line.line_start - above.line_end < _PAGE_BREAK_CHARS
    gap = markdown[above.line_end : line.line_start]
    if gap and not (is_open and _PAGE_NUMBER.fullmatch(gap)):
        is_page_break = len(gap) < _PAGE_BREAK_CHARS and (is_full or bool(gap.strip()))
        return is_open and is_page_break and bool(_REST_OF_SENTENCE.match(line.text))
    if markdown.startswith("  ", above.end) or above.text.endswith("\\"):
        return False
    if line.text[:1].islower() or above.text.endswith((",", "，", "、", "[", "(")):
        return True
    ends_on_small_word = re.search(r" (?:the|an?|of|in|by|to|and|at|for|with|from|is|was)$", above.text[-6:])
    if INNER_MARKER.match(line.text) and above.text.endswith(".") and not INNER_MARKER.match(above.text):
        return True
    continues = is_full or bool(ends_on_small_word) or (is_open and ". " in above.text)
    return continues and not line.text.startswith("**") and not _ENDS_A_THOUGHT.search(above.text[-300:])


def _join_lines(group: list[Line]) -> Line:
    parts = [group[0].text]
    for above, line in zip(group, group[1:], strict=False):  # noqa: RUF007
        is_hyphenated = above.text[-3:-1].isalpha() and above.text[-1] == "-" and line.text[:1].islower()
        if is_hyphenated and not above.text.endswith(_COMPOUNDS):
            parts[-1] = parts[-1][:-1] + STYLE
        is_unspaced = min(above.text[-1:], line.text[:1]) >= "\u3000" and not "가" <= line.text[0] <= "힣"
        space = "" if is_hyphenated or is_unspaced else " "
        parts += [space.ljust(line.start - above.end, "\x00"), line.text]
    return replace(group[0], text="".join(parts), line_end=group[-1].line_end)


def one_citation_filler(mask: str) -> str:
    """A pattern finds one character several times faster than any of a set."""
    return mask.replace(LINK_OPEN, CITE).replace(LINK_CLOSE, CITE)


def _one_filler(mask: str) -> str:
    return one_citation_filler(mask).replace(STYLE, CITE)


def unmasked_text(mask: str) -> str:
    return _one_line("".join(_VISIBLE.findall(_one_filler(mask))))


def _one_line(text: str) -> str:
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def sentences_of(masked: MaskedText) -> list[Sentence]:
    """A citation goes to the last sentence that starts before it, so one after a full stop looks back."""
    mask = _CITED_STOP.sub(_end_line, masked.mask) if masked.cites and "." in masked.mask else masked.mask
    runs = list(_VISIBLE.finditer(_one_filler(mask)))
    texts = [run[1] for run in runs]
    plain, run_starts = "".join(texts), [0, *accumulate(map(len, texts))]

    def offset_of(position: int) -> int:
        run = bisect_right(run_starts, position) - 1
        return masked.start + runs[run].start(1) + position - run_starts[run]

    sentences = []
    position = 0
    for text in split_sentences(plain):
        start = plain.index(text, position)
        position = start + len(text)
        if text[0].isalnum() or any(map(str.isalnum, text)):
            sentences.append(Sentence(_one_line(text), offset_of(start), offset_of(position - 1) + 1, []))
    if not sentences or not masked.cites:
        return sentences
    starts = [sentence.start for sentence in sentences]
    for cite in sorted(masked.cites, key=attrgetter("start")):
        last = max(bisect_left(starts, cite.end if cite.wraps_text else cite.start) - 1, 0)
        first = max(bisect_right(starts, cite.start) - 1, 0) if cite.wraps_text else last
        if first < last and sentences[first].end <= cite.start:
            first += 1
        for sentence in sentences[first : last + 1]:
            sentence.cites.append(cite)
        sentences[last].end = max(sentences[last].end, cite.end)
    return sentences


def _end_line(stop: re.Match[str]) -> str:
    if stop.string[stop.start() - 1] == ".":  # "D.C. [1]." needs no second stop
        return "\n".rjust(len(stop[0]), CITE)
    return stop[0][:-1] + "\n"


def cells_of(masked: MaskedText, source: str) -> list[str]:
    """Split a table row at the bars that are not escaped."""
    mask = masked.mask
    if "\\|" in source:
        mask = "".join(
            m if m != "|" or source[i - 1 : i] != "\\" else BAR_IN_CELL for i, m in enumerate(mask)
        )
    return [unmasked_text(cell).replace(BAR_IN_CELL, "|") for cell in mask.removeprefix("|").split("|")]


def row_sentence(masked: MaskedText, source: str, header: list[str]) -> list[Sentence]:
    """Read a table row as "Column: value; column: value", which can be judged without the table."""
    facts = []
    cited_columns = {
        column for column, cell in enumerate(masked.mask.removeprefix("|").split("|")) if _CITED.search(cell)
    }
    for column, cell in enumerate(cells_of(masked, source)):
        name = header[column][:80] if column < len(header) else ""
        only_cites = column in cited_columns and SOURCE_COLUMN.fullmatch(name) and len(cell) < 80
        if cell.strip("-–— ") and not only_cites:
            facts.append((name, cell))
    end = masked.start + len(masked.mask)
    text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in facts)
    return [Sentence(text, masked.start, end, list(masked.cites), tuple(facts))] if facts else []
