"""Filtering, sorting and paging, as the URL asks for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

T = TypeVar("T")


class Query(BaseModel, frozen=True):
    q: str = ""
    show: str = ""
    sort: str = ""  # a column, after "-" for the largest first
    page: int = 0

    def finds(self, *texts: str) -> bool:
        if not self.q:
            return True
        text = " ".join(texts).casefold()
        return all(word in text for word in self.q.casefold().split())

    def but(self, **changes: object) -> dict[str, object]:
        return self.model_dump() | {"page": 0} | changes


@dataclass(frozen=True)
class Listing(Generic[T]):
    rows: Sequence[T]
    total: int
    first: int  # the place of the first row, from 0
    page: int
    query: Query


def list_rows(
    rows: Sequence[T], query: Query, columns: Mapping[str, Callable[[T], Any]], size: int
) -> Listing[T]:
    """A row with no value comes last in either direction."""
    if value := columns.get(query.sort.removeprefix("-")):
        known = sorted(
            (row for row in rows if value(row) is not None), key=value, reverse=query.sort[0] == "-"
        )
        rows = [*known, *(row for row in rows if value(row) is None)]
    page = max(min(query.page, (len(rows) - 1) // max(size, 1)), 0)
    return Listing(rows[page * size : (page + 1) * size], len(rows), page * size, page, query)
