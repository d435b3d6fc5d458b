"""Formats in which each row names its own fields: JSON Lines, JSON, YAML and Parquet."""

import json
from collections.abc import Iterator
from pathlib import Path

from leadline.agent.errors import InputError
from leadline.agent.files.cells import parse_json
from leadline.agent.files.columns import Columns, listed

Numbered = Iterator[tuple[int, object]]


def json_lines(path: Path, columns: Columns) -> Numbered:
    with path.open(encoding="utf-8-sig", newline="\n") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                yield number, parse_json(line)
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{path}, row {number} is not valid JSON ({error.msg}: column {error.pos + 1}). "
                    "Put one whole object on each line, or name the file .json if it is one document."
                ) from None


def json_document(path: Path, columns: Columns) -> Numbered:
    text = path.read_text(encoding="utf-8-sig")
    try:
        return _rows_in(parse_json(text) if text.strip() else [], path, columns)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # pandas and `datasets` write JSON Lines under this name
            return json_lines(path, columns)
        raise InputError(
            f"{path}, line {error.lineno} is not valid JSON ({error.msg}: column {error.colno}). Mend it."
        ) from None


def yaml_document(path: Path, columns: Columns) -> Numbered:
    import yaml

    class AsTyped(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        """Leaves `no`, `007` and dates as text."""

    for kind in ("bool", "int", "float", "timestamp", "value"):
        AsTyped.add_constructor(f"tag:yaml.org,2002:{kind}", AsTyped.construct_scalar)
    try:
        documents = list(yaml.load_all(path.read_text(encoding="utf-8-sig"), AsTyped))
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path} is not valid YAML ({cause}). Quote text that holds ': ' or '#'.") from None
    rows = (row for document in documents if document for _, row in _rows_in(document, path, columns))
    return enumerate(rows, 1)


def parquet(path: Path, columns: Columns) -> Numbered:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            batches = pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=256)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    except pyarrow.ArrowException as error:
        raise InputError(f"{path} is not a Parquet file that can be read ({error}). Save it again.") from None


def _rows_in(document: object, path: Path, columns: Columns) -> Numbered:
    """Find the rows: a list, a list under a key, rows by their ids, or a single row."""
    if isinstance(document, list):
        return enumerate(document, 1)
    if not isinstance(document, dict):
        raise InputError(f"{path} holds a single value. Give a list of rows.")

    def is_row(value: object) -> bool:
        found = columns.fields_in(map(str, value)) if isinstance(value, dict) else set()
        return bool(found) and found.issuperset(columns.required)

    if is_row(document):
        return enumerate([document], 1)
    lists = {str(key): value for key, value in document.items() if isinstance(value, list) and value}
    tables = {key: value for key, value in lists.items() if isinstance(value[0], dict)}
    found = {key: value for key, value in tables.items() if is_row(value[0])} or tables
    if len(found) > 1:
        raise InputError(f"{path} has rows under each of {listed(found)}. Keep one list in a file.")
    if found:
        return enumerate(found.popitem()[1], 1)
    if document and all(map(is_row, document.values())):
        rows = (
            row if "id" in columns.fields_in(row) else {"id": key, **row} for key, row in document.items()
        )
        return enumerate(rows, 1)
    return enumerate([document], 1)
