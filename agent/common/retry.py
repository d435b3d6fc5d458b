"""The one retry policy, for models, search engines and tools."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

import tenacity

from leadline.agent.errors import TransientError

T = TypeVar("T")

FIRST_WAIT_S = 0.25
LONGEST_BACKOFF_S = 20.0


def backoff_s(attempt: int, error: BaseException | None) -> float:
    """Double the wait each time, with jitter, and never wait less than the server asked."""
    asked = error.retry_after_s if isinstance(error, TransientError) else None
    return max(
        asked or 0, min(FIRST_WAIT_S * 2.0 ** (attempt - 1), LONGEST_BACKOFF_S) * random.uniform(1, 1.25)
    )


async def with_retries(send: Callable[[int], Awaitable[T]], attempts: int) -> T:
    """Call `send` with the attempt's number until it raises no `TransientError`, or attempts run out."""
    policy = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(attempts),
        wait=lambda state: backoff_s(
            state.attempt_number, state.outcome.exception() if state.outcome else None
        ),
        reraise=True,
    )
    async for attempt in policy:
        with attempt:
            result = await send(attempt.retry_state.attempt_number)
    return result
