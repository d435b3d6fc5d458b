"""One entry of a reference list: its labels and its URL."""

import re
from dataclasses import dataclass
from functools import lru_cache

from leadline.eval.claims.inline import LINK, link_url, written_url
from leadline.eval.claims.lines import Line, LineKind
from leadline.eval.claims.markers import SOURCE, label_key, labels_in
from leadline.eval.claims.urls import BARE_URL, trim_url

_MARKUP = r"(?:[*|\s]++|</?[a-z]++(?:\s[^<>]*+)?>)*+"  # such as an anchor for links to land on
LABEL = re.compile(
    rf"{_MARKUP}\\?[\[【［〔]{{1,2}}([^\[\]【】［］〔〕\\]{{1,80}}+)\\?[\]】］〕]{{1,2}}+\**+(?P<colon>[:：])?"
)
INNER_MARKER = re.compile(r"[\[【［]\^?\d{1,3}(?:[,–-] ?\d{1,3})*+[\]】］](?![(\]])")
SURNAME_FIRST = re.compile(r"[\w'’ -]{2,30}+(?:, [^\W\da-zа-я]|(?<= [A-Z])[.,])")
_FIELD = re.compile(r"\**+\w{1,12}+(?: \w{1,8}+)?\**+[:：]\**+ ")  # "Published: 2020"
_KEY = re.compile(r"0|\d{4,5}|[A-Za-z]+\d+[a-z]?")
_LOOSE_LABEL = re.compile(
    rf"{_MARKUP}(?:[(（^]|{SOURCE} ?)?(\d{{1,3}}(?=[\s)）:：.|<*^\\])|[⁰¹²³⁴⁵⁶⁷⁸⁹]{{1,3}}|[①-⑳]"
    r"|[A-Z]\d{1,3}(?=\**+ ?[):.|]))",  # also a key, such as S1
    re.IGNORECASE,
)
_TARGET = re.compile(
    rf"(?=[\[\\<hfcwdD])(?:\\.|(?P<link>{LINK})|<(?P<autolink>[a-zA-Z][\w+.-]*+://[^<>]*+)>"
    rf"|href=[\"'](?P<href>\w++://[^\"'<>]++)|(?P<bare>{BARE_URL})|(?:doi|DOI): ?(?P<doi>10\.\d++/\S++))"
)
_ANY_SCHEME = re.compile(r"(?<![\w+.-])[a-z][\w+.-]*+://\S++")
ONLY_URL = re.compile(
    rf"(?:\**+\w{{1,12}}+(?: \w{{1,8}}+)?\**+ ?[:：]\**+(?!//)\s*+)?(?:<?\w++://\S++|{LINK})"  # "URL: ..."
)
_NAMES = (
    r"(?:[^\W\da-zа-я][\w'’-]*+|v[ao]n|de[rln]?|d[aiu]|et al|and|und|et|of|for|on|the|[yи]|[\s.,&()，、])"
)
_AUTHOR_AND_YEAR = re.compile(
    rf"\**+(?=[^\W\d]){_NAMES}{{1,80}}+(?:(?<=\()|(?<=[.,] ))(?:(?:19|20)\d\d[a-z]?|n\.d\.)(?:, [^()]{{1,20}}+)?"
    r"(?:\)\**+[.,:]? |[.,] )(?![a-z]++ )"
)
_REST_OF_URL = re.compile(r"(?!\w++://|www\.)[a-z\d/?#&%_.=-][\w/?#&%.=+~-]*+")


@dataclass(slots=True)
class ReferenceEntry:
    labels: list[str]
    url: str | None
    line: Line
    text: str  # with the lines that continue it


