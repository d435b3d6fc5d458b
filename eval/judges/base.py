"""The judge seam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, Self, runtime_checkable

from leadline.agent.common.records import Record
from leadline.agent.common.wording import shorten
from leadline.agent.model.settings import ModelSettings
from leadline.agent.runtime.session import Session
from leadline.eval.claims.context import Context

if TYPE_CHECKING:
    from leadline.eval.claims.parser import ParsedReport

Label = Literal["supported", "partial", "unsupported"]
CriterionKind = Literal["answer", "key_point", "abstention", "rubric"]


class ClaimInContext(str):
    """A claim's text, which is all that a simple judge needs, with its context for those that read it."""

    context: Context

    def __new__(cls, text: str, context: Context = Context()) -> Self:  # noqa: B008  (it is frozen)
        claim = super().__new__(cls, text)
        claim.context = context
        return claim


def context_of(claim: str) -> Context:
    return claim.context if isinstance(claim, ClaimInContext) else Context()


class Criterion(Record):
    """What a task asks of a report: to give its answer, make a key point, abstain, or meet a rubric item."""

    kind: CriterionKind
    text: str = ""  # the key point or the rubric item
    answers: tuple[str, ...] = ()  # any one of them is right


@dataclass(frozen=True)
class Submission:
    """A report, and the question that it answers."""

    question: str
    markdown: str
    parsed: "ParsedReport"
    turns: tuple[str, ...] = ()  # the conversation's earlier questions
    language: str = "en"  # the task's


class Verdict(Record):
    label: Label
    passage: str = ""  # the words of the source that decided it; "…" or a line break skips text
    reason: str = ""
    score: float | None = None  # the judge's confidence in support, from 0 to 1

    @property
    def supported(self) -> bool:
        return self.label == "supported"


class JudgeFailure(Record):
    """No verdict. It is counted as unscored, never as a pass or a zero."""

    reason: str


Ruling = Verdict | JudgeFailure


def describe_rulings(subjects: Sequence[str], rulings: Sequence[Ruling]) -> list[str]:
    """One line for each, for the trace."""
    return [
        f"{ruling.label if isinstance(ruling, Verdict) else 'unscored'}: {shorten(subject, 120)}"
        for subject, ruling in zip(subjects, rulings, strict=True)
    ]


class Agreement(Record):
    """How well a judge matched human labels."""

    labels: str
    sensitivity: float
    specificity: float


@runtime_checkable
class UsesChatModel(Protocol):
    @property
    def model(self) -> ModelSettings:
        """Optional in a judge. The session serves this model as the role `judge`."""


class Judge(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Changes whenever a verdict could: weights, thresholds, prompts or model."""

    @property
    def agreement(self) -> Sequence[Agreement]: ...

    async def check(self, claims: Sequence[str], sources: Sequence[str], session: Session) -> list[Ruling]:
        """Judge each claim against the texts of `sources` taken together. See `context_of`."""


@runtime_checkable
class Grader(Protocol):
    """A judge that also reads whole reports. For any other, answers and abstentions are found by their words."""

    async def grade(
        self, submission: Submission, criteria: Sequence[Criterion], session: Session
    ) -> list[Ruling]:
        """Rule `supported` on each criterion that the report meets. The passage is the report's."""
