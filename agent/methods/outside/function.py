"""A plain Python function as the agent: it takes the question, and returns a report."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from leadline.agent.contract import Question, Report
from leadline.agent.errors import Outage, TransientError
from leadline.agent.methods.outside.exchange import check_budget, describe_task, read_output
from leadline.agent.runtime.session import Session


@dataclass(frozen=True)
class Function:
    roles: ClassVar = ()
    searches: ClassVar = False

    function: Callable[..., object]

    async def research(self, question: Question, session: Session) -> Report:
        check_budget(session)
        wanted = inspect.signature(self.function).parameters.keys() - getattr(self.function, "keywords", {})
        facts = {name: value for name, value in describe_task(question, session).items() if name in wanted}
        call = partial(self.function, (question if "turns" in facts else question.in_context()).text, **facts)
        try:
            output = call() if inspect.iscoroutinefunction(self.function) else await _run_in_thread(call)
            if inspect.isawaitable(output):
                output = await output
        except Exception as error:
            if _is_outage(error):
                raise Outage(f"{type(error).__name__}: {error}") from None
            raise
        return read_output(output, session)


def _is_outage(error: Exception) -> bool:
    """The errors of requests, httpx and the providers' SDKs all carry their response."""
    status = getattr(getattr(error, "response", error), "status_code", None)
    return isinstance(error, TransientError) or (isinstance(status, int) and (status == 429 or status >= 500))


async def _run_in_thread(call: Callable[[], object]) -> object:
    """A pool would cap `parallel.tasks`, and a function that hangs in one would keep Python from exiting."""
    outcome: Future[object] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except StopIteration as error:  # a future cannot carry it
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
