"""The search seam."""

import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Literal, Protocol

from leadline.agent.common.records import Record

Trust = Literal["high", "low"]

MAX_PAGE_CHARACTERS = 10_000_000

# The language of the task that is being researched, for an engine that must be told.
task_language: ContextVar[str] = ContextVar("task_language", default="en")


def site_of(url: str) -> str:
    """Return the host of an address, or the name of a file."""
    host = re.match(r"\w+://(?:[^/?#]*@)?(?:www\.)?([^/?#:]+)", url)
    return " ".join((host[1] if host else re.split(r"[/\\]", url)[-1])[:100].split())


class _Located(Record):
    url: str

    @property
    def site(self) -> str:
        return site_of(self.url)


class Page(_Located):
    title: str = ""
    text: str
    published: str | None = None  # an ISO date, where the source gives one


class Hit(_Located):
    title: str
    snippet: str
    published: str | None = None


class Search(Protocol):
    """One attempt at a search or a read. The session adds retries, the journal, fees and the trace.

    Both raise `TransientError` for what may pass, `ToolError` for a final no, and `RunStopped` for a
    wrong key or an empty quota.
    """

    @property
    def identity(self) -> str:
        """A fingerprint of all that decides the answers."""

    @property
    def remote(self) -> bool:
        """Whether answers cost money or can change, and so must be recorded."""

    @property
    def trust(self) -> Trust: ...

    @property
    def fee_usd(self) -> float:
        """The price of one search."""

    async def search(self, query: str, top_k: int) -> list[Hit]:
        """Return at most `top_k` distinct pages, best first."""

    async def read(self, url: str) -> Page: ...

    async def aclose(self) -> None: ...


class Corpus(Protocol):
    """Pages that come with a task set."""

    @property
    def fingerprint(self) -> str: ...

    def pages(self) -> Iterator[Page]: ...


class SearchOptions(Protocol):
    """What a `search` config builds."""

    def open(self, corpus: Corpus | None, *, offline: bool = False) -> Search:
        """Check the settings and build the index. `offline` is a replay, which needs no key."""
