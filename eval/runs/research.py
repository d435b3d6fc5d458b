"""Runs the agent on one task, and says how that ended."""

import asyncio
import math
import traceback
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from leadline.agent.common.clock import read_clock, timeout_at
from leadline.agent.common.secrets import conceal, redact, remember_environment
from leadline.agent.contract import Agent, Question, Report
from leadline.agent.errors import LeadlineError, Outage, RunStopped, TaskFailed, TaskLost
from leadline.agent.methods.outside.outages import is_outage
from leadline.agent.runtime.injected_faults import InjectedFaults
from leadline.agent.runtime.services import Services, is_judge
from leadline.agent.runtime.session import Session
from leadline.agent.runtime.trace import Span
from leadline.agent.search.base import task_language
from leadline.eval.claims.parser import MAX_REPORT_CHARS
from leadline.eval.data.task import Task
from leadline.eval.store.records import Result

_PINGS = 8  # in a row; one may be luck


async def research(
    agent: Agent, task: Task, repeat: int, services: Services, losses: int = 0
) -> tuple[Result, list[Span]]:
    """`losses` is how often the task was lost before this resume. Only RunStopped escapes."""
    started = datetime.now(UTC)
    open_session = partial(Session, services, task.id, repeat, task.blocked.covers if task.blocked else None)
    session = open_session()
    outcome = await _attempt(agent, task, session)
    is_to_blame = False
    if losses and _may_be_to_blame(outcome) and await _ping_providers(services):
        # An outage may have ended just now, so the task must be lost again between two spells of health.
        session = open_session()
        outcome = await _attempt(agent, task, session)
        is_to_blame = _may_be_to_blame(outcome) and await _ping_providers(services)
    latency_s = session.trace.elapsed_s
    remember_environment()  # a Python agent may have added to it
    match outcome:
        case RunStopped() as reason:
            raise reason
        case TaskLost() as loss if is_to_blame:
            fields = {"status": "failed", "stop": "lost_twice", "error": conceal(str(loss))}
        case TaskLost() as loss:
            fields = {"status": "lost", "stop": "lost", "error": conceal(str(loss)), "losses": losses + 1}
        case TaskFailed() as failure:
            fields = {"status": "failed", "stop": failure.stop, "error": conceal(str(failure))}
        case Report() as report:
            fields = {
                "status": "ok",
                "stop": report.stop,
                "report": redact(report.markdown),
                "sources_known": report.sources_known,
            }

    spans = session.trace.spans()
    journal = services.calls.journal
    journal.store_trace(task.id, repeat, spans)
    result = Result(
        task_id=task.id,
        repeat=repeat,
        started=started,
        latency_s=None if any(span.reused for span in spans) else latency_s,
        # A page that came without its text is looked up when it is cited.
        sources={
            redact(url): page.text and journal.store_page(page) for url, page in sorted(session.pages.items())
        },
        **fields,
    )
    return result, spans


def _may_be_to_blame(outcome: object) -> bool:
    return isinstance(outcome, TaskLost) and not isinstance(outcome, Outage)


async def _attempt(agent: Agent, task: Task, session: Session) -> Report | RunStopped | TaskLost | TaskFailed:
    outcome = await _run_agent(agent, task, session)
    return session.trace.interruption or outcome


async def _run_agent(
    agent: Agent, task: Task, session: Session
) -> Report | RunStopped | TaskLost | TaskFailed:
    seconds = session.services.limits.seconds
    ends = read_clock() + (seconds or math.inf)
    task_language.set(task.language)
    try:
        async with timeout_at(lambda: ends + session.held_up_s) as deadline:
            report = await agent.research(Question(task.question, task.language, task.turns), session)
        report.markdown.encode()  # text that cannot be stored is the agent's fault, not the run's
    except (RunStopped, TaskLost, TaskFailed) as error:
        return error
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (running := asyncio.current_task()) and running.cancelling():
            raise  # the run is stopping; any other cancellation came from the agent, and fails the task
        if deadline.expired():
            return TaskFailed("time_limit", f"The task reached its limit of {seconds:g} s.")
        if is_outage(error):
            return Outage(describe_error(error))
        return TaskFailed("exception", describe_error(error))
    if not report.markdown.strip():
        return TaskFailed("empty_report", "The agent returned an empty report.")
    if len(report.markdown) > MAX_REPORT_CHARS:
        return TaskFailed(
            "report_too_large", f"The report passed the limit of {MAX_REPORT_CHARS:,} characters."
        )
    return report


def describe_error(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} (in {frame.name}, line {frame.lineno})"


async def _ping_providers(services: Services) -> bool:
    """Return whether the models and search answer every one of several requests, at the first attempt."""
    if not await ping_models(services, (role for role in services.models if not is_judge(role))):
        return False
    with suppress(LeadlineError):
        if services.search and services.search.remote:
            # A session counts its fee, and a new task id keeps it from being answered by a journal.
            limits = services.limits.model_copy(update={"search_attempts": 1})
            once = replace(services, search_cache=None, faults=InjectedFaults(), limits=limits)
            for _ in range(_PINGS):
                await Session(once, f"ping {uuid.uuid4().hex}").search("weather", 1)
        return True
    return False


async def ping_models(services: Services, roles: Iterable[str]) -> bool:
    with suppress(LeadlineError):
        for client, role in {services.models[role]: role for role in sorted(roles)}.items():
            for _ in range(_PINGS):
                await client.ping(services.limiter, partial(services.pay, role))
        return True
    return False
