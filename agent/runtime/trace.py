"""What happened in one task, in plan order whatever the order in which parallel work finished."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from leadline.agent.common.secrets import conceal, redact
from leadline.agent.errors import LeadlineError, RunStopped, TaskLost

# step: an action that the agent chose. model, tool: a call. note: anything else worth knowing.
SpanKind = Literal["step", "model", "tool", "note"]
Fault = Literal["parameter", "selection", "timeout", "context", "loop", "error"]

OUTSIDE_ROLE = "agent"  # of an outside agent's calls that name no role; the run's `model` answers them
GATEWAY_OPENED = "gateway"  # a note
REPORTED_USAGE = "reported_usage"  # a note with an outside agent's own word: tokens, cost_usd and steps


@dataclass(slots=True)
class Span:
    kind: SpanKind
    name: str
    role: str = ""
    step: int = 0  # the step that it is part of, or that it led to; from 1
    lane: str = ""  # names a branch of parallel work, such as "2.0"; the main line is ""
    start_s: float = 0.0
    end_s: float = 0.0
    fault: Fault | None = None
    error: str = ""
    detail: dict[str, Any] = field(default_factory=dict)

    # Calls only. Tokens and cost cover every attempt, and are the same whether or not the call was reused.
    call: str = ""  # its key in the journal
    reused: bool = False
    injected: bool = False  # it met a fault that the settings asked for
    gave_up: bool = False  # its reply was unusable or cut off, and the agent did not ask again
    retries: int = 0
    served_model: str = ""
    context_tokens: int = 0
    tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    model_seconds: float = 0.0
    cost_usd: float | None = 0.0
    list_cost_usd: float | None = 0.0  # with no cache discount


@dataclass(frozen=True, slots=True)
class Event:
    task_id: str
    repeat: int
    span: Span


@dataclass(frozen=True, slots=True)
class Wait:
    """A model or tool call has begun, or with `error` has failed and will be tried again."""

    span: Span
    error: str = ""
    retry_in_s: float = 0.0


Listener = Callable[[Event], None]


@dataclass
class _Branch:
    lane: str = ""
    step: Span | None = None
    entries: list["tuple[Span, Span | None] | _Branch"] = field(default_factory=list)


class Trace:
    def __init__(self, on_span: Callable[[Span], None], on_wait: Callable[[Wait], None]) -> None:
        # Kept here, so that it counts even if an agent or a scorer swallows it.
        self.interruption: RunStopped | TaskLost | None = None
        self._on_span, self._on_wait = on_span, on_wait
        self._started = time.perf_counter()
        self._root = _Branch()
        self._current: ContextVar[_Branch] = ContextVar("branch")

    @property
    def elapsed_s(self) -> float:
        return round(time.perf_counter() - self._started, 4)

    @contextmanager
    def span(self, kind: SpanKind, name: str, role: str = "", /, **detail: Any) -> Iterator[Span]:
        branch = self._current.get(self._root)
        span = Span(kind, name, role, lane=branch.lane, start_s=self.elapsed_s, detail=detail)
        outer = branch.step
        if kind == "step":
            branch.step = span
        branch.entries.append((span, branch.step))
        if kind in ("model", "tool"):
            self._on_wait(Wait(span))
        try:
            yield span
        except LeadlineError as error:
            span.fault, span.error = span.fault or "error", redact(str(error))
            if isinstance(error, RunStopped | TaskLost):
                self.interruption = self.interruption or error
            raise
        finally:
            branch.step = outer
            span.end_s = self.elapsed_s
            self._on_span(span)

    @contextmanager
    def under_last_step(self) -> Iterator[None]:
        """Count what follows as part of the latest step, which caused it, and not of the next."""
        branch = self._current.get(self._root)
        outer = branch.step
        steps = [span for span, _ in _flatten(branch) if span.kind == "step"]
        branch.step = steps[-1] if steps else outer
        try:
            yield
        finally:
            branch.step = outer

    def note(self, name: str, /, *, fault: Fault | None = None, **detail: Any) -> None:
        with self.span("note", name, **detail) as span:
            span.fault = fault

    def announce_retry(self, span: Span, error: Exception, seconds: float) -> None:
        self._on_wait(Wait(span, conceal(str(error)), seconds))

    def fork(self, count: int) -> Sequence[Callable[[], object]]:
        """Make room for parallel branches. Each asyncio task calls its own function first."""
        parent = self._current.get(self._root)
        lanes = [f"{parent.lane}.{index}".lstrip(".") if count > 1 else parent.lane for index in range(count)]
        branches = [_Branch(lane, parent.step) for lane in lanes]
        parent.entries.extend(branches)
        return [partial(self._current.set, branch) for branch in branches]

    def spans(self) -> list[Span]:
        """Return every span, with its step numbered."""
        entries = list(_flatten(self._root))
        steps = 0
        for span, step in entries:
            if span.kind == "step":
                steps += 1
                span.step = steps
            else:
                span.step = step.step if step else steps + 1
        return [span for span, _ in entries]


def _flatten(branch: _Branch) -> Iterator[tuple[Span, Span | None]]:
    for entry in branch.entries:
        if isinstance(entry, _Branch):
            yield from _flatten(entry)
        else:
            yield entry
