"""Answers a search with the results of an earlier one that meant the same."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import Field

from leadline.agent.common.records import Json, Options, digest
from leadline.agent.runtime.call_cache import CallCache
from leadline.agent.runtime.journal import Call
from leadline.agent.runtime.trace import Trace

if TYPE_CHECKING:
    from leadline.agent.inference.similarity import Meaning

_ENTRY = "search_cache_entry"


class Searcher(Protocol):
    """What a lookup needs of its session."""

    task_id: str
    repeat: int
    trace: Trace

    def call(self, kind: str, identity: str, request: Any) -> Call: ...


class SearchCacheSettings(Options):
    enabled: bool = False
    similarity: float = Field(0.92, gt=0, le=1)


class SearchCache:
    """One run's cache. Its tasks share it, and each repeat has its own.

    What it holds depends on which task got there first, so every lookup is journaled for resume and replay.
    """

    def __init__(self, similarity: float, calls: CallCache) -> None:
        self._similarity = similarity
        # No sibling cell and no reused run may answer a lookup: that would share their caches.
        self._calls = CallCache(calls.journal, calls.earlier if calls.replay else (), calls.replay)
        self._stored = list(calls.journal.calls(_ENTRY))  # before a resume
        self._entries: dict[int, list[tuple[Meaning, Json]]] = {}

    async def search(
        self, session: Searcher, query: str, top_k: int, live: Callable[[], Awaitable[list[Json]]]
    ) -> list[Json]:
        request = {"query": query, "top_k": top_k}
        call = session.call("search_cache", str(self._similarity), request)
        found, _ = await self._calls.answer(call, lambda: self._nearest(session.repeat, query, top_k))
        if found:
            hits: list[Json] = found["hits"][:top_k]
            urls = [hit["url"] for hit in hits]
            session.trace.note("search_cache", cache_hits=1, query=query, matched=found["query"], urls=urls)
            return hits
        session.trace.note("search_cache", cache_hits=0, query=query)
        hits = await live()
        if hits and not self._calls.replay:
            entry = request | {"hits": hits}
            key = digest(_ENTRY, request, session.repeat)
            self._calls.journal.record(Call(key, session.task_id, session.repeat, _ENTRY, "", entry), True)
            await self._add(session.repeat, entry)
        return hits

    async def _nearest(self, repeat: int, query: str, top_k: int) -> Json:
        while self._stored:
            call = self._stored.pop()
            await self._add(call.repeat, call.request)
        wanted = await _embed(query)
        near = [
            (similarity, entry)
            for meaning, entry in self._entries.get(repeat, ())
            if entry["top_k"] >= top_k
            and (similarity := wanted.similarity(meaning)) >= self._similarity
            and wanted.same_figures(meaning)
        ]
        return max(near, key=lambda pair: pair[0])[1] if near else {}

    async def _add(self, repeat: int, entry: Json) -> None:
        meaning = await _embed(entry["query"])
        self._entries.setdefault(repeat, []).append((meaning, entry))


async def _embed(query: str) -> "Meaning":
    from leadline.agent.inference.similarity import meanings  # late, since the cache is off by default

    return (await meanings([query]))[0]
