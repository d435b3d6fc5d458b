"""Markdown's block structure, line by line and with exact offsets.

markdown-it gives no offsets within a line, and reads a reference list as one paragraph.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

BAR_IN_CELL = "\x04"
GIVES_ANSWER = re.compile(r"(?i)\W*(?:(?:final |short |the )?answer|答案)\W*\w")


class LineKind(Enum):
    TEXT = auto()
    ITEM = auto()
    HEADING = auto()
    TABLE_HEAD = auto()
    TABLE_ROW = auto()
    RULE = auto()
    CODE = auto()


@dataclass(slots=True)
class Line:
    """A line that is not blank. `text` is its content, without bullet or quote marks, from offset `start`."""

    kind: LineKind
    text: str
    start: int
    line_start: int
    line_end: int
    after_blank: bool
    indent: int
    number: str | None = None
    level: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.text)


_PREFIX = re.compile(
    r"(?P<quote>(?:[ \t]*+>(?![\d=]))*+)(?P<indent>[\s\ufeff]*+)"
    r"(?:<(?:a|span) (?:id|name)=[^<>]*+></\w++>\s*+|\[\]\{#[^{}]*+\})*+"  # an anchor for links to land on
    r"(?P<bullet>(?:(?:[-*+]\s++|[•◦▪●·]\s*+)(?:\[[ xX]\]\s++)?"
    r"|(?P<number>\d{1,3})(?:\\?[.)]\s++|[、．）](?!\d)\s*+|\.(?=[\[\u4e00-\u9fff]|http)))*+)"
    r"(?:(?P<hashes>#{1,6})(?:\s++|$|(?=[\u4e00-\u9fff]))|<h(?P<tag_level>[1-6])\b[^<>]*+>)?"
)
_RULE = re.compile(  # and the like: a printed page's header or footer, a chat product's status line
    r"([-*_=])(?:[ \t]*+\1){2,}+|Page \d++(?: of \d++)?|- \d++ -|(?:Thought for|Research completed in) \d.{0,60}"
    r"|©.{0,100}|(?:\w++://\S++|about:blank) \d++/\d++|\d\d?[/.]\d\d?[/.]\d++, \d\d?:\d\d[^.\[]{0,100}"
)
_TABLE_RULE = re.compile(r"\|?+\s*+:?-++:?\s*+(?:\|\s*+:?-++:?\s*+)*+\|?")
_HTML_ROW = re.compile(r"<tr\b(?:[^<]++|<(?!/?tr\b))*+")
_DIAGRAM = re.compile(
    r"(?:flowchart|graph) (?:T[DB]|LR)$|\w++(?:\[[^\[\]]*+\]|\{[^{}]*+\})? ?-->(?:\||\s*+\w++[\[{(])"
)
_FENCE = re.compile(r"(`{3,}+|~{3,}+)[^`]*+")
_WRAPPER = re.compile(r"\s*+(`{3,}+)(?:markdown|md)[ \t]*+\r?\n", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"---\r?\n(?:[a-z_]++:.*+\n(?:[ -] .*+\n)*+)++---\r?\n")
_ESCAPED_MARKER = re.compile(r"\\\[\^?\d++\\?\]")
_RAW_BLOCKS = {
    "$$": "$$",
    "\\[": "\\]",
    "<!--": "-->",
    "<pre": "</pre>",
    "<script": "</script>",
    "<style": "</style>",
    "<think>": "</think>",
}


def read_lines(markdown: str) -> list[Line]:
    markdown = re.sub(r"\r(?!\n)", "\n", markdown)
    lines: list[Line] = []
    fence = ""
    raw_until = 0
    after_blank = True
    last_of = cache(markdown.rfind)
    position = _body_start(markdown)
    while position < len(markdown):
        start, position = position, markdown.find("\n", position) + 1 or len(markdown)
        raw = markdown[start:position].rstrip()
        if not raw.strip("> \t"):
            after_blank = True
            continue
        line = _read_line(raw, start, position, after_blank)
        if not line.text and line.kind is LineKind.TEXT:
            continue
        after_blank = False
        if fence:
            line.kind = LineKind.CODE
            if line.text.startswith(fence) and not line.text.strip(fence[0]):
                fence = ""
        elif line.start < raw_until:
            line.kind = LineKind.CODE
        elif opening := _FENCE.fullmatch(line.text):
            line.kind, fence = LineKind.CODE, opening[1]
        elif line.text.startswith("<table") and line.start < last_of("</table>"):
            last_on_line = line.start + max(line.text.rfind("</table>"), 0)
            position = markdown.index("</table>", last_on_line) + len("</table>")
            lines += _html_rows(markdown, line.start, position)
            continue
        elif raw_until := _raw_block_end(markdown, line, last_of):
            line.kind = LineKind.CODE
        elif lines:
            _read_in_context(line, lines[-1])
        lines.append(line)
    _mark_page_numbers(markdown, lines)
    return lines


def _mark_page_numbers(markdown: str, lines: list[Line]) -> None:
    """A number alone on a line numbers a page if it is one of a series, or a form feed follows."""
    alone = [n for n in lines if n.kind is LineKind.TEXT and len(n.text) < 4 and n.text.isdecimal()]
    numbers = {int(line.text) for line in alone}
    for line in alone:
        if numbers & {int(line.text) - 1, int(line.text) + 1} or "\f" in markdown[line.end : line.end + 5]:
            line.kind = LineKind.RULE


def _body_start(markdown: str) -> int:
    """Skip front matter, or the fence in which a model has wrapped its whole report."""
    opening = _WRAPPER.match(markdown) or _FRONT_MATTER.match(markdown)
    return opening.end() if opening else 0


def _read_line(raw: str, line_start: int, line_end: int, after_blank: bool) -> Line:
    prefix = _PREFIX.match(raw)
    assert prefix is not None  # every part is optional
    skipped = prefix.end()
    level = len(prefix["hashes"] or "") or int(prefix["tag_level"] or 0)
    if _RULE.fullmatch(raw, prefix.start("bullet")):
        kind, skipped = LineKind.RULE, prefix.start("bullet")
    else:
        kind = LineKind.HEADING if level else LineKind.ITEM if prefix["bullet"] else LineKind.TEXT
    indent = len(prefix["indent"].expandtabs(4))
    start = line_start + skipped
    return Line(
        kind, raw[skipped:], start, line_start, line_end, after_blank, indent, prefix["number"], level
    )


def _raw_block_end(markdown: str, line: Line, last_of: Callable[[str], int]) -> int:
    """Return where the display math, comment or code that fills this line ends, or 0 if there is none."""
    if not line.text.startswith(("$", "\\", "<")) or _ESCAPED_MARKER.match(line.text):
        return 0
    for opener, closer in _RAW_BLOCKS.items():
        inside = line.start + len(opener)
        if line.text.startswith(opener) and last_of(closer) >= inside:
            end = markdown.index(closer, inside) + len(closer)
            return end if end >= line.end else 0
    return 0


def _html_rows(markdown: str, start: int, end: int) -> Iterator[Line]:
    """Yield each row with a bar for the end of each cell, as in a Markdown table."""
    for row in _HTML_ROW.finditer(markdown, start, end):
        kind = LineKind.TABLE_ROW if "<td" in row[0] else LineKind.TABLE_HEAD
        text = row[0].replace("|", BAR_IN_CELL).replace("</td>", "|    ").replace("</th>", "|    ")
        yield Line(kind, text, row.start(), row.start(), row.end(), after_blank=False, indent=0)


def _read_in_context(line: Line, previous: Line) -> None:
    """Settle the kinds that depend on the line before: tables, underlined headings and indented code."""
    adjacent = not line.after_blank
    if adjacent and "|" in line.text and "|" in previous.text and _TABLE_RULE.fullmatch(line.text):
        line.kind = LineKind.RULE
        if previous.kind is not LineKind.CODE:
            previous.kind = LineKind.TABLE_HEAD
    elif line.kind is LineKind.RULE:
        # Models also put a rule straight under a paragraph, so a sentence is never taken for a heading.
        is_title = (
            previous.kind is LineKind.TEXT and previous.after_blank and previous.text[-1:] not in ".。])"
        )
        if adjacent and is_title and line.text[:2] in ("==", "--") and "://" not in previous.text:
            previous.kind, previous.level = LineKind.HEADING, 1 if line.text[0] == "=" else 2
    elif line.kind is LineKind.TEXT:
        in_table = adjacent and previous.kind in (LineKind.TABLE_ROW, LineKind.RULE) and "|" in previous.text
        if "|" in line.text and (in_table or line.text[0] == line.text[-1] == "|"):
            line.kind = LineKind.TABLE_ROW
        elif _DIAGRAM.match(line.text) or (line.indent >= 4 and _is_indented_code(line, previous)):
            line.kind = LineKind.CODE


def _is_indented_code(line: Line, previous: Line) -> bool:
    if previous.kind is LineKind.CODE and previous.indent >= 4:
        return not _FENCE.fullmatch(previous.text)
    under_prose = (
        line.after_blank and previous.kind in (LineKind.TEXT, LineKind.HEADING) and previous.indent == 0
    )
    is_sentence = line.text.endswith((".", "。")) or ". [" in line.text or ".[" in line.text
    return under_prose and not is_sentence and "://" not in line.text
