"""Markers with no brackets of their own: bare digits, superscripts and (1).

Each could be ordinary text, so it counts only where a reference list bears it out.
"""

import re
from collections.abc import Callable, Collection, Iterator

from leadline.agent.common.text.terms import HAN, STOP_WORDS, fold
from leadline.eval.claims.authors import mark_author_years
from leadline.eval.claims.inline import Cite, MaskedText, hide_spans, is_power
from leadline.eval.claims.lines import Line, LineKind
from leadline.eval.claims.markers import labels_in
from leadline.eval.claims.paragraphs import SOURCE_COLUMN, cells_of
from leadline.eval.claims.references import References

_RAISED = re.compile(
    r"[⁰¹²³⁴-⁹^①-⑳](?:(?<=[①-⑳])|(?<=\^)\d{1,3}(?:,\d{1,3})*+\^|(?<!\^)(?:[,˒⁻–-]?[⁰¹²³⁴-⁹])*+)"
)
_CHEMISTRY = re.compile(r"[A-Z]\b|[⁺⁻]")  # ¹⁴C, Ca²⁺
_IN_PARENTHESES = re.compile(r"[(（]((?:(?i:sources?|refs?\.?) |来源)?\d[\d,，、 –-]{0,40}+)[)）]")
_BARE = re.compile(
    r"[1-9](?<![A-Za-z\d].)\d{0,2}+"
    r"(?:(?:(?:, ?|[–-])[1-9]\d?+){1,20}+(?=\x00*+(?: [A-ZÀ-ÞА-Я]| ?\||$))"  # "1, 3-5" before the next sentence
    r"|(?:,[1-9]\d?+(?!\d)){0,20}+(?![\d%]|[.,]\d))"
)
_AFTER_CAPITAL = re.compile(rf"\.(?<=[ .°][A-Z]\.)({_BARE.pattern})(?=\x00*+(?: [A-Z]|$))")
_AFTER_STOP = re.compile(
    r"(?:(?:[^\W\d]|[)%\"”’\]])\x00*[.!?,;:]|(?<![\d.])(?:1[89]|20)\d\d\x00*\.|[)”])[\"”’)\x00]*$|[。！？；।؟][”）」\x00]*$"
)
_NUMBERING_WORD = re.compile(
    r"(?i)\b(?:figs?|no|vol|pp?|v|ver|ch|sec|eq|art|approx|ca|rs)\.$|\b(?-i:[A-Z])[.:]$"
)
_WIDE_MARKS = ("。", "，", "；", "।")
_STARTS_ANEW = re.compile(r"\x00*+(?:\s|$|[,.;:)|。，；])")
_COUNTED = re.compile(r" ?[年月日个种名位次项倍万亿千百元岁人家台条吨米点号%、]")
_CHINESE_WORD = re.compile(
    rf"(?:(?![为是达至到约第于有了共近超过和与或图表約図はがを])[{HAN}ぁ-ー\u0900-\u0963]|[）”」%])\x00* ?$"
)
_WORD_AND_SPACE = re.compile(r"(?:\b([a-zß-ÿа-я]{3,}|[A-Z]{2,}[a-z]*s|(?:19|20)\d\d)|[)%\x00”다]) $")
_TAKES_A_NUMBER = STOP_WORDS | frozenset(
    """about age aged annex appendix around approximately chapter day equals exactly figure grade just least level most
    nearly number only page perhaps phase possibly reached roughly score section stage step table tier type
    version week year abbildung artikel auf bei kapitel klasse platz rund seite stufe tabelle teil und von""".split()  # noqa: SIM905
)
_GERMAN = re.compile(r"(?:[Dd](?:er|ie|as) [A-ZÄÖÜ]| und )")
_CLOSES_PHRASE = re.compile(
    r" ([1-9]\d{0,2}+)(?=[,.;:)](?!\d)| ?\||$| (?:and|or|but) (?!\d|more|less|so\b|above|below|\w+er\b))"
)

Offsets = tuple[int, int]
Style = Callable[[str], Iterator[tuple[Offsets, str]]]  # finds the markers in a mask


def mark_unbracketed(blocks: list[Line], masks: list[MaskedText], references: References) -> None:
    """A report keeps to one way of numbering, so only the way that it uses most is read, beside brackets."""
    known = references.targets
    bracketed = sum(len(cite.labels) for masked in masks for cite in masked.cites)
    style = _commonest_style(masks, known, bracketed) if bracketed < len(known) else None
    if style is None:
        if not (known and bracketed):
            mark_author_years(masks, references.entries)
        return
    if style is _find_superscripts and _runs_digits_together(masks, known):
        style = _find_raised_digits
    header: list[str] = []
    for block, masked in zip(blocks, masks, strict=True):
        found = list(style(masked.mask))
        if block.kind is LineKind.TABLE_HEAD:
            header = cells_of(masked, block.text)
        elif block.kind is LineKind.TABLE_ROW:
            found += _find_in_source_column(masked.mask, header)
        if style is _find_bare:
            weak = [*_find_bare_in_mid_sentence(masked.mask), *_find_bare_after_capital(masked.mask)]
            found += [(span, text) for span, text in weak if all(n in known for n in labels_in(text, known))]
        labelled = [(span, labels_in(text, known)) for span, text in sorted(found)]
        marked = [(span, tuple(labels)) for span, labels in labelled if labels]
        masked.cites += [Cite(masked.start + a, masked.start + b, None, labels) for (a, b), labels in marked]
        masked.mask = hide_spans(masked.mask, [span for span, _ in marked])


