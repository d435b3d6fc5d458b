"""The scorer seam."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from leadline.agent.model.settings import ModelSettings
from leadline.agent.runtime.session import Session
from leadline.agent.runtime.trace import Span
from leadline.eval.claims.parser import ParsedReport
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.judges.base import Judge
from leadline.eval.scoring.sources import Sources
from leadline.eval.store.records import CheckedClaim, CheckedCriterion, Method, Result, Tally


@dataclass(frozen=True)
class Case:
    """One task's result, with all that is known of it. A failed task has an empty report."""

    task: Task
    result: Result
    report: ParsedReport
    claims: Sequence[CheckedClaim]  # distinct, judged, and without abstentions
    spans: Sequence[Span]  # empty for a report from elsewhere
    sources: Sources
    judge: Judge
    session: Session  # the scorer's own; its model has the role "judge"
    criteria: Sequence[CheckedCriterion] = ()

    @property
    def abstains(self) -> bool:
        judged = any(each.kind == "abstention" and each.is_met for each in self.criteria)
        return judged or (self.report.abstains and not self.criteria)


class Scorer(Protocol):
    async def score(self, case: Case) -> Mapping[str, Tally]:
        """Return this task's part in each metric, leaving out those that do not apply to it."""


@runtime_checkable
class PreparesTasks(Protocol):
    def prepare(self, tasks: TaskSet, judge: Judge) -> Method | None:
        """Optional in a scorer. Raise InputError before any call is paid for, or return a method to record."""


@runtime_checkable
class HasFingerprint(Protocol):
    @property
    def fingerprint(self) -> str:
        """Optional in a scorer. It stands in for the scorer's settings when runs are compared."""


@runtime_checkable
class HasModels(Protocol):
    def list_models(self) -> Mapping[str, ModelSettings]:
        """Optional in a scorer. Its own chat models by role, each named `judge/...`."""
