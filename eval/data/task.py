"""A task, a set of them, and the seam that a `dataset` config fills."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from leadline.agent.common.records import Record, digest
from leadline.agent.search.base import Corpus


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
    failure: MinedFailure | None = None

    @property
    def has_criteria(self) -> bool:
        return bool(self.answers or self.key_points or self.rubric or not self.answerable)

    @cached_property
    def fingerprint(self) -> str:
        """Covers what is asked and what counts as right; tags and notes may change freely."""
        # An empty rubric is left out, so that runs from before there were rubrics still compare.
        return digest(self.model_dump(exclude={"tags", "failure", *(() if self.rubric else ("rubric",))}))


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
