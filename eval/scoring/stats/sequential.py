"""When a sample of tasks settles what all of them would show: stochastic curtailment. See docs/statistics.md."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from leadline.agent.common.records import digest
from leadline.eval.scoring.stats.paired import Paired

_LOOKS = 10
_FEWEST_TASKS = 10


def plan_samples(task_ids: Iterable[str], seed: int, first: Sequence[str] = ()) -> list[list[str]]:
    """The tasks that are done at each look before the end: a growing random sample, which starts with `first`."""
    leading = set(first)
    order = sorted(task_ids, key=lambda task_id: (task_id not in leading, digest(seed, task_id)))
    sizes = {math.ceil(len(order) * look / _LOOKS) for look in range(1, _LOOKS)}
    return [order[:size] for size in sorted(sizes) if max(_FEWEST_TASKS, len(leading)) <= size < len(order)]


@dataclass(frozen=True)
class Projection:
    """What a paired difference on a share of the tasks says of the same difference on all of them."""

    paired: Paired
    share: float

    def drift(self, risk: float) -> float:
        """The final difference lies further than this from the present one, on one side, with chance `risk`."""
        return self.paired.margin_of_error(risk) * math.sqrt(1 - self.share)

    def final_margin_of_error(self, alpha: float) -> float:
        return self.paired.margin_of_error(alpha, round(self.paired.tasks / self.share))
