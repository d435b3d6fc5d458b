"""When a request may start, and how long it may take. Both are shared by every task of a run."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Callable

from leadline.agent.common.clock import read_clock
from leadline.agent.model.settings import ModelSettings

LONGEST_CALL_S = 3600.0  # even keep-alives must end
LONGEST_SILENCE_S = 600.0
SHORTEST_TIMEOUT_S = 120.0  # some providers send nothing at all while the model thinks
_SLOWDOWN = 10  # a call that is silent this many times longer than any of its kind has hung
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

    async def wait(self, tokens: int, on_hold: Callable[[float], None]) -> None:
        """`on_hold` is told how long a rate limit holds the request back."""
        if (paused_s := self._paused_until - time.monotonic()) > 0:
            on_hold(paused_s)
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


class Pulse:
    """When a request was sent, and when its reply first and last showed a sign of life."""

    def __init__(self) -> None:
        self.started = self.last = read_clock()
        self.first: float | None = None

    def beat(self) -> None:
        self.last = read_clock()
        self.first = self.first or self.last

    @property
    def seconds(self) -> float:
        return read_clock() - self.started


class AdaptiveTimeout:
    """Tells a hung request from a slow one by how long it has been silent.

    Giving up on a slow reply pays for it twice, so a reply that has begun may pause for as long as a model may
    think. One that has not is compared with the finished calls of its kind.
    """

    def __init__(self, fixed_s: float | None) -> None:
        self._fixed_s = fixed_s
        self._finished: defaultdict[str, int] = defaultdict(int)
        self._slowest_s: defaultdict[str, float] = defaultdict(float)

    def find_deadline(self, pulse: Pulse, kind: str, earlier_timeouts: int) -> float:
        """Return when the call has hung, going by all that is known by now."""
        silence_s = self._fixed_s or LONGEST_SILENCE_S
        if not (self._fixed_s or pulse.first) and self._finished[kind] >= _SAMPLES:
            usual_s = max(SHORTEST_TIMEOUT_S, _SLOWDOWN * self._slowest_s[kind])
            silence_s = min(usual_s * 2.0**earlier_timeouts, silence_s)
        return min(pulse.last + silence_s, pulse.started + max(LONGEST_CALL_S, silence_s))

    def learn(self, kind: str, pulse: Pulse) -> None:
        self._finished[kind] += 1
        self._slowest_s[kind] = max(self._slowest_s[kind], (pulse.first or pulse.last) - pulse.started)
