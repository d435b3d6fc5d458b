"""The text of a PDF, and which of its pages are pictures."""

import re
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from leadline.agent.search.base import MAX_PAGE_CHARACTERS
from leadline.agent.search.formats.limits import Unreadable, check_size

_STAMP_CHARACTERS = 400  # what a header and footer may add to a scan that fills its page
_RANGES_SHOWN = 20
_pdfium = threading.Lock()  # PDFium is not thread-safe


class Pdf(NamedTuple):
    title: str
    pages: list[str]
    scans: list[int]  # the numbers of the pages that have no text, or only a stamp on a picture

    @property
    def text(self) -> str:
        # PDFium marks the hyphen of a word that was split over two lines.
        return re.sub("[\x02\ufffe](?:\r\n)?", "", "\n".join(self.pages))

    @property
    def unread(self) -> str:
        """A clause that names the scanned pages, if there are any."""
        scans = set(self.scans)
        firsts = [number for number in self.scans if number - 1 not in scans]
        lasts = [number for number in self.scans if number + 1 not in scans]
        ranges = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True)]
        named = ", ".join(ranges[:_RANGES_SHOWN]) + (", ..." if ranges[_RANGES_SHOWN:] else "")
        subject = f"pages {named} have" if len(scans) > 1 else f"page {named} has"
        return f"{subject} little or no text, as with a scan, and there is no OCR" if scans else ""


def read_pdf(data: bytes, timeout_s: float, visit: Callable[[Any, Any], None] | None = None) -> Pdf:
    """`visit` is given each of PDFium's pages and its text. A slow PDF is given up between pages."""
    import pypdfium2

    pages, scans = [], []
    characters = 0
    with _pdfium:
        deadline = time.monotonic() + timeout_s
        try:
            with pypdfium2.PdfDocument(data) as document:
                title = document.get_metadata_value("Title")
                for number, page in enumerate(document, 1):
                    text_page = page.get_textpage()
                    pages.append(text_page.get_text_bounded())
                    characters += len(pages[-1])
                    check_size(characters, MAX_PAGE_CHARACTERS, "characters")
                    if _is_scan(page, len(pages[-1].strip())):
                        scans.append(number)
                    if visit:
                        visit(page, text_page)
                    page.close()
                    if time.monotonic() > deadline:
                        raise Unreadable(f"its text took over {timeout_s:g} s to extract")
        except (pypdfium2.PdfiumError, UnicodeError) as error:
            raise Unreadable("it is a damaged PDF, or needs a password") from error
    if not "".join(pages).strip():
        raise Unreadable("it holds no text, as with a scan")
    return Pdf(title, pages, scans)


def _is_scan(page: Any, characters: int) -> bool:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if characters > _STAMP_CHARACTERS:
        return False
    covered = 0.0
    for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE]):
        area = 1.0
        while picture is not None:  # a picture is a unit square, scaled by each form that holds it
            a, b, c, d, _, _ = picture.get_matrix().get()
            area, picture = area * abs(a * d - b * c), picture.container
        covered += area
    return bool(characters * page.get_width() * page.get_height() <= _STAMP_CHARACTERS * covered)
