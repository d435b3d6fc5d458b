"""Tool faults on demand, to measure how an agent copes."""

import asyncio

from pydantic import Field, NonNegativeFloat

from leadline.agent.common.records import Options
from leadline.agent.errors import ToolError
from leadline.agent.runtime.trace import Span


class InjectedFaults(Options):
    tools: tuple[str, ...] = ()  # the tools affected; empty means all
    fail_rate: float = Field(0.0, ge=0, le=1)  # 1 switches them off
    slow_rate: float = Field(0.0, ge=0, le=1)
    slow_s: NonNegativeFloat = 5.0

    async def inject(self, span: Span, chance: float) -> None:
        """Fail or delay a call. `chance` comes from the call's key, so a rerun meets the same faults."""
        if self.tools and span.name not in self.tools:
            return
        if chance < self.fail_rate:
            span.injected = True
            raise ToolError(f"The {span.name} tool is not available.")
        if chance >= 1 - self.slow_rate:
            span.injected = True
            await asyncio.sleep(self.slow_s)
