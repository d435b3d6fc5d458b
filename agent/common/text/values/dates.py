"""Reads the dates of a text. A year alone is a number like any other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from leadline.agent.common.text.values.figures import ORDINAL, number_of, same_length_fold

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = r"\b(?:{}|sept|{})\b\.?".format("|".join(_MONTHS), "|".join(name[:3] for name in _MONTHS))
_DAY = rf"(?P<day>\d\d?(?![\d%]|[.,]\d)|\b{ORDINAL})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_HAN = r"[\d〇零一二三四五六七八九十]"
_TIME = r"(?:[ t]00:00(?::00)?(?:\.0+)?z?)?"  # a spreadsheet's midnight
_FORMS = tuple(
    map(
        re.compile,
        (
            rf"(?<![\d.]){_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d){_TIME}",
            rf"(?<![\d./-])(?P<either>\d\d?)(?P<by>[-/.])(?P<other>\d\d?)(?P=by)(?P<year>\d{{4}}|(?<=/)\d\d)(?!\d){_TIME}",
            rf"(?<!\d)(?P<day>\d\d?)-(?P<month>{_MONTH})-(?P<year>\d{{4}}|\d\d)(?!\d)",
            rf"(?<![\d.,]){_DAY} (?:of )?(?P<month>{_MONTH})(?:,? {_YEAR})?",
            rf"(?P<month>{_MONTH}) (?:the )?{_DAY}\b(?:(?: ?, ?| ){_YEAR})?",
            rf"(?P<month>{_MONTH}),? (?:of )?{_YEAR}",
            rf"(?:(?P<year>{_HAN}{{4}}) ?年 ?)?(?P<month>{_HAN}{{1,2}}) ?月(?: ?(?P<day>{_HAN}{{1,3}}) ?[日号])?",
        ),
    )
)

Day = tuple[int, int, int]  # year, month and day, with 0 for one that is not given


class Date(NamedTuple):
    start: int
    end: int
    readings: tuple[Day, ...]  # 03/04/1987 has two


def read_dates(text: str) -> list[Date]:
    text, dates = same_length_fold(text), []
    for form in _FORMS:
        found = [Date(*each.span(), days) for each in form.finditer(text) if (days := tuple(_days(each)))]
        dates += found
        letters = list(text) if found else []
        for start, end, _ in found:  # so that a later form does not read a part of it again
            letters[start:end] = "\0" * (end - start)
        text = "".join(letters) or text
    return sorted(dates)


def _days(found: re.Match[str]) -> Iterator[Day]:
    parts = {name: _number(value) for name, value in found.groupdict("").items()}
    years = [parts["year"] + century for century in ((1900, 2000) if len(found["year"] or "") == 2 else (0,))]
    if "either" in parts:
        orders = [(parts["either"], parts["other"]), (parts["other"], parts["either"])]
    else:
        orders = [(parts["month"], parts.get("day", 0))]
    return ((year, month, day) for year in years for month, day in orders if 0 < month <= 12 and day <= 31)


def _number(part: str) -> int:
    named = (number for number, name in enumerate(_MONTHS, 1) if name[:3] == part[:3])
    return next(named, 0) or int(number_of(part))
