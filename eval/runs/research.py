"""Runs the agent on one task, and says how that ended."""

import asyncio
import traceback
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from leadline.agent.common.secrets import conceal, redact
from leadline.agent.contract import Agent, Question, Report
from leadline.agent.errors import LeadlineError, RunStopped, TaskFailed, TaskLost
from leadline.agent.runtime.injected_faults import InjectedFaults
from leadline.agent.runtime.services import Services, is_judge
from leadline.agent.runtime.session import Session
from leadline.agent.runtime.trace import Span
from leadline.agent.search.base import task_language
from leadline.eval.claims.parser import MAX_REPORT_CHARS
from leadline.eval.data.task import Task
from leadline.eval.store.records import Result


async def research(
    agent: Agent, task: Task, repeat: int, services: Services, losses: int = 0
) -> tuple[Result, list[Span]]:
    """`losses` is how often the task was lost before this resume. Only RunStopped escapes."""
    started = datetime.now(UTC)
    session = Session(services, task.id, repeat, task.blocked.covers if task.blocked else None)
    outcome = await _attempt(agent, task, session)
    latency_s = session.trace.elapsed_s
    match session.trace.interruption or outcome:
        case RunStopped() as reason:
            raise reason
        case TaskLost() as loss if losses and await _ping_providers(services):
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
        sources={url: journal.store_page(session.pages[url]) for url in sorted(session.pages)},
        **fields,
    )
    return result, spans


async def _attempt(agent: Agent, task: Task, session: Session) -> Report | RunStopped | TaskLost | TaskFailed:
    seconds = session.services.limits.seconds
    task_language.set(task.language)
    try:
        async with asyncio.timeout(seconds) as deadline:
            report = await agent.research(Question(task.question, task.language, task.turns), session)
        report.markdown.encode()  # text that cannot be stored is the agent's fault, not the run's
    except (RunStopped, TaskLost, TaskFailed) as error:
        return error
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (running := asyncio.current_task()) and running.cancelling():
            raise  # the run is stopping; any other cancellation came from the agent, and fails the task
        if deadline.expired():
            return TaskFailed("time_limit", f"The task reached its limit of {seconds:g} s.")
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
    """Return whether the models and search answer. If they do, a task that was lost twice is itself at fault."""
    if not await ping_models(services, (role for role in services.models if not is_judge(role))):
        return False
    with suppress(LeadlineError):
        if services.search and services.search.remote:
            # A session counts its fee, and a new task id keeps it from being answered by a journal.
            once = replace(services, search_cache=None, faults=InjectedFaults())
            await Session(once, f"ping {uuid.uuid4().hex}").search("weather", 1)
        return True
    return False


async def ping_models(services: Services, roles: Iterable[str]) -> bool:
    with suppress(LeadlineError):
        for client, role in {services.models[role]: role for role in sorted(roles)}.items():
            await client.ping(services.limiter, partial(services.pay, role))
        return True
    return False
