"""A corpus in a row file."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leadline.agent.errors import InputError
from leadline.agent.files.rows import Columns, Row, read_rows, reading
from leadline.agent.records import digest
from leadline.agent.search.base import Page

PAGE_COLUMNS = Columns(
    {
        "url": ("link", "uri", "href", "source", "source url", "page url"),
        "id": ("doc id", "document id", "page id"),
        "title": ("name", "heading", "headline", "page title"),
        "text": (
            "content",
            "contents",
            "body",
            "page content",
            "page text",
            "passage",
            "document",
            "markdown",
        ),
        "published": ("date", "published at", "published date", "publish date", "publication date"),
    },
    required=("text",),
)


@dataclass(frozen=True)
class CorpusFile:
    path: Path

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the bytes, so that a stored index is found without parsing the file."""
        with reading(self.path), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]

    def pages(self) -> Iterator[Page]:
        return pages_from(read_rows(self.path, PAGE_COLUMNS), str(self.path))


def fingerprint_of(pages: Iterable[Page]) -> str:
    """For a corpus that is not one file."""
    return digest(sorted(digest(page.model_dump()) for page in pages))


def pages_from(rows: Iterable[Row], source: str) -> Iterator[Page]:
    """Yield each page once. A page with no URL goes by its id."""
    seen: dict[str, str] = {}
    for row in rows:
        url, text = row.text("url") or row.text("id"), row.text("text")
        if not url:
            raise row.error("the page has no url. Give each page a url or an id, which reports will cite.")
        if not text:
            raise row.error(f"the page {url!r} has no text. Fill it in or remove the row.")
        content = digest(text)
        if url not in seen:
            seen[url] = content
            yield Page(url=url, title=row.text("title"), text=text, published=row.text("published") or None)
        elif seen[url] != content:
            raise row.error(f"{url!r} came earlier with another text. Join them, or give each its own url.")
    if not seen:
        raise InputError(f"{source} has no pages. Add rows with a url and a text.")
