"""Finds the text that a citation is judged against: the page as it was retrieved, or else looked up."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Page
from leadline.eval.claims.urls import url_key
from leadline.eval.store.records import Result


@dataclass(frozen=True)
class NoSource:
    verdict: Literal["unretrieved", "gone", "unscored"]
    reason: str


PageLookup = Callable[[str, Session], Awaitable[Page | NoSource]]


class Sources:
    def __init__(self, result: Result, session: Session, look_up: PageLookup) -> None:
        self._result = result
        self._session = session
        self._look_up = look_up
        self._found: dict[str, Page | NoSource] = {}

    async def text(self, url: str) -> str | NoSource:
        page = await self.page(url)
        return page if isinstance(page, NoSource) else with_title(page)

    async def page(self, url: str) -> Page | NoSource:
        if url not in self._found:
            self._found[url] = await self._find(url)
        return self._found[url]

    async def _find(self, url: str) -> Page | NoSource:
        page_id = retrieved_id(self._result, url)
        if page_id is None:
            if self._result.sources_known:
                return NoSource("unretrieved", "The report's author never retrieved this URL.")
            return await self._look_up(url, self._session)
        if not page_id:  # an outside report named it as retrieved, and gave no text
            return await self._look_up(url, self._session)
        page = self._session.services.calls.journal.page(page_id)
        if page is None or not page.text.strip():
            return NoSource("unscored", "The source's text is not stored with the run.")
        return page


def retrieved_id(result: Result, url: str) -> str | None:
    retrieved = result.sources
    return retrieved.get(url) or next((i for u, i in retrieved.items() if url_key(u) == url_key(url)), None)


def find_stored_page(journal: Journal, result: Result, url: str) -> Page | None:
    """Return a cited page as the judge read it."""
    page_id = retrieved_id(result, url)
    page = journal.page(page_id) if page_id else journal.page_at(url)
    return page if page and page.text.strip() else None


def with_title(page: Page) -> str:
    """A page often names its subject only in its title."""
    return (
        page.text
        if not page.title or page.text.lstrip("# ").startswith(page.title)
        else f"{page.title}\n\n{page.text}"
    )
