"""Reference lists: which lines they fill, and where each label leads."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from leadline.agent.common.text.markup import REFERENCE_TITLE
from leadline.eval.claims.entries import (
    INNER_MARKER,
    LABEL,
    ONLY_URL,
    ReferenceEntry,
    first_url,
    is_labelled,
    leading_labels,
    number_items,
    opens_with_author,
    read_entry,
    url_follows,
)
from leadline.eval.claims.lines import Line, LineKind
from leadline.eval.claims.markers import label_key
from leadline.eval.claims.untitled import find_untitled_lists, has_title, text_without_code

_TITLE_KINDS = (LineKind.HEADING, LineKind.TEXT, LineKind.ITEM)
_RUN_ON_LABEL = re.compile(r"\[(?<![^\s:：;；>]\[)\d{1,3}\](?![(\]])")
_BOLD_TITLE = re.compile(r"\*\*[^*]++(?<![.。])\*\*(?: \([^()]*+\))?")
_PUBLISHED = re.compile(r"\((?:\d{4}[a-z]?|n\.d\.)[^()]{0,20}\)\.|^[\w-]++, [A-Z].*[.,] (?:19|20)\d\d[.,;]")
_NAMED_LABEL = re.compile(r"(?:Source|来源) ?\d{1,3}[:：]")
_PRODUCT = re.compile(r".{0,60}\b(?:Perplexity|ChatGPT|Gemini|Claude|Copilot|Grok)\b[^\[\]]{0,60}")
_CREDIT = re.compile(
    r"(?i)\W*+(?:(?:this )?(?:report|answer|response|document) (?:was )?)?"
    r"(?:answer|generated|powered|exported|created|made|shared|prepared) (?:from|by|with|using|on|via)\b.{0,120}"
)


@dataclass
class References:
    entries: list[ReferenceEntry] = field(default_factory=list)
    lines: set[int] = field(default_factory=set)  # indexes of the lines that the lists fill
    targets: dict[str, list[tuple[int, str]]] = field(default_factory=dict)

    def add_entry(self, lines: list[Line], index: int) -> int:
        """Add the entry that starts at this line, and return the index after it."""
        entry, end = read_entry(lines, index)
        self.entries.append(entry)
        self.lines.update(range(index, end))
        return end

    def count_from_zero(self) -> None:
        if "0" not in self.targets:
            self.targets = {str(int(n) - 1) if n.isdecimal() else n: to for n, to in self.targets.items()}

    def resolve(self, label: str, offset: int) -> str | None:
        """Sections may number their lists afresh, so the nearest entry below the marker wins."""
        targets = self.targets.get(label)
        if not targets:
            return None
        return targets[bisect_left(targets, (offset, ""), hi=len(targets) - 1)][1] or None


def split_run_on_lists(lines: list[Line]) -> list[Line]:
    """Give a line of its own to each part of "Sources: [1] URL [2] URL", or of a list in HTML."""
    result = []
    for line in lines:
        cuts = [0]
        first = line.kind is LineKind.TEXT and "://" in line.text and _RUN_ON_LABEL.search(line.text, 0, 70)
        if first and (not first.start() or REFERENCE_TITLE.fullmatch(line.text, 0, first.start())):
            previous = 0
            for label in _RUN_ON_LABEL.finditer(line.text, 1):
                if label.start() == first.start() or "://" in line.text[previous : label.start()]:
                    cuts.append(label.start())
                previous = label.start()
        elif line.text.startswith(("<ol>", "<ul>")):
            cuts += [item.start() for item in re.finditer(r"<li\b", line.text)]
        result += _pieces(line, cuts) if len(cuts) > 1 else [line]
    return result


def _pieces(line: Line, cuts: list[int]) -> list[Line]:
    starts = [line.start + cut for cut in cuts]
    return [
        replace(
            line,
            text=line.text[cut : end - line.start].rstrip(" ,;；\r\n"),
            start=start,
            line_start=start,
            line_end=end,
        )
        for cut, start, end in zip(cuts, starts, [*starts[1:], line.line_end], strict=True)
    ]


def find_references(lines: list[Line], given: Mapping[str, str]) -> References:
    found = References()
    index = 0
    while index < len(lines):
        line = lines[index]
        title = len(line.text) < 70 and line.kind in _TITLE_KINDS and REFERENCE_TITLE.fullmatch(line.text)
        if title and (end := _read_list(lines, index, bool(title["certain"]), found)):
            index = end
        elif _is_entry_anywhere(lines, index, found):
            is_first = not found.entries and not line.text.startswith("[^")  # footnotes have no title
            if is_first and has_title(lines, index) and _highest_marker(lines[: index - 1]):
                found.lines.add(index - 1)
            index = found.add_entry(lines, index)
        else:
            index += 1
    needs_numbers = not given and not any(entry.labels for entry in found.entries)
    for untitled in find_untitled_lists(lines, found.lines, needs_numbers):
        found.entries += untitled.entries
        found.lines.update(untitled.lines)
    if not given and not any(entry.labels for entry in found.entries):
        _read_closing_list(lines, found)
        _restore_numbers(lines, found.entries)
    _read_reading_lists(lines, found)
    if _ends_with_credit(lines, found):
        found.lines.add(len(lines) - 1)
    found.entries.sort(key=lambda entry: entry.line.start)
    for entry in found.entries:
        for label in entry.labels:
            found.targets.setdefault(label, []).append((entry.line.start, entry.url or ""))
    for label, url in given.items():
        found.targets[label_key(label.strip("[]"))] = [(0, url)]
    return found


def _read_list(lines: list[Line], title: int, certain: bool, found: References) -> int:
    """Read the list under a title and return the index after it, or 0 if the section is prose."""
    listed = References()
    index = end = title + 1
    is_bullet = lines[title].kind is LineKind.ITEM and not lines[title].number
    while index < len(lines) and index - end < 3:
        line = lines[index]
        resumes_prose = line.after_blank and not line.number and line.text.endswith((".", "。"))
        if (is_bullet and line.indent <= lines[title].indent) or (
            resumes_prose and listed.entries and listed.entries[-1].labels and not is_labelled(line)
        ):
            break
        if _belongs_in_list(lines, index, certain):
            index = end = listed.add_entry(lines, index)
        elif (
            line.kind in (LineKind.RULE, LineKind.TABLE_HEAD)
            or line.text in ("<ol>", "<ul>", "```")
            or _is_subtitle(line, lines[title], index == title + 1)
        ):
            index += 1
        else:
            break
    if not listed.entries and not certain:
        return 0
    number_items(listed.entries)
    found.entries += listed.entries
    found.lines.update(range(title, end))
    return end


def _is_subtitle(line: Line, title: Line, is_first: bool) -> bool:
    if line.kind is LineKind.HEADING:
        return line.level > title.level > 0
    if REFERENCE_TITLE.fullmatch(line.text[:70]):
        return False
    is_bold = line.text.startswith("**") and line.text.endswith("**") and title.kind is LineKind.HEADING
    introduces = is_first and line.kind is LineKind.TEXT and not INNER_MARKER.search(line.text)
    return is_bold or introduces or (len(line.text) < 40 and line.text.endswith((":", "：")))


def _belongs_in_list(lines: list[Line], index: int, certain: bool) -> bool:
    line = lines[index]
    labels, rest = leading_labels(line.text)
    if labels or line.kind not in (LineKind.TEXT, LineKind.ITEM, LineKind.TABLE_ROW):
        return bool(labels) or (line.level > 0 and is_labelled(line) and url_follows(lines, index))
    has_url = first_url(rest) is not None or url_follows(lines, index)
    if INNER_MARKER.search(rest) and not (has_url and line.number):
        return False
    if line.kind is not LineKind.TEXT:
        return certain or (has_url and bool(line.number or not _is_linked_sentence(rest)))
    is_cited_work = certain and (
        is_labelled(line) or _PUBLISHED.search(rest[:300]) or opens_with_author(rest)
    )
    return bool(is_cited_work) or (has_url and not _is_linked_sentence(rest))


def _is_linked_sentence(text: str) -> bool:
    """Tell a closing remark that holds a link from a bibliography entry."""
    opening = text.partition("[")[0].partition("http")[0]
    reads_on = re.match(r"\w+(?: [a-z]+,?){3}|[^\x00-\x7f]{12}", opening[:200])
    return text.endswith((".", "。")) and bool(reads_on) and not opens_with_author(text)


def _is_entry_anywhere(lines: list[Line], index: int, found: References) -> bool:
    """A footnote, a link definition or `[n] ... URL` needs no title above it."""
    line = lines[index]
    if line.kind is LineKind.TEXT and _NAMED_LABEL.match(line.text):
        return first_url(line.text) is not None
    if line.kind not in _TITLE_KINDS or not (label := LABEL.match(line.text)):
        return False
    if label["colon"] and (label[1].startswith("^") or ONLY_URL.match(line.text[label.end() :].lstrip())):
        return True
    labels, rest = leading_labels(line.text)
    may_only_cite = line.level or line.text.startswith("(", label.end()) or "://" in label[0]
    if not labels or may_only_cite:
        return bool(labels) and url_follows(lines, index)
    return first_url(rest) is not None or url_follows(lines, index) or index - 1 in found.lines


def _read_reading_lists(lines: list[Line], found: References) -> None:
    """A bold title above a URL is a source, wherever it stands."""
    for index, line in enumerate(lines):
        if _BOLD_TITLE.fullmatch(line.text) and index not in found.lines and url_follows(lines, index):
            found.entries.append(ReferenceEntry([], first_url(lines[index + 1].text), line, line.text))
            found.lines.update((index, index + 1))


def _ends_with_credit(lines: list[Line], found: References) -> bool:
    """Exporters sign below a rule or the list: "Answer from Perplexity"."""
    if len(lines) < 3 or INNER_MARKER.search(lines[-1].text):
        return False
    is_ruled = lines[-2].kind is LineKind.RULE
    if len(lines) - 2 - is_ruled in found.lines:
        return bool(_CREDIT.fullmatch(lines[-1].text) or _PRODUCT.fullmatch(lines[-1].text))
    return is_ruled and bool(_CREDIT.fullmatch(lines[-1].text))


def _read_closing_list(lines: list[Line], found: References) -> None:
    """Take closing lines labelled [1], [2], ... for a list without URLs, if the text above has markers."""
    start = len(lines)
    while start and start - 1 not in found.lines and leading_labels(lines[start - 1].text)[0]:
        start -= 1
    labels = [leading_labels(line.text)[0] for line in lines[start:]]
    if labels and labels == [[str(n + 1)] for n in range(len(labels))] and _highest_marker(lines[:start]):
        while start < len(lines):
            start = found.add_entry(lines, start)


def _restore_numbers(lines: list[Line], entries: list[ReferenceEntry]) -> None:
    """A copied list loses its numbers. Count its entries only if the highest marker is the last of them."""
    if entries and not any(entry.labels for entry in entries) and _highest_marker(lines) == len(entries):
        for number, entry in enumerate(sorted(entries, key=lambda entry: entry.line.start), 1):
            entry.labels = [str(number)]


def _highest_marker(lines: list[Line]) -> int:
    markers = INNER_MARKER.findall(text_without_code(lines))
    return max(map(int, re.findall(r"\d+", " ".join(markers))), default=0)
