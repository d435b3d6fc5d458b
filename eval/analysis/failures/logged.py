"""One failure as a person reported it, in a log or on a trace, made into a task."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

from leadline.agent.common.files.cells import InputRow, cell_text, is_blank
from leadline.agent.common.files.columns import plain_name, quote_names
from leadline.agent.common.records import Json
from leadline.agent.common.secrets import HIDDEN, conceal
from leadline.agent.common.text.terms import words
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.eval.analysis.failures.ratings import is_rated, is_verdict
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.data.task_columns import TASK_COLUMNS
from leadline.eval.data.task_file import tasks_from
from leadline.eval.store.records import FailureType
from leadline.eval.tracking.production.exchange import to_url

LONGEST_ACTUAL = 600
_UNCLASSIFIED = "unclassified"
_LONGEST_ANSWER_WORDS = 6
_EXPECTED = ("expected result", "expected output", "expected behaviour", "expected behavior", "预期结果")
LOG_COLUMNS = replace(
    TASK_COLUMNS,
    names={
        **TASK_COLUMNS.names,
        "question": (*TASK_COLUMNS.names["question"], "task", "task description", "任务", "user message"),
        "expected": (*_EXPECTED, "期望结果"),
        "actual": ("actual result", "actual output", "actual answer", "observed", "got", "实际结果"),
        "symptom": ("现象",),
        "step": ("failing step", "failed step", "failure step", "失败步骤"),
        "type": ("failure type", "error type", "failure mode", "失败类型"),
        "cause": ("root cause", "原因"),
        "fix": ("remedy", "resolution", "修复"),
    },
)
EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_OTHER_NAMES = {
    "parameter": "argument arguments args param params parameters 参数",
    "selection": "tool toolselection toolchoice 选择 工具选择",
    "timeout": "timedout timeouts 超时",
    "hallucination": "hallucinated hallucinations 幻觉",
    "retrieval": "检索",
    "omission": "omitted 遗漏",
    "context": "overflow contextoverflow truncated 上下文",
    "loop": "looping loops 循环",
    _UNCLASSIFIED: "unknown other",
}
_TYPES = {name: kind for kind, others in _OTHER_NAMES.items() for name in (kind, *others.split())}
_FILLER = re.compile(r"^(?:wrong|bad|invalid|malformed)|(?:errors?|failures?|错误|失败)$")
_STEP = re.compile(r"(?:step ?)?#?(\d{1,9})(?:\.0+)?", re.IGNORECASE)


class LoggedFailure(NamedTuple):
    task: Task
    columns: dict[str, object]  # under names that scoring sets aside
    pages: Sequence[Page] = ()


@dataclass
class Reading:
    """What one source gave."""

    failures: list[LoggedFailure] = field(default_factory=list)
    not_bad: int = 0
    unrated: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, row: InputRow, comments: Iterable[str], pages: Sequence[Page], kept: Json) -> None:
        """Nobody chose what users typed, so a row that can be no task is named and does not stop the rest."""
        try:
            self.failures.append(read_failure(row, comments, pages, kept))
        except InputError as error:
            self.warnings.append(f"Left out: {error}")

    def skip(self, *, was_rated: bool) -> None:
        self.not_bad += was_rated
        self.unrated += not was_rated

    def note_bad(self, bad: Iterable[str], name: str, where: str) -> None:
        self.notes.append(f"{where}: taken as bad in {name!r}: {quote_names(sorted(bad), 8) or 'nothing'}.")


def read_failure(row: InputRow, comments: Iterable[str], pages: Sequence[Page], kept: Json) -> LoggedFailure:
    (task,) = tasks_from([InputRow(row.values, {}, row.where)], row.where)
    addresses = EMAIL.findall(" ".join(map(str, row.others.values())))

    def clean(text: str) -> str:
        """Without keys, and without the e-mail address that another column gives as the user's."""
        return str(conceal(EMAIL.sub(lambda found: HIDDEN if found[0] in addresses else found[0], text)))

    expected = row.texts("expected")
    if expected and task.answerable and not (task.answers or task.key_points):
        is_short = all(len(words(text)) <= _LONGEST_ANSWER_WORDS for text in expected)
        task = task.model_copy(update={"answers" if is_short else "key_points": expected})
    complaints = [
        " ".join(clean(text).split()) for text in comments if is_rated(text) and not is_verdict(text)
    ]
    items = (
        f"The report does not have the fault that a reader found in an earlier one: {text}"
        for text in complaints
    )
    task = task.model_copy(
        update={
            "question": clean(task.question),
            "turns": tuple(map(clean, task.turns)),
            "rubric": tuple(dict.fromkeys((*task.rubric, *items))),
            "sources": tuple(map(to_url, task.sources)) if pages else task.sources,
        }
    )

    step = _STEP.fullmatch(row.text("step"))
    failure = task.failure or MinedFailure(
        type=_type(row),
        step=int(step[1]) if step else None,
        expected=" | ".join(expected) or (expectation(task) if task.has_criteria else ""),
        actual=clean(row.text("actual") or row.text("symptom"))[:LONGEST_ACTUAL],
        cause=row.text("cause"),
        fix=row.text("fix"),
    )
    own = {"_step": "" if step else row.text("step"), "_symptom": row.text("actual") and row.text("symptom")}
    columns = {name: value for name, value in (own | kept).items() if not is_blank(value)}
    return LoggedFailure(task.model_copy(update={"failure": failure}), columns, pages)


def read_type(row: InputRow) -> str | None:
    return _TYPES.get(_FILLER.sub("", plain_name(cell_text(row.values.get("type")))))


def expectation(task: Task) -> str:
    if not task.answerable:
        return "It says that the sources hold no answer."
    return " | ".join(task.answers or task.key_points or task.rubric) or "A claim that its source supports."


def _type(row: InputRow) -> str:
    if not (written := row.text("type")):
        return _UNCLASSIFIED
    if kind := read_type(row):
        return kind
    raise row.error(
        f"the failure type {written[:60]!r} is not known. Write one of {', '.join(get_args(FailureType))}, "
        "or leave it empty."
    )
