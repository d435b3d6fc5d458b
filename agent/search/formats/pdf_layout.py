"""A PDF as Markdown. It stores only placed characters, so paragraphs, headings and links are rebuilt."""

import re
from collections import Counter
from ctypes import c_double, c_int, create_string_buffer
from itertools import groupby, pairwise
from math import hypot
from statistics import mode
from typing import Any, NamedTuple

from leadline.agent.common.text.terms import HAN
from leadline.agent.search.formats.pdf import read_pdf
from leadline.agent.search.formats.text import SUPERSCRIPT

_SPLIT_WORD = "\x02\ufffe"  # PDFium's marks for a hyphen at the end of a line
_UNSPACED = re.compile(f"[{HAN}\u3000-\u30ff\uff00-\uffef]")
_BULLET = re.compile(r"^[•◦▪●○■\uf0b7\uf0a7] *")
_ITEM = re.compile(rf"{_BULLET.pattern}|\[\d+\] +\w|\d{{1,3}}[.)] ")
_GAP_AFTER_MARKER = re.compile(r"(?<=[)⁰¹²³⁴-⁹]) (?=[.,;:](?!\w))")  # PDFium adds it where the baseline drops
_OPEN_URL = re.compile(r"https?://\S*$")
_URL_REST = re.compile(r"\S*[/=&%_#-]\S*|\S+\.[a-z]{2,5}\b\S*|[a-z\d]+$")


