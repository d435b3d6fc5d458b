"""The text of a document to search and read, whether it came from the web or from a folder."""

import re
import warnings

from w3lib.encoding import html_body_declared_encoding

from leadline.agent.search.base import Page
from leadline.agent.search.formats.limits import Unreadable, check_size
from leadline.agent.search.formats.markdown import MAX_BYTES, DocumentType
from leadline.agent.search.formats.office import convert_csv, convert_office
from leadline.agent.search.formats.pdf import read_pdf
from leadline.agent.search.formats.text import decode_text

_TITLE_CHARACTERS = 300
_MARKDOWN_TITLE = re.compile(r"^(?:# +|title: +[\"']?)([^\n]*[^\s\"'])", re.MULTILINE)
_MOST_BROKEN = 0.002  # of a web page's characters; more means that it states the wrong encoding

# Importing trafilatura warns about its own downloader, which is never used.
warnings.filterwarnings("ignore", message="SOCKS support in urllib3")


def extract_file(
    url: str, data: bytes, kind: DocumentType, timeout_s: float, encoding: str | None
) -> tuple[Page, str]:
    """Return the page, and a clause that names any part which was not read. The user states `encoding`."""
    declared = html_body_declared_encoding(data) if kind == "html" else None
    stated = encoding or declared if declared in (None, "utf-8") else declared
    return _extract(url, data, kind, timeout_s, stated, "strict")


def extract_download(
    url: str, data: bytes, kind: DocumentType, timeout_s: float, charset: str | None
) -> tuple[Page, str]:
    """As `extract_file`. Sites often cut a character in two, so a stray byte becomes U+FFFD, as in a browser."""
    stated = charset or (html_body_declared_encoding(data) if kind == "html" else None)
    page, unread = _extract(url, data, kind, timeout_s, stated, "replace" if stated else "strict")
    broken = page.text.count("\ufffd") - data.count("\ufffd".encode())
    if kind in ("html", "text") and broken > _MOST_BROKEN * len(page.text):
        raise Unreadable(f"it is not the {stated} text that it claims to be")
    return page, unread


def _extract(
    url: str, data: bytes, kind: DocumentType, timeout_s: float, encoding: str | None, errors: str
) -> tuple[Page, str]:
    check_size(len(data), MAX_BYTES[kind])
    title, published, unread = "", None, ""
    match kind:
        case "pdf":
            pdf = read_pdf(data, timeout_s)
            title, text, unread = pdf.title, pdf.text, pdf.unread
        case "html":
            title, text, published = _read_html(decode_text(data, encoding, errors))
        case "csv":
            text = convert_csv(decode_text(data, encoding, errors))
        case "office" | "text":
            text = convert_office(data) if kind == "office" else decode_text(data, encoding, errors)
            title = _title_of(text)
    if not text.strip():
        raise Unreadable("it holds no text")
    title = " ".join(title.split())[:_TITLE_CHARACTERS]
    return Page(url=url, title=title, text=text.replace("\r\n", "\n").strip(), published=published), unread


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
