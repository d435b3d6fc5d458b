"""Citations by author and year: "(Lee & Wu, 2020, p. 4)", "Lee (2020) found", and MLA's "(Lee 4)"."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from leadline.agent.common.text.terms import fold
from leadline.eval.claims.entries import SURNAME_FIRST, ReferenceEntry
from leadline.eval.claims.inline import LINK_OPEN, Cite, MaskedText, hide_spans

_YEAR = re.compile(r"(?<![\d/.-])(?:1[6-9]|20)\d\d[a-z]?(?![\d/])|n\.d\.")
_ASIDE = re.compile(r"[(（\[]((?:[^()（）\[\]\x01]|\[[A-Z]{2,9}\]){2,300}+)[)）\]]")
_PART = re.compile(r"[^;；]+")
_COAUTHORS = re.compile(r"(?:[^;；\d,.]++[;；])*+[^;；]++")  # ABNT's "(LEE; WU, 2020)" is one work
_WORD = re.compile(r"[^\W\d_]{2,}")
_LEAD_IN = re.compile(
    r"(?i)[\x00\x02\x03]|\[\w++\]|^\W*+(?:see(?: also)?|cf|vgl|sources?)\b|等人?|ら|['’]s\b"
)
_JOINS_NAMES = ("et", "al", "and", "und", "van", "von", "de", "der", "of", "for", "colleagues")
_NAME_AND_PAGE = re.compile(r"\s*+\w++(?: and \w++| et al\.)?(?: \d[\d–-]*+)?")
_CLEARLY_CITES = re.compile(
    r"\s*+[A-Z][\w-]++(?:(?: (?:&|and) [\w-]++)?,| et al\.,?) \d{4}[a-z]?(?:, pp?\..*)?"
)
_FIRST_AUTHOR_END = re.compile(r",|(?<=\w\w)\. | and |\(")
_MOST_NAMESAKES = 20


@dataclass(frozen=True, slots=True)
class _Work:
    size: int  # how many words its authors' names have
    names: set[str]
    url: str | None


Works = dict[tuple[str, str], list[_Work]]  # by a name that it is cited under, and its year or ""


def mark_author_years(masks: list[MaskedText], entries: list[ReferenceEntry]) -> None:
    """Once one citation has found its entry, those that find none are dangling."""
    works = _index(entries)
    found = [(masked, list(_asides(masked))) for masked in masks if works]
    if not any(
        _cited(part, works) for _, asides in found for aside in asides for part in _parts(aside, works)
    ):
        return
    for masked, asides in found:
        cites = [cite for aside in asides for cite in _read_aside(aside, works)]
        masked.mask = hide_spans(masked.mask, [(cite.start, cite.end) for cite in cites])
        masked.cites += [replace(c, start=masked.start + c.start, end=masked.start + c.end) for c in cites]


def _asides(masked: MaskedText) -> Iterator[re.Match[str]]:
    """A link that leads to a source needs no entry."""
    return (aside for aside in _ASIDE.finditer(masked.mask) if not (masked.cites and LINK_OPEN in aside[0]))


def _read_aside(aside: re.Match[str], works: Works) -> Iterator[Cite]:
    """The parts that cite nothing stay in the claim, as in "(built 1987; Lee, 2020)"."""
    parts = _parts(aside, works)
    cited = [_cited(part, works) or ([None] if _CLEARLY_CITES.fullmatch(part[0]) else []) for part in parts]
    for number, (part, urls) in enumerate(zip(parts, cited, strict=True)):
        start, end = aside.span() if all(cited) else (part.start() - (number > 0), part.end())
        yield from (Cite(start, end, url, () if url else (part[0].strip(),)) for url in urls)


def _parts(aside: re.Match[str], works: Works) -> list[re.Match[str]]:
    parts: list[re.Match[str]] = []
    for run in _COAUTHORS.finditer(aside.string, *aside.span(1)):
        pieces = list(_PART.finditer(aside.string, *run.span()))
        is_one_work = len(pieces) > 1 and all(_names(piece[0]) for piece in pieces)
        parts += [run] if is_one_work and _cited(run, works) else pieces
    return parts


def _names(text: str) -> list[str]:
    return [fold(word) for word in _WORD.findall(text) if not word.islower()]


def _index(entries: list[ReferenceEntry]) -> Works:
    works: Works = defaultdict(list)
    for entry in entries:
        text = re.sub(r"<[^<>]*+>", "", entry.text[:600]).partition("://")[0]
        year = _YEAR.search(text)
        if not (names := _names(text[: year.start()] if year else text)):
            continue
        # An organisation may be cited by its initials, or by the short name that follows its own.
        keys = {
            names[0],
            "".join(name[0] for name in names),
            *_names(" ".join(re.findall(r"[(\[]([A-Z]+)[)\]]", text))),
        }
        surnames = [name[:2] for name in names if name >= "\u3400"]  # 山田 of 山田太郎
        keys.update(surnames[:1], _names(_FIRST_AUTHOR_END.split(text)[0])[:3])  # or "Ann Lee"
        years = ([year[0]] if year else []) + ([""] if SURNAME_FIRST.match(text) else [])
        for key in ((name, year) for name in keys for year in years):
            if len(works[key]) < _MOST_NAMESAKES:
                works[key].append(_Work(len(names), {*names, *keys, *surnames}, entry.url))
    return dict(works)


def _cited(part: re.Match[str], works: Works) -> list[str | None]:
    """Return the URL of each work that this part of an aside names; None where it has none, or is unclear."""
    text = _LEAD_IN.sub("", part[0])
    year = _YEAR.search(text)
    if not year:
        return _find(_names(text), [""], works) if _NAME_AND_PAGE.fullmatch(text) else []
    years = _YEAR.findall(re.split(r":|\b(?:pp?|S)\.", text[year.start() :])[0])
    if text[: year.start()].strip():
        return _find(_names(text[: year.start()]), years, works, is_group="et al" in text)
    before = part.string[max(part.start() - 80, 0) : part.start() - 1].replace("\x00", "")
    words = _WORD.findall(_LEAD_IN.sub("", before))
    backwards = takewhile(lambda word: not word.islower() or word in _JOINS_NAMES, reversed(words))
    names = _names(" ".join(backwards))[::-1]
    tries = (_find(names[skip:], years, works, is_group="al" in words[-1:]) for skip in range(len(names)))
    return next(filter(None, tries), [])


def _find(names: list[str], years: list[str], works: Works, is_group: bool = False) -> list[str | None]:
    urls: list[str | None] = []
    for year in years if names else ():
        named = [work for work in works.get((names[0], year), ()) if set(names) <= work.names]
        # Of "Lee (2020)" and "Lee and Wu (2020)", the citation means the one with as many names.
        best = (max if is_group else min)((work.size for work in named), default=0)
        if fitting := {work.url for work in named if work.size == best}:
            urls.append(fitting.pop() if len(fitting) == 1 else None)
    return urls
