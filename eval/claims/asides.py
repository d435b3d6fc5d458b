"""Text that is there only to cite, and is no part of a claim: "([title](URL))", "Source: URL", a link's title."""

import re
from dataclasses import replace

from leadline.agent.common.text.sentences import STOPS, split_sentences
from leadline.agent.common.text.terms import STOP_WORDS
from leadline.eval.claims.inline import CITE, LINK_CLOSE, LINK_OPEN, STYLE, MaskedText, hide_spans
from leadline.eval.claims.lines import Line, LineKind
from leadline.eval.claims.markers import SOURCE

_SOURCE_WORD = (
    rf"(?:(?i:(?:data |资料|数据)?{SOURCE}\.?|url|link|see(?: also)?|(?:read|learn) more|via|per|cf\.|e\.g\.|vgl\.)"
    r"|参见|详见|见)"
)
_LINK = r"\x02++[^\x01-\x03]*+\x03++"
_CITATIONS = rf"(?:\x01++|{_LINK})(?:(?:[\s\x00,;，；、]|and\b)*+(?:\x01++|{_LINK}))*+"
_ASIDE = re.compile(
    r"[(（\[【]"  # a pattern that opens with one set of characters is searched for much faster
    rf"(?:[\s\x00]*+(?:{_SOURCE_WORD} ?[:：,]?[\s\x00]*+)?{_CITATIONS}(?:, \d{{4}})?[\s\x00]*+[)）\]】]"
    rf"|(?<=[(（])(?i:{SOURCE}) ?[:：][^()（）\x01]{{0,80}}+\x01++[)）])"
)
_NOTE = rf"[\s\x00]*+{_SOURCE_WORD}\x00*+ ?[:：][\s\x00]*+{_CITATIONS}[.。]?"
_STOP = rf"[{STOPS}][\"”’»)\x00]*+"
_OPENING_NOTE = re.compile(_NOTE)
_AFTER_STOP = re.compile(rf"{_STOP}(?:(?P<note>{_NOTE})|(?P<links>[\s\x00]*+{_CITATIONS}))")
_CLOSES = re.compile(rf"[\s\x00{STOPS}]*+$")
_NEW_SENTENCE = re.compile(r"(\s*+)[\x00\"“„«¿¡]*+(\w{1,2})")
_LINK_TEXT = re.compile(r"\x02(?<!\x02\x02)\x02*+([^\x01-\x03]*+)\x03++")
_CLAUSE_END = re.compile(rf"[ \x00]?(?:[{STOPS};；，|\x01]|,? ?\x02|$)")
_SOURCE_NAME = re.compile(
    r"[\w.-]+\.(?:com|org|net|gov|edu|io|cn|uk|de|fr|jp)"
    r"|.*\+\d+|\(.+\)|[A-Z][^,]{1,40}, (?:19|20)\d\d[a-z]?|.+ [-–—|] .+"
)
_SITE = re.compile(r"https?://(?:www\.)?([\w.-]{1,80}?)(?:\.com?|\.ac)?\.\w++/.")
_LEADS_TO_NAME = STOP_WORDS | frozenset(
    """see include includes like via use uses von vom bei mit der die das dem den und ist par les des dans est
    por del los las con para 是 为 由 于 在 和 与 的 见 自 据 了 括""".split()  # noqa: SIM905
)
_WRAPPERS = (STYLE, "^")
_VERB = re.compile(" [a-z]")
_WORD_START = re.compile(r"[A-Za-zÀ-ӿ\d(]")
_RUN_OF_MARKERS = re.compile(r"\x01\x01*+(?:[ \x00]*+[,;，；、–-]?[ \x00]*+\x01++)*+")


def hide_asides(blocks: list[Line], masks: list[MaskedText]) -> None:
    for block, masked in zip(blocks[1:], masks[1:], strict=True):
        if (
            block.kind is LineKind.TEXT
            and masked.mask.startswith(LINK_OPEN)
            and _only_names_sources(masked.mask)
        ):
            masked.mask = CITE * len(masked.mask)
    citing = [masked for masked in masks if CITE in masked.mask or masked.cites]
    for masked in citing:
        if any(map(masked.mask.__contains__, "(（[【")):
            masked.mask = _ASIDE.sub(lambda aside: CITE * len(aside[0]), masked.mask)
        if any(map(masked.mask.__contains__, f"{LINK_OPEN}:：")):
            masked.mask = _hide_afterwords(masked.mask)
    _hide_titles([masked for masked in citing if LINK_OPEN in masked.mask])
    for masked in citing:
        _close_gaps(masked)


def _only_names_sources(mask: str) -> bool:
    """A line of links cites the sentence above it, unless their text is a sentence itself."""
    texts = _LINK_TEXT.findall(mask)
    is_short = all(len(text.encode(errors="replace")) < 25 or _SOURCE_NAME.fullmatch(text) for text in texts)
    return is_short and not _LINK_TEXT.sub("", mask).strip(f" ,;·|{CITE}{STYLE}")


