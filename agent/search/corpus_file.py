"""A corpus in a row file."""

import codecs
import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leadline.agent.common.files.columns import MissingColumn
from leadline.agent.common.files.dates import iso_date
from leadline.agent.common.files.rows import Columns, InputRow, explain_read_errors, read_rows
from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.agent.search.base import MAX_PAGE_CHARACTERS, Page

_log = logging.getLogger(__name__)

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
        with explain_read_errors(self.path), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]

    def fingerprint_copies(self) -> tuple[str, ...]:
        """The fingerprints of this file with either kind of line ending, and of its pages in any format."""
        note = cache_folder("corpora") / self.fingerprint
        if note.is_file() and (known := note.read_text()).endswith("\n"):
            return tuple(known.split())
        unix, windows = hashlib.sha256(), hashlib.sha256()
        with explain_read_errors(self.path), self.path.open("rb") as file:
            for line in file:
                plain = line.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
                unix.update(plain)
                windows.update(plain.replace(b"\n", b"\r\n"))
        copies = unix.hexdigest()[:32], windows.hexdigest()[:32], fingerprint_of(self.pages())
        note.write_text(" ".join(copies) + "\n")
        return copies

    def pages(self) -> Iterator[Page]:
        return pages_from(read_rows(self.path, PAGE_COLUMNS), str(self.path))


def lists_pages(table: Path) -> bool:
    """Whether a table is meant as a corpus file, even one that lacks a column."""
    for field in ("text", "url"):
        with suppress(MissingColumn):
            next(read_rows(table, Columns(PAGE_COLUMNS.names, required=(field,))), None)
            return True
    return False


def fingerprint_of(pages: Iterable[Page]) -> str:
    """For a corpus that is not one file."""
    return digest(sorted(digest(page.model_dump()) for page in pages))


def pages_from(rows: Iterable[InputRow], source: str) -> Iterator[Page]:
    """Yield each page once. A page with no URL goes by its id."""
    seen: dict[str, str] = {}
    undated: list[str] = []
    for row in rows:
        url, text = row.text("url") or row.text("id"), row.text("text")
        if not url:
            raise row.error("the page has no url. Give each page a url or an id, which reports will cite.")
        if not text:
            raise row.error(f"the page {url!r} has no text. Fill it in or remove the row.")
        if len(text) > MAX_PAGE_CHARACTERS:
            raise row.error(f"the page has over {MAX_PAGE_CHARACTERS:,} characters. Split it into several.")
        content = digest(text)
        if url not in seen:
            seen[url] = content
            written = row.text("published")
            published = iso_date(written) if written else None
            if written and not published:
                undated.append(f"{written[:40]!r} in {row.where}")
            yield Page(url=url, title=row.text("title"), text=text, published=published)
        elif seen[url] != content:
            raise row.error(f"{url!r} came earlier with another text. Join them, or give each its own url.")
    if undated:
        _log.warning(
            f"Dates that are not one certain day are left out: {len(undated)}, such as {undated[0]}. "
            "Write them as 2024-01-31."
        )
    if not seen:
        raise InputError(f"{source} has no pages. Add rows with a url and a text.")
