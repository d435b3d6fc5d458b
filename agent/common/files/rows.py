"""The one reader of row files: tasks, corpora, labels, reports and failure logs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from leadline.agent.common.files import documents, tables
from leadline.agent.common.files.cells import InputRow, cell_data, is_blank
from leadline.agent.common.files.columns import Columns, quote_names
from leadline.agent.errors import InputError

__all__ = [
    "ROW_SUFFIXES",
    "Columns",
    "InputRow",
    "explain_read_errors",
    "find_row_file",
    "name_rows",
    "read_rows",
]

_READERS: dict[str, Callable[[Path, Columns], documents.Numbered]] = {
    ".jsonl": documents.read_json_lines,
    ".ndjson": documents.read_json_lines,
    ".json": documents.read_json_document,
    ".csv": tables.read_delimited,
    ".tsv": tables.read_delimited,
    ".yaml": documents.read_yaml,
    ".yml": documents.read_yaml,
    ".xlsx": tables.read_excel,
    ".xlsm": tables.read_excel,
    ".parquet": documents.read_parquet,
}
ROW_SUFFIXES = tuple(_READERS)


def read_rows(path: Path, columns: Columns) -> Iterator[InputRow]:
    """Yield each row that is not empty. Every one has the required columns, though a cell may be blank."""
    with explain_read_errors(path):
        path.stat()
        if path.is_dir() or path.suffix.lower() not in _READERS:
            raise InputError(f"{path} is not a file of rows. Give one of {', '.join(ROW_SUFFIXES)}.")
        yield from name_rows(_READERS[path.suffix.lower()](path, columns), columns, str(path))


@contextmanager
def explain_read_errors(path: Path) -> Iterator[None]:
    """Say what is wrong with a user's file that cannot be read."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").') from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Give a flat list of rows.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def name_rows(records: documents.Numbered, columns: Columns, source: str) -> Iterator[InputRow]:
    """Turn numbered mappings from any source into rows."""
    matches: dict[tuple[object, ...], dict[str, str]] = {}
    for number, record in records:
        where = f"{source}, row {number}"
        if is_blank(record):
            continue
        if not isinstance(record, dict):
            raise InputError(
                f"{where} is not a row. Give it fields, such as {quote_names(columns.names, 3)}."
            )
        if all(map(is_blank, record.values())):
            continue
        cells = dict(_unwrap(record, columns))
        header = tuple(cells)
        if header not in matches:
            matches[header] = columns.match(header, where)
        fields = matches[header]
        yield InputRow(
            {field: cells[name] for name, field in fields.items()},
            {name: value for name, value in cells.items() if name not in fields},
            where,
            {field: name for name, field in fields.items()},
        )


def _unwrap(record: dict[object, object], columns: Columns, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        name = f"{prefix}{key}"
        if columns.bare_name(name) in columns.wrappers and isinstance(inner := cell_data(value), dict):
            yield from _unwrap(inner, columns, f"{name}.")
        else:
            yield name, value


def find_row_file(folder: Path, stem: str) -> Path | None:
    """Return the folder's `stem.*` in whichever format it has."""
    found = sorted(p for p in folder.iterdir() if p.stem.lower() == stem and p.suffix.lower() in _READERS)
    if len(found) > 1:
        raise InputError(
            f"{folder} holds {quote_names(path.name for path in found)}. Keep one of them there."
        )
    return found[0] if found else None