def _hide_afterwords(mask: str) -> str:
    """Hide each source note, and each link after a full stop that does not open the next sentence."""
    notes = [found.span() for found in [_OPENING_NOTE.match(mask)] if found]
    links = []
    position = notes[0][1] - 1 if notes else 0
    while found := _AFTER_STOP.search(mask, position):
        if found["note"]:
            notes.append(found.span("note"))
        elif LINK_OPEN in found["links"]:
            links.append(found)
        position = found.end() - 1  # a note's own full stop may have another note after it
    is_habit = bool(links and _CLOSES.match(mask, links[-1].end()))
    return hide_spans(mask, notes + [link.span("links") for link in links if _looks_back(link, is_habit)])


def _looks_back(link: re.Match[str], is_habit: bool) -> bool:
    """In "It is old. [Tesla](URL) CEO Musk agrees" it does not, unless the paragraph also ends with a link."""
    following = _NEW_SENTENCE.match(link.string, link.end())
    if not following:
        return bool(_CLOSES.match(link.string, link.end())) or link.string.startswith(". ", link.end())
    space, letters = following.groups()
    if letters[0].islower():
        return is_habit and letters[1:].isupper()  # "iPhone"
    is_cited = link.string[link.start() - 1 : link.start()] in (CITE, LINK_CLOSE)
    return is_habit or ((bool(space) and not is_cited and not letters.isupper()) or letters == "A")


def _hide_titles(masks: list[MaskedText]) -> None:
    """Hide a link that is tacked on to a whole clause, if it reads as a title or most links are like it."""
    links = [list(_LINK_TEXT.finditer(masked.mask)) for masked in masks]
    sites = {name for masked in masks for cite in masked.cites for name in _site_names(cite.url or "")}
    appended = [[link for link in found if _is_appended(link, sites)] for found in links]
    count = sum(map(len, appended))
    is_habit = count >= 2 and 2 * count > sum(map(len, links))
    for masked, found in zip(masks, appended, strict=True):
        titles = [link for link in found if is_habit or link[1] in sites or _is_title(link[1])]
        masked.mask = hide_spans(masked.mask, [link.span() for link in titles])


def _site_names(url: str) -> tuple[str, ...]:
    """A page may be named by its host: "en.wikipedia" or "wikipedia". A home page's name is a thing's."""
    site = _SITE.match(url)
    return (site[1], site[1].rpartition(".")[2]) if site else ()


def _is_appended(link: re.Match[str], sites: set[str]) -> bool:
    text, before = link[1], link.string[max(link.start() - 30, 0) : link.start()].rstrip(" \x00")
    if not _CLAUSE_END.match(link.string, link.end()) or not before or len(text) > 200:
        return False
    last = before[-1] if before[-1] >= "\u3400" else before.rpartition(" ")[2]
    if last[-1] in ":：|,，、(" or last.casefold() in _LEADS_TO_NAME:
        return False
    is_name = (
        len(before.encode(errors="replace")) > 12
        and (text in sites or not text[:1].islower())
        and (not text[:1].isdigit() or _is_title(text))
    )
    is_source = _SOURCE_NAME.fullmatch(text) or (text in sites and "." in text)
    return bool(is_source) or (is_name and not last.endswith(("ed", "ing")))


def _is_title(text: str) -> bool:
    return bool(_SOURCE_NAME.fullmatch(text)) or text.count(" ") >= 4


def _close_gaps(masked: MaskedText) -> None:
    """Hide the commas between markers and the space before them."""
    mask = masked.mask
    parts = []
    position = 0
    subjects: dict[int, int] = {}
    for run in _RUN_OF_MARKERS.finditer(mask):
        before, end = mask[position : run.start()], run.end()
        if before.endswith(_WRAPPERS) and mask.startswith(before[-1], end):  # **[1]**, <sup>[1]</sup>, ^[1]^
            closers = mask[end : end + len("</sup>")]
            before, end = before.rstrip(before[-1]), end + len(closers) - len(closers.lstrip(before[-1]))
        following = mask[end : end + 2]
        gap = ""
        if (
            before.endswith(". ")
            and _VERB.match(following)
            and split_sentences(before[-30:] + "X")[-1] == "X"
        ):
            # In "It is old. [2] shows why", the marker opens the next sentence.
            subjects |= dict.fromkeys(
                range(masked.start + run.start(), masked.start + end), masked.start + end + 2
            )
            before = before[:-1] + "\n"
        elif not _WORD_START.match(following):
            before = before.rstrip(" \u00a0,–—-" if following[:1] in tuple(STOPS) else " \u00a0")
        elif before.endswith("."):
            gap = " "
        parts += [before, gap.rjust(end - position - len(before), CITE)]
        position = end
    masked.mask = "".join(parts) + mask[position:]
    if subjects:
        masked.cites = [replace(cite, start=subjects.get(cite.start, cite.start)) for cite in masked.cites]
