"""A cap on spending that holds across parallel calls, and across the cells of a sweep."""

import asyncio

from leadline.agent.errors import RunStopped


class OverBudget(RunStopped):
    pass


class Budget:
    def __init__(self, limit_usd: float | None = None, spent_usd: float = 0.0) -> None:
        self.limit_usd = limit_usd
        self.spent_usd = spent_usd
        self._held_usd = 0.0
        self._holders = 0
        self._released = asyncio.Event()

    async def reserve(self, worst_usd: float, least_usd: float | None = None) -> float:
        """Hold a call's worst case, waiting for calls in flight to settle if it does not fit.

        With none in flight, a call that can make do with `least_usd` gets all that is left.
        """
        while self.limit_usd is not None and worst_usd > 0:
            left = self.limit_usd - self.spent_usd - self._held_usd
            if worst_usd <= left:
                break
            if not self._holders:
                if least_usd is None or least_usd > left:
                    raise self.make_error()
                worst_usd = left
                break
            self._released.clear()
            await self._released.wait()
        self._held_usd += worst_usd
        self._holders += 1
        return worst_usd

    def settle(self, held_usd: float, spent_usd: float) -> None:
        self._holders -= 1
        self._held_usd = self._held_usd - held_usd if self._holders else 0.0
        self.spent_usd += spent_usd
        self._released.set()

    def charge(self, spent_usd: float) -> None:
        """Count money for which nothing was held."""
        self._holders += 1
        self.settle(0.0, spent_usd)

    def make_error(self) -> OverBudget:
        return OverBudget(
            f"The next call could pass the budget of ${self.limit_usd:g}. Resume with a larger budget_usd."
        )
