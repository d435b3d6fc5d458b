"""Any document as Markdown that keeps its links, footnotes, headings and tables."""

import logging
from pathlib import Path
from typing import Literal

from w3lib.encoding import html_body_declared_encoding

from leadline.agent.search.formats.limits import Unreadable, check_size
from leadline.agent.search.formats.office import convert_csv, convert_office
from leadline.agent.search.formats.pdf_layout import convert_pdf
from leadline.agent.search.formats.text import decode_text

_log = logging.getLogger(__name__)

DocumentType = Literal["html", "pdf", "text", "office", "csv"]

KINDS: dict[str, DocumentType] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".rst", ".txt"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
    **dict.fromkeys((".docx", ".docm", ".doc", ".odt", ".rtf"), "office"),
    **dict.fromkeys((".pptx", ".pptm", ".ppt", ".odp"), "office"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "office"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
MAX_BYTES: dict[DocumentType, int] = {
    **dict.fromkeys(("html", "text", "csv"), 10_000_000),
    **dict.fromkeys(("pdf", "office"), 100_000_000),
}
EXTRACTION_S = 120


def read_as_markdown(path: Path) -> str:
    """Return the whole of a file that ends in one of `KINDS`, or raise `Unreadable` or `OSError`."""
    kind = KINDS[path.suffix.lower()]
    check_size(path.stat().st_size, MAX_BYTES[kind])
    data = path.read_bytes()
    match kind:
        case "office":
            markdown = convert_office(data)
        case "csv":
            markdown = convert_csv(decode_text(data))
        case "html":
            markdown = _convert_html(decode_text(data, html_body_declared_encoding(data)))
        case "text":
            markdown = decode_text(data)
        case "pdf":
            markdown, losses = convert_pdf(data, EXTRACTION_S)
            for loss in losses:
                _log.warning("In %r, %s.", str(path), loss)
    if not markdown.strip():
        raise Unreadable("it holds no text")
    return markdown.strip()


def _convert_html(source: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(source, "lxml")
    for hidden in soup.select("head, nav, template, noscript, svg, button, img, span[style*='display:none']"):
        hidden.decompose()
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        sup_symbol="<sup>",
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
        wrap=True,  # with no width: the source's line breaks become spaces
        wrap_width=None,
    )
    try:
        return str(converter.convert_soup(soup))
    except RecursionError:
        raise Unreadable("its HTML is nested too deeply") from None
