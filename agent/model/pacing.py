"""When a request may start, and how long it may take. Both are shared by every task of a run."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator

from leadline.agent.model.settings import ModelSettings

LONGEST_CALL_S = 600.0
SHORTEST_TIMEOUT_S = 20.0
_SLOWDOWN = 10  # a call this many times slower than the slowest of its kind has hung
_SAMPLES = 3
_FIRST_REPLY_S = 1.0


class Throttle:
    """Spaces requests to the model's limits a minute, and holds all of them back after a rate limit."""

    def __init__(self, model: ModelSettings) -> None:
        self._model = model
        self._next_start = 0.0
        self._paused_until = 0.0
        self._queue = asyncio.Lock()
        self._started = False
        self._answered = asyncio.Event()

    async def wait(self, tokens: int) -> None:
        if self._started and not self._answered.is_set():
            # The first request goes alone, so that a wrong key is sent once and not by every task.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._answered.wait(), _FIRST_REPLY_S)
        self._started = True
        async with self._queue:
            while (delay := max(self._next_start, self._paused_until) - time.monotonic()) > 0:
                await asyncio.sleep(delay)
            requests, budget = self._model.requests_per_minute, self._model.tokens_per_minute
            spacing = max(60 / requests if requests else 0, 60 * tokens / budget if budget else 0)
            self._next_start = time.monotonic() + spacing

    def count_reply(self, further_tokens: int) -> None:
        """Count the tokens by which the reply differed from the estimate."""
        self._answered.set()
        if budget := self._model.tokens_per_minute:
            self._next_start += 60 * further_tokens / budget

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)


class AdaptiveTimeout:
    """Tells a hung request from a slow one.

    No fixed timeout suits both a model that thinks for minutes and a server that answers at once, and
    giving up on a slow reply pays for it twice. So calls are compared with finished calls of their kind.
    """

    def __init__(self, fixed_s: float | None) -> None:
        self._fixed_s = fixed_s
        self._finished: defaultdict[str, int] = defaultdict(int)
        self._slowest_s: defaultdict[str, float] = defaultdict(float)

    def _timeout_for(self, kind: str, earlier_timeouts: int) -> float:
        if self._fixed_s:
            return self._fixed_s
        if self._finished[kind] < _SAMPLES:
            return LONGEST_CALL_S
        usual = max(SHORTEST_TIMEOUT_S, _SLOWDOWN * self._slowest_s[kind])
        return min(usual * 2.0**earlier_timeouts, LONGEST_CALL_S)

    @contextlib.asynccontextmanager
    async def watch(self, kind: str, earlier_timeouts: int) -> AsyncIterator[None]:
        """Raise TimeoutError once the call has hung, going by all that is known by then."""
        loop = asyncio.get_running_loop()
        started = loop.time()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            left = started + self._timeout_for(kind, earlier_timeouts) - loop.time()
            if left <= 0:
                deadline.reschedule(loop.time())
            else:
                timer = loop.call_later(min(left, SHORTEST_TIMEOUT_S), check)

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(self._fixed_s or SHORTEST_TIMEOUT_S, check)
            try:
                yield
            finally:
                timer.cancel()

    def learn(self, kind: str, seconds: float) -> None:
        self._finished[kind] += 1
        self._slowest_s[kind] = max(self._slowest_s[kind], seconds)
