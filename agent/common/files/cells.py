"""One row, and its cells read as text, lists, numbers or booleans."""

import ast
import dataclasses
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time

from leadline.agent.errors import InputError

# Decimals stay text, so that 1.10 is not 1.1. Python's own NaN means an empty cell.
JSON = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None)

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_PRINTED_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED})\s*(?:,\s*)?)+\]")  # as pandas and NumPy write one
_PRINTED_MAPPING = re.compile(r"""\[?\s*\{\s*['"]""")
_BULLET = re.compile(r"^[-*•]\s+")
_FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "是"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0", "否"), False
)


@dataclass(frozen=True)
class BrokenCell:
    """A spreadsheet's `#REF!` or the like, which matters only if the cell is read."""

    problem: str


def is_blank(value: object) -> bool:
    return value is None or value == [] or (isinstance(value, str) and not value.strip())


def cell_text(value: object) -> str:
    """Spell a single value as a person would have typed it."""
    if isinstance(value, str):
        value = value.replace("_x000D_", "\r")  # as Excel stores a carriage return
        # Half a surrogate pair is valid in JSON, and cannot be stored or sent.
        return value.encode(errors="replace").decode().replace("\r\n", "\n").replace("\xa0", " ").strip()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.15g}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def cell_data(value: object) -> object:
    """Read back a list or mapping that was saved as text, in JSON or as Python prints it. Empty is None."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return value if text else None
    with suppress(ValueError, RecursionError):
        return JSON.decode(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if _PRINTED_LIST.fullmatch(text):
            return [ast.literal_eval(item) for item in re.findall(_QUOTED, text)]
        if _PRINTED_MAPPING.match(text):
            return ast.literal_eval(_ArraysAsLists().visit(ast.parse(text, mode="eval")))
    return value


class _ArraysAsLists(ast.NodeTransformer):
    """pandas prints a list inside a mapping as `array([...], dtype=object)`."""

    def visit_Call(self, node: ast.Call) -> object:
        return self.visit(node.args[0]) if ast.unparse(node.func) == "array" and node.args else node


@dataclass(frozen=True)
class InputRow:
    """`values` has the fields that the file has, by their own names; `others` has the remaining columns."""

    values: Mapping[str, object]
    others: Mapping[str, object]
    where: str
    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)  # each field's name in the file

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}")

    def text(self, field: str) -> str:
        """Return the cell without surrounding space, or "" where it is empty or absent."""
        return self._single(field, self.values[field]) if field in self.values else ""

    def texts(self, field: str) -> tuple[str, ...]:
        """Read a list, JSON in a cell, one item a line, or items between `|`. Commas never separate."""
        value = self.data(field)
        if value is None:
            return ()
        if isinstance(value, str):
            lines = value.strip().split("\n")
            value = [_BULLET.sub("", line.strip()) for line in lines] if len(lines) > 1 else value.split("|")
        items = value if isinstance(value, list) else [value]
        return tuple(text for item in items if (text := self._single(field, item)))

    def data(self, field: str) -> object:
        """Return the cell, with a list or mapping that was saved as text read back. Empty is None."""
        value = self.values.get(field)
        return self._single(field, value) if isinstance(value, BrokenCell) else cell_data(value)

    def flag(self, field: str, default: bool) -> bool:
        text = self.text(field)
        if text and text.lower() not in _FLAGS:
            raise self.error(f"{field} is {text[:60]!r}. Write true or false.")
        return _FLAGS.get(text.lower(), default)

    def number(self, field: str) -> float | None:
        text = self.text(field)
        try:
            return float(text) if text else None
        except ValueError:
            raise self.error(f"{field} is {text[:60]!r}. Write a number, such as 0.5.") from None

    def _single(self, field: str, value: object) -> str:
        if isinstance(value, str):
            return cell_text(value)
        if isinstance(value, BrokenCell):
            raise self.error(f"{field} {value.problem}")
        if isinstance(value, list | dict | bytes):
            raise self.error(f"{field} holds a {type(value).__name__} where text belongs. Give plain text.")
        return cell_text(value)
