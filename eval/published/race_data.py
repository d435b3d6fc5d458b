"""RACE's criteria and reference reports, from a clone of DeepResearch Bench."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, NonNegativeFloat, ValidationError

from leadline.agent.common.files.rows import Columns, read_rows
from leadline.agent.common.records import Record
from leadline.agent.errors import InputError
from leadline.eval.published.arithmetic import RACE_PARTS

_CRITERIA = ("data/criteria_data/criteria.jsonl", "criteria.jsonl")
_REFERENCES = ("data/test_data/cleaned_data/reference.jsonl", "reference/cleaned.jsonl", "reference.jsonl")


class Criterion(Record):
    criterion: str = Field(min_length=1)
    explanation: str = ""
    weight: NonNegativeFloat


class Criteria(Record):
    dimension_weight: dict[str, NonNegativeFloat]
    criterions: dict[str, list[Criterion]]


@dataclass(frozen=True)
class RaceReference:
    """What one task's report is held against."""

    criteria: Criteria
    reference: str


def read_references(clone: Path) -> dict[str, RaceReference]:
    """Return them by prompt, which is how the benchmark joins its files."""
    rows = read_rows(_file(clone, _REFERENCES), _columns("prompt", "article"))
    references = {row.text("prompt"): row.text("article") for row in rows}
    standards = {}
    for row in read_rows(_file(clone, _CRITERIA), _columns("prompt", *Criteria.model_fields)):
        try:
            criteria = Criteria.model_validate(row.values)
        except ValidationError:
            raise row.error(
                "each criterion needs its text and a weight, as the benchmark writes them."
            ) from None
        for name in RACE_PARTS[1:]:
            if name not in criteria.dimension_weight or not criteria.criterions.get(name):
                raise row.error(f"it has no weight or no criteria for {name}. Add them.")
        if reference := references.get(row.text("prompt")):
            standards[row.text("prompt")] = RaceReference(criteria, reference)
    return standards


def _columns(*names: str) -> Columns:
    return Columns(dict.fromkeys(names, ()), names)


def _file(clone: Path, places: tuple[str, ...]) -> Path:
    for place in places:
        if (path := clone.expanduser() / place).is_file():
            return path
    raise InputError(f"{clone} has no {places[0]}. Set scorers.race.path to a clone of DeepResearch Bench.")
