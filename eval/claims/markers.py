"""What a pair of brackets cites, if anything."""

import re
from collections.abc import Container

from leadline.agent.common.text.terms import fold

MAX_LABELS = 50
_PREFIX = r"(?:\^|#|(?:sources?|refs?|references?|cite|citation|doc|web|id|ev|s|来源|文献|资料)[ _:.-]{0,2})"
_NUMBERED = re.compile(rf"{_PREFIX}?(\d{{1,5}})(?: ?[-–—~‑−] ?{_PREFIX}?(\d{{1,5}}))?")
_PLAIN = re.compile("[1-9][0-9]{0,2}")
_SEPARATOR = re.compile(r"[,;、&]|\band\b|(?<=\d) (?=\d)")
_LOCATOR = re.compile(r"(?::\d{1,4})?†.*|(?<=\d)[,:] ?(?:pp?\.|pages?|sec\.|ch\.|§|table|fig\.?) ?[\d.–-]+$")
_INDEXED_NAME = re.compile(r"(?:(?<![\w'’/.-])[a-z]|[a-z]_[a-z]+|\b(?:arr|argv|args))$")
_INTERVAL = re.compile(r"(?:\b(?:in|on|over|within|to) the (?:range|interval)(?: of)?|∈|=|区间) ?$")


def label_key(label: str) -> str:
    """Spell a label one way, so that `[^1]`, `［1］` and `id_1` all find the entry `1.`."""
    if label.isascii() and label.isdigit():
        return label.lstrip("0") or "0"
    label = " ".join(fold(label).split())
    numbered = _NUMBERED.fullmatch(label)
    return str(int(numbered[1])) if numbered and not numbered[2] else label.removeprefix("^")


def labels_in(content: str, known: Container[str], before: str = "") -> list[str]:
    """Return the labels that `[content]` cites after the text `before`; none if it is not a marker."""
    if len(content) > 400:
        return []
    labels = [content] if content in known or _PLAIN.fullmatch(content) else _listed_labels(content, known)
    if labels and content[:1].isdigit():
        is_index = len(labels) == 1 and before[-1:].islower() and _INDEXED_NAME.search(before)
        is_interval = len(labels) == 2 and _INTERVAL.search(before)
        if is_index or is_interval:
            return []
    return labels


def _listed_labels(content: str, known: Container[str]) -> list[str]:
    if (whole := label_key(content)) in known:
        return [whole]
    if content.startswith("^") and " " not in content and "," not in content:
        return [whole] if whole else []
    labels: list[str] = []
    for part in filter(None, map(str.strip, _SEPARATOR.split(_LOCATOR.sub("", fold(content))))):
        found = [label] if (label := label_key(part)) in known else _numbers(part)
        # Zero and years cite only if listed: [0, 1] is an interval, [2024] a date and [1,000] a number.
        if not found or (part[0] == "0" and part != "0" and labels):
            return []
        if part[0].isdigit() and any(n not in known and (n == "0" or len(n) > 3) for n in found):
            return []
        labels += found
    return labels if len(labels) <= MAX_LABELS else []


def _numbers(part: str) -> list[str]:
    numbered = _NUMBERED.fullmatch(part)
    if not numbered:
        return []
    first, last = int(numbered[1]), int(numbered[2] or numbered[1])
    return [str(number) for number in range(first, last + 1)] if last - first < MAX_LABELS else []
