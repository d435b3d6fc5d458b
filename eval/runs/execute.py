"""Drives runs to their end from blocking code, and stops them gently on Ctrl-C."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from leadline.eval.runs.runner import Runner
from leadline.eval.runs.shared import Observer, Shared
from leadline.eval.store.sweep import read_sweep
from leadline.eval.tracking.tracker import track

T = TypeVar("T")

_OPEN_FILES = 10_240  # the most that macOS grants

Start = Callable[[Shared], tuple[Path, Sequence[Runner]]]


def execute(start: Start, observer: Observer | None) -> Path:
    """Finish the runs that `start` opens, and return the folder of the run or sweep."""
    return block_on(lambda shared: finish(start, shared), observer)


async def finish(start: Start, shared: Shared) -> Path:
    """A run that stops, on a wrong key say, leaves the others to go on."""
    _allow_many_files()
    path, runners = start(shared)
    settings = runners[0].setup.settings
    turns = asyncio.Semaphore(settings.parallel.cells)

    async def finish_one(runner: Runner) -> None:
        async with turns:
            await runner.finish()

    async with track(path, settings.tracking):
        await asyncio.gather(*map(finish_one, runners))
        await shared.cleanup.aclose()  # the folders are whole, and the models unloaded, before logging
        if read_sweep(path) and not shared.interrupted:
            from leadline.eval.analysis.plots.saving import save_comparison

            save_comparison(path)
    return path


def _allow_many_files() -> None:
    """Each cell of a sweep keeps four files open, and a shell's usual limit is 256 or 1,024."""
    with suppress(ImportError, OSError, ValueError):  # Windows has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def block_on(work: Callable[[Shared], Awaitable[T]], observer: Observer | None) -> T:
    shared = Shared(observer or Observer())

    async def main() -> T:
        async with shared:
            with _stop_on_signal(shared):
                return await work(shared)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:  # a notebook has a loop of its own
            return thread.submit(asyncio.run, main()).result()
    return asyncio.run(main())


@contextmanager
def _stop_on_signal(shared: Shared) -> Iterator[None]:
    """The first signal lets a run store what is in flight. A second, or one before any run began, does not wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()

    def on_signal(*_: object) -> None:
        if shared.interrupted or not shared.limiters:
            raise KeyboardInterrupt
        loop.call_soon_threadsafe(shared.interrupt)

    before = {number: signal.signal(number, on_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
