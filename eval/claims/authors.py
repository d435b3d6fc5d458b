"""Citations by author and year: "(Lee & Wu, 2020, p. 4)", "Lee (2020) found", and MLA's "(Lee 4)"."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

from leadline.agent.common.text.terms import fold
from leadline.eval.claims.entries import SURNAME_FIRST, ReferenceEntry
from leadline.eval.claims.inline import Cite, MaskedText, hide_spans

_YEAR = re.compile(r"(?<![\d/.-])(?:1[6-9]|20)\d\d[a-z]?(?![\d/])|n\.d\.")
_ASIDE = re.compile(r"[(（\[]([^()（）\[\]\x01-\x03]{2,300}+)[)）\]]")
_PART = re.compile(r"[^;；]+")
_WORD = re.compile(r"[^\W\d_]{2,}")
_LEAD_IN = re.compile(r"(?i)^\W*+(?:see(?: also)?|cf|vgl|sources?)\b|等人?|ら|['’]s\b")
_JOINS_NAMES = ("et", "al", "and", "und", "van", "von", "de", "der", "of", "for", "colleagues")
_NAME_AND_PAGE = re.compile(r"\s*+\w++(?: and \w++| et al\.)?(?: \d[\d–-]*+)?")
_CLEARLY_CITES = re.compile(
    r"\s*+[A-Z][\w-]++(?:(?: (?:&|and) [\w-]++)?,| et al\.,?) \d{4}[a-z]?(?:, pp?\..*)?"
)
_MOST_NAMESAKES = 20


@dataclass(frozen=True, slots=True)
class _Work:
    names: list[str]
    url: str | None


Works = dict[tuple[str, str], list[_Work]]  # by a name that it is cited under, and its year or ""


def mark_author_years(masks: list[MaskedText], entries: list[ReferenceEntry]) -> None:
    """Once one citation has found its entry, those that find none are dangling."""
    works = _index(entries)
    found = [
        [
            (aside, [(part, _cited(part, works)) for part in _parts(aside)])
            for aside in _ASIDE.finditer(m.mask)
        ]
        for m in (masks if works else ())
    ]
    if not any(cited for block in found for _, parts in block for _, cited in parts):
        return
    for masked, block in zip(masks, found, strict=True):
        hidden = []
        for aside, parts in block:
            citing = [
                (part, cited or [None]) for part, cited in parts if cited or _CLEARLY_CITES.fullmatch(part[0])
            ]
            for part, urls in citing:
                start, end = (
                    aside.span()
                    if len(citing) == len(parts)
                    else (part.start() - (part is not parts[0][0]), part.end())
                )
                hidden.append((start, end))
                label = (part[0].strip(),)
                masked.cites += [
                    Cite(masked.start + start, masked.start + end, url, () if url else label) for url in urls
                ]
        masked.mask = hide_spans(masked.mask, hidden)


def _parts(aside: re.Match[str]) -> list[re.Match[str]]:
    return list(_PART.finditer(aside.string, *aside.span(1)))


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
        years = ([year[0]] if year else []) + ([""] if SURNAME_FIRST.match(text) else [])
        for key in ((name, year) for name in keys for year in years):
            if len(works[key]) < _MOST_NAMESAKES:
                works[key].append(_Work([*names, *keys], entry.url))
    return dict(works)


def _cited(part: re.Match[str], works: Works) -> list[str | None]:
    """Return the URL of each work that this part of an aside names; None where it has none, or is unclear."""
    text = _LEAD_IN.sub("", part[0].replace("\x00", ""))
    year = _YEAR.search(text)
    if not year:
        return _find(_names(text), [""], works) if _NAME_AND_PAGE.fullmatch(text) else []
    years = _YEAR.findall(re.split(r":|\b(?:pp?|S)\.", text[year.start() :])[0])
    if text[: year.start()].strip():
        return _find(_names(text[: year.start()]), years, works, is_group="et al" in text)
    before = part.string[max(part.start() - 80, 0) : part.start() - 1].replace("\x00", "")
    words = _WORD.findall(_LEAD_IN.sub("", before))
    names = _names(" ".join(takewhile(lambda word: not word.islower() or word in _JOINS_NAMES, words[::-1])))[
        ::-1
    ]
    tries = (_find(names[skip:], years, works, is_group="al" in words[-1:]) for skip in range(len(names)))
    return next(filter(None, tries), [])


def _find(names: list[str], years: list[str], works: Works, is_group: bool = False) -> list[str | None]:
    urls: list[str | None] = []
    for year in years if names else ():
        named = [work for work in works.get((names[0], year), ()) if set(names) <= set(work.names)]
        # Of "Lee (2020)" and "Lee and Wu (2020)", the citation means the one with as many names.
        best = (max if is_group else min)((len(work.names) for work in named), default=0)
        if fitting := {work.url for work in named if len(work.names) == best}:
            urls.append(fitting.pop() if len(fitting) == 1 else None)
    return urls
