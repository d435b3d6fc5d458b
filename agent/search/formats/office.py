"""Word, PowerPoint, Excel, CSV and their kin as Markdown, through anydoc."""

import io
import re
import zlib
from zipfile import BadZipFile, ZipFile

from leadline.agent.search.base import MAX_PAGE_CHARACTERS
from leadline.agent.search.formats.limits import Unreadable, check_size
from leadline.agent.search.formats.text import SUPERSCRIPT

_MAX_XML_BYTES = 50_000_000
_MAX_CELLS = 2_000_000
_ESCAPE = re.compile(r"(?<!\\)(`[^`\n]*+`)|\\([!-/:-@\[-`{}~])")  # all but the \| of a table, and not in code
_RAISED_NUMBER = re.compile(
    r'(<w:vertAlign w:val="superscript" ?/>(?:(?!</w:r>).){0,500}?<w:t(?: [^<>]*+)?>)([\d,–\- ]++)(?=</w:t>)',
    re.DOTALL,
)
_SHARED_CELL = re.compile(r' t="s"[^<>]{0,100}+><v>(\d{1,9})<')


def convert_office(data: bytes) -> str:
    """The content tells the format, so a file with the wrong one of these endings is read too."""
    try:
        return _convert(_prepare_archive(data) if data.startswith(b"PK") else data, is_csv=False)
    except (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError):
        raise Unreadable("it is damaged") from None


def convert_csv(text: str) -> str:
    # Every row is padded to the widest, so a small file can make a huge table.
    rows = re.sub(r'"[^"]*+"', "", text).splitlines()
    widest = max((row.count(separator) for row in rows for separator in ",;\t|"), default=0) + 1
    check_size(len(rows) * widest, _MAX_CELLS, "cells")
    return _convert(text.encode(), is_csv=True)


def _convert(data: bytes, *, is_csv: bool) -> str:
    import anydoc

    try:
        # Any other value of `ocr` would send a scan to a hosted service.
        markdown = anydoc.to_markdown_bytes(data, "csv" if is_csv else None, ocr="reject")
    except anydoc.EncryptedError:
        raise Unreadable("it needs a password") from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"it is too large: {error}") from None
    except anydoc.ConvertError as error:
        raise Unreadable(f"it is damaged, or not what its name says ({str(error)[:200]})") from None
    check_size(len(markdown), MAX_PAGE_CHARACTERS, "characters")
    # What the author typed, such as [1] or a URL with underscores, is wanted as typed.
    return _ESCAPE.sub(lambda found: found[1] or found[2], markdown)


def _prepare_archive(data: bytes) -> bytes:
    """Refuse a zip bomb, and mark Word's raised numbers, or anydoc would write 10⁶ as 106."""
    with ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
        check_size(sum(part.file_size for part in parts), _MAX_XML_BYTES, "bytes when unpacked")
        xml = {}
        for part in parts:
            with archive.open(part) as file:  # a size in an archive may be a lie
                xml[part.filename] = file.read(part.file_size).decode(errors="surrogateescape")
    # A workbook stores a text once, however many cells show it.
    lengths = dict(enumerate(_measure_shared_texts(xml.get("xl/sharedStrings.xml", ""))))
    shown = (lengths.get(int(cell[1]), 0) for text in xml.values() for cell in _SHARED_CELL.finditer(text))
    check_size(sum(shown), MAX_PAGE_CHARACTERS, "characters")
    if "word/document.xml" not in xml:
        return data
    with ZipFile(marked := io.BytesIO(), "w") as copy:
        for name, text in xml.items():
            raised = _RAISED_NUMBER.sub(lambda run: run[1] + run[2].translate(SUPERSCRIPT), text)
            copy.writestr(name, raised.encode(errors="surrogateescape"))
    return marked.getvalue()


def _measure_shared_texts(xml: str) -> list[int]:
    return [len(re.sub(r"<[^<>]*+>", "", item)) for item in xml.split("<si>")[1:]]
