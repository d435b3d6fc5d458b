"""The words of an answer, the same however its numbers, dates and accents are spelled."""

import re
import unicodedata

from leadline.agent.common.text.numerals import NUMBER_WORDS, TENS, UNITS
from leadline.agent.common.text.terms import fold, words

_NUMBER = re.compile(
    r"\b(?:(?:{})[- ](?:{})|{})\b".format("|".join(TENS), "|".join(UNITS), "|".join(NUMBER_WORDS))
)
_HAN_DIGITS = {digit: n for n, digit in enumerate("一二三四五六七八九", 1)} | {"两": 2}
_HAN_PLACES = {"": 1, "十": 10, "百": 100, "千": 1000}
_HAN_NUMBER = re.compile(
    "(?=D|十)(?:D千零?)?(?:D百零?)?(?:D?十)?D?".replace("D", f"[{''.join(_HAN_DIGITS)}]")
)
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_DAY_FIRST = re.compile(
    r"\b(\d\d?) (?:of )?(january|february|march|april|may|june|july|august|september|october|november|december)\b"
)
_ARTICLES = frozenset({"a", "an", "the"})


def tokens_of(text: str) -> list[str]:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", fold(text)))
    text = _NUMBER.sub(
        lambda number: str(sum(NUMBER_WORDS[word] for word in re.split("[- ]", number[0]))), text
    )
    text = _DAY_FIRST.sub(r"\2 \1", _ORDINAL.sub("", _HAN_NUMBER.sub(_in_digits, text)))
    found = [word.replace(",", "") for word in words(text)]
    return [word for word in found if word not in _ARTICLES] or found


def _in_digits(number: re.Match[str]) -> str:
    parts = re.findall("([^十百千零]?)([十百千]?)", number[0])
    return (
        f" {sum(_HAN_DIGITS.get(digit, 1) * _HAN_PLACES[place] for digit, place in parts if digit or place)} "
    )
