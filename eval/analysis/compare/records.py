"""comparison.json"""

from typing import Any, Literal

from pydantic import Field

from leadline.agent.common.records import Record
from leadline.eval.analysis.compare.difference import Difference
from leadline.eval.store.records import Correction, Estimate, JudgeInfo, TaskCounts


class ComparedCell(Record):
    label: str  # A, B, C...
    name: str
    id: str
    folder: str
    status: Literal["finished", "pruned", "sample", "incomplete"]
    stopped: str = ""  # why it was stopped early
    tasks: TaskCounts
    settings: dict[str, Any] = Field(default_factory=dict)  # those in which the cells differ
    metrics: dict[str, Estimate] = Field(default_factory=dict)  # with latency_s only if it ran alone
    failures: dict[str, int] = Field(default_factory=dict)
    by_tag: dict[str, Estimate] = Field(default_factory=dict)  # of the comparison's `quality`
    context_by_step: dict[int, float] = Field(default_factory=dict)  # mean tokens of its largest prompt
    judge: JudgeInfo | None = None
    correction: Correction | None = None
    self_checked: bool = False
    citation_warning: str = ""

    def value(self, metric: str | None) -> float | None:
        return self.metrics[metric].value if metric in self.metrics else None

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name})"


class CellDifference(Difference):
    """`before` is the value of the cell `first`. The p-value is two-sided."""

    first: str
    second: str
    significant: bool


class Standing(Record):
    """Whether a cell is within the margin of every other. `rival` is the hardest to match."""

    cell: str
    finding: Literal["within", "undecided", "behind", "pruned"]
    rival: str
    shortfall: float | None = None  # as measured; None where the two cannot be paired
    at_most: float | None = None  # the shortfall that cannot be ruled out
    tasks_needed: int | None = None


class Conclusion(Record):
    """For one group of cells with the same tasks, judge and scorer."""

    cells: tuple[str, ...]
    choice: str | None  # the cheapest cell shown to be within the margin of every other
    tasks_needed: int | None  # to settle the cheapest cell that is still open
    standings: tuple[Standing, ...]  # the cheapest first
    text: str


class Comparison(Record):
    format: int = 1
    status: Literal["finished", "incomplete"]
    quality: str | None
    cost: str | None
    margin: float
    cells: tuple[ComparedCell, ...]
    left_out: tuple[str, ...] = ()  # a sentence on each cell of a sweep that cannot be read
    differences: tuple[CellDifference, ...] = ()
    conclusions: tuple[Conclusion, ...] = ()
    notes: tuple[str, ...] = ()