def _commonest_style(masks: list[MaskedText], known: Collection[str], bracketed: int) -> Style | None:
    def labels(style: Style) -> list[str]:
        texts = (text for masked in masks for _, text in style(masked.mask))
        return [label for text in texts for label in labels_in(text, known) if label in known]

    counts = {style: len(labels(style)) for style in (_find_superscripts, _find_parenthesised, _find_bare)}
    if not any(counts.values()):  # "ten turbines 1." shows the style only if most entries get one
        cited = len(set(labels(_find_bare_in_mid_sentence)))
        counts[_find_bare] = cited if cited >= max(2, len(known) / 2) else 0
    # A stray "(1)" or two does not turn a long bibliography into cited sources.
    style = max(counts, key=counts.__getitem__)
    return style if counts[style] * 10 >= len(known) and counts[style] > 2 * bracketed else None


def _find_superscripts(mask: str) -> Iterator[tuple[Offsets, str]]:
    for found in _RAISED.finditer(mask) if "^" in mask or not mask.isascii() else ():
        before = mask[max(found.start() - 5, 0) : found.start()]
        is_chemistry = _CHEMISTRY.match(mask, found.end())
        if before.strip() and not before.endswith("⁻") and not is_power(before) and not is_chemistry:
            yield found.span(), fold(found[0].replace("˒", ",").strip("^"))


def _runs_digits_together(masks: list[MaskedText], known: Collection[str]) -> bool:
    """Tell whether "²³" means 2 and 3. If the list was only cut short, some marker has a digit that it lacks."""
    digits = {
        c for masked in masks for _, text in _find_superscripts(masked.mask) for c in text if c.isdigit()
    }
    return all(len(label) == 1 for label in known) and digits.issubset(known)


def _find_raised_digits(mask: str) -> Iterator[tuple[Offsets, str]]:
    for span, text in _find_superscripts(mask):
        yield span, ",".join(text) if text.isdigit() and len(set(text)) == len(text) else text


def _find_parenthesised(mask: str) -> Iterator[tuple[Offsets, str]]:
    for found in _IN_PARENTHESES.finditer(mask) if "(" in mask or "（" in mask else ():
        follows_stop = mask.endswith(".", 0, found.start())
        # "(1) plan and (2) write" enumerates, while a citation closes its clause.
        if found.start() and (mask[found.end() : found.end() + 1] in ".,;(。，；（" or follows_stop):
            yield found.span(), found[1]


def _find_bare(mask: str) -> Iterator[tuple[Offsets, str]]:
    """Find digits set against punctuation: "debate.2 Next" and "争论 2。"."""
    has_chinese_stop = any(stop in mask for stop in _WIDE_MARKS)
    for found in _BARE.finditer(mask):
        if not has_chinese_stop and mask[found.start() - 1] == " ":
            continue
        before = mask[max(found.start() - 8, 0) : found.start()]
        if mask.startswith(_WIDE_MARKS, found.end()) and _CHINESE_WORD.search(before):
            yield found.span(), found[0]
        elif before[-1:] != " " and _AFTER_STOP.search(before) and not _NUMBERING_WORD.search(before):
            if before.rstrip("\x00”）")[-1:] in "。！？；":
                if not _COUNTED.match(mask, found.end()):
                    yield found.span(), found[0]
            elif _STARTS_ANEW.match(mask, found.end()):
                yield found.span(), found[0]


def _find_bare_in_mid_sentence(mask: str) -> Iterator[tuple[Offsets, str]]:
    """Find "well established 19, but": too weak to show a report's style, and read once that is known."""
    is_german = _GERMAN.search(mask)  # there a capital is no sign of a name, such as "Apollo 11"
    for found in _CLOSES_PHRASE.finditer(mask):
        before = mask[max(found.start() - 25, 0) : found.start(1)]
        word = _WORD_AND_SPACE.search(before.lower() if is_german else before)
        if word and word[1] not in _TAKES_A_NUMBER:
            yield found.span(1), found[1]


def _find_bare_after_capital(mask: str) -> Iterator[tuple[Offsets, str]]:
    """Find "in the U.S.4 Next" and "15 °C.4". A name such as "Table A.4" would need a full stop after it."""
    for found in _AFTER_CAPITAL.finditer(mask):
        word = mask[max(found.start() - 25, 0) : found.start() - 2].rpartition(" ")[2].lower()
        if word in STOP_WORDS or word not in _TAKES_A_NUMBER:
            yield found.span(1), found[1]


def _find_in_source_column(mask: str, header: list[str]) -> Iterator[tuple[Offsets, str]]:
    for name, cell in zip(header, re.finditer(r"[^|]+", mask), strict=False):
        if SOURCE_COLUMN.fullmatch(name):
            yield cell.span(), cell[0].strip()
