"""The judge seam."""

from collections.abc import Sequence
from typing import Literal, Protocol

from leadline.agent.common.records import Record
from leadline.agent.runtime.session import Session

Label = Literal["supported", "partial", "unsupported"]


class Verdict(Record):
    label: Label
    passage: str = ""  # the words of the source that decided it
    reason: str = ""
    score: float | None = None  # the judge's confidence in support, from 0 to 1

    @property
    def supported(self) -> bool:
        return self.label == "supported"


class JudgeFailure(Record):
    """No verdict. It is counted as unscored, never as a pass or a zero."""

    reason: str


Ruling = Verdict | JudgeFailure


class Agreement(Record):
    """How well a judge matched human labels."""

    labels: str
    sensitivity: float
    specificity: float


class Judge(Protocol):
    """A judge that calls a chat model has a `model: ModelSettings` field, served as the role `judge`."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Changes whenever a verdict could: weights, thresholds, prompts or model."""

    @property
    def agreement(self) -> Sequence[Agreement]: ...

    async def check(self, claims: Sequence[str], sources: Sequence[str], session: Session) -> list[Ruling]:
        """Judge each claim against the texts of `sources` taken together."""
