"""A plain Python function as the agent: it takes the question, and returns a report."""

import asyncio
import inspect
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from leadline.agent.common.records import Json
from leadline.agent.contract import Question, Report
from leadline.agent.errors import InputError, Outage, TransientError
from leadline.agent.methods.outside.exchange import check_budget, describe_task, means_try_again, read_output
from leadline.agent.runtime.session import Session


@dataclass(frozen=True)
class Function:
    roles: ClassVar = ()
    searches: ClassVar = False

    function: Callable[..., object]

    def before_run(self) -> None:
        try:
            inspect.signature(self.function).bind("", **self._pick_facts(Question(""), Session.detached()))
        except TypeError as error:
            raise InputError(
                f"The agent's function cannot be called: {error}. It gets the question as its first argument, "
                "and others from settings, such as agent.depth=2."
            ) from None

    async def research(self, question: Question, session: Session) -> Report:
        check_budget(session)
        facts = self._pick_facts(question, session)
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

    def _pick_facts(self, question: Question, session: Session) -> Json:
        wanted = inspect.signature(self.function).parameters.keys() - getattr(self.function, "keywords", {})
        return {name: value for name, value in describe_task(question, session).items() if name in wanted}


def _is_outage(error: BaseException) -> bool:
    """HTTP libraries and providers' SDKs put the status on their errors, which frameworks wrap in their own."""
    holders = (error, getattr(error, "response", None))
    statuses = [getattr(holder, name, None) for holder in holders for name in ("status_code", "status")]
    if status := next((status for status in statuses if isinstance(status, int)), None):
        return means_try_again(status)
    if isinstance(error, TransientError | ConnectionError | socket.gaierror):
        return True
    if isinstance(error, ExceptionGroup):
        return all(map(_is_outage, error.exceptions))
    # Network errors name their cause in their arguments. Any other may be a bug in the code that handled one.
    named = error.__context__ if isinstance(error, OSError) or error.__context__ in error.args else None
    cause = error.__cause__ or named
    return cause is not None and _is_outage(cause)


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
