"""Search on the live web: one or more engines find URLs, and the page reader fetches them."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import zip_longest
from typing import Protocol

from leadline.agent.common.records import digest
from leadline.agent.errors import ToolError, TransientError
from leadline.agent.search.base import Hit, Page, Trust
from leadline.agent.search.pages import PageReader, PageUnavailable, ReaderOptions

_log = logging.getLogger(__name__)


class Engine(Protocol):
    @property
    def identity(self) -> str: ...

    @property
    def fee_usd(self) -> float: ...

    async def search(self, query: str, top_k: int) -> list[Hit]: ...

    async def aclose(self) -> None: ...


class WebSearch:
    remote = True
    trust: Trust = "low"

    def __init__(self, engines: Sequence[Engine], reader: ReaderOptions) -> None:
        self._engines = engines
        self._reader = PageReader(reader)
        # These two count only once they are changed, so that recordings made without them still replay.
        unchanged = {"user_agent", "robots"} - reader.model_dump(exclude_defaults=True).keys()
        deciding = reader.model_dump(exclude={"timeout_s", "proxy", *unchanged})
        self.identity = digest([engine.identity for engine in engines], deciding)
        self.fee_usd = sum(engine.fee_usd for engine in engines)

    async def search(self, query: str, top_k: int) -> list[Hit]:
        if not query.strip():
            raise ToolError("The query is empty. Give some words to search for.")
        asked = (engine.search(query, top_k) for engine in self._engines)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        rankings = [answer for answer in answers if isinstance(answer, list)]
        faults = [answer for answer in answers if isinstance(answer, BaseException)]
        for fault in faults:
            if not isinstance(fault, TransientError | ToolError):
                raise fault
        if faults and not any(rankings):
            raise max(faults, key=lambda fault: isinstance(fault, TransientError))
        for fault in faults:
            _log.warning("A search went on without one of its engines. %s", fault)
        return fuse_rankings(rankings)[:top_k]

    async def read(self, url: str) -> Page:
        try:
            return await self._reader.read(url)
        except PageUnavailable as error:
            raise TransientError(str(error)) from None

    async def aclose(self) -> None:
        await self._reader.aclose()
        for engine in self._engines:
            await engine.aclose()


def fuse_rankings(rankings: Sequence[Sequence[Hit]]) -> list[Hit]:
    """Fuse by reciprocal rank, so that a page which two engines found leads. Ties go to the first engine."""
    first: dict[str, Hit] = {}
    votes: dict[str, dict[int, float]] = {}
    for rank, hits in enumerate(zip_longest(*rankings), start=1):
        for engine, hit in enumerate(hits):
            if hit is not None and hit.url.startswith(("http://", "https://")):
                page = hit.url.partition("://")[2].partition("#")[0].removeprefix("www.").rstrip("/")
                first.setdefault(page, hit)
                votes.setdefault(page, {}).setdefault(engine, 1 / (60 + rank))
    return [first[page] for page in sorted(first, key=lambda page: -sum(votes[page].values()))]
