"""The one model client: every call is paced, budgeted, metered and retried by kind of fault."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

import orjson

from leadline.agent.common.records import Json
from leadline.agent.common.retry import backoff_s, with_retries
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import RunStopped, TaskLost, TransientError
from leadline.agent.model.budget import Budget
from leadline.agent.model.pacing import AdaptiveTimeout, Throttle
from leadline.agent.model.settings import ModelSettings
from leadline.agent.model.usage import Pricing, Usage
from leadline.agent.model.wire import (
    RateLimited,
    RejectedRequest,
    Reply,
    parse_body,
    read_reply,
    read_usage,
    request_body,
)

if TYPE_CHECKING:
    from leadline.agent.model.hosts import Host

_ATTEMPTS_AT_A_DEAD_ADDRESS = 4
_EXTRA_BACKOFF_STEPS = 2  # without Retry-After, so that eight attempts outlast a per-minute limit
_TEMPLATE_TOKENS = 64  # what a server's chat template may add to a prompt
_SHORTEST_USEFUL_REPLY = 256


@dataclass
class RunLimiter:
    """One run's limits on calls: concurrency, budget and the stop switch. `stop` ends that run and no other."""

    slots: asyncio.Semaphore
    budget: Budget
    stopped: RunStopped | None = None
    has_stopped: asyncio.Event = field(default_factory=asyncio.Event)

    def check(self) -> None:
        if self.stopped:
            raise self.stopped

    def stop(self, reason: RunStopped) -> RunStopped:
        self.stopped = self.stopped or reason
        self.has_stopped.set()
        return self.stopped


@dataclass
class Attempts:
    """The history of one call. `on_usage` is called with each reply as it arrives, usable or not."""

    kind: str
    on_usage: Callable[[Usage], None]
    usages: list[Usage] = field(default_factory=list)
    retries: int = 0
    timeouts: int = 0


class ModelClient:
    def __init__(self, settings: ModelSettings, host: "Host", setting: str, as_of: date) -> None:
        self.settings = settings
        self.host = host
        self.setting = setting  # where the user configured it, for messages
        self.pricing = Pricing(settings, as_of)
        self._throttle = Throttle(settings)
        self._timeout = AdaptiveTimeout(settings.timeout_s)
        self._has_answered = False
        self._longest_reply = 0

    async def complete(
        self, body: Json, limiter: RunLimiter, history: Attempts, *, attempts: int | None = None
    ) -> Reply:
        most = attempts or self.settings.attempts

        async def attempt(number: int) -> Reply:
            from leadline.agent.model.endpoint import Unreachable

            history.retries = number - 1
            try:
                async with limiter.slots:
                    return await self._send(body, limiter, history)
            except RateLimited as error:
                self._throttle.pause(
                    backoff_s(number + (0 if error.retry_after_s else _EXTRA_BACKOFF_STEPS), error)
                )
                raise
            except Unreachable as error:
                if self._has_answered or number < min(most, _ATTEMPTS_AT_A_DEAD_ADDRESS):
                    raise
                raise TaskLost(
                    f"{error}. Check {self.setting}.base_url, that the server is up, and any HTTPS_PROXY or firewall."
                ) from None

        try:
            return await with_retries(attempt, most)
        except TransientError as error:
            raise TaskLost(
                f"{self.settings.name} gave no answer in {pluralize(most, 'attempt')}. {error}"
            ) from None
        except RejectedRequest as error:
            if self._has_answered:
                raise TaskLost(str(error)) from None
            raise limiter.stop(RunStopped(str(error))) from None
        except RunStopped as error:
            raise limiter.stop(error) from None

    async def ping(self, limiter: RunLimiter, on_usage: Callable[[Usage], None]) -> Reply:
        """Ask for one word, once."""
        request = {"messages": [{"role": "user", "content": "Reply with the word OK."}], "max_tokens": 256}
        body = request_body(self.settings, request, seed=0)
        return await self.complete(body, limiter, Attempts("ping", on_usage), attempts=1)

    async def _send(self, body: Json, limiter: RunLimiter, history: Attempts) -> Reply:
        limiter.check()
        endpoint = await self.host.connect()
        sent = orjson.dumps(body)
        expected_tokens = len(sent) // 4
        await self._throttle.wait(expected_tokens)
        limiter.check()
        held_usd, affordable = await self._reserve(body, len(sent), limiter.budget)
        if affordable:
            sent = orjson.dumps(body | {self.settings.max_tokens_field: affordable})
        usage, spent_usd, started = None, 0.0, None
        try:
            async with self.host.turn or contextlib.nullcontext():
                limiter.check()
                started = time.perf_counter()
                async with self._timeout.watch(history.kind, history.timeouts):
                    exchange = await endpoint.post(sent)
            parsed = parse_body(exchange.text)
            if usage := read_usage(parsed, sent, time.perf_counter() - started):
                spent_usd = self.pricing.spend(usage) or 0.0
                history.usages.append(usage)
                history.on_usage(usage)
        except asyncio.CancelledError:
            spent_usd = held_usd if started else 0.0  # as for a timeout
            raise
        except TimeoutError:
            assert started
            history.timeouts += 1
            spent_usd = held_usd  # the provider may have finished it, and may bill it
            waited = time.perf_counter() - started
            raise TransientError(f"No reply came in {waited:.0f} s; see {self.setting}.timeout_s.") from None
        finally:
            limiter.budget.settle(held_usd, spent_usd)
            self._throttle.count_reply(usage.tokens - expected_tokens if usage else 0)

        reply = read_reply(exchange.status, exchange.text, parsed, exchange.retry_after, self.setting)
        self._has_answered = True
        if usage:
            self._timeout.learn(history.kind, usage.seconds)
            self._longest_reply = max(self._longest_reply, usage.completion_tokens)
        if affordable and reply.finish_reason == "length":
            raise limiter.budget.make_error()
        return reply

    async def _reserve(self, body: Json, request_bytes: int, budget: Budget) -> tuple[float, int | None]:
        """Return the money held, and a lower cap on the reply where the last of the budget needs one."""
        if budget.limit_usd is None:
            return await budget.reserve(0.0), None
        prompt = request_bytes + _TEMPLATE_TOKENS  # a token is at least one byte
        most = body[self.settings.max_tokens_field]
        least = min(most, max(_SHORTEST_USEFUL_REPLY, 2 * self._longest_reply))
        worst_usd, least_usd = (
            self.pricing.spend(Usage(prompt, tokens, cache_write_tokens=prompt)) or 0.0
            for tokens in (most, least)
        )
        held_usd = await budget.reserve(worst_usd, least_usd)
        if held_usd == worst_usd:
            return held_usd, None
        return held_usd, least + int((most - least) * (held_usd - least_usd) / (worst_usd - least_usd))
