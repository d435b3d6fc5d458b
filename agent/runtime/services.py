"""What all the tasks of one run share. Agents see it, so it holds no task and no gold answer."""

import asyncio
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt

from leadline.agent.common.records import Options
from leadline.agent.model.budget import Budget
from leadline.agent.model.client import ModelClient, RunLimiter
from leadline.agent.model.usage import Usage
from leadline.agent.prompts import PROMPTS, Prompts
from leadline.agent.runtime.call_cache import CallCache
from leadline.agent.runtime.injected_faults import InjectedFaults
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.search_cache import SearchCache
from leadline.agent.runtime.trace import Listener, Wait
from leadline.agent.search.base import Search


def is_judge(role: str) -> bool:
    """A scorer's own model has a role such as `judge/race`."""
    return role.partition("/")[0] == "judge"


class Parallel(Options):
    tasks: PositiveInt | None = None  # unset: as many as `calls`, or one on an embedded model
    queries: PositiveInt = 4
    sections: PositiveInt = 12
    calls: PositiveInt = 16  # the cap over all
    cells: PositiveInt = 1  # of a sweep; above one, each has its own cap and latency is not compared


class TaskLimits(Options):
    tokens: PositiveInt | None = None
    seconds: PositiveFloat | None = None
    tool_timeout_s: PositiveFloat = 60.0
    tool_attempts: PositiveInt = 3
    search_attempts: PositiveInt = 8
    tool_timeouts_s: dict[str, PositiveFloat] = Field(default_factory=dict)  # by tool, in place of the above
    breaker_failures: PositiveInt = 3  # failed calls in a row, after which a task stops calling a tool


@dataclass(frozen=True)
class Services:
    models: Mapping[str, ModelClient] = field(default_factory=dict)  # by role
    search: Search | None = None
    calls: CallCache = field(default_factory=lambda: CallCache(Journal(None)))
    limiter: RunLimiter = field(
        default_factory=lambda: RunLimiter(asyncio.Semaphore(Parallel().calls), Budget())
    )
    parallel: Parallel = field(default_factory=Parallel)
    limits: TaskLimits = field(default_factory=TaskLimits)
    faults: InjectedFaults = field(default_factory=InjectedFaults)
    prompts: Prompts = PROMPTS
    seed: int = 0
    as_of: date = field(default_factory=date.today)
    listeners: Sequence[Listener] = ()
    on_wait: Callable[[Wait], None] = lambda wait: None
    search_cache: SearchCache | None = None
    notes: Path | None = None  # a folder for files that agents write
    key_variables: Set[str] = frozenset()  # the environment variables that hold the run's keys

    def pay(self, role: str, usage: Usage) -> None:
        self.calls.journal.pay(role, usage, self.models[role].pricing.spend(usage))
