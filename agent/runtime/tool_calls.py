"""The one way a tool is run: traced, timed, retried, paid for and, if it is remote, recorded."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from leadline.agent.common.clock import timeout
from leadline.agent.common.retry import with_retries
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import Outage, RunStopped, TaskLost, ToolError, TransientError, Unavailable
from leadline.agent.runtime.circuit_breaker import Breakers
from leadline.agent.runtime.journal import Call
from leadline.agent.runtime.services import Services
from leadline.agent.runtime.trace import Span, Trace


class Caller(Protocol):
    """What a tool call needs of its session."""

    services: Services
    trace: Trace
    breakers: Breakers

    def call(self, kind: str, identity: str, request: Any) -> Call: ...

    def hold(self, seconds: float) -> None: ...


@dataclass(frozen=True)
class ToolSpec:
    name: str
    identity: str = ""
    remote: bool = False  # a local tool is free and repeatable, so it is run again and not recorded
    fee_usd: float = 0.0


async def run_tool(
    session: Caller,
    tool: ToolSpec,
    arguments: dict[str, Any],
    run: Callable[[], Awaitable[Any]],
    describe: Callable[[Any], dict[str, Any]],
) -> Any:
    """Return `run`'s JSON-like result, or raise ToolError. `describe` picks what the trace shows of it."""
    services = session.services
    call = session.call(tool.name, tool.identity, arguments)
    with session.trace.span("tool", tool.name, "tools", **arguments) as span:
        # One site that is down says nothing of the others.
        circuit = f"{tool.name} {'/'.join(str(arguments.get('url', '')).split('/')[:3])}"
        if session.breakers.is_open(circuit):
            session.breakers.record(call.key, circuit, answered=False)
            span.detail["breaker"] = "open"
            raise ToolError(f"The {tool.name} tool keeps failing, and was not called.")
        if not tool.remote:
            answer = await _attempts(session, tool, run, span, call.key)
        else:
            span.call = call.key
            answer, span.reused = await services.calls.answer(
                call, lambda: _attempts(session, tool, run, span, call.key)
            )
        span.retries, span.injected = answer["retries"], answer["injected"]
        # A final "no" to these arguments is an answer: the tool works.
        is_down = "error" in answer and (answer["fault"] == "timeout" or answer["injected"])
        session.breakers.record(call.key, circuit, answered=not is_down)
        if "error" in answer:
            span.fault = answer["fault"]
            raise ToolError(answer["error"])
        span.cost_usd = span.list_cost_usd = tool.fee_usd
        span.detail |= describe(answer["result"])
        return answer["result"]


async def _attempts(
    session: Caller, tool: ToolSpec, run: Callable[[], Awaitable[Any]], span: Span, key: str
) -> dict[str, Any]:
    services = session.services
    timeout_s = services.limits.tool_timeouts_s.get(tool.name, services.limits.tool_timeout_s)

    async def attempt(number: int) -> Any:
        span.retries = number - 1
        held_usd, spent_usd = await services.limiter.budget.reserve(tool.fee_usd), 0.0
        try:
            services.limiter.check()
            async with timeout(timeout_s):
                await services.faults.inject(span, int(key[:8], 16) / 16**8)
                result = await run()
            if spent_usd := tool.fee_usd:
                services.calls.journal.pay("tools", None, spent_usd)
            return result
        except TimeoutError:
            raise TransientError(f"{tool.name} gave no answer in {timeout_s:g} s.") from None
        finally:
            services.limiter.budget.settle(held_usd, spent_usd)

    async def remote_attempt(number: int) -> Any:
        async with services.limiter.slots:
            return await attempt(number)

    # A search engine is a provider: its outage says nothing about the agent. One dead page is routine.
    is_provider = tool.remote and tool.name == "search"
    attempts = services.limits.search_attempts if is_provider else services.limits.tool_attempts

    def on_wait(error: TransientError, seconds: float) -> None:
        session.trace.announce_retry(span, error, seconds)
        if is_provider and not span.injected:
            session.hold(seconds)

    try:
        send = remote_attempt if tool.remote else attempt
        outcome = {"result": await with_retries(send, attempts, on_wait=on_wait)}
    except ToolError as error:
        outcome = {"error": str(error), "fault": "error"}
    except TransientError as error:
        if is_provider and not span.injected:
            loss = Outage if isinstance(error, Unavailable) else TaskLost
            raise loss(f"Search failed {pluralize(span.retries + 1, 'time')}. {error}") from None
        outcome = {"error": str(error), "fault": "timeout"}
    except RunStopped as error:
        raise services.limiter.stop(error) from None
    return outcome | {"retries": span.retries, "injected": span.injected}
