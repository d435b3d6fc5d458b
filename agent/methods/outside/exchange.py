"""What an outside agent is told about its task, and what it gives back: a report, its sources and its usage."""

import logging
import re
from functools import lru_cache

import orjson
from pydantic import Field, ValidationError

from leadline.agent.common.records import Json, Record
from leadline.agent.contract import Question, Report
from leadline.agent.errors import TaskFailed
from leadline.agent.model.budget import Budget
from leadline.agent.runtime.session import Session
from leadline.agent.runtime.trace import OUTSIDE_ROLE, REPORTED_USAGE
from leadline.agent.search.base import Page

_log = logging.getLogger(__name__)

_ROW_SHAPE = (
    'Give Markdown or one object, {"article": TEXT, "sources": {URL: TEXT}, "usage": {"tokens": N, '
    '"cost_usd": X, "steps": N}}, in which only article is needed. A program logs to standard error. '
    "For a service with another shape of reply, set agent.report_path."
)


class _ReportedUsage(Record):
    tokens: int | None = Field(None, ge=0, lt=2**53)
    cost_usd: float | None = Field(None, ge=0, allow_inf_nan=False)
    steps: int | None = Field(None, ge=0, lt=2**53)


class _Row(Record):
    article: str
    sources: dict[str, str] | list[str] | None = None  # a URL without its text is looked up
    usage: _ReportedUsage | None = None


def describe_task(question: Question, session: Session) -> Json:
    return {
        "task_id": session.task_id,
        "repeat": session.repeat,
        "seed": session.services.seed,
        "as_of": session.services.as_of.isoformat(),
        "language": question.language,
        "turns": list(question.turns),
    }


def check_budget(session: Session) -> None:
    """An agent reports its cost only afterwards, so all that a budget can do is to start no further task."""
    limiter, budget = session.services.limiter, session.services.limiter.budget
    limiter.check()
    if budget.limit_usd is not None and budget.spent_usd and budget.spent_usd >= budget.limit_usd:
        raise limiter.stop(budget.make_error())


def read_output(output: object, session: Session) -> Report:
    """Read Markdown, or a report row as an object or as JSON."""
    row = _parse_row(output)
    sources = dict.fromkeys(row.sources, "") if isinstance(row.sources, list) else row.sources
    for url, text in (sources or {}).items():
        session.keep(Page(url=url, text=text))
    if not any(span.kind == "model" for span in session.trace.spans()):
        _record_usage(row.usage or _ReportedUsage(), session)
    return Report(row.article, sources_known=sources is not None)


def explain_invalid(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()


def _parse_row(output: object) -> _Row:
    # A broken row must not be scored as if it were prose.
    if isinstance(output, str) and not re.match(r'\s*\{\s*"', output):
        return _Row.model_construct(article=output)
    try:
        return _Row.model_validate_json(
            output if isinstance(output, str) else orjson.dumps(output, default=str)
        )
    except (ValidationError, orjson.JSONEncodeError) as error:
        fault = explain_invalid(error) if isinstance(error, ValidationError) else error
        raise TaskFailed(
            "invalid_reply", f"The agent's output is no report row: {fault}. {_ROW_SHAPE}"
        ) from None


def _record_usage(usage: _ReportedUsage, session: Session) -> None:
    if reported := usage.model_dump(exclude_none=True):
        session.trace.note(REPORTED_USAGE, **reported)
    # A cost that nobody knows is stored as unknown, and not as nothing: a program can bypass the gateway.
    session.services.calls.journal.pay(OUTSIDE_ROLE, None, usage.cost_usd)
    budget = session.services.limiter.budget
    budget.charge(usage.cost_usd or 0.0)
    if usage.cost_usd is None and budget.limit_usd is not None:
        _warn_of_unseen_cost(budget)


@lru_cache(1)  # once for each budget
def _warn_of_unseen_cost(budget: Budget) -> None:
    _log.warning(
        "budget_usd cannot limit this agent: it reported no usage.cost_usd, and made no model call through "
        "the gateway (agent.gateway=true)."
    )
