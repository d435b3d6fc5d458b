"""The text of an HTML, PDF or plain-text document, whether it came from the web or from a folder."""

import re
import threading
import time
import warnings
from typing import Literal

from leadline.agent.search.base import MAX_PAGE_CHARACTERS, Page

DocumentType = Literal["html", "pdf", "text"]

MAX_BYTES: dict[DocumentType, int] = {"html": 10_000_000, "text": 10_000_000, "pdf": 100_000_000}
_TITLE_CHARACTERS = 300
_MARKDOWN_TITLE = re.compile(r"^(?:# +|title: +[\"']?)([^\n]*[^\s\"'])", re.MULTILINE)
_pdfium = threading.Lock()  # PDFium is not thread-safe

# Importing trafilatura warns about its own downloader, which is never used.
warnings.filterwarnings("ignore", message="SOCKS support in urllib3")


class Unreadable(Exception):
    """The message is a clause that says why, such as "it holds no text"."""


def check_size(size: int, limit: int, unit: str = "bytes") -> None:
    if size > limit:
        raise Unreadable(f"it is over the limit of {limit:,} {unit}")


def extract_page(url: str, data: bytes, kind: DocumentType, timeout_s: float) -> Page:
    """Return the document's title and text. A PDF that takes over `timeout_s` is given up between pages."""
    check_size(len(data), MAX_BYTES[kind])
    if kind == "pdf":
        title, text, published = *_read_pdf(data, timeout_s), None
    else:
        from trafilatura.utils import decode_file

        source = decode_file(data, MAX_BYTES[kind]).removeprefix("\ufeff")
        if "\0" in source[:2000]:
            raise Unreadable("it is not text")
        title, text, published = _read_html(source) if kind == "html" else (_title_of(source), source, None)
    if not text.strip():
        raise Unreadable("it holds no text" + (", as with a scan" if kind == "pdf" else ""))
    title = " ".join(title.split())[:_TITLE_CHARACTERS]
    return Page(url=url, title=title, text=text.replace("\r\n", "\n").strip(), published=published)


def _title_of(markdown: str) -> str:
    found = _MARKDOWN_TITLE.search(markdown[:1000])
    return found[1] if found else ""


def _read_html(source: str) -> tuple[str, str, str | None]:
    import trafilatura

    # trafilatura takes a fragment with no <html> for something other than HTML.
    whole = source if "<html" in source.lower() else f"<html><body>{source}"
    try:
        if (tree := trafilatura.load_html(whole)) is None:
            return "", "", None
        about = trafilatura.extract_metadata(tree, extensive=False)  # an extensive search guesses at dates
        text = trafilatura.extract(tree, favor_recall=True, prune_xpath="//nav")
    except Exception as error:  # odd HTML can trip any of several parsers, and one page must not end a run
        raise Unreadable(f"its HTML cannot be parsed ({type(error).__name__})") from error
    return about.title or "", text or "", about.date


def _read_pdf(data: bytes, timeout_s: float) -> tuple[str, str]:
    import pypdfium2

    texts = []
    characters = 0
    with _pdfium:
        deadline = time.monotonic() + timeout_s
        try:
            with pypdfium2.PdfDocument(data) as document:
                title = document.get_metadata_value("Title")
                for page in document:
                    texts.append(page.get_textpage().get_text_bounded())
                    page.close()
                    characters += len(texts[-1])
                    check_size(characters, MAX_PAGE_CHARACTERS, "characters")
                    if time.monotonic() > deadline:
                        raise Unreadable(f"its text took over {timeout_s:g} s to extract")
        except (pypdfium2.PdfiumError, UnicodeError) as error:
            raise Unreadable("it is a damaged PDF, or needs a password") from error
    # PDFium marks the hyphen of a word that was split over two lines.
    return title, re.sub("[\x02\ufffe](?:\r\n)?", "", "\n".join(texts))
