"""BM25 over a corpus, kept on disk. A page is scored as a whole and by its best passage."""

import os
import shutil
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import tantivy
from filelock import FileLock
from tantivy import DocAddress, Occur, Query

from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest
from leadline.agent.common.text.passages import split_passages
from leadline.agent.common.text.terms import terms
from leadline.agent.search.base import Corpus, Hit, Page
from leadline.agent.search.stems import LANGUAGES, guess_languages, stem_words

# Raise this when terms, passages or ranking change: it renames every index and every search's identity.
VERSION = 7
_TITLE_WEIGHT = 0.3  # beside 1 for the page and 1 for its best passage; see experiments/retrieval
_RUNNERS_UP = 5  # pages past the best `top_k`, which a good passage may still lift among them
_FRAGMENT_BYTES = 150
_PLACES_PER_PAGE = 2**32
_MAX_QUERY_TERMS = 256
_WRITER_BYTES = 128_000_000
_UNUSED_S = 14 * 24 * 3600


class _Match(NamedTuple):
    score: float
    page: int
    position: int
    address: DocAddress


class Index:
    def __init__(self, folder: Path) -> None:
        self._pages = _Table(folder / "pages")
        self._passages = _Table(folder / "passages")
        self._shares = {name: share for name in LANGUAGES if (share := self._pages.share("languages", name))}

    def search(self, query: str, top_k: int) -> list[Hit]:
        wanted = list(dict.fromkeys(terms(query)))[:_MAX_QUERY_TERMS]
        if not wanted or top_k < 1:
            return []
        # Any stem of a language with few pages is rare, so at full weight those pages would lead every search.
        stems = [
            (share, list(dict.fromkeys(stem_words(query, [name])))[:_MAX_QUERY_TERMS])
            for name, share in self._shares.items()
        ]
        in_title = Query.boost_query(self._pages.any_of("title", wanted), _TITLE_WEIGHT)
        in_page = self._pages.any_word(wanted, stems).or_should_match(in_title)
        in_passage = self._passages.any_word(wanted, stems)
        # Either kind of match can put a page on the shortlist; its other score is then looked up.
        wholes = {match.page: match for match in self._pages.top(in_page, top_k + _RUNNERS_UP)}
        parts = {match.page: match for match in self._passages.top(in_passage, 3 * top_k)[::-1]}
        if others := sorted(parts.keys() - wholes.keys()):
            wholes |= {match.page: match for match in self._pages.top(in_page, len(others), among=others)}
        for page in wholes.keys() - parts.keys():
            [parts[page]] = self._passages.top(in_passage, 1, among=[page])
        ranked = sorted(wholes, key=lambda page: (-wholes[page].score - parts[page].score, page))
        return [Hit.model_validate_json(self._passages.record(parts[page])) for page in ranked[:top_k]]

    def page(self, url: str) -> Page | None:
        found = self._pages.top(self._pages.any_of("url", [digest(url)]), 1)
        return Page.model_validate_json(self._pages.record(found[0])) if found else None


