"""One task's circuit breakers: a tool that keeps failing is not waited for again and again."""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar

_PROBE_EVERY = 3

Outcomes = Mapping[str, tuple[str, bool]]  # by call: its circuit, and whether the tool answered


class Breakers:
    """A breaker counts only the calls that precede a call in plan order, so timing cannot change a run.

    Each asyncio task therefore holds its own outcomes, and one that awaits others merges theirs with `join`.
    """

    def __init__(self, failures: int) -> None:
        self._failures = failures
        self._outcomes: ContextVar[Outcomes] = ContextVar("outcomes")

    @property
    def outcomes(self) -> Outcomes:
        return self._outcomes.get({})

    def is_open(self, circuit: str) -> bool:
        """An open circuit lets every third call through, and closes when one is answered."""
        streak = 0
        for name, answered in self.outcomes.values():
            if name == circuit:
                streak = 0 if answered else streak + 1
        return streak >= self._failures and (streak - self._failures + 1) % _PROBE_EVERY != 0

    def record(self, call: str, circuit: str, answered: bool) -> None:
        self.join([{call: (circuit, answered)}])

    def join(self, others: Iterable[Outcomes]) -> None:
        joined = dict(self.outcomes)
        for outcomes in others:
            joined.update(outcomes)
        self._outcomes.set(joined)
