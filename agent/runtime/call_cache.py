"""Answers a call from the journals that may serve it, and makes it live only if none can."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from leadline.agent.errors import RunStopped
from leadline.agent.runtime.journal import Call, Journal
from leadline.agent.runtime.replay_diff import first_difference
from leadline.agent.search.base import Page


class ReplayMiss(RunStopped):
    pass


@dataclass
class SweepJournals:
    """The cells of a sweep that share calls, whether finished or running now."""

    journals: list[Journal] = field(default_factory=list)
    in_flight: dict[str, asyncio.Event] = field(default_factory=dict)


@dataclass
class CallCache:
    journal: Journal
    earlier: Sequence[Journal] = ()  # of the run or sweep that the user named
    replay: bool = False
    siblings: SweepJournals = field(default_factory=SweepJournals)

    def page(self, page_id: str) -> Page | None:
        """Return a page that a recorded answer names, from whichever journal stored it."""
        for journal in (self.journal, *self.earlier, *self.siblings.journals):
            if page := journal.page(page_id):
                self.journal.store_page(page)
                return page
        return None

    async def answer(
        self, call: Call, ask: Callable[[], Awaitable[Any]], *, free: bool = False
    ) -> tuple[Any, bool]:
        """Return the answer, and whether it was reused. A replay still makes calls that are `free`."""
        while pending := self.siblings.in_flight.get(call.key):
            await pending.wait()
        if (answer := self.journal.answer(call.key)) is not None:
            return answer, True
        for other in (*self.earlier, *self.siblings.journals):
            if other is not self.journal and (answer := other.answer(call.key)) is not None:
                self.journal.record(call, answer)  # every run folder is whole by itself
                return answer, True
        if self.replay and not free:
            raise ReplayMiss(first_difference(call, self.earlier, self.journal))

        done = self.siblings.in_flight[call.key] = asyncio.Event()
        try:
            answer = await ask()
            self.journal.record(call, answer)
        finally:
            del self.siblings.in_flight[call.key]
            done.set()
        return answer, False
