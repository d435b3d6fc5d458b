"""The runs of one command: what they share, their event loop, and how they are watched and interrupted."""

import asyncio
import signal
import threading
from collections import defaultdict
from collections.abc import Awaitable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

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
        self.task_sets: dict[str, TaskSet] = {}
        # By `parallel` settings: sharing across those would fake the latency that they are there to measure.
        self.siblings: defaultdict[str, SweepJournals] = defaultdict(SweepJournals)
        self.resources = AsyncExitStack()  # locks, journals and connections, closed when the work ends
        self.resources.push_async_callback(self.models.aclose)
        self.interrupted = False
        self._limiters: list[RunLimiter] = []
        self._recordings: dict[Path, Journal] = {}
        self._loop: asyncio.AbstractEventLoop | None = None

    def wait(self, work: Awaitable[T]) -> T:
        """Run `work` from blocking code."""

        async def main() -> T:
            self._loop = asyncio.get_running_loop()
            async with self.resources:
                with self._interrupt_on_signal():
                    return await work

        _raise_open_file_limit()
        if not _in_event_loop():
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

    def interrupt(self) -> None:
        """Start no more calls. Those in flight are paid for, and get a few seconds. Any thread may call this."""
        self.interrupted = True
        if self._loop:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._stop_runs)

    def _stop_runs(self) -> None:
        for limiter in self._limiters:
            limiter.stop(Interrupted("Interrupted."))

    @contextmanager
    def _interrupt_on_signal(self) -> Iterator[None]:
        """The first signal stops the runs gently. A second, or one before any run is open, stops at once."""

        def on_signal(*_: object) -> None:
            if self.interrupted or not self._limiters:
                raise KeyboardInterrupt
            self.interrupt()

        is_main = threading.current_thread() is threading.main_thread()
        before = {each: signal.signal(each, on_signal) for each in (signal.SIGINT, signal.SIGTERM) if is_main}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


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
