"""Whether a report does its task. The judge rules on each criterion, and this adds the rulings up."""

from collections.abc import Sequence

from leadline.agent.runtime.session import Session
from leadline.eval.claims.parser import ParsedReport
from leadline.eval.data.task import Task
from leadline.eval.judges.base import (
    Criterion,
    CriterionKind,
    Judge,
    Ruling,
    Submission,
    Verdict,
    describe_rulings,
)
from leadline.eval.judges.grading.by_words import NEEDS_LLM, grade_report, unmet
from leadline.eval.judges.spans import SourceText
from leadline.eval.scoring.case import Case
from leadline.eval.scoring.outcome import share_of
from leadline.eval.store.records import UNSCORED, CheckedCriterion, Result, Tally

_METRICS: dict[CriterionKind, str] = {
    "answer": "answer_match",
    "key_point": "key_point_recall",
    "rubric": "rubric_score",
}


def criteria_of(task: Task, report: ParsedReport) -> list[Criterion]:
    """Where there is an answer to give, an uncited opening may still be an abstention, and so no claim."""
    criteria = []
    if task.answerable:
        criteria += [Criterion(kind="answer", answers=task.answers)] if task.answers else []
        criteria += [Criterion(kind="key_point", text=point) for point in task.key_points]
    criteria += [Criterion(kind="rubric", text=item) for item in task.rubric]
    may_abstain = bool(criteria and report.claims and not report.claims[0].urls)
    return [*criteria, Criterion(kind="abstention")] if may_abstain or not task.answerable else criteria


async def check_criteria(
    task: Task, result: Result, report: ParsedReport, judge: Judge, session: Session
) -> list[CheckedCriterion]:
    criteria = criteria_of(task, report)
    failed, has_model = unmet("The task failed, and has no report."), "judge" in session.services.models
    rulings: Sequence[Ruling] = [
        NEEDS_LLM if each.kind == "rubric" and not has_model else failed for each in criteria
    ]
    if result.status == "ok" and criteria:
        submission = Submission(task.question, result.report, report, task.turns, task.language)
        with session.step("grade_report", "judge") as step:
            rulings = await grade_report(judge, submission, criteria, session)
            step.detail["verdicts"] = describe_rulings([each.text or each.kind for each in criteria], rulings)
    text = SourceText(result.report)
    checked = [_checked(*pair, text) for pair in zip(criteria, rulings, strict=True)]
    return [each for each in checked if each.kind != "abstention" or each.is_met or not task.answerable]


def _checked(criterion: Criterion, ruling: Ruling, report: SourceText) -> CheckedCriterion:
    text = criterion.text or " | ".join(criterion.answers)
    if not isinstance(ruling, Verdict):
        return CheckedCriterion(kind=criterion.kind, text=text, verdict="unscored", reason=ruling.reason)
    return CheckedCriterion(
        kind=criterion.kind,
        text=text,
        verdict="met" if ruling.supported else "unmet",
        reason=ruling.reason,
        passage=ruling.passage,
        spans=report.locate(ruling.passage),
    )


def completion_metrics(case: Case) -> dict[str, Tally]:
    metrics = {name: share_of(marks) for kind, name in _METRICS.items() if (marks := _marks(case, kind))}
    completed, rubric = does_what_is_asked(case), _marks(case, "rubric")
    if case.result.status != "ok":
        completed = False
    elif set(rubric) == {None}:
        completed = None  # or only the wrong answers would count, and completion would read 0%
    elif rubric:
        completed = _at_least([completed, *rubric], 1 + len(rubric))
    return metrics | {"task_completion": UNSCORED if completed is None else Tally(completed)}


def does_what_is_asked(case: Case) -> bool | None:
    """All but the rubric. None is where the judge could not tell."""
    if case.task.awaits_criterion:
        return None
    if not case.task.answerable:
        return _marks(case, "abstention")[0]
    ways = _marks(case, "answer")
    if points := _marks(case, "key_point"):
        ways.append(_at_least(points, len(points) / 2))
    if not ways and case.task.rubric:
        return True
    supported = [
        None if claim.verdict == "unscored" else claim.verdict == "supported" for claim in case.claims
    ]
    return _at_least(ways or supported, 1)


def _marks(case: Case, kind: CriterionKind) -> list[bool | None]:
    return [each.is_met for each in case.criteria if each.kind == kind]


def _at_least(marks: Sequence[bool | None], needed: float) -> bool | None:
    if marks.count(True) >= needed:
        return True
    return None if marks.count(True) + marks.count(None) >= needed else False
