"""Timeouts that stand still while the process is suspended, so that Ctrl-Z loses nothing that arrived."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

_BEAT_S = 0.25
_SUSPENDED_S = 2.0  # a thread tells a suspend from an event loop that is only busy
_RECHECK_S = 5.0


class _Heartbeat:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        self._last = self._suspended_s = 0.0

    def read(self) -> float:
        with self._lock:
            now = time.monotonic()
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
                self._thread.start()
            elif now - self._last > _SUSPENDED_S:
                self._suspended_s += now - self._last
            self._last = now
            return now - self._suspended_s

    def _beat(self) -> None:
        while True:
            time.sleep(_BEAT_S)
            self.read()


read_clock = _Heartbeat().read


@asynccontextmanager
async def timeout_at(deadline: Callable[[], float]) -> AsyncIterator[asyncio.Timeout]:
    """Raise TimeoutError once `read_clock` passes a deadline, which may move."""
    loop = asyncio.get_running_loop()
    timer: asyncio.Handle | None = None

    def check() -> None:
        nonlocal timer
        if (left := deadline() - read_clock()) > 0:
            timer = loop.call_later(min(left, _RECHECK_S), check)
        else:
            scope.reschedule(loop.time())

    async with asyncio.timeout(None) as scope:
        check()
        try:
            yield scope
        finally:
            if timer:
                timer.cancel()


def timeout(seconds: float) -> AbstractAsyncContextManager[asyncio.Timeout]:
    """Like `asyncio.timeout`."""
    deadline = read_clock() + seconds
    return timeout_at(lambda: deadline)
