"""The pages that mined tasks need: gold sources, and all that their searches returned."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from leadline.agent.common.paths import bundled_folder
from leadline.agent.common.records import digest
from leadline.agent.errors import LeadlineError
from leadline.agent.runtime.journal import Journal
from leadline.agent.search.base import Corpus, Hit, Page
from leadline.agent.search.corpus import corpus_at
from leadline.agent.search.corpus_file import CorpusFile
from leadline.agent.search.index import open_index
from leadline.eval.analysis.failures.candidates import Candidate, Trial
from leadline.eval.claims.urls import url_key
from leadline.eval.config.component import TARGET, Component, is_built_in
from leadline.eval.data.local import FileDataset
from leadline.eval.scoring.trajectory import Trajectory
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result, RunInfo
from leadline.eval.store.trust import is_own

_DISTRACTORS = 10


class PageCollector:
    """Collects pages by URL. The first text of a page stays, and a whole page outranks a snippet."""

    def __init__(self) -> None:
        self.wanted: set[str] = set()
        self.whole: dict[str, Page] = {}
        self.snippets: dict[str, Page] = {}
        self.conflicts: set[str] = set()

    def take(self, pages: Iterable[Page], urls: Collection[str]) -> None:
        """Keep the pages at `urls`, under each spelling that is asked for."""
        self.wanted.update(urls)
        spellings: dict[str, list[str]] = {}
        for url in urls:
            spellings.setdefault(url_key(url), []).append(url)
        for page in pages:
            asked = spellings.get(url_key(page.url), []) if page.text.strip() else []
            for url in asked:
                if url == page.url or url not in self.whole:
                    self._keep(page.model_copy(update={"url": url}))

    def take_from_run(self, folder: RunFolder, trials: Sequence[Trial], results: Iterable[Result]) -> None:
        urls = {url for trial in trials for url in trial.task.sources}
        with folder.journal() as journal:
            for result in results:
                urls.update(result.sources)
                self.take(filter(None, map(journal.page, result.sources.values())), result.sources)
            for trial in trials:
                for search in Trajectory(journal.trace(*trial.key)).searches:
                    urls.update(search.detail.get("urls", ()))
                    for page in _snippets(journal, search.call):
                        self.snippets.setdefault(page.url, page)
            if corpus := _corpus_of(folder.info):
                self.take(corpus.pages(), urls)
            if unread := urls - self.whole.keys():
                self.take(journal.pages(), unread)  # another task may have read them

    def take_from_corpus(self, corpus: Corpus, candidates: Sequence[Candidate]) -> None:
        """A logged task has no recorded searches, so its distractors are the hits for its question."""
        urls = self.wanted | {url for candidate in candidates for url in candidate.task.sources}
        urls.update(page.url for candidate in candidates for page in candidate.pages)
        if questions := [candidate.task.question for candidate in candidates if not candidate.trials]:
            index = open_index(corpus)
            urls.update(hit.url for question in questions for hit in index.search(question, _DISTRACTORS))
        self.take(corpus.pages(), urls)

    def take_passages(self, passages: dict[str, list[Page]], stored: Collection[str]) -> None:
        """A retriever returns parts of pages. Those of one URL make its page, unless the whole is here.

        A stored page is never changed, so its later passages make a page of their own.
        """
        for url, parts in passages.items():
            if parts and url not in self.whole:
                text = "\n\n".join(part.text for part in parts)
                own = _name_part(url, text) if url in stored else url
                self.whole[own] = parts[0].model_copy(update={"url": own, "text": text})

    def _keep(self, page: Page) -> None:
        if self.whole.setdefault(page.url, page).text != page.text:
            self.conflicts.add(page.url)


def group_passages(passages: Iterable[Page]) -> dict[str, list[Page]]:
    """By URL, each text once."""
    by_url: dict[str, dict[str, Page]] = {}
    for passage in passages:
        by_url.setdefault(passage.url, {}).setdefault(passage.text, passage)
    return {url: list(parts.values()) for url, parts in by_url.items()}


def _name_part(url: str, text: str) -> str:
    """A fragment would not do: on the web it names the same page."""
    address, mark, fragment = url.partition("#")
    return f"{address}{'&' if '?' in address else '?'}part={digest(text)[:8]}{mark}{fragment}"


def _snippets(journal: Journal, call: str) -> Iterator[Page]:
    """Of a web page that nobody read, the engine's snippet is all that the run saw."""
    for found in (journal.answer(call) or {}).get("result", ()):
        hit = Hit.model_validate(found)
        if text := hit.snippet.strip() or hit.title.strip():
            yield Page(url=hit.url, title=hit.title, text=text, published=hit.published)


def _corpus_of(info: RunInfo) -> Corpus | None:
    """Return the corpus that the run searched, if it is still there and unchanged."""
    if fingerprint := info.fingerprints.get("corpus"):
        with suppress(LeadlineError, ValueError):  # it has moved, or is damaged
            return next((corpus for corpus in _corpora(info) if corpus.fingerprint == fingerprint), None)
    return None


def _corpora(info: RunInfo) -> Iterator[Corpus]:
    yield from map(CorpusFile, sorted(bundled_folder("datasets").glob("*/corpus.jsonl")))
    if not is_own(info):  # its settings could name any file of this user's, or any code
        return

    def located(path: str) -> str:
        return str(Path(info.workdir, Path(path).expanduser()))

    search, dataset = info.settings.get("search", {}), info.settings.get("dataset", {})
    if search.get("path"):
        tasks = FileDataset(path=located(dataset["path"])).find_task_file() if dataset.get("path") else None
        yield corpus_at(located(search["path"]), search.get("encoding"), tasks)
    elif "path" in search and TARGET in dataset and is_built_in(dataset):
        moved = {"path": located(dataset["path"])} if dataset.get("path") else {}
        if corpus := Component.of(dataset | moved).built.read().corpus:
            yield corpus
