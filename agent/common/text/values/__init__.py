"""Numbers, units and dates, compared by value. The citation check and the grading of answers share it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, product

from leadline.agent.common.files.dates import iso_date
from leadline.agent.common.text.values.dates import Date, read_dates
from leadline.agent.common.text.values.figures import Figure, Reading, read_figures

_RANGE = re.compile(r" ?[-–/~到至] ?| (?:to|and|or) ")
_LIST_NUMBER = re.compile(r"[(（:;,，。 ]?\d[)）]")


class Values:
    """The figures and dates that a text states."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.figures = list(read_figures(text))
        for at, (low, high) in enumerate(pairwise(list(self.figures))):
            if _RANGE.fullmatch(text, low.end, high.start):
                self.figures[at : at + 2] = _as_range(self.figures[at], high)

    @cached_property
    def dates(self) -> list[Date]:
        return read_dates(self.text)

    def __iter__(self) -> Iterator[Figure | Date]:
        """Yield the dates and the figures that are no part of one, in the text's order."""
        taken = {at for start, end, _ in self.dates for at in range(start, end)}
        alone = [figure for figure in self.figures if figure.end - 1 not in taken]
        found: list[Figure | Date] = [*self.dates, *alone]
        yield from sorted(found, key=lambda value: value.start)

    def find(self, value: Figure | Date) -> Figure | Date | None:
        """Return one of the text's own that bears out `value`: the same, or one that it fairly rounds."""
        if isinstance(value, Date):
            return next((own for own in self.dates if _is_within(own, value)), None)
        for ours in value.readings:
            for near in (ours.value, ours.in_base_unit().value):
                low, high = sorted((near * Decimal("0.9"), near * Decimal("1.1")))
                for at in range(bisect_left(self._by_size, (low,)), len(self._by_size)):
                    size, position = self._by_size[at]
                    if size > high:
                        break
                    own = self.figures[position]
                    if any(_agree(ours, theirs, value.is_rough) for theirs in own.readings):
                        return own
        return None

    @cached_property
    def _by_size(self) -> list[tuple[Decimal, int]]:
        return sorted(
            (size, position)
            for position, figure in enumerate(self.figures)
            for reading in figure.readings
            for size in {reading.value, reading.in_base_unit().value}
        )


def _as_range(low: Figure, high: Figure) -> tuple[Figure, Figure]:
    """The ends of a range share what is written once: "5 to 10 million", "2019-20"."""
    first, last = low.readings[0], high.readings[0]
    if low.scale == 1 < high.scale and first.value * high.scale < last.value:
        scaled = Reading(first.value * high.scale, first.step * high.scale, last.unit)
        return low._replace(readings=(*low.readings, scaled)), high
    if low.end - low.start == 4 and high.end - high.start == 2 and 1000 < first.value < 2100:
        year = Reading(first.value // 100 * 100 + last.value, Decimal(1))
        return low, high._replace(readings=(*high.readings, year))
    return low, high


def is_same(own: Figure | Date, value: Figure | Date) -> bool:
    """Whether `own` bears out `value`, its sign included."""
    if isinstance(own, Date) or isinstance(value, Date):
        return isinstance(own, Date) and isinstance(value, Date) and _is_within(own, value)
    pairs = product(value.readings, own.readings)
    return own.is_negative == value.is_negative and any(_agree(*pair, value.is_rough) for pair in pairs)


def rounds_closely(own: Figure | Date, value: Figure | Date) -> bool:
    """Whether `own` is `value` rounded by less than 1%, as 225 is 224.7."""
    if isinstance(own, Date) or isinstance(value, Date):
        return False
    close = tuple(each._replace(step=min(each.step, each.value / 50)) for each in own.readings)
    return is_same(value, own._replace(readings=close, is_rough=False))


def _is_within(exact: Date, wide: Date) -> bool:
    return any(
        all(wanted in (0, given) for wanted, given in zip(ours, theirs, strict=True))
        for ours in wide.readings
        for theirs in exact.readings
    )


def _agree(ours: Reading, theirs: Reading, is_rough: bool) -> bool:
    if ours.unit and theirs.unit:
        if ours.unit.dimension != theirs.unit.dimension:
            return False
        return _rounds(ours.in_base_unit(), theirs.in_base_unit().value, is_rough)
    unit = ours.unit or theirs.unit
    if unit and unit.dimension == "ratio" and ours.in_base_unit().value == theirs.in_base_unit().value:
        return True  # a spreadsheet holds 25% as 0.25
    return _rounds(ours, theirs.value, is_rough)


def _rounds(written: Reading, exact: Decimal, is_rough: bool) -> bool:
    gap, size = abs(written.value - exact), abs(written.value)
    return not gap or gap < (min(written.step, size / 10) if is_rough else min(written.step / 2, size / 20))


def missing_numbers(claim: str, stated: Values) -> list[str]:
    """Return the claim's figures that are not among `stated`, nor a fair rounding of one."""
    ours = Values(claim)
    settled = {at for own in ours.dates if stated.find(own) for at in range(own.start, own.end)}
    return [
        claim[figure.start : figure.end]
        for figure in ours.figures
        # Small numbers in words are mostly idiom, or a count that the writer made.
        if not (figure.in_words and figure.readings[0].value <= 10)
        and not _LIST_NUMBER.fullmatch(claim, max(figure.start - 1, 0), figure.end + 1)
        and figure.end - 1 not in settled
        and not stated.find(figure)
    ]


def respell(claim: str, passage: str) -> str:
    """Write the claim's values as the passage does, for a model that reads words well and cannot convert."""
    stated = Values(passage)
    for value in reversed(list(Values(claim))):
        if (same := _find_equal(value, stated)) and _is_like(value, same):
            claim = claim[: value.start] + passage[same.start : same.end] + claim[value.end :]
    return claim


def _find_equal(value: Figure | Date, stated: Values) -> Figure | Date | None:
    if isinstance(value, Date):
        return next((own for own in stated.dates if set(own.readings) & set(value.readings)), None)
    # "Over 5,000" does not become "over 5,200".
    exact = (
        tuple(each._replace(step=Decimal(0)) for each in value.readings) if value.is_rough else value.readings
    )
    return stated.find(value._replace(readings=exact))


def _is_like(ours: Figure | Date, theirs: Figure | Date) -> bool:
    """Whether one can stand in for the other, with no sign or unit gained or lost."""
    if isinstance(ours, Date) or isinstance(theirs, Date):
        return True
    has_units = [any(reading.unit for reading in figure.readings) for figure in (ours, theirs)]
    # A model knows small numbers, and the same one may be anything: "third-party", "2008/10/02".
    is_small = ours.readings[0].value <= 12
    return (
        ours.is_negative == theirs.is_negative
        and has_units[0] == has_units[1]
        and (has_units[0] or not is_small)
    )


def spreadsheet_spellings(answer: str) -> list[str]:
    """Return what a cell may have meant: pandas makes 1987.0 of a year, and Excel 31850 of a day."""
    answer = re.sub(r"^(-?\d+)\.0$", r"\1", answer.strip())
    if re.fullmatch(r"\d{5}|\d{4}-\d\d-\d\d(?:[ T]00:00\S*)?", answer) and (iso := iso_date(answer)):
        day = date.fromisoformat(iso)
        return [*[answer] * answer.isdigit(), f"{day.day} {day:%B} {day.year}"]
    return [answer]
