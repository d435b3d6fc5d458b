"""Finds cited pages that did not come with the report: in the corpus, or else on the web."""

from functools import cached_property
from typing import Any

from leadline.agent.common.records import digest
from leadline.agent.errors import ToolError
from leadline.agent.runtime.journal import Call
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Page
from leadline.agent.search.corpus import IndexedCorpus
from leadline.agent.search.pages import PageError, PageGone, PageReader, ReaderOptions
from leadline.eval.claims.urls import url_key
from leadline.eval.scoring.sources import NoSource


class PageFinder:
    def __init__(self, corpus: IndexedCorpus | None, fetching: ReaderOptions | None) -> None:
        self._corpus = corpus
        self._fetching = fetching
        self._web: PageReader | None = None  # made at first use, since few runs need it

    async def __call__(self, url: str, session: Session) -> Page | NoSource:
        if page := await self._from_corpus(url):
            session.services.calls.journal.store_page(page)
            return page
        if url.lower().startswith("doi:"):
            url = url_key(url)  # its address at doi.org
        if not url.lower().startswith(("http://", "https://")):
            if self._corpus:
                return NoSource("gone", "The corpus has no such page.")
            return NoSource("unscored", "It is not a web address, and no corpus was given.")
        return await self._from_web(url, session)

    async def _from_corpus(self, url: str) -> Page | None:
        if self._corpus is None:
            return None
        try:
            return await self._corpus.read(url)
        except ToolError:
            spelling = self._spellings.get(url_key(url))
            return await self._corpus.read(spelling) if spelling else None

    @cached_property
    def _spellings(self) -> dict[str, str]:
        assert self._corpus
        return {url_key(page.url): page.url for page in self._corpus.pages()}

    async def _from_web(self, url: str, session: Session) -> Page | NoSource:
        """A page is read once for the whole run, so that every report is judged against the same text."""
        recall = session.services.calls
        call = Call(digest("fetch", url_key(url)), "", 0, "fetch", "web", {"url": url})

        async def fetch() -> dict[str, Any]:
            self._web = self._web or PageReader(self._fetching)
            try:
                return {"page": recall.journal.store_page(await self._web.read(url))}
            except PageError as error:
                return {
                    "verdict": "gone" if isinstance(error, PageGone) else "unscored",
                    "reason": str(error),
                }

        answer = (await recall.answer(call, fetch))[0] if self._fetching else recall.journal.answer(call.key)
        if answer is None:
            return NoSource("unscored", "Its text was not given, and fetching is off.")
        if "page" not in answer:
            return NoSource(answer["verdict"], answer["reason"])
        return recall.page(answer["page"]) or NoSource(
            "unscored", "The page's text is not stored with the run."
        )

    async def aclose(self) -> None:
        if self._web:
            await self._web.aclose()
