"""The one retry policy, for models, search engines and tools."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from leadline.agent.errors import RateLimited, TransientError

T = TypeVar("T")

FIRST_WAIT_S = 0.25
LONGEST_BACKOFF_S = 20.0
MOST_RATE_LIMITS = 50  # about six minutes, where the server names no wait
_RATE_LIMIT_WAIT_S = 600.0


async def with_retries(
    send: Callable[[int], Awaitable[T]],
    attempts: int,
    *,
    rate_limits: int = MOST_RATE_LIMITS,
    on_wait: Callable[[TransientError, float], None] = lambda error, seconds: None,
) -> T:
    """Call `send` with the try's number until it raises no `TransientError`, or attempts run out.

    Rate limits have an allowance of their own.
    """
    failures = limits = 0
    limited_s = 0.0
    while True:
        try:
            return await send(failures + limits + 1)
        except RateLimited as error:
            limits += 1
            if limits > rate_limits or limited_s >= _RATE_LIMIT_WAIT_S:
                raise
            wait_s = _choose_wait(FIRST_WAIT_S * limits, error)
            limited_s += wait_s
            on_wait(error, wait_s)
        except TransientError as error:
            failures += 1
            if failures >= attempts:
                raise
            wait_s = _choose_wait(FIRST_WAIT_S * 2.0 ** min(failures - 1, 30), error)
            on_wait(error, wait_s)
        await asyncio.sleep(wait_s)


def _choose_wait(backoff_s: float, error: TransientError) -> float:
    """Add jitter, and never wait less than the server asked."""
    return max(error.retry_after_s or 0, min(backoff_s, LONGEST_BACKOFF_S) * random.uniform(1, 1.25))