def read_entry(lines: list[Line], index: int) -> tuple[ReferenceEntry, int]:
    """Read one entry with the lines that continue it, and give the index after them too."""
    first = lines[index]
    labels, rest = leading_labels(first.text)
    if not labels and first.number:
        labels = [label_key(first.number)]
    elif not labels and (loose := _LOOSE_LABEL.match(rest)):
        labels = [label_key(loose[1])]
    url = first_url(rest) or (first_url(first.text) if first.text.startswith("<") else None)
    end = index + 1
    while end < len(lines):
        above, line = lines[end - 1], lines[end]
        begun = url or above.text.rpartition(" ")[2]
        if "://" in begun and above.text.endswith(begun) and _is_rest_of_url(line, begun):
            url = begun + trim_url(line.text)
        elif _continues(line, first, url):
            url = url or first_url(line.text)
        else:
            break
        end += 1
    return ReferenceEntry(labels, url, first, "\n".join(line.text for line in lines[index:end])), end


def number_items(entries: list[ReferenceEntry]) -> None:
    """Markdown and HTML number these lists by themselves."""
    if all(e.line.number == "1" or (not e.labels and e.line.text.startswith("<li")) for e in entries):
        for number, entry in enumerate(entries, 1):
            entry.labels = [str(number)]


def opens_with_author(text: str) -> bool:
    """Tell "Lee, A. (2020). Dams" and "Lee, Ann. 2020. Dams" from a sentence."""
    return bool(_AUTHOR_AND_YEAR.match(text, 0, 400))


def _is_rest_of_url(line: Line, url: str) -> bool:
    is_token = line.kind is LineKind.TEXT and not line.after_blank and _REST_OF_URL.fullmatch(line.text)
    return bool(is_token) and len(url) < 2000 and (url[-1] in "-_/=?&" or not line.text.isalnum())


def _continues(line: Line, first: Line, url: str | None) -> bool:
    if (
        line.kind not in (LineKind.TEXT, LineKind.ITEM, LineKind.CODE)
        or line.number
        or leading_labels(line.text)[0]
    ):
        return False
    is_field = _FIELD.match(line.text) and (first.number or is_labelled(first)) and not is_labelled(line)
    if line.indent > first.indent or (is_field and (not line.after_blank or first.kind is LineKind.HEADING)):
        return True
    if line.kind is not LineKind.TEXT:
        return False
    if ONLY_URL.fullmatch(line.text):
        return url is None or url == first_url(line.text)
    if line.after_blank or _LOOSE_LABEL.match(line.text):
        return False
    if opens_with_author(line.text) and not (first.number or is_labelled(first)):
        return False
    return url is None or (first_url(line.text) is None and not line.text[0].isupper())


@lru_cache(maxsize=4)  # several rules ask about each line
def leading_labels(text: str) -> tuple[list[str], str]:
    labels: list[str] = []
    position = 0
    while label := LABEL.match(text, position):
        if text.startswith("(", label.end()):  # a link: only [1](URL) is labelled
            return labels or labels_in(label[1], ()), text[position:]
        is_key = label["colon"] or _KEY.fullmatch(label[1])
        more = labels_in(label[1], ()) or ([label_key(label[1])] if is_key and not labels else [])
        if not more:
            break
        labels += more
        position = label.end()
    return labels, text[position:]


def is_labelled(line: Line) -> bool:
    return bool(leading_labels(line.text)[0] or _LOOSE_LABEL.match(line.text))


def url_follows(lines: list[Line], index: int) -> bool:
    following = lines[index + 1] if index + 1 < len(lines) else None
    if following is None or following.number or leading_labels(following.text)[0]:
        return False
    is_nested = (
        following.kind is LineKind.TEXT or following.indent > lines[index].indent or lines[index].level > 0
    )
    return is_nested and bool(ONLY_URL.fullmatch(following.text))


@lru_cache(maxsize=4)  # a line is asked whether it is an entry, and then read
def first_url(text: str) -> str | None:
    """Prefer a link's target to a bare URL, which may be part of a title, and both to a DOI."""
    bare = doi = None
    for target in _TARGET.finditer(text):
        if url := (link_url(target) if target["link"] else target["autolink"] or target["href"]):
            return url
        if target["bare"] and (bare is None or bare.startswith("www.")):
            bare = trim_url(target["bare"])
        elif target["doi"]:
            doi = doi or "https://doi.org/" + trim_url(target["doi"])
    if bare is None and "://" in text and (other := _ANY_SCHEME.search(text)):
        bare = trim_url(other[0])
    return written_url(bare) if bare else doi
