"""Gives outside reports their tasks: those of a data set, or else the questions that they came with."""

import logging
from collections.abc import Iterable

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.terms import words
from leadline.agent.errors import InputError
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.data.task_file import check_question
from leadline.eval.reports.report import OutsideReport

_log = logging.getLogger(__name__)

_SAME_QUESTION = 0.5  # the share of words in common, below which an equal id is a coincidence


def tasks_for(
    reports: Iterable[OutsideReport], name: str, settings: Settings
) -> tuple[TaskSet, dict[str, str]]:
    """Return the tasks, and each report's task by id. Only a `dataset` that the user chose is used."""
    if "dataset" not in settings.model_fields_set:
        tasks = tuple(map(_own_task, reports))
        return TaskSet(name, tasks), {task.id: task.id for task in tasks}
    dataset = settings.dataset.built.load(settings.seed)
    return dataset, _match_tasks(reports, dataset)


def _own_task(report: OutsideReport) -> Task:
    if report.prompt:
        check_question(report.prompt, report.where)
    return Task(
        id=report.id,
        question=report.prompt,
        language=language_of(report.prompt or report.article, other="en"),
    )


def _match_tasks(reports: Iterable[OutsideReport], dataset: TaskSet) -> dict[str, str]:
    by_id = {task.id: task for task in dataset.tasks}
    by_question = {tuple(words(task.question)): task for task in dataset.tasks}
    report_of: dict[str, str] = {}
    strays = []
    for report in reports:
        asked = tuple(words(report.prompt))
        task = by_id.get(report.id)
        if asked and (task is None or tuple(words(task.question)) != asked):
            task = by_question.get(asked) or (task if task and _is_reworded(asked, task) else None)
        if task is None:
            strays.append(report.id)
        elif task.id in report_of:
            raise InputError(
                f"{report.where} answers task {task.id!r}, and so does the report {report_of[task.id]!r}. "
                "Keep one report for each task."
            )
        else:
            report_of[task.id] = report.id
    if not report_of:
        raise InputError(
            f"No report has the id or prompt of a task in {dataset.name}, such as {quote_names(by_id, 3)}. "
            "Choose their own dataset=, or none."
        )
    if strays:
        _log.warning(f"Reports that answer no task of {dataset.name} are left out: {quote_names(strays, 5)}.")
    if missing := [task_id for task_id in by_id if task_id not in report_of]:
        _log.warning(f"Tasks of {dataset.name} with no report count as failed: {quote_names(missing, 5)}.")
    return {report_id: task_id for task_id, report_id in report_of.items()}


def _is_reworded(asked: tuple[str, ...], task: Task) -> bool:
    known = set(words(task.question))
    return len(known.intersection(asked)) >= _SAME_QUESTION * max(len(known), len(set(asked)))
