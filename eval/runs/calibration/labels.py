"""Read labelled claims and reports: our own rows, and WiCE, ExpertQA and CiteCheck as their makers publish them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from leadline.agent.common.files.columns import plain_name
from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.errors import InputError
from leadline.eval.claims.context import Context
from leadline.eval.judges.base import ClaimInContext, Criterion, Label

COLUMNS = Columns(
    {
        "claim": ("statement", "hypothesis", "sentence", "answers"),  # ExpertQA nests its claims in `answers`
        "evidence": ("quote", "passage", "passages", "premise", "context", "document", "doc", "source_text"),
        "label": ("support", "supported", "verdict", "human_label", "gold_label"),
        "question": (),
        "heading": (),
        "before": ("sentence before", "previous sentence"),
    },
    required=("claim",),
)
REPORT_COLUMNS = Columns(
    {
        "question": ("prompt", "query"),
        "response": ("report", "article"),
        "answers": ("answer", "gold", "gold answer", "gold answers", "accepted answers"),
        "key_point": (),
        "rubric": ("rubric item",),
        "label": ("correct", "met", "made", "human_label"),
    },
    required=("response",),
)
_SPELLINGS: dict[Label, str] = {
    "supported": "supported supports complete entailment correct met true yes 1 是 支持",
    "partial": "partial partiallysupported partlysupported 部分支持",
    "unsupported": "unsupported notsupported incomplete neutral contradiction refutes "
    "incorrect unmet false no 0 否 不支持",
}
_LABELS = {spelling: label for label, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_EXPERTQA_LABELS = ("Complete", "Partial", "Incomplete")


@dataclass(frozen=True)
class LabelledClaim:
    claim: str
    evidence: tuple[str, ...]
    label: Label
    where: str


@dataclass(frozen=True)
class LabelledReport:
    question: str
    response: str
    criterion: Criterion
    label: Label  # "supported" where the response meets the criterion
    where: str


@dataclass(frozen=True)
class Labels:
    rows: Sequence[LabelledClaim | LabelledReport]
    skipped: int  # ExpertQA's claims that have no evidence text or no label


def read_labels(path: Path) -> Labels:
    if _holds_reports(path):
        return Labels([_read_report(row) for row in read_rows(path, REPORT_COLUMNS)], skipped=0)
    found = [
        claim
        for row in read_rows(path, COLUMNS)
        for claim in (_expertqa(row) if isinstance(row.values["claim"], dict) else [_read_labelled(row)])
    ]
    rows = [claim for claim in found if claim]
    if not rows:
        raise InputError(f"{path} holds no labelled claim. Give rows with a claim, its evidence and a label.")
    return Labels(rows, len(found) - len(rows))


def _holds_reports(path: Path) -> bool:
    try:
        first = next(read_rows(path, REPORT_COLUMNS), None)
    except InputError:  # if the file is at fault, reading it for claims says so
        return False
    return first is not None and "claim" not in COLUMNS.fields_in(first.others)


def _read_report(row: InputRow) -> LabelledReport:
    for field in ("question", "label"):
        if field not in row.values:
            raise REPORT_COLUMNS.missing(field, [*row.values, *row.others], row.where)
    given = [
        Criterion(kind="answer", answers=row.texts("answers")),
        Criterion(kind="key_point", text=row.text("key_point")),
        Criterion(kind="rubric", text=row.text("rubric")),
    ]
    criteria = [each for each in given if each.answers or each.text]
    if len(criteria) != 1:
        raise row.error("a response is labelled on one thing. Give one of answers, key_point and rubric.")
    return LabelledReport(row.text("question"), row.text("response"), criteria[0], read_label(row), row.where)


def _read_labelled(row: InputRow) -> LabelledClaim:
    for field in ("evidence", "label"):
        if field not in row.values:
            raise COLUMNS.missing(field, [*row.values, *row.others], row.where)
    if not (claim := row.text("claim")):
        raise row.error("the claim is empty. Fill it in or remove the row.")
    context = Context(row.text("question"), row.text("heading"), row.text("before"))
    return LabelledClaim(ClaimInContext(claim, context), _evidence(row), read_label(row), row.where)


def read_label(row: InputRow) -> Label:
    spelling = row.text("label")
    # A sign or a decimal point is part of a number: -1 is not 1.
    label = _LABELS.get(spelling.removesuffix(".0") if re.search(r"\d", spelling) else plain_name(spelling))
    if not label:
        raise row.error(
            f"the label is {spelling[:60]!r}. Write supported, partial or unsupported, or true or false."
        )
    return label


def _evidence(row: InputRow) -> tuple[str, ...]:
    if isinstance(row.data("evidence"), list):
        passages = row.texts("evidence")
        # WiCE lists the sentences of one page.
        return ("\n".join(passages),) if "supporting_sentences" in row.others else passages
    text = row.text("evidence")
    # CiteCheck runs its sources together, each after its number.
    parts = re.split(r"\[\d+\] ", text) if text.startswith("[1] ") else [text]
    return tuple(part.strip() for part in parts if part.strip())


def _expertqa(row: InputRow) -> Iterator[LabelledClaim | None]:
    answers = row.values["claim"]
    assert isinstance(answers, dict)
    try:
        for claim in (claim for answer in answers.values() for claim in answer["claims"]):
            texts = (re.sub(r"^\[\d+\] *\S*", "", passage).strip() for passage in claim["evidence"])
            evidence = tuple(text for text in texts if text)
            if evidence and claim.get("support") in _EXPERTQA_LABELS:
                text = re.sub(r"\s*\[\d+(?:, *\d+)*\]", "", claim["claim_string"]).strip()
                yield LabelledClaim(text, evidence, _LABELS[claim["support"].lower()], row.where)
            else:
                yield None
    except (KeyError, TypeError, AttributeError):
        raise row.error("the claim is neither text nor ExpertQA's `answers`. Give it as text.") from None
