"""Markers with no brackets of their own: bare digits, superscripts, (1) and (Smith, 2020).

Each could be ordinary text, so it counts only where a reference list bears it out.
"""

import re
from collections.abc import Iterator

from leadline.agent.text.terms import HAN, fold
from leadline.eval.claims.inline import CITE, Cite, Masked, is_power
from leadline.eval.claims.markers import labels_in
from leadline.eval.claims.references import References

_NUMBERS = r"[1-9]\d{0,2}+(?:[,–-][1-9]\d{0,2}+)*+"
_RAISED = re.compile(r"[⁰¹²³⁴-⁹]++(?:[,˒⁻–-][⁰¹²³⁴-⁹]++)*+|\^\d{1,3}(?:,\d{1,3})*+\^|[①-⑳]")
_IN_PARENTHESES = re.compile(r"[(（]((?:(?i:sources?|refs?\.?) |来源)?\d[\d,，、 –-]{0,40}+)[)）]")
_BARE = re.compile(
    rf"[1-9](?:(?<=[.!?,;:)\"”’。！？，；：）\x00].)|(?<=[{HAN}].)(?=\d*+[。，；])|(?<= .)(?=\d{{0,2}}+(?:[,.;:)](?!\d)| ?\|)))"
    r"\d{0,2}+(?:,[1-9]\d?+(?!\d))*+(?![\d%]|[.,]\d)"
)
_AFTER_WORD_AND_STOP = re.compile(
    r"(?:[^\W\d]|[)%\"”’\]]|\b(?:1[89]|20)\d\d(?=\x00*\.))\x00*[.!?,;:][\"”’)\x00]*$|[)”]\x00*$|[。！？；][”）\x00]*$"
)
_NUMBERING_WORD = re.compile(r"(?i)\b(?:figs?|no|vol|pp?|v|ver|ch|sec|eq|art|approx|ca|rs|[a-z])\.$")
_STARTS_ANEW = re.compile(r"\x00*+(?:\s|$|[,.;:)|。，；])")
_COUNTED = re.compile(r"[年月日个种名位次项倍万亿千百元岁人家台条吨米点号%、]")
_AUTHOR_YEAR = re.compile(r"[(（]([^()（）\x01-\x03]{2,200}?\d{4}[a-z]?)[)）]")
_NAME_AND_YEAR = re.compile(r"\W*+(?:see )?([^\W\d]{2,40}+).{0,200}?\b((?:19|20)\d\d[a-z]?)\b")


def mark_unbracketed(blocks: list[Masked], references: References) -> None:
    """A report keeps to one way of numbering, so only the way that it uses most is read."""
    known = references.targets
    if not known:
        _mark_author_years(blocks, references)
    elif not any(cite.labels for block in blocks for cite in block.cites):
        styles = [[list(find(block.mask)) for block in blocks] for find in (_raised, _parenthesised, _bare)]
        labelled = [[[(span, labels_in(text, known)) for span, text in found] for found in s] for s in styles]
        listed = [
            sum(bool(ls) and ls[0] in known for found in style for _, ls in found) for style in labelled
        ]
        if max(listed):
            for block, found in zip(blocks, labelled[listed.index(max(listed))], strict=True):
                _mark(block, [(span, None, labels) for span, labels in found if labels])
        else:
            _mark_author_years(blocks, references)


def _raised(mask: str) -> Iterator[tuple[tuple[int, int], str]]:
    for found in _RAISED.finditer(mask):
        before = mask[max(found.start() - 5, 0) : found.start()]
        if before.strip() and not before.endswith("⁻") and not is_power(before):
            if not re.match(r"[A-Z]\b|[⁺⁻]", mask[found.end() : found.end() + 2]):  # ¹⁴C, Ca²⁺
                yield found.span(), fold(found[0].replace("˒", ",").strip("^"))


def _parenthesised(mask: str) -> Iterator[tuple[tuple[int, int], str]]:
    for found in _IN_PARENTHESES.finditer(mask):
        # "(1) plan and (2) write" enumerates, while a citation closes its clause.
        if found.start() and mask[found.end() : found.end() + 1] in ".,;(。，；（":
            yield found.span(), found[1]


def _bare(mask: str) -> Iterator[tuple[tuple[int, int], str]]:
    for found in _BARE.finditer(mask):
        before = mask[max(found.start() - 12, 0) : found.start()]
        if _AFTER_WORD_AND_STOP.search(before) and not _NUMBERING_WORD.search(before):
            in_chinese = before.rstrip("\x00”）")[-1:] in "。！？；"
            if _STARTS_ANEW.match(mask, found.end()) or (
                in_chinese and not _COUNTED.match(mask, found.end())
            ):
                yield found.span(), found[0]


def _mark_author_years(blocks: list[Masked], references: References) -> None:
    works: dict[tuple[str, ...], set[str]] = {}
    for entry in references.entries:
        if entry.url and (work := _NAME_AND_YEAR.match(entry.line.text)):
            works.setdefault((fold(work[1]), work[2]), set()).add(entry.url)
    for block in blocks if works else ():
        found = []
        for aside in _AUTHOR_YEAR.finditer(block.mask):
            for work in filter(None, map(_NAME_AND_YEAR.match, re.split("[;；]", aside[1]))):
                urls = works.get((fold(work[1]), work[2]), set())
                if len(urls) == 1:
                    found.append((aside.span(), min(urls), []))
        _mark(block, found)


def _mark(block: Masked, found: list[tuple[tuple[int, int], str | None, list[str]]]) -> None:
    parts = []
    position = 0
    for (start, end), url, labels in found:
        block.cites.append(Cite(block.start + start, block.start + end, url, tuple(labels)))
        if end > position:
            parts += [block.mask[position:start], CITE * (end - start)]
            position = end
    block.mask = "".join(parts) + block.mask[position:]
