"""Reads a failure log that a team keeps by hand."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from leadline.agent.common.files.cells import is_blank
from leadline.agent.common.files.columns import plain_name
from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.common.text.terms import words
from leadline.agent.errors import InputError
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.data.task_columns import TASK_COLUMNS
from leadline.eval.data.task_file import tasks_from
from leadline.eval.store.records import FailureType

_UNCLASSIFIED = "unclassified"
_LONGEST_ANSWER_WORDS = 6
_EXPECTED = ("expected result", "expected output", "expected behaviour", "expected behavior", "预期结果")
_COLUMNS = Columns(
    {
        **TASK_COLUMNS.names,
        "question": (*TASK_COLUMNS.names["question"], "task", "task description", "任务"),
        "expected": (*_EXPECTED, "期望结果"),
        "actual": ("actual result", "actual output", "actual answer", "observed", "got", "实际结果"),
        "symptom": ("现象",),
        "step": ("failing step", "failed step", "failure step", "失败步骤"),
        "type": ("failure type", "error type", "failure mode", "失败类型"),
        "cause": ("root cause", "原因"),
        "fix": ("remedy", "resolution", "修复"),
    },
    required=("question",),
)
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


def read_log(path: Path) -> Iterator[tuple[Task, dict[str, object]]]:
    """Yield each row's task, and its other columns under names that scoring sets aside."""
    row = None
    for row in read_rows(path, _COLUMNS):
        (task,) = tasks_from([InputRow(row.values, {}, row.where)], str(path))
        if all(is_blank(value) for name, value in row.values.items() if name not in ("question", "step")):
            raise row.error("it says nothing of a failure. Add what was expected or its type, or remove it.")
        own = dict(row.others)
        if not (step := _STEP.fullmatch(row.text("step"))):
            own["step"] = row.text("step")
        if row.text("actual"):
            own["symptom"] = row.text("symptom")
        expected = row.texts("expected")
        failure = task.failure or MinedFailure(
            type=_type(row),
            step=int(step[1]) if step else None,
            expected=" | ".join(expected) or expectation(task),
            actual=row.text("actual") or row.text("symptom"),
            cause=row.text("cause"),
            fix=row.text("fix"),
        )
        if expected and task.answerable and not (task.answers or task.key_points):
            is_short = all(len(words(text)) <= _LONGEST_ANSWER_WORDS for text in expected)
            task = task.model_copy(update={"answers" if is_short else "key_points": expected})
        columns = {f"_{name.lstrip('_')}": value for name, value in own.items() if not is_blank(value)}
        yield task.model_copy(update={"failure": failure}), columns
    if row is None:
        raise InputError(f"{path} has no failures. Add a row with a task, what was expected and a type.")


def expectation(task: Task) -> str:
    if not task.answerable:
        return "It says that the sources hold no answer."
    return " | ".join(task.answers or task.key_points or task.rubric) or "A claim that its source supports."


def _type(row: InputRow) -> str:
    if not (written := row.text("type")):
        return _UNCLASSIFIED
    if kind := _TYPES.get(_FILLER.sub("", plain_name(written))):
        return kind
    raise row.error(
        f"the failure type {written[:60]!r} is not known. Write one of {', '.join(get_args(FailureType))}, "
        "or leave it empty."
    )
