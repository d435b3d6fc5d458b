"""BM25 over a corpus, kept on disk. A page is scored as a whole and by its best passage."""

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from weakref import WeakValueDictionary

import tantivy
from filelock import FileLock
from tantivy import DocAddress, Occur, Query

from leadline.agent.cache import cache_folder
from leadline.agent.errors import InputError
from leadline.agent.records import digest
from leadline.agent.search.base import Corpus, Hit, Page
from leadline.agent.search.extract import MAX_PAGE_CHARACTERS
from leadline.agent.text.passages import split_passages
from leadline.agent.text.terms import terms

# Raise this when terms, passages or ranking change: it renames every index and every search's identity.
VERSION = 2
# Beside 1 for the page's own terms. How they were chosen is in experiments/retrieval.
_TITLE_WEIGHT = 0.3
_PAIR_WEIGHT = 0.3
_PASSAGE_WEIGHT = 0.5
_RUNNERS_UP = 5  # pages past the best `top_k`, which a good passage may still lift among them
_MAX_QUERY_TERMS = 256
_WRITER_BYTES = 128_000_000
_UNUSED_S = 14 * 24 * 3600


class Index:
    def __init__(self, folder: Path) -> None:
        self._pages = _Table(folder / "pages")
        self._passages = _Table(folder / "passages")

    def search(self, query: str, top_k: int) -> list[Hit]:
        wanted = terms(query)[:_MAX_QUERY_TERMS]
        if not wanted or top_k < 1:
            return []
        in_title = Query.boost_query(self._pages.any_of("title", wanted), _TITLE_WEIGHT)
        in_order = Query.boost_query(self._pages.any_of("pairs", _pairs(wanted)), _PAIR_WEIGHT)
        in_page = self._pages.any_of("terms", wanted).or_should_match(in_title, in_order)
        in_passage = self._passages.any_of("terms", wanted)
        ranked = []
        for score, number, _ in self._pages.top(in_page, top_k + _RUNNERS_UP):
            best = in_passage.and_must_match(self._passages.of_page(number))
            for passage_score, _, address in self._passages.top(best, 1):
                ranked.append((-score - _PASSAGE_WEIGHT * passage_score, number, address))
        ranked.sort(key=lambda entry: entry[:2])
        return [Hit.model_validate_json(self._passages.record(address)) for *_, address in ranked[:top_k]]

    def page(self, url: str) -> Page | None:
        found = self._pages.top(self._pages.any_of("url", [digest(url)]), 1)
        return Page.model_validate_json(self._pages.record(found[0][2])) if found else None


class _Table:
    """One tantivy index. Pages and passages each have their own, so that each has its own statistics."""

    def __init__(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        index.config_reader("manual")
        self._schema = index.schema
        self._searcher = index.searcher()

    def any_of(self, field: str, wanted: Iterable[str]) -> Query:
        each = (Query.term_query(self._schema, field, term, "freq") for term in dict.fromkeys(wanted))
        return Query.boolean_query([(Occur.Should, query) for query in each])

    def of_page(self, number: int) -> Query:
        return Query.const_score_query(Query.term_query(self._schema, "page", number, "basic"), 0.0)

    def top(self, query: Query, limit: int) -> list[tuple[float, int, DocAddress]]:
        """Return score, row number and address, best first, with ties in the order of the corpus."""
        asked = min(limit, self._searcher.num_docs) + 1
        hits = self._searcher.search(query, asked, count=False).hits
        # tantivy breaks ties by segment, and a large index's segments come in no fixed order.
        while (
            self._searcher.num_segments > 1 and len(hits) == asked and hits[-1][0] > hits[limit - 1][0] - 1e-3
        ):
            asked *= 4
            hits = self._searcher.search(query, asked, count=False).hits
        numbers = self._searcher.fast_field_values("row", [address for _, address in hits])
        rows = [(round(score, 3), int(n or 0), at) for (score, at), n in zip(hits, numbers, strict=True)]
        return sorted(rows, key=lambda row: (-row[0], row[1]))[:limit]

    def record(self, address: DocAddress) -> bytes:
        return bytes(self._searcher.doc(address)["record"][0])


_open: WeakValueDictionary[Path, Index] = WeakValueDictionary()
_opening = threading.Lock()


def open_index(corpus: Corpus) -> Index:
    """Return the corpus's index, built once however many runs and processes ask for it."""
    folder = cache_folder("indexes") / digest(VERSION, tantivy.__version__, corpus.fingerprint)
    with _opening:
        if (index := _open.get(folder)) is None:
            with FileLock(folder.with_suffix(".lock")):
                if not folder.exists():
                    _remove_unused(folder.parent)
                    _build(corpus, folder)
                os.utime(folder)
            index = _open[folder] = Index(folder)
        return index


def _remove_unused(indexes: Path) -> None:
    """Each change to a corpus leaves an index behind."""
    for folder in indexes.iterdir():
        with suppress(OSError):
            if folder.is_dir() and time.time() - folder.stat().st_mtime > _UNUSED_S:
                with FileLock(folder.with_suffix(".lock"), timeout=0):
                    shutil.rmtree(folder.rename(folder.with_suffix(".draft")))


def _build(corpus: Corpus, folder: Path) -> None:
    """Write under another name, so that a build which is cut short is never taken for an index."""
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(mode=0o700)
        _write(corpus.pages(), draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _pairs(found: list[str]) -> Iterator[str]:
    return map("_".join, pairwise(found))


def _write(pages: Iterator[Page], folder: Path) -> None:
    seen: set[str] = set()
    row = 0
    with _writer(folder / "pages") as page_writer, _writer(folder / "passages") as passage_writer:
        for number, page in enumerate(pages):
            if (url := digest(page.url)) in seen:
                continue
            seen.add(url)
            if len(page.text) > MAX_PAGE_CHARACTERS:
                raise InputError(
                    f"The page {page.url!r} is over the limit of {MAX_PAGE_CHARACTERS:,} characters. "
                    "Split it into several pages."
                )
            title = " ".join(terms(page.title))
            whole = _document(
                number, page, title=title, url=url, terms=title, pairs=" ".join(_pairs(title.split()))
            )
            for passage in split_passages(page.text) or [""]:
                found = terms(passage)
                hit = Hit(url=page.url, title=page.title, snippet=passage, published=page.published)
                part = _document(row, hit, terms=" ".join([title, *found]))
                part.add_integer("page", number)
                passage_writer.add_document(part)
                whole.add_text("terms", " ".join(found))
                whole.add_text("pairs", " ".join(_pairs(found)))
                row += 1
            page_writer.add_document(whole)


def _document(row: int, record: Page | Hit, **texts: str) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("row", row)
    document.add_bytes("record", record.model_dump_json().encode())
    for field, text in texts.items():
        document.add_text(field, text)
    return document


def _writer(folder: Path) -> tantivy.IndexWriter:
    schema = tantivy.SchemaBuilder()
    for field in ("terms", "pairs", "title", "url"):
        schema.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    schema.add_integer_field("row", fast=True)
    schema.add_integer_field("page", indexed=True)
    schema.add_bytes_field("record", stored=True)
    folder.mkdir(parents=True)
    return tantivy.Index(schema.build(), str(folder)).writer(_WRITER_BYTES, num_threads=1)
