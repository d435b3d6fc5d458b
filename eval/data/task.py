"""A task, a set of them, and the seam that a `dataset` config fills."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from leadline.agent.common.records import Record, digest
from leadline.agent.search.base import Corpus
from leadline.eval.data.blocked import BlockedSource


class MinedFailure(Record):
    """Why a task is in a mined set. `cause` and `fix` are for a person to fill in."""

    type: str
    step: int | None = None
    expected: str = ""
    actual: str = ""
    reason: str = ""
    run: str = ""
    flaky: bool | None = None
    cause: str = ""
    fix: str = ""


class BenchmarkItem(Record):
    """What a public benchmark's own scorer needs to know of a task."""

    name: str
    dimensions: tuple[str, ...] = ()  # one for each item of the rubric
    canary: str = ""  # marks a task whose makers keep it out of public text


class Task(Record):
    id: str
    question: str
    language: str = "en"
    answers: tuple[str, ...] = ()
    key_points: tuple[str, ...] = ()
    rubric: tuple[str, ...] = ()  # things that a good report does
    sources: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    answerable: bool = True
    turns: tuple[str, ...] = ()
    blocked: BlockedSource | None = None
    benchmark: BenchmarkItem | None = None
    failure: MinedFailure | None = None

    @property
    def is_private(self) -> bool:
        return bool(self.benchmark and self.benchmark.canary)

    @property
    def has_criteria(self) -> bool:
        return bool(self.answers or self.key_points or self.rubric or not self.answerable)

    @property
    def awaits_criterion(self) -> bool:
        """A person called an answer bad, and nothing says what a good one is. A run's failure has its reason."""
        return bool(self.failure and not (self.failure.run and self.failure.reason) and not self.has_criteria)

    @cached_property
    def fingerprint(self) -> str:
        """Covers what is asked and what counts as right; tags and notes may change freely."""
        # Newer fields are left out where empty, so that runs from before them still compare.
        empty = (name for name in ("rubric", "blocked", "benchmark") if not getattr(self, name))
        return digest(self.model_dump(exclude={"tags", "failure", *empty}))


@dataclass(frozen=True)
class TaskSet:
    name: str
    tasks: tuple[Task, ...]
    corpus: Corpus | None = None

    @cached_property
    def fingerprint(self) -> str:
        return digest(sorted(task.fingerprint for task in self.tasks))


class Dataset(Protocol):
    def load(self, seed: int) -> TaskSet:
        """Read and check every row; `seed` decides the sample that `limit` takes."""
