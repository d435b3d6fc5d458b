"""What a pair of brackets cites, if anything."""

import re
from collections.abc import Container
from functools import lru_cache

from leadline.agent.common.text.terms import STOP_WORDS, fold

MAX_LABELS = 50
SOURCE = (
    r"(?:sources?|refs?|references?|citations?|quellen?|fuentes?|font[ei]s?|bron|źródło|источник"
    r"|来源|來源|文献|资料|出典|출처|स्रोत)"
)
_PREFIX = (
    rf"(?:\^|#|(?:{SOURCE}|cite|doc(?:ument)?|web(?:page)?|post|(?:attached_)?file|id|ev|s)[ _:.-]{{0,2}})"
)
_NUMBERED = re.compile(rf"{_PREFIX}?(\d{{1,5}})(?: ?[-–—~‑−] ?{_PREFIX}?(\d{{1,5}}))?\^?")
_SEPARATOR = re.compile(r"[,;、،&]|\band\b|(?<=\d) (?=\d)")
_LOCATOR = re.compile(
    r"(?::\d{1,4})?†.*|(?<=\d)[,:] ?(?:pp?\.|[sс]\.|pages?|sec\.|ch\.|§|table|fig\.?) ?[\d.–-]+$"
)
_NAME = re.compile(r"[A-Za-z\d_.]*+")
_CODE_NAME = re.compile(
    r"[a-z]|\w*[a-z]_\w+|arr|args|argv|df|lst|nums|[a-z]+\.(?!com|org|net|gov|edu)[a-z_]{3,}"
)
_COMMON_NAME = re.compile(
    r"(?:array|buffer|cell|col|column|data|element|field|grid|item|key|line|list|match|matrix|output"
    r"|record|result|row|shape|token|tuple|value|vector|word)s?|[a-z]{2,}[A-Z][a-z]+\w*|[A-Z]|[a-z]+\d"
)
_CODE_TALK = re.compile(
    r"(?i)`|\w\(\)| = |\b(?:access|call|code|element|expression|function|index|loop|print|read(?!ing)|return|script"
    r"|variable|python|numpy|slice|javascript)(?:e?s|ing)?\b"
)
_CODE_AFTER = re.compile(r" ?=|\.?[a-z_]")  # also a chemical name: calix[4]arene
_DETERMINERS = ("the", "these", "those", "its", "their", "our", "such", "some", "both")
_VERB = re.compile(r" (?:is|[a-z]{3,}s) ")
_SUBSCRIPTS = re.compile(r"(?:\[(?:\d{1,3}|[ijkn]|\"\w++\"|'\w++')\])++")
_SPACED = re.compile(r"\[(?<=[^\s*-] \[)\d")
_ATTACHED = re.compile(r"\[(?<=[.,。]\[)\d|\[(?<=\w\[)\d++\](?:\[\d++\])*+[.,;。]")  # at a clause's end
_INTERVAL = re.compile(
    r"(?:\b(?:in|on|over|within|to) the (?:range|interval)(?: of)?"
    r"|\b(?:between|[Tt]he list|(?:array|vector|tuple|has shape)(?: is)?)|∈|=|区间) ?$"
)


@lru_cache(maxsize=1024)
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
    labels = [content] if content in known else _listed_labels(content, known)
    return [] if "," in content and content[:1].isdigit() and _INTERVAL.search(before) else labels


def spaces_its_markers(markdown: str) -> bool:
    """Tell whether a report writes "dam [1]" rather than "dam[1]"."""
    return len(_SPACED.findall(markdown)) * 2 >= max(len(_ATTACHED.findall(markdown)), 1)


def subscripts_at(text: str, start: int, is_spaced: bool) -> str:
    """Return the brackets at `start` if they index a variable, as in `rows[1]`, and so cite nothing.

    A name that only code has settles it. Any other needs two more signs, since "dam[1]" is a citation.
    """
    if not text[start - 1 : start].isalnum() or not (found := _SUBSCRIPTS.match(text, start)):
        return ""
    before, after = text[max(start - 60, 0) : start], text[found.end() : found.end() + 60]
    backwards = _NAME.match(before[::-1])
    name = backwards[0][::-1] if backwards else ""
    if not (name[:1].islower() or len(name) == 1) or before.removesuffix(name)[-1:] not in " (=*":
        return ""
    if _CODE_NAME.fullmatch(name) or _CODE_AFTER.match(after) or not found[0][1].isdigit():
        return found[0]
    sentence = before.rpartition(". ")[2] + " " + after.partition(". ")[0]
    # A variable stands alone, as in "is rows[1]", while "these results[2]" and "mixed results[2]." are nouns.
    earlier, previous = ["", "", *before.removesuffix(name).lower().split()][-2:]
    is_modified = previous.isalpha() and previous not in STOP_WORDS
    is_noun = previous in _DETERMINERS or (is_modified and (earlier in _DETERMINERS or after[:1] != " "))
    is_variable = not is_noun and (_COMMON_NAME.fullmatch(name) or (is_spaced and _VERB.match(after)))
    signs = [is_variable, _CODE_TALK.search(sentence)]
    is_index = any(signs) if is_spaced else all(signs) and after.startswith(" ")
    return found[0] if is_index else ""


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
