"""Reference lists under any title or none, known by their shape.

A list is a run of lines that each set a URL apart from a title. Claims with links can look like that too, so
the run must also be a bibliography, or be what the text above points to, by its numbers or by its URLs.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from leadline.agent.common.text.sentences import STOPS
from leadline.agent.common.text.terms import words
from leadline.eval.claims.entries import (
    INNER_MARKER,
    ONLY_URL,
    SURNAME_FIRST,
    ReferenceEntry,
    is_labelled,
    leading_labels,
    number_items,
    opens_with_author,
    read_entry,
)
from leadline.eval.claims.inline import LINK
from leadline.eval.claims.lines import GIVES_ANSWER, Line, LineKind
from leadline.eval.claims.urls import BARE_URL, trim_url, url_key

_URL = re.compile(BARE_URL)
_FIRST_LINK = re.compile(rf"{LINK}|<a\s[^<>]*+>[^<]*+</a>|<?(?:{BARE_URL})")
_BRACKETED = re.compile(r"[\[【［][^\d\s]{0,12}+ ?[1-9]\d{0,2}[\]】］,;†–^-](?!\]?\((?!#))|<sup|cite i")
_UNBRACKETED = re.compile(
    rf"(?:[^\d\s]|\d{{4}})[{STOPS}][\"”]?\d\d?(?![\d%])|[^\d\s.,] ?\d\d?[。।]|[^\W\d] \d\d?\.(?!\d)"
    r"|(?<![\dm])[¹²³]|[⁴-⁹①-⑳]|\(\d[\d, –-]{0,9}\)|\^\d"
)
# An author's initial, a year set apart, or a title and its publisher: "Dams. Orlin Press."
_BIBLIOGRAPHIC = re.compile(
    r"^[\w-]++,? [A-Z]{1,2}[.,]|[(,.] ?(?:19|20)\d\d[).,;]|\w [-–—|] [A-Z][\w ]{1,30}\.$"
)
_SHORT_TITLE = re.compile(r"(?:^|\. )(?:(?!(?:is|are|was|has) )[\w-]{1,20}+[ .]){1,3}(?<=\.)$")
_RETRIEVED = re.compile(r"Available (?:at|from)|Retrieved |Accessed|\d\)\. [^.]{1,200}+\. http")
_FOOTER_LINES = 2
_TITLE_WORDS = 8


@dataclass(slots=True)
class UntitledList:
    entries: list[ReferenceEntry]
    lines: range  # with its title
    has_title: bool


def find_untitled_lists(lines: list[Line], taken: Container[int], needs_numbers: bool) -> list[UntitledList]:
    """Return the lists among the lines that are not taken."""
    runs = [run for run in _runs(lines, taken) if run.lines.start]
    found = [run for run in runs if _is_bibliography(run.entries)]
    closing = _closing(runs, taken, len(lines))
    above = text_without_code(lines[: closing[0].lines.start]) if closing else ""
    cited = {url_key(trim_url(url)) for url in _URL.findall(above)}
    for run in closing:
        only_links = all(ONLY_URL.fullmatch(entry.text) for entry in run.entries)
        repeats = not _mostly([url_key(entry.url) not in cited for entry in run.entries if entry.url])
        first = run.entries[0].line
        is_set_off = run.has_title or lines[run.lines.start - 1].kind is LineKind.RULE
        opens_with_link = first.text.startswith("[") and (first.kind is LineKind.ITEM or is_labelled(first))
        is_listed = (only_links or repeats) if is_set_off else (opens_with_link and repeats)
        if is_listed and _mostly(list(map(_sets_url_apart, run.entries))):
            found.append(run)
    if needs_numbers:
        found += _numbered(runs, lines)
    return list({run.lines: run for run in found}.values())


def _mostly(marks: list[bool]) -> bool:
    return 2 * sum(marks) > len(marks)


def text_without_code(lines: list[Line]) -> str:
    """In code, neither a marker nor a URL cites."""
    text = "\n".join(line.text for line in lines if line.kind is not LineKind.CODE)
    return re.sub(r"`[^`\n]++`", " ", text)


def _closing(runs: list[UntitledList], taken: Container[int], end: int) -> list[UntitledList]:
    """Return the runs that have only other lists or a footer after them."""
    count = 0
    for run in reversed(runs):
        if sum(index not in taken for index in range(run.lines.stop, end)) > _FOOTER_LINES:
            break
        count, end = count + 1, run.lines.start
    return runs[len(runs) - count :]


def _numbered(runs: list[UntitledList], lines: list[Line]) -> list[UntitledList]:
    """Return the last numbered list, which may be in several parts, if markers above need one."""
    parts: list[UntitledList] = []
    for run in reversed(runs):
        if labels := run.entries[0].labels:
            parts.append(run)
            if labels[0] in ("0", "1"):
                break
    if not parts:
        return []
    above = text_without_code(lines[: parts[-1].lines.start])
    entries = [entry for run in parts for entry in run.entries]
    if any(_cites_by_link(entry) and not _is_title_and_site(entry) for entry in entries):
        return []
    if not (key := entries[0].labels[0]).isdecimal() and f"[{key[0]}" not in above.casefold():
        return []
    if _BRACKETED.search(above):
        return parts
    # Numbers with no brackets may be ordinary text, so it takes more of them, or a plainer list.
    needed = 1 if _mostly(list(map(_sets_url_apart, entries))) else max(2, len(entries) / 2)
    return parts if len(_UNBRACKETED.findall(above)) >= needed + above.count("://") else []


def _runs(lines: list[Line], taken: Container[int]) -> Iterator[UntitledList]:
    """Yield each run of possible entries of one kind that has a URL."""
    index = 0
    while index < len(lines):
        start = resume = index
        entries: list[ReferenceEntry] = []
        while index < len(lines) and index not in taken and _may_open_entry(lines, index):
            entry, resume = read_entry(lines, index)
            if entries and (entry.line.kind, not entry.labels) != (lines[start].kind, not entries[0].labels):
                break
            if not (entry.labels or opens_with_author(entry.text) or _sets_url_apart(entry)):
                break
            entries.append(entry)
            index = resume
        if entries and any(entry.url for entry in entries):
            number_items(entries)
            is_titled = start - 1 not in taken and has_title(lines, start)
            yield UntitledList(entries, range(start - is_titled, index), is_titled)
        if not entries:
            index = max(resume, start + 1)


def _may_open_entry(lines: list[Line], index: int) -> bool:
    line = lines[index]
    if line.kind not in (LineKind.TEXT, LineKind.ITEM, LineKind.TABLE_ROW) or len(line.text) > 2000:
        return False
    below = lines[index + 1].text if index + 1 < len(lines) else ""
    if not (line.number or "://" in line.text or "://" in below or SURNAME_FIRST.match(line.text)):
        return False
    if _is_label(line) and not is_labelled(line):
        return False
    return not INNER_MARKER.search(leading_labels(line.text)[1])


def has_title(lines: list[Line], start: int) -> bool:
    """A heading or a few words with no full stop above a list are its title, unless they give the answer."""
    above = lines[start - 1]
    is_brief = above.level or len(words(above.text)) <= _TITLE_WORDS or above.text.endswith((":", "*"))
    return start > 1 and bool(is_brief) and _is_label(above) and not GIVES_ANSWER.match(above.text)


def _is_label(line: Line) -> bool:
    is_short = line.kind is LineKind.TEXT and len(line.text) < 70 and "://" not in line.text
    ends_on_marker = line.text[-1:].isnumeric() and ": " not in line.text
    is_label = is_short and line.text.rstrip("*")[-1:] not in STOPS + ",]" and not ends_on_marker
    return is_label or line.kind is LineKind.HEADING


def _is_bibliography(entries: list[ReferenceEntry]) -> bool:
    """A person's name or a note of access tells one from a list of events: "Storm Ada (2020): It flooded"."""
    dated = [opens_with_author(entry.text) for entry in entries]
    return _mostly(dated) and any(SURNAME_FIRST.match(e.text) or _RETRIEVED.search(e.text) for e in entries)


