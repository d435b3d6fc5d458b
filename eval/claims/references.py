"""Reference lists: which lines they fill, and where each label leads."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from leadline.eval.claims.inline import LINK, link_url, unescape
from leadline.eval.claims.lines import Kind, Line
from leadline.eval.claims.markers import label_key, labels_in
from leadline.eval.claims.urls import BARE_URL, trim_url

_TITLE = re.compile(
    r"(?:<\w++>|[\W\d_])*+(?:[IVX]++\.|[一二三四五六七八九十]++、|appendix(?: \w)?:|附录\W?)?\W*+"
    r"(?:(?:key|main|selected|cited|primary|data|full|list of|additional) |主要|核心)?"
    r"(?:(?P<certain>references?|bibliography|works cited|literature cited|citations|(?:foot|end)notes"
    r"|参考(?:文献|资料|来源|链接)?|參考(?:文獻|資料)|引用(?:的著作|文献|来源|资料)?|脚注)"
    r"|sources?|notes|links|further reading|(?:资料|信息|数据)?来源|注释)"
    r"(?: (?:list|cited|used|consulted)| (?:and|&) \w++(?: reading)?|列表|[与及和]\w{2,4})?"
    r"(?: ?[(（][^()（）]*+[)）])?(?:</\w++>|[\W_])*+",
    re.IGNORECASE,
)
_TITLE_KINDS = (Kind.HEADING, Kind.TEXT, Kind.ITEM)
_LABEL = re.compile(
    r"[*|\s]*+\\?[\[【［〔]{1,2}([^\[\]【】［］〔〕\\]{1,80}+)\\?[\]】］〕]{1,2}+\**+(?P<colon>[:：])?"
)
_LOOSE_LABEL = re.compile(
    r"[*|\s]*+(?:<sup>|[(（]|(?:source|ref|来源) ?)?(\d{1,3}(?=[\s)）:：.|<*])|[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3}|[①-⑳])",
    re.IGNORECASE,
)
_TARGET = re.compile(
    rf"(?=[\[\\<hfcwdD])(?:\\.|(?P<link>{LINK})|<(?P<autolink>[a-zA-Z][\w+.-]*+://[^<>]*+)>"
    rf"|href=[\"'](?P<href>\w++://[^\"'<>]++)|(?P<bare>{BARE_URL})|(?:doi|DOI): ?(?P<doi>10\.\d++/\S++))"
)
_ANY_SCHEME = re.compile(r"(?<![\w+.-])[a-z][\w+.-]*+://\S++")
_ONLY_URL = re.compile(
    rf"(?:(?:URL|Link|Available at|链接|网址)[:：]\s*+)?(?:<?\w++://\S++|{LINK})", re.IGNORECASE
)
_RUN_ON_LABEL = re.compile(r"(?<![^\s:：;；])\[\d{1,3}\](?![(\]])")
_INNER_MARKER = re.compile(r"[\[【［]\^?\d{1,3}(?:[,–-] ?\d{1,3})*+[\]】］](?![(\]])")


@dataclass(slots=True)
class Entry:
    labels: list[str]
    url: str | None
    line: Line


@dataclass
class References:
    entries: list[Entry] = field(default_factory=list)
    lines: set[int] = field(default_factory=set)  # indexes of the lines that the lists fill
    targets: dict[str, list[tuple[int, str]]] = field(default_factory=dict)

    def resolve(self, label: str, offset: int) -> str | None:
        """Sections may number their lists afresh, so the nearest entry below the marker wins."""
        targets = self.targets.get(label)
        if not targets:
            return None
        return targets[min(bisect_left(targets, (offset, "")), len(targets) - 1)][1] or None


def split_run_on_lists(lines: list[Line]) -> list[Line]:
    """Give a line of its own to each part of "Sources: [1] URL [2] URL"."""
    result = []
    for line in lines:
        cuts = [0]
        first = line.kind is Kind.TEXT and "://" in line.text and _RUN_ON_LABEL.search(line.text, 0, 70)
        if first and (not first.start() or _TITLE.fullmatch(line.text, 0, first.start())):
            previous = 0
            for label in _RUN_ON_LABEL.finditer(line.text, 1):
                if label.start() == first.start() or "://" in line.text[previous : label.start()]:
                    cuts.append(label.start())
                previous = label.start()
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
        title = len(line.text) < 70 and line.kind in _TITLE_KINDS and _TITLE.fullmatch(line.text)
        if title and (end := _read_list(lines, index, bool(title["certain"]), found)):
            index = end
        elif _is_entry_anywhere(lines, index, found):
            index = _read_entry(lines, index, found)
        else:
            index += 1
    if not given and not any(entry.labels for entry in found.entries):
        _read_untitled_list(lines, found)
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
    is_bullet = lines[title].kind is Kind.ITEM and not lines[title].number
    while index < len(lines) and index - end < 3:
        line = lines[index]
        if is_bullet and line.indent <= lines[title].indent:
            break
        if _belongs_in_list(lines, index, certain):
            index = end = _read_entry(lines, index, listed)
        elif (
            line.kind in (Kind.RULE, Kind.TABLE_HEAD)
            or line.text in ("<ol>", "<ul>", "```")
            or _is_subtitle(line, lines[title], index == title + 1)
        ):
            index += 1
        else:
            break
    if not listed.entries and not certain:
        return 0
    # Markdown and HTML number these lists by themselves.
    if all(e.line.number == "1" or (not e.labels and e.line.text.startswith("<li")) for e in listed.entries):
        for number, entry in enumerate(listed.entries, 1):
            entry.labels = [str(number)]
    found.entries += listed.entries
    found.lines.update(range(title, end))
    return end


def _is_subtitle(line: Line, title: Line, is_first: bool) -> bool:
    if _TITLE.fullmatch(line.text[:70]):
        return False
    if line.kind is Kind.HEADING:
        return line.level > title.level > 0
    is_bold = line.text.startswith("**") and line.text.endswith("**") and title.kind is Kind.HEADING
    introduces = is_first and line.kind is Kind.TEXT and not _INNER_MARKER.search(line.text)
    return is_bold or introduces or (len(line.text) < 40 and line.text.endswith((":", "：")))


def _belongs_in_list(lines: list[Line], index: int, certain: bool) -> bool:
    line = lines[index]
    labels, rest = _leading_labels(line.text)
    if labels or line.kind not in (Kind.TEXT, Kind.ITEM, Kind.TABLE_ROW):
        return bool(labels)
    has_url = _first_url(rest) is not None or _url_follows(lines, index)
    if _INNER_MARKER.search(rest) and not (has_url and line.number):
        return False
    if line.kind is not Kind.TEXT:
        return certain or (has_url and bool(line.number or not _is_linked_sentence(rest)))
    is_dated = certain and re.search(r"\((?:\d{4}[a-z]?|n\.d\.)[^()]{0,20}\)\.", rest[:300])
    return bool(is_dated) or (has_url and not _is_linked_sentence(rest))


def _is_linked_sentence(text: str) -> bool:
    """Tell a closing remark that holds a link from a bibliography entry."""
    opening = text.partition("[")[0].partition("http")[0]
    return text.endswith((".", "。")) and bool(
        re.match(r"\w+(?: [a-z]+,?){3}|[^\x00-\x7f]{12}", opening[:200])
    )


def _is_entry_anywhere(lines: list[Line], index: int, found: References) -> bool:
    """A footnote, a link definition or `[n] ... URL` needs no title above it."""
    line = lines[index]
    if line.kind not in (Kind.TEXT, Kind.ITEM) or not (label := _LABEL.match(line.text)):
        return False
    if label["colon"] and (label[1].startswith("^") or _ONLY_URL.match(line.text[label.end() :].lstrip())):
        return True
    labels, rest = _leading_labels(line.text)
    if not labels or line.text.startswith("(", label.end()):
        return False
    return _first_url(rest) is not None or _url_follows(lines, index) or index - 1 in found.lines


def _read_entry(lines: list[Line], index: int, found: References) -> int:
    """Read one entry with the lines that continue it, and return the index after them."""
    first = lines[index]
    labels, rest = _leading_labels(first.text)
    if not labels and first.number:
        labels = [label_key(first.number)]
    elif not labels and (loose := _LOOSE_LABEL.match(rest)):
        labels = [label_key(loose[1])]
    url = _first_url(rest)
    end = index + 1
    while end < len(lines) and _continues(lines[end], first, url):
        url = url or _first_url(lines[end].text)
        end += 1
    found.entries.append(Entry(labels, url, first))
    found.lines.update(range(index, end))
    return end


def _continues(line: Line, first: Line, url: str | None) -> bool:
    if line.kind not in (Kind.TEXT, Kind.ITEM, Kind.CODE) or line.number or _leading_labels(line.text)[0]:
        return False
    if line.indent > first.indent:
        return True
    if line.kind is not Kind.TEXT:
        return False
    if _ONLY_URL.fullmatch(line.text):
        return url is None or url == _first_url(line.text)
    return url is None and not line.after_blank and not _LOOSE_LABEL.match(line.text)


def _read_untitled_list(lines: list[Line], found: References) -> None:
    """Take the last numbered list of links for the references, if markers need one or it ends the report."""
    end = len(lines)
    while end and not (lines[end - 1].number and _first_url(lines[end - 1].text)):
        end -= 1
    start = end
    while start and lines[start - 1].number and not _INNER_MARKER.search(lines[start - 1].text):
        start -= 1
        if lines[start].number == "1":
            break
    has_markers = any(_INNER_MARKER.search(line.text) for line in lines[:start] if line.kind is not Kind.CODE)
    only_links = start and end == len(lines) and all(_ONLY_URL.fullmatch(line.text) for line in lines[start:])
    if has_markers or only_links:
        while start < end:
            start = _read_entry(lines, start, found)


def _leading_labels(text: str) -> tuple[list[str], str]:
    labels: list[str] = []
    position = 0
    while label := _LABEL.match(text, position):
        if text.startswith("(", label.end()):  # a link: only [1](URL) is labelled
            return labels or labels_in(label[1], ()), text[position:]
        is_key = label["colon"] or re.fullmatch(r"0|\d{4,5}|[A-Za-z]+\d+[a-z]?", label[1])
        more = labels_in(label[1], ()) or ([label_key(label[1])] if is_key and not labels else [])
        if not more:
            break
        labels += more
        position = label.end()
    return labels, text[position:]


def _url_follows(lines: list[Line], index: int) -> bool:
    following = lines[index + 1] if index + 1 < len(lines) else None
    if following is None or following.number or _leading_labels(following.text)[0]:
        return False
    is_nested = following.kind is Kind.TEXT or following.indent > lines[index].indent
    return is_nested and bool(_ONLY_URL.fullmatch(following.text))


def _first_url(text: str) -> str | None:
    """Prefer a link's target to a bare URL, which may be part of a title, and both to a DOI."""
    bare = doi = None
    for target in _TARGET.finditer(text):
        if url := (link_url(target) if target["link"] else target["autolink"] or target["href"]):
            return url
        if target["bare"] and (bare is None or "://" not in bare):
            bare = unescape(trim_url(target["bare"], in_prose=False))
        elif target["doi"]:
            doi = doi or "https://doi.org/" + trim_url(target["doi"], in_prose=False)
    if bare is None and "://" in text and (other := _ANY_SCHEME.search(text)):
        bare = trim_url(other[0], in_prose=False)
    return bare or doi
