"""Workers do not talk to each other, so each gets its own share of the budget and of every rate limit."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leadline.agent.common.presets import merge_settings
from leadline.agent.model.budget import Budget
from leadline.eval.config.flat import nest
from leadline.eval.config.settings import Settings
from leadline.eval.store.files import replace_file

_RATES = ("requests_per_minute", "tokens_per_minute")
_COMMITTED = "committed_usd"


def split_limits(jobs: Sequence[tuple[Settings, int]], left_usd: float | None) -> list[dict[str, Any]]:
    """Return the stored settings of each job, given its run's settings and how many results it must make."""
    models = [(settings.list_agent_models() | settings.list_judge_models()).values() for settings, _ in jobs]
    callers = Counter(key for used in models for key in {(model.base_url, model.name) for model, _ in used})
    results = sum(count for _, count in jobs)
    stored = []
    for (settings, count), used in zip(jobs, models, strict=True):
        budget_usd = None if left_usd is None else max(left_usd, 0) * count / results
        own = settings.dump() | {"budget_usd": budget_usd, "tracking": {"enabled": False}}
        for model, setting in used:
            among = callers[model.base_url, model.name]
            rates = {rate: limit / among for rate in _RATES if (limit := getattr(model, rate))}
            own = merge_settings(own, nest(setting, rates))
        stored.append(own)
    return stored


def read_committed_usd(shard: Path) -> float:
    """The most that a shard's workers, living or dead, can have spent."""
    file = shard / _COMMITTED
    return float(file.read_bytes()) if file.exists() else 0.0


class DurableBudget(Budget):
    """Writes down each call's worst case before the call, since one that outlives its worker is still billed."""

    def __init__(self, shard: Path) -> None:
        super().__init__()
        self._file = shard / _COMMITTED

    async def reserve(self, worst_usd: float, least_usd: float | None = None) -> float:
        held_usd = await super().reserve(worst_usd, least_usd)
        self._write()
        return held_usd

    def settle(self, held_usd: float, spent_usd: float) -> None:
        super().settle(held_usd, spent_usd)
        self._write()

    def _write(self) -> None:
        if self.limit_usd is not None:
            replace_file(self._file, [repr(self.spent_usd + self._held_usd).encode()])
