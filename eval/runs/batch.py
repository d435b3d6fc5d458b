"""The runs of one command: what they share, their event loop, and how they are watched and interrupted."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path
from typing import TypeVar

from leadline.agent.errors import RunStopped
from leadline.agent.model.budget import Budget
from leadline.agent.model.client import RunLimiter
from leadline.agent.model.hosts import ModelPool
from leadline.agent.runtime.call_cache import SweepJournals
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Event, Wait
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.signals import stop_on_signals
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result, Score

T = TypeVar("T")

_OPEN_FILES = 10_240  # the most that macOS grants


class Observer:
    """Receives a run's progress. A subclass overrides what it needs."""

    def run_opened(self, folder: RunFolder) -> None:
        """Every cell of a sweep is opened before the first starts."""

    def run_started(self, folder: RunFolder, results: int, scores: int) -> None:
        """`results` and `scores` are how many were stored before a resume."""

    def event(self, event: Event) -> None:
        """A step, call or note of an agent has ended."""

    def waiting(self, wait: Wait) -> None:
        """A call has begun, or will be tried again."""

    def researched(self, result: Result) -> None: ...

    def scored(self, score: Score) -> None: ...

    def run_ended(self, folder: RunFolder) -> None: ...


class Interrupted(RunStopped):
    pass


class Batch(ExitStack):
    """Use it as `with Batch() as batch: batch.wait(work(batch))`. Leaving the block waits for MLflow."""

    def __init__(self, observer: Observer | None = None) -> None:
        super().__init__()
        self.observer = observer or Observer()
        self.budget = Budget()
        self.models = ModelPool()
        self.key_variables: set[str] = set()  # of all its runs
        self.task_sets: dict[str, TaskSet] = {}
        # By `parallel` settings: sharing across those would fake the latency that they are there to measure.
        self.siblings: defaultdict[str, SweepJournals] = defaultdict(SweepJournals)
        self.resources = AsyncExitStack()  # locks, journals and connections, closed when the work ends
        self.resources.push_async_callback(self.models.aclose)
        self.interrupted, self._reason = False, ""
        self.interruption = asyncio.Event()
        self._limiters: list[RunLimiter] = []
        self._recordings: dict[Path, Journal] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def wait(self, work: Awaitable[T]) -> T:
        """Run `work` from blocking code."""

        async def main() -> T:
            self._loop = asyncio.get_running_loop()
            async with self.resources:
                return await work

        _raise_open_file_limit()
        if not _in_event_loop():
            with stop_on_signals(self._stop_gently):
                return asyncio.run(main())
        with ThreadPoolExecutor(1) as thread:  # a notebook has a loop of its own
            return thread.submit(asyncio.run, main()).result()

    def open_recording(self, folder: RunFolder) -> Journal:
        """Open another run's journal, once however many cells read it."""
        if folder.path not in self._recordings:
            self._recordings[folder.path] = self.resources.enter_context(folder.journal())
        return self._recordings[folder.path]

    def add_limiter(self, calls: int) -> RunLimiter:
        self._limiters.append(RunLimiter(asyncio.Semaphore(calls), self.budget))
        if self.interrupted:
            self._stop_runs()
        return self._limiters[-1]

    def interrupt(self, reason: str = "Interrupted.") -> None:
        """Start no more calls. Those in flight are paid for, and get a few seconds. Any thread may call this."""
        self.interrupted, self._reason = True, reason
        if self._loop:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._stop_runs)

    def _stop_runs(self) -> None:
        self.interruption.set()
        for limiter in self._limiters:
            limiter.stop(Interrupted(self._reason))

    def _stop_gently(self) -> bool:
        """Before any run is open there is nothing to wait for."""
        if self._limiters:
            self.interrupt()
        return self.interrupted


def _raise_open_file_limit() -> None:
    """Each cell of a sweep keeps four files open, and a shell's usual limit is 256 or 1,024."""
    with suppress(ImportError, OSError, ValueError):  # Windows has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _in_event_loop() -> bool:
    with suppress(RuntimeError):
        return bool(asyncio.get_running_loop())
    return False