class _Table:
    """One tantivy index. Pages and passages each have their own, so that each has its own statistics."""

    def __init__(self, folder: Path) -> None:
        index = tantivy.Index.open(str(folder))
        index.config_reader("manual")
        self._schema = index.schema
        self._searcher = index.searcher()

    def any_of(self, field: str, wanted: Iterable[str | int]) -> Query:
        each = (Query.term_query(self._schema, field, term, "freq") for term in wanted)
        return Query.boolean_query([(Occur.Should, query) for query in each])

    def any_word(self, wanted: Sequence[str], stems: Sequence[tuple[float, list[str]]]) -> Query:
        """A page in another language scores by its terms or by its own weighted stems, whichever fits better."""
        by_terms = self.any_of("terms", wanted)
        by_stems = [Query.boost_query(self.any_of("stems", found), weight) for weight, found in stems]
        return Query.disjunction_max_query([by_terms, *by_stems]) if stems else by_terms

    def share(self, field: str, term: str) -> float:
        return self._searcher.doc_freq(field, term) / max(1, self._searcher.num_docs)

    def top(self, query: Query, limit: int, among: Sequence[int] = ()) -> list[_Match]:
        """Return the best matches, of the pages `among` if any are given. Ties keep the corpus's order."""
        if among:
            query = query.and_must_match(Query.const_score_query(self.any_of("page", among), 0.0))
        searcher = self._searcher
        asked = min(limit, searcher.num_docs) + 1
        hits = searcher.search(query, asked, count=False).hits
        # tantivy breaks ties by segment, and a large index's segments come in no fixed order.
        while searcher.num_segments > 1 and len(hits) == asked and hits[-1][0] > hits[limit - 1][0] - 1e-3:
            asked *= 4
            hits = searcher.search(query, asked, count=False).hits
        places = searcher.fast_field_values("place", [address for _, address in hits])
        matches = [
            _Match(round(score, 3), *divmod(int(place or 0), _PLACES_PER_PAGE), address)
            for (score, address), place in zip(hits, places, strict=True)
        ]
        return sorted(matches, key=lambda match: (-match.score, match.page, match.position))[:limit]

    def record(self, match: _Match) -> bytes:
        return bytes(self._searcher.doc(match.address)["record"][0])


_open: WeakValueDictionary[Path, Index] = WeakValueDictionary()
_opening = threading.Lock()


def open_index(corpus: Corpus) -> Index:
    """Return the corpus's index, built once however many runs and processes ask for it."""
    folder = cache_folder("indexes") / digest(VERSION, version("tantivy"), corpus.fingerprint)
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


def _write(pages: Iterator[Page], folder: Path) -> None:
    seen: set[str] = set()
    with _writer(folder / "pages") as page_writer, _writer(folder / "passages") as passage_writer:
        for number, page in enumerate(pages):
            if (url := digest(page.url)) in seen:
                continue
            seen.add(url)
            title = " ".join(terms(page.title))
            passages = split_passages(page.text)
            languages = guess_languages(" ".join(passages))  # prose, since a link's "com" is Portuguese
            title_stems = " ".join(stem_words(page.title, languages))
            whole = _document(number, 0, page, title=title, url=url, terms=title, stems=title_stems)
            whole.add_text("languages", " ".join(languages))
            for position, passage in enumerate(passages or [""]):
                found = " ".join(terms(passage))
                # BM25 favours a page's short last passage, which says little without the one before it.
                is_fragment = position and len(passage.encode()) < _FRAGMENT_BYTES
                snippet = f"{passages[position - 1]} {passage}" if is_fragment else passage
                hit = Hit(url=page.url, title=page.title, snippet=snippet, published=page.published)
                stems = " ".join(stem_words(passage, languages))
                texts = {"terms": f"{title} {found}", "stems": f"{title_stems} {stems}"}
                passage_writer.add_document(_document(number, position, hit, **texts))
                whole.add_text("stems", stems)
                whole.add_text("terms", found)
            page_writer.add_document(whole)


def _document(page: int, position: int, record: Page | Hit, **texts: str) -> tantivy.Document:
    document = tantivy.Document()
    document.add_integer("page", page)
    document.add_integer("place", page * _PLACES_PER_PAGE + position)
    document.add_bytes("record", record.model_dump_json().encode())
    for field, text in texts.items():
        document.add_text(field, text)
    return document


def _writer(folder: Path) -> tantivy.IndexWriter:
    schema = tantivy.SchemaBuilder()
    for field in ("terms", "stems", "languages", "title", "url"):
        schema.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    schema.add_integer_field("place", fast=True)
    schema.add_integer_field("page", indexed=True)
    schema.add_bytes_field("record", stored=True)
    folder.mkdir(parents=True)
    return tantivy.Index(schema.build(), str(folder)).writer(_WRITER_BYTES, num_threads=1)
