"""Which of a file's columns holds which field."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from leadline.agent.common.text.terms import fold
from leadline.agent.errors import InputError


class MissingColumn(InputError):
    """A file has no column for a field that is required."""


@lru_cache(maxsize=1024)
def plain_name(column: str) -> str:
    """Make `Key Points`, `key_points` and `keyPoints` the same."""
    return re.sub(r"[\W_]+", "", fold(column))


def is_set_aside(column: str) -> bool:
    return column.startswith("_") or "._" in column


def quote_names(names: Iterable[str], most: int = 12) -> str:
    """Quote names from a file for a message."""
    quoted = [repr(name[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


@dataclass(frozen=True)
class Columns:
    """Each field with its usual other names. A column with the field's own name wins over those."""

    names: Mapping[str, Sequence[str]]
    required: Sequence[str] = ()
    weak: Sequence[str] = ()  # names that count only where no other column holds the field
    wrappers: Sequence[str] = ()  # columns that hold further columns: `inputs.question` is `question`
    groups: Sequence[str] = ()  # keys under which a row holds the real rows
    shared: Sequence[str] = ()  # keys beside a list of rows that apply to each of them

    @cached_property
    def _fields(self) -> dict[str, str]:
        others = {plain_name(name): field for field, names in self.names.items() for name in names}
        return others | {plain_name(field): field for field in self.names}

    def bare_name(self, column: str) -> str:
        """Return the plain name without the wrappers around it."""
        head, _, rest = column.partition(".")
        return self.bare_name(rest) if rest and plain_name(head) in self.wrappers else plain_name(column)

    def field_of(self, column: str) -> str | None:
        """A name that starts with `_` is left out, but for the `_id` of database exports."""
        field = self._fields.get(self.bare_name(column))
        return None if is_set_aside(column) and field != "id" else field

    def fields_in(self, header: Iterable[str]) -> set[str]:
        return {field for column in header if (field := self.field_of(column))}

    def match(self, header: Sequence[str], where: str) -> dict[str, str]:
        """Return the field of each column that holds one."""
        candidates: dict[str, list[str]] = {}
        for column in header:
            if field := self.field_of(column):
                candidates.setdefault(field, []).append(column)
        if missing := [field for field in self.required if field not in candidates]:
            raise self.missing(missing[0], header, where)
        matched = {}
        for field, found in candidates.items():
            own = [column for column in found if self.bare_name(column) == plain_name(field)]
            best = own or [column for column in found if self.bare_name(column) not in self.weak] or found
            if len(best) > 1:
                raise InputError(
                    f"{where}: the columns {quote_names(best)} could each be the {field}. "
                    f"Name one of them '{field}', and rename or remove the rest."
                )
            matched[best[0]] = field
        return matched

    def missing(self, field: str, header: Iterable[str], where: str) -> MissingColumn:
        return MissingColumn(
            f"{where} has no {field}: it has {quote_names(header) or 'nothing'}. "
            f"Name a column one of {quote_names([field, *self.names[field]], most=20)}."
        )
