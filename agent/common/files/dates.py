"""Dates as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

_SPELLINGS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y"),
)
_TIME_OF_DAY = re.compile(r"[ T]\d{1,2}:\d\d.*")
_SPREADSHEET_EPOCH = date(1899, 12, 30)


def iso_date(text: str) -> str | None:
    """Return None for what is not one certain day, such as 01/02/2024."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).date().isoformat()
    if re.fullmatch(r"\d{5}", text):
        return (_SPREADSHEET_EPOCH + timedelta(days=int(text))).isoformat()
    day = _TIME_OF_DAY.sub("", text[:80]).replace(",", "")
    readings = set()
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            readings.add(datetime.strptime(day, spelling).date().isoformat())
    return readings.pop() if len(readings) == 1 else None
