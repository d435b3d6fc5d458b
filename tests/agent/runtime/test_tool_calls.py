import asyncio
from contextlib import suppress

import pytest

from leadline.agent.errors import ToolError, TransientError
from leadline.agent.runtime.services import Services, TaskLimits
from leadline.agent.runtime.session import Session
from leadline.agent.runtime.tool_calls import ToolSpec, run_tool

pytestmark = pytest.mark.usefixtures("quick_retries")


def session_with(**limits):
    return Session(Services(limits=TaskLimits(**limits)), "task")


async def reached(session, error=None, tool="probe", wait_s=0, **arguments):
    """Return how often the tool itself ran."""
    runs = []

    async def run():
        runs.append(1)
        await asyncio.sleep(wait_s)
        if error:
            raise error
        return "done"

    with suppress(ToolError):
        await run_tool(session, ToolSpec(tool), arguments, run, lambda _: {})
    return len(runs)


def test_a_timeout_is_retried_and_a_business_error_is_not():
    async def scenario():
        session = session_with(tool_timeouts_s={"slow": 0.001})
        assert await reached(session, tool="slow", wait_s=60) == 3
        assert await reached(session, wait_s=0.01) == 1
        assert [await reached(session, ToolError("No.")) for _ in range(5)] == [1] * 5
        assert [span.fault for span in session.trace.spans()][:3] == ["timeout", None, "error"]

    asyncio.run(scenario())


def test_a_breaker_opens_probes_and_closes_for_one_tool_site_and_task():
    async def scenario():
        session, down = session_with(tool_attempts=1), TransientError("Down.")
        assert [await reached(session, down, url="https://a.test/x") for _ in range(5)] == [1, 1, 1, 0, 0]
        assert await reached(session, url="https://b.test/x") == 1
        assert await reached(session, tool="other") == 1
        assert await reached(Session(session.services, "next"), url="https://a.test/x") == 1
        assert [await reached(session, url="https://a.test/y") for _ in range(3)] == [1, 1, 1]

    asyncio.run(scenario())


@pytest.mark.parametrize("at_once", [1, 6])
def test_a_breaker_counts_parallel_calls_only_once_they_are_all_in(at_once):
    async def scenario():
        session, down = session_with(tool_attempts=1, breaker_failures=6), TransientError("Down.")
        assert await session.each(lambda n: reached(session, down, n=n), range(7), at_once) == [1] * 7
        assert await reached(session) == 0

    asyncio.run(scenario())
