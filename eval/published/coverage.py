"""How much of the gold a report covers: DeepResearchGym's key points, and TREC RAG's nuggets."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from leadline.agent.common.files.rows import Columns, read_rows
from leadline.agent.common.records import Options, Record, digest
from leadline.agent.dialogue.actions import Action
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.turns import ask
from leadline.agent.errors import InputError, TaskFailed, TaskLost
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.judges.base import Judge, Verdict
from leadline.eval.judges.prompting import fence
from leadline.eval.published.arithmetic import NUGGET_METRICS, nugget_metrics
from leadline.eval.published.prompts import PUBLISHED_PROMPTS, llm_judge
from leadline.eval.scoring.case import Case
from leadline.eval.store.records import UNSCORED, Method, Tally

_log = logging.getLogger(__name__)

_KEY_POINT_METRICS = {"key_points/recall": "supported", "key_points/contradiction_rate": "contradicted"}
_NUGGET_COLUMNS = Columns({"id": ("qid", "task id"), "nuggets": ()}, ("id", "nuggets"))
_CREDIT = {"supported": 1.0, "partial": 0.5, "unsupported": 0.0}


class MarkPoint(Action):
    """Say how the report treats the key point."""

    name = "mark_point"
    reason: str = ""
    label: Literal["supported", "omitted", "contradicted"]


class KeyPoints(Options):
    @property
    def fingerprint(self) -> str:
        return PUBLISHED_PROMPTS.fingerprint

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        llm_judge(judge, "key_points")
        if tasks.tasks and not any(task.key_points for task in tasks.tasks):
            raise InputError(f"No task of {tasks.name} has key_points. Choose a dataset= whose tasks do.")
        return Method()

    async def score(self, case: Case) -> dict[str, Tally]:
        points, session = case.task.key_points, case.session
        if not points:
            return {}

        async def mark(point: str) -> str:
            # The report comes first, so that a provider's prompt cache serves every point after the first.
            prompt = PUBLISHED_PROMPTS.render(
                "key_point", report=fence("report", case.report.cleaned), point=fence("point", point)
            )
            return (await ask(session, "judge", [user(prompt)], MarkPoint, whole=True)).label

        try:
            if case.result.status == "ok":
                labels = await session.each(mark, points, session.services.parallel.calls)
                return {
                    name: Tally(labels.count(label) / len(points))
                    for name, label in _KEY_POINT_METRICS.items()
                }
        except (TaskLost, TaskFailed) as error:
            _log.warning(f"The key points of task {case.task.id} are unscored. {error}")
        return dict.fromkeys(_KEY_POINT_METRICS, UNSCORED)


class _Nugget(Record):
    text: str
    importance: Literal["vital", "okay"] = "vital"


class Nuggets(Options):
    path: Path | None = None  # rows of qid and nuggets; unset, each key point is a vital nugget

    @cached_property
    def _listed(self) -> dict[str, list[_Nugget]]:
        listed, shape = {}, TypeAdapter(list[_Nugget])
        for row in read_rows(self.path.expanduser(), _NUGGET_COLUMNS) if self.path else ():
            try:
                listed[row.text("id")] = shape.validate_python(row.data("nuggets"))
            except ValidationError:
                raise row.error("each nugget needs a text, and an importance of vital or okay.") from None
        return listed

    @property
    def fingerprint(self) -> str:
        return digest({name: [nugget.model_dump() for nugget in own] for name, own in self._listed.items()})

    def _of(self, task: Task) -> list[_Nugget]:
        return (
            self._listed.get(task.id, []) if self.path else [_Nugget(text=text) for text in task.key_points]
        )

    def prepare(self, tasks: TaskSet, judge: Judge) -> Method:
        if tasks.tasks and not any(map(self._of, tasks.tasks)):
            raise InputError(
                f"No task of {tasks.name} has nuggets. Give them key_points, or set scorers.nuggets.path "
                "to rows whose qid is a task's id."
            )
        return Method()

    async def score(self, case: Case) -> dict[str, Tally]:
        if not (nuggets := self._of(case.task)):
            return dict.fromkeys(NUGGET_METRICS, UNSCORED) if self.path else {}
        credits = [0.0] * len(nuggets)
        if case.report.prose.strip():
            rulings = await case.judge.check(
                [nugget.text for nugget in nuggets], [case.report.prose], case.session
            )
            credits = [_CREDIT[ruling.label] for ruling in rulings if isinstance(ruling, Verdict)]
        if len(credits) < len(nuggets):
            return dict.fromkeys(NUGGET_METRICS, UNSCORED)
        return nugget_metrics(
            [(n.importance == "vital", credit) for n, credit in zip(nuggets, credits, strict=True)]
        )