class _Character(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    url: str


class _Line:
    def __init__(self, characters: list[_Character]) -> None:
        inked = [character for character in characters if character.text != " "]
        self.size = mode(character.size for character in inked)
        self.baseline = mode(character.baseline for character in inked if character.size == self.size)
        self.left, self.right = inked[0].left, inked[-1].right
        self.is_row = any(b.left - a.right > 2 * self.size for a, b in pairwise(inked[4:]))
        self.characters = [
            character._replace(text=character.text.translate(SUPERSCRIPT))
            if character.baseline - self.baseline > 0.2 * self.size and not character.url
            else character
            for character in characters[characters.index(inked[0]) : characters.index(inked[-1]) + 1]
        ]
        self.text = "".join(character.text for character in self.characters)


def convert_pdf(data: bytes, timeout_s: float) -> tuple[str, list[str]]:
    """Return the Markdown, and a clause for each part that was not read as it stands."""
    pages: list[list[_Line]] = []
    pdf = read_pdf(data, timeout_s, lambda page, text_page: pages.append(_read_lines(page, text_page)))
    lines = _drop_margins(pages)
    losses = [pdf.unread] if pdf.unread else []
    if sum(line.is_row for line in lines) > 1:
        losses.append(
            "its tables are read line by line, which splits cells that wrap. Word and HTML keep them"
        )
    if not lines:
        return "", losses
    body_size = mode(line.size for line in lines for _ in line.characters)
    margin = max(line.right for line in lines)
    blocks = [[lines[0]]]
    for above, line in pairwise(lines):
        if _wraps(above, line, margin):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    heading_sizes = sorted({line.size for line in lines if line.size > 1.1 * body_size}, reverse=True)
    marks = {size: "#" * min(level, 6) + " " for level, size in enumerate(heading_sizes, 1)}
    return "\n\n".join(marks.get(block[0].size, "") + _write_block(block) for block in blocks), losses


def _read_lines(page: Any, text_page: Any) -> list[_Line]:
    from pypdfium2 import raw

    lines: list[list[_Character]] = [[]]
    x, y, matrix = c_double(), c_double(), raw.FS_MATRIX()
    links = _read_links(page)
    for index in range(text_page.count_chars()):
        text = chr(
            min(raw.FPDFText_GetUnicode(text_page, index) or 0xFFFD, 0x10FFFF)
        )  # 0: no known character
        if text.isspace():
            if lines[-1] and lines[-1][-1].text != " ":
                lines[-1].append(lines[-1][-1]._replace(text=" ", url=""))
            continue
        left, _, right, _ = text_page.get_charbox(index, loose=True)
        raw.FPDFText_GetCharOrigin(text_page, index, x, y)
        raw.FPDFText_GetMatrix(text_page, index, matrix)
        size = round(raw.FPDFText_GetFontSize(text_page, index) * hypot(matrix.c, matrix.d), 1)
        across, up = (left + right) / 2, y.value + size / 4
        url = next((url for x0, x1, y0, y1, url in links if x0 <= across <= x1 and y0 <= up <= y1), "")
        if lines[-1] and abs(lines[-1][-1].baseline - y.value) > 0.7 * max(size, lines[-1][-1].size):
            lines.append([])
        lines[-1].append(_Character(text, left, right, round(y.value, 1), size, url))
    return [_Line(line) for line in lines if line]


def _read_links(page: Any) -> list[tuple[float, float, float, float, str]]:
    from pypdfium2 import raw

    links = []
    position, link, box, url = c_int(), raw.FPDF_LINK(), raw.FS_RECTF(), create_string_buffer(8192)
    while raw.FPDFLink_Enumerate(page, position, link):
        length = raw.FPDFAction_GetURIPath(page.pdf, raw.FPDFLink_GetAction(link), url, len(url))
        if 1 < length <= len(url) and raw.FPDFLink_GetAnnotRect(link, box):
            (x0, x1), (y0, y1) = sorted((box.left, box.right)), sorted((box.bottom, box.top))
            links.append((x0, x1, y0, y1, url.value.decode(errors="replace").replace(" ", "%20")))
    return links


def _drop_margins(pages: list[list[_Line]]) -> list[_Line]:
    """Drop running heads and page numbers: outer lines that most pages have at the same height."""

    def key_of(line: _Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.baseline)

    outer = [pick(page, key=lambda line: line.baseline) for page in pages if page for pick in (min, max)]
    counts = Counter(map(key_of, set(outer)))
    running = {
        line
        for line in outer
        if line.text.isdecimal()
        or (counts[key_of(line)] > max(1, len(pages) / 2) and not _ITEM.match(line.text))
    }
    return [line for page in pages for line in page if line not in running]


def _wraps(above: _Line, line: _Line, margin: float) -> bool:
    """Whether `line` goes on from `above`: it is close below, and its first word had no room there."""
    if above.size != line.size or above.is_row or line.is_row or _ITEM.match(line.text):
        return False
    if line.text[0].islower() and above.text[-1] not in ".!?" and not _OPEN_URL.search(above.text):
        return True
    word = 1 if _UNSPACED.match(line.text) else len(line.text.partition(" ")[0])
    needed = line.characters[min(word, len(line.characters)) - 1].right - line.left + 2 * line.size
    return above.baseline - line.baseline < 1.9 * line.size and above.right + needed > margin


def _write_block(lines: list[_Line]) -> str:
    characters = list(lines[0].characters)
    in_url = False
    for above, line in pairwise(lines):
        in_url = bool(_OPEN_URL.search(above.text)) or (in_url and " " not in above.text)
        in_url = in_url and bool(above.text[-1] in "-_=&?%" + _SPLIT_WORD or _URL_REST.match(line.text))
        in_url = in_url and not line.text.startswith("http")
        if above.text[-1] in _SPLIT_WORD:
            characters[-1] = characters[-1]._replace(text="-")
        elif not (in_url or above.text[-1] == "-" or _UNSPACED.match(above.text[-1])):
            characters.append(characters[-1]._replace(text=" ", url=""))
        characters += line.characters
    for index in range(1, len(characters) - 1):  # a space inside a link belongs to it
        if characters[index].text == " " and characters[index - 1].url == characters[index + 1].url:
            characters[index] = characters[index]._replace(url=characters[index - 1].url)
    parts = []
    for url, run in groupby(characters, key=lambda character: character.url):
        text = "".join(character.text for character in run)
        parts.append(url if url and text.startswith("http") else f"[{text}]({url})" if url else text)
    block = _GAP_AFTER_MARKER.sub("", _BULLET.sub("- ", "".join(parts)))
    # PDFium gives a character beyond the basic plane as two halves.
    return block.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
