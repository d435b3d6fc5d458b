"""Search over a fixed set of pages: a task set's own, a corpus file or a folder of documents."""

import logging
from collections.abc import Iterator
from pathlib import Path

from pydantic import field_validator

from leadline.agent.common.files.rows import ROW_SUFFIXES
from leadline.agent.common.records import Options, digest
from leadline.agent.errors import InputError, ToolError
from leadline.agent.search.base import Corpus, Hit, Page, Trust
from leadline.agent.search.corpus_file import CorpusFile, lists_pages
from leadline.agent.search.documents import Documents
from leadline.agent.search.formats.markdown import KINDS
from leadline.agent.search.index import VERSION, open_index

_log = logging.getLogger(__name__)

_MOST_UNREAD = 100  # to keep with a run


class IndexedCorpus:
    """Both a `Search` and a `Corpus`."""

    remote = False
    trust: Trust = "high"
    fee_usd = 0.0

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._index = open_index(corpus)
        self.fingerprint = corpus.fingerprint
        self.unread = corpus.unread[:_MOST_UNREAD] if isinstance(corpus, Documents) else []
        self.identity = digest("corpus", VERSION, self.fingerprint)

    def fingerprint_copies(self) -> tuple[str, ...]:
        """Only a file's fingerprint depends on how it was saved."""
        return self._corpus.fingerprint_copies() if isinstance(self._corpus, CorpusFile) else ()

    def pages(self) -> Iterator[Page]:
        return self._corpus.pages()

    async def search(self, query: str, top_k: int) -> list[Hit]:
        return self._index.search(query, top_k)

    async def read(self, url: str) -> Page:
        if (page := self._index.page(url)) is None:
            raise ToolError(f"The corpus has no page at {url!r}. Use a URL that a search returned.")
        return page

    async def aclose(self) -> None:
        """The index is shared, and closes when its last user is gone."""


class CorpusSearch(Options):
    path: str | None = None  # a corpus file or a folder, in place of the task set's own corpus
    encoding: str | None = None  # of the documents that are not UTF-8 and have no byte-order mark

    @field_validator("encoding")
    @classmethod
    def _names_an_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError("there is no such encoding; give one such as cp1252, gbk or shift_jis") from None
        return encoding

    def open(
        self, corpus: Corpus | None, *, offline: bool = False, task_file: Path | None = None
    ) -> IndexedCorpus:
        if self.path is not None:
            corpus = corpus_at(self.path, self.encoding, task_file)
        if corpus is None:
            raise InputError(
                "There is nothing to search: the tasks come with no corpus. Set search.path to a corpus "
                "file or a folder of documents, or pick a web engine, such as search=tavily."
            )
        return IndexedCorpus(corpus)


def corpus_at(location: str, encoding: str | None = None, task_file: Path | None = None) -> Corpus:
    """`task_file` is left out of the documents."""
    path = Path(location).expanduser()
    if not location or not path.exists():
        raise InputError(
            f"search.path is {location!r}, which does not exist. Name a corpus file or a folder."
        )
    if (path / "corpus.jsonl").is_file():
        return CorpusFile(path / "corpus.jsonl")
    suffix = path.suffix.lower()
    if path.is_dir() or (suffix in KINDS and suffix not in ROW_SUFFIXES):
        return Documents(path, encoding, task_file)
    if suffix in KINDS and not lists_pages(path):
        _log.warning("%r has no url or text column, so it is searched as one document.", str(path))
        return Documents(path, encoding, task_file)
    return CorpusFile(path)
