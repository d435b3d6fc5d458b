"""Formats with a header row: CSV, TSV and Excel."""

import csv
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile

from leadline.agent.common.files.cells import BrokenCell, cell_text, is_blank
from leadline.agent.common.files.columns import Columns, quote_names
from leadline.agent.common.files.documents import FENCE, Numbered
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError

HEADER_WITHIN_ROWS = 30
_EXCEL_CELL_CHARS = 32_767
_CUT_CELL = BrokenCell(
    f"has {_EXCEL_CELL_CHARS:,} characters, where Excel cuts a cell, so its end is lost. "
    "Save the whole text from its source as JSONL."
)
_FIXED_DIGITS = re.compile(r"(0+)(?:\.(0+))?(%?)")

Cells = Sequence[object]


def read_delimited(path: Path, columns: Columns) -> Numbered:
    csv.field_size_limit(2**31 - 1)  # a cell can hold a whole page
    with path.open(encoding="utf-8-sig", newline="") as file:
        top = [line[:4096] for line in islice(file, HEADER_WITHIN_ROWS)]
        separators = "\t,;|" if path.suffix.lower() == ".tsv" else ",\t;|"
        # The separator is the one under which the header names the most fields.
        separator = max(separators, key=lambda s: _header(csv.reader(top, delimiter=s), columns)[1])
        start, _ = _header(csv.reader(top, delimiter=separator), columns)
        quote = None if separator == "\t" and _quotes_are_text(file) else '"'
        file.seek(0)
        reader = csv.reader(file, delimiter=separator, quotechar=quote, strict=True, skipinitialspace=True)
        last_good_line = 0
        try:
            for numbered in _below_header(reader, start, path, columns, strict=True):
                last_good_line = reader.line_num
                yield numbered
        except csv.Error as error:
            raise InputError(
                f"{path} has a stray quote after line {last_good_line or start + 1} ({error}). "
                'Put that cell in quotes, and write each quote inside it as "".'
            ) from None


def _quotes_are_text(file: TextIO) -> bool:
    """Spreadsheets quote a TSV cell as in CSV. Scripts do not, and a cell may then open with a quotation."""
    file.seek(0)
    try:
        deque(csv.reader(file, delimiter="\t", strict=True), maxlen=0)
    except csv.Error as error:
        return "expected after" in str(error)
    return False


def read_excel(path: Path, columns: Columns) -> Numbered:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path} is not an Excel workbook. Save it as .xlsx, with no password.") from None
    with closing(book):
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        headers = {sheet.title: _header(_sheet_rows(sheet), columns) for sheet in sheets}
        usable = [title for title, (_, (fields, _)) in headers.items() if fields]
        if len(usable) > 1:
            raise InputError(f"{path} has rows on the sheets {quote_names(usable)}. Keep one of them.")
        title = usable[0] if usable else sheets[0].title
        yield from _below_header(_sheet_rows(book[title]), headers[title][0], path, columns, strict=False)


def _sheet_rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    return ([_display_value(cell) for cell in row] for row in sheet.iter_rows())


def _display_value(cell: Any) -> object:
    """Excel stores 007, 1.10 and 15% as plain numbers with a format."""
    if cell.data_type == "e":
        return BrokenCell(f"is the spreadsheet error {cell.value}. Fix the cell's formula.")
    if type(cell.value) in (int, float) and (digits := _FIXED_DIGITS.fullmatch(cell.number_format)):
        _, decimals, percent = digits.groups("")
        value = cell.value * 100 if percent else cell.value
        shown = f"{value:0{len(digits[0]) - len(percent)}.{len(decimals)}f}"
        return (shown if float(shown) == round(value, 10) else cell_text(float(value))) + percent
    return cell.value


def _unless_cut(cell: object) -> object:
    """Writers count characters or UTF-16 units, and before or after they escape carriage returns."""
    if not isinstance(cell, str) or len(cell) < _EXCEL_CELL_CHARS // 2:
        return cell
    spellings = (cell, cell.replace("_x000D_", "\r"), cell.replace("\n", "\r\n"))
    lengths = [n for text in spellings for n in (len(text), len(text.encode("utf-16-le", "replace")) // 2)]
    return _CUT_CELL if _EXCEL_CELL_CHARS in lengths else cell


def _header(rows: Iterable[Cells], columns: Columns) -> tuple[int, tuple[int, int]]:
    """Return the header's index, and its counts of fields and names, which are 0 if it lacks a required field.

    A title such as "Questions" names a field too. The header has more names, or comes straight after it.
    """
    ranks = {}
    for index, row in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
        if names := [name for name in map(cell_text, row) if name]:
            fields = columns.fields_in(names)
            ranks[index] = (fields.issuperset(columns.required), len(fields), len(names) if fields else 0)
    best = max(ranks, key=ranks.__getitem__, default=0)
    if not ranks or not ranks[best][0]:
        return best, (0, 0)
    *_, last = takewhile(lambda index: ranks[index] == ranks[best], (i for i in ranks if i >= best))
    return last if ranks[best][1] else best, ranks[best][1:]


def _below_header(
    rows: Iterable[Cells], start: int, path: Path, columns: Columns, *, strict: bool
) -> Numbered:
    """`strict` refuses cells beyond the header: in text they mean a shifted row, in a sheet a side note."""
    header: list[str] = []
    title = ""  # the header's name, if it has only one
    for number, cells in islice(enumerate(rows, 1), start, None):
        if all(map(is_blank, cells)) or (len(cells) == 1 and FENCE.fullmatch(str(cells[0]))):
            continue
        if not header:
            header = [cell_text(cell) for cell in cells]
            columns.match(header, f"{path}, row {number}")
            title = max(header) if sum(map(bool, header)) == 1 else ""
        elif strict and not all(map(is_blank, cells[len(header) :])):
            raise InputError(
                f"{path}, row {number} has {pluralize(len(cells), 'cell')} and the header has {len(header)}. "
                "Name every column, and put quotes around text that holds the separator."
            )
        elif title and not all(map(is_blank, cells[header.index(title) + 1 :])):
            raise InputError(
                f"{path}, row {number} has cells in columns with no name, so {title[:60]!r} above it may be "
                f"a title. Give a header row that names every column, such as {quote_names(columns.names, 4)}."
            )
        # Files that were joined repeat their header.
        elif any(cell_text(cell) != name for cell, name in zip(cells, header, strict=False)):
            padded = [*map(_unless_cut, cells), *[None] * (len(header) - len(cells))]
            yield number, {name: cell for name, cell in zip(header, padded, strict=False) if name}
