"""The words of an answer, the same however its numbers, dates and accents are spelled."""

import re
import unicodedata

from leadline.agent.common.text.terms import fold, words
from leadline.agent.common.text.values import Values

_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_DAY_FIRST = re.compile(
    r"\b(\d\d?) (?:of )?(january|february|march|april|may|june|july|august|september|october|november|december)\b"
)
_ARTICLES = frozenset({"a", "an", "the"})


def tokens_of(text: str) -> list[str]:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", fold(text)))
    text = _DAY_FIRST.sub(r"\2 \1", _ORDINAL.sub("", text))
    for figure in reversed(Values(text).figures):
        if figure.in_words and text[figure.start : figure.end] != "first":
            text = f"{text[: figure.start]} {figure.readings[0].value} {text[figure.end :]}"
    found = [word.replace(",", "") for word in words(text)]
    return [word for word in found if word not in _ARTICLES] or found
