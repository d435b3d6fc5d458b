"""Formats in which each row names its own fields: JSON Lines, JSON, YAML and Parquet."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leadline.agent.common.files.cells import JSON
from leadline.agent.common.files.columns import Columns, quote_names
from leadline.agent.errors import InputError

Numbered = Iterator[tuple[int, object]]

FENCE = re.compile(r"^```\w*$", re.MULTILINE)  # around a file that was copied from a chat
_ASIDE = re.compile(rf"{FENCE.pattern}|^[ \t]*(?://|#).*", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")


def read_json_lines(path: Path, columns: Columns) -> Numbered:
    with path.open(encoding="utf-8-sig") as file:
        lines = ((n, line) for n, line in enumerate(file, 1) if line.strip() and not _ASIDE.match(line))
        for index, (number, line) in enumerate(lines):
            if index == 0 and (line.lstrip().startswith("[") or line.strip() == "{"):
                yield from read_json_document(path, columns)
                return
            try:
                record = JSON.decode(line.rstrip().removesuffix(","))
            except json.JSONDecodeError as error:
                raise _bad_json(f"{path}, row {number}", error) from None
            yield from ((number, row) for row in _ungroup(record, columns))


def read_json_document(path: Path, columns: Columns) -> Numbered:
    """Several documents in a row are read too: pandas, `datasets` and `jq` write them under this name."""
    text = _ASIDE.sub("", path.read_text(encoding="utf-8-sig"))
    documents, end = [], 0
    try:
        while start := _NOT_SPACE.search(text, end):
            document, end = JSON.raw_decode(text, start.start())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise _bad_json(f"{path}, line {error.lineno}", error) from None
    return _rows_of(documents, path, columns)


def _bad_json(where: str, error: json.JSONDecodeError) -> InputError:
    return InputError(
        f"{where} is not valid JSON ({error.msg}: column {error.colno}). "
        "Look there for a stray comma, a missing quote or bracket, or a row that was cut off."
    )


def read_yaml(path: Path, columns: Columns) -> Numbered:
    import yaml

    class AsTyped(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        """Leaves `no`, `007` and dates as text, and does not let a repeated key replace the first."""

        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            keys = Counter(key.value for key, _ in node.value if isinstance(key.value, str))
            if keys.total() > len(keys):
                raise InputError(
                    f"{path}, line {node.start_mark.line + 1}: {keys.most_common(1)[0][0]!r} is given twice. "
                    "Start each row with '- '."
                )
            return super().construct_mapping(node, deep)

    for kind in ("bool", "int", "float", "timestamp", "value"):
        AsTyped.add_constructor(f"tag:yaml.org,2002:{kind}", AsTyped.construct_scalar)
    try:
        documents = list(yaml.load_all(FENCE.sub("", path.read_text(encoding="utf-8-sig")), AsTyped))
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(
            f"{path} is not valid YAML ({cause}). Indent with spaces, put a plain space after each key's "
            "colon, and quote text that holds ': '."
        ) from None
    return _rows_of(documents, path, columns)


def read_parquet(path: Path, columns: Columns) -> Numbered:
    import pyarrow  # type: ignore[import-untyped, unused-ignore]
    import pyarrow.parquet  # type: ignore[import-untyped, unused-ignore]

    try:
        with path.open("rb") as file:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=256)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a Parquet file that can be read ({error}). Save it again.") from None


def _rows_of(documents: list[object], path: Path, columns: Columns) -> Numbered:
    return enumerate((row for found in documents if found for row in _rows_in(found, path, columns)), 1)


def _rows_in(document: object, path: Path, columns: Columns) -> list[object]:
    """Find the rows: a list, a list under a key, a list for each column, rows by their ids, or a single row."""
    if isinstance(document, list):
        return [row for item in document for row in _ungroup(item, columns)]
    if not isinstance(document, dict):
        raise InputError(f"{path} holds a single value. Give a list of rows.")

    def is_row(value: object) -> bool:
        found = columns.fields_in(map(str, value)) if isinstance(value, dict) else set()
        return bool(found) and found.issuperset(columns.required)

    lists = {str(key): value for key, value in document.items() if isinstance(value, list) and value}
    tables = {
        key: _rows_in(value, path, columns) for key, value in lists.items() if isinstance(value[0], dict)
    }
    found = {key: rows for key, rows in tables.items() if rows and is_row(rows[0])}
    if is_row({key: value for key, value in document.items() if key not in found}):
        return _transpose(document, columns) or [document]
    found = found or tables
    if len(found) > 1:
        raise InputError(f"{path} has rows under each of {quote_names(found)}. Keep one list in a file.")
    if found:
        shared = {key: document[key] for key in columns.shared if key in document}
        return [shared | row if isinstance(row, dict) else row for row in found.popitem()[1]]
    if all(map(is_row, document.values())):
        return [
            row if "id" in columns.fields_in(map(str, row)) else {"id": key, **row}
            for key, row in document.items()
        ]
    return [document]


def _ungroup(item: object, columns: Columns) -> list[object]:
    for key in columns.groups:
        if isinstance(item, dict) and isinstance(item.get(key), list):
            return [row for inner in item[key] for row in _ungroup(inner, columns)]
    return [item]


def _transpose(document: dict[str, Any], columns: Columns) -> list[object]:
    """Read `{"question": ["a", "b"]}`, and pandas' default `{"question": {"0": "a", "1": "b"}}`."""
    cells = {
        name: dict(enumerate(column)) if isinstance(column, list) else column
        for name, column in document.items()
    }
    if not all(isinstance(column, dict) for column in cells.values()):
        return []
    index, *others = (list(column) for column in cells.values())
    required = [cells[name] for name in cells if columns.field_of(str(name)) in columns.required]
    is_table = all(keys == index for keys in others) and all(str(key).isdigit() for key in index)
    if not is_table or not any(isinstance(cell, str) for column in required for cell in column.values()):
        return []
    return [{name: column[key] for name, column in cells.items()} for key in index]
