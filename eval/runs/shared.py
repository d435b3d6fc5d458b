"""What the runs of one command share, and how their progress is watched."""

from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from leadline.agent.errors import RunStopped
from leadline.agent.model.budget import Budget
from leadline.agent.model.client import RunLimiter
from leadline.agent.model.hosts import ModelPool
from leadline.agent.runtime.call_cache import SweepJournals
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Event
from leadline.eval.data.task import TaskSet
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result, Score


class Observer:
    """Is told of a run's progress. A subclass overrides what it needs."""

    def run_opened(self, folder: RunFolder) -> None:
        """Every cell of a sweep is opened before the first starts."""

    def run_started(self, folder: RunFolder, results: int, scores: int) -> None:
        """`results` and `scores` are how many were stored before a resume."""

    def event(self, event: Event) -> None:
        """A step, call or note of an agent has ended."""

    def researched(self, result: Result) -> None: ...

    def scored(self, score: Score) -> None: ...

    def run_ended(self, folder: RunFolder) -> None: ...


class Interrupted(RunStopped):
    pass


@dataclass
class Shared:
    observer: Observer = field(default_factory=Observer)
    budget: Budget = field(default_factory=Budget)
    models: ModelPool = field(default_factory=ModelPool)
    task_sets: dict[str, TaskSet] = field(default_factory=dict)
    # By `parallel` settings: sharing across those would fake the latency that they are there to measure.
    siblings: defaultdict[str, SweepJournals] = field(default_factory=lambda: defaultdict(SweepJournals))
    limiters: list[RunLimiter] = field(default_factory=list)
    cleanup: AsyncExitStack = field(default_factory=AsyncExitStack)
    interrupted: bool = False
    _recordings: dict[Path, Journal] = field(default_factory=dict)

    def recording(self, run: RunFolder) -> Journal:
        """Another run's journal, opened once however many cells read it."""
        if run.path not in self._recordings:
            self._recordings[run.path] = self.cleanup.enter_context(run.journal())
        return self._recordings[run.path]

    def interrupt(self) -> None:
        """Start no more calls. Those in flight get a few seconds to finish, since they are paid for."""
        self.interrupted = True
        for limiter in self.limiters:
            limiter.stop(Interrupted("Interrupted."))

    async def __aenter__(self) -> "Shared":
        self.cleanup.push_async_callback(self.models.aclose)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.cleanup.aclose()
