"""Programs write today's date into their prompts, where the run's `as_of` belongs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from itertools import product

_WEEKDAYS = ("", "{0:%a} ", "{0:%a}, ", "{0:%A} ", "{0:%A}, ")
_ORDERS = ("MONTH DAY, {0.year}", "MONTH DAY {0.year}", "DAY MONTH {0.year}")
_STYLES = (
    *("{0:%Y-%m-%d}", "{0:%Y/%m/%d}", "{0.year}年{0.month}月{0.day}日", "{0.year}年{0:%m}月{0:%d}日"),
    *(
        weekday + order.replace("MONTH", month).replace("DAY", day)
        for weekday, order, month, day in product(
            _WEEKDAYS, _ORDERS, ("{0:%b}", "{0:%B}"), ("{0:%d}", "{0.day}")
        )
    ),
)
_CONTEXT = 12  # characters beside a date that show it to be quoted


def move_dates(text: str, todays: Iterable[date], as_of: date, quoted: Sequence[str]) -> str:
    """Rewrite today's date as `as_of`, in the same style, except where it is copied from one of `quoted`."""
    for today in sorted(set(todays) - {as_of}):
        text = _replace(text, dict(zip(_spell(today), _spell(as_of), strict=True)), quoted)
    return text


def standardize_date(text: str, day: date) -> str:
    """Write one day in one style: "May 12" does not show whether its writer abbreviates months or pads days."""
    return _replace(text, dict.fromkeys(_spell(day), day.isoformat()), ())


@lru_cache(8)
def _spell(day: date) -> tuple[str, ...]:
    return tuple(style.format(day) for style in _STYLES)


def _replace(text: str, changes: Mapping[str, str], quoted: Sequence[str]) -> str:
    def change(found: re.Match[str]) -> str:
        start, end = found.span()
        sides = [text[max(start - _CONTEXT, 0) : end], text[start : end + _CONTEXT]]
        is_quoted = any(side in source for side in sides if side != found[0] for source in quoted)
        return found[0] if is_quoted else changes[found[0]]

    if not (present := sorted((old for old in changes if old in text), key=len, reverse=True)):
        return text
    return re.sub(rf"(?<!\d)(?:{'|'.join(map(re.escape, present))})(?!\d)", change, text)