def _around_link(entry: ReferenceEntry) -> tuple[str, str | None, str]:
    """Return what stands before the first link, its text unless it is a bare URL, and what follows."""
    text = entry.text[:2000]
    link = _FIRST_LINK.search(text) if entry.url else None
    if not link:
        return text, None, ""
    return text[: link.start()].rstrip(" *"), link["text"], text[link.end() :].lstrip(" *")


def _cites_by_link(entry: ReferenceEntry) -> bool:
    before, text, _ = _around_link(entry)
    return bool(before and text and (before.endswith(("(", "（")) or text.strip("[]^").isdigit()))


def _is_title_and_site(entry: ReferenceEntry) -> bool:
    """As in "Dams ([a.org](URL))", which has no full stop."""
    before, _, after = _around_link(entry)
    return before.endswith("(") and after == ")" and ". " not in before


def _sets_url_apart(entry: ReferenceEntry) -> bool:
    """Tell "Title, URL" and "[Title](URL) - site" from a sentence that holds a link or ends with one."""
    before, text, after = _around_link(entry)
    if not entry.url or _cites_by_link(entry) or after[:1].islower():
        return False
    if before[-1:].isalnum():  # nothing sets it apart, but a link's text may be the title
        return bool(text) and before.count(" ") < 8 and after[:1] not in tuple(STOPS)
    is_title = (not text and _SHORT_TITLE.search(before[-60:])) or _BIBLIOGRAPHIC.search(before[:400])
    return bool(is_title) or not before.endswith(("(", *STOPS))
