"""The one reader of row files: tasks, corpora, labels, reports and failure logs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from leadline.agent.errors import InputError
from leadline.agent.files import documents, tables
from leadline.agent.files.cells import Row, is_blank
from leadline.agent.files.columns import Columns, listed

__all__ = ["ROW_SUFFIXES", "Columns", "Row", "find_row_file", "named_rows", "read_rows", "reading"]

_READERS: dict[str, Callable[[Path, Columns], documents.Numbered]] = {
    ".jsonl": documents.json_lines,
    ".ndjson": documents.json_lines,
    ".json": documents.json_document,
    ".csv": tables.delimited,
    ".tsv": tables.delimited,
    ".yaml": documents.yaml_document,
    ".yml": documents.yaml_document,
    ".xlsx": tables.excel,
    ".xlsm": tables.excel,
    ".parquet": documents.parquet,
}
ROW_SUFFIXES = tuple(_READERS)


def read_rows(path: Path, columns: Columns) -> Iterator[Row]:
    """Yield each row that is not empty. Every one has the required columns, though a cell may be blank."""
    with reading(path):
        path.stat()
        if path.is_dir() or path.suffix.lower() not in _READERS:
            raise InputError(f"{path} is not a file of rows. Give one of {', '.join(ROW_SUFFIXES)}.")
        yield from named_rows(_READERS[path.suffix.lower()](path, columns), columns, str(path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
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


def named_rows(records: documents.Numbered, columns: Columns, source: str) -> Iterator[Row]:
    """Turn numbered mappings from any source into rows."""
    matches: dict[tuple[object, ...], dict[str, str]] = {}
    for number, record in records:
        where = f"{source}, row {number}"
        if is_blank(record):
            continue
        if not isinstance(record, dict):
            raise InputError(f"{where} is not a row. Give it fields, such as {listed(columns.names, 3)}.")
        if all(map(is_blank, record.values())):
            continue
        header = tuple(record)
        if header not in matches:
            matches[header] = columns.match([str(name) for name in header], where)
        fields = matches[header]
        values = {fields[name]: value for name, value in record.items() if name in fields}
        yield Row(values, {str(name): value for name, value in record.items() if name not in fields}, where)


def find_row_file(folder: Path, stem: str) -> Path | None:
    """Return the folder's `stem.*` in whichever format it has."""
    found = sorted(p for p in folder.iterdir() if p.stem.lower() == stem and p.suffix.lower() in _READERS)
    if len(found) > 1:
        raise InputError(f"{folder} holds {listed(path.name for path in found)}. Keep one of them there.")
    return found[0] if found else None
