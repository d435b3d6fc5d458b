"""A plain Python function as the agent: it takes the question, and returns a report."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from leadline.agent.common.records import Json
from leadline.agent.contract import Question, Report
from leadline.agent.errors import InputError
from leadline.agent.methods.outside.exchange import check_budget, describe_task, read_output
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
        output = call() if inspect.iscoroutinefunction(self.function) else await _run_in_thread(call)
        return read_output(await output if inspect.isawaitable(output) else output, session)

    def _pick_facts(self, question: Question, session: Session) -> Json:
        wanted = inspect.signature(self.function).parameters.keys() - getattr(self.function, "keywords", {})
        return {name: value for name, value in describe_task(question, session).items() if name in wanted}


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
