"""The form for a question, and a question's page: live while this server researches it, and then from its run."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from leadline.agent.common.records import Json
from leadline.agent.errors import InputError
from leadline.eval.data.task import Task
from leadline.eval.web.live.choices import read_picks
from leadline.eval.web.live.jobs import Job, JobRegistry
from leadline.eval.web.rendering import View
from leadline.eval.web.run_index import IndexedRun, NotFound, RunIndex
from leadline.eval.web.setup_names import StoredSettings, name_agent, name_models, name_source
from leadline.eval.web.views.audit import Attempt, report_html

_RECENT = 8


@dataclass(frozen=True)
class Question:
    key: str
    task: Task
    settings: StoredSettings
    overrides: Sequence[str]
    job: Job | None  # if this server was asked
    run: IndexedRun | None  # unless it is being researched, or ended before it had a folder

    @classmethod
    def find(cls, key: str, registry: JobRegistry, run_index: RunIndex) -> Self:
        job = registry.jobs.get(key)
        if job and not (job.has_ended and job.has_folder):
            return cls(key, job.task, job.cell.settings.dump(), job.cell.overrides, job, None)
        run = run_index.run(key)
        if not _is_question(run):
            raise NotFound(f"{run.info.name} is a run over a task set, and not one question.")
        if not (task := next(run.folder.each_task(), None)):
            raise InputError(f"{run.folder.path} is damaged: {run.damage}")
        return cls(key, task, run.info.settings, run.info.overrides, job, run)

    @property
    def setup(self) -> list[str]:
        models = name_models(self.settings, self.run.info.models if self.run else self.settings["roles"])
        return [name_agent(self.settings), *models, name_source(self.settings)]


def ask_page(registry: JobRegistry, run_index: RunIndex, again: str) -> View:
    """`again` is the key of a question with which to fill in the form."""
    earlier = Question.find(again, registry, run_index) if again else None
    values = {
        "choices": registry.choices,
        "setup": registry.setup,
        "recent": list(filter(_is_question, run_index.runs()[0]))[:_RECENT],
        "topic": earlier.task.question if earlier else "",
        "picks": read_picks(earlier.overrides) if earlier else {},
    }
    return View("ask", "Research", values)


def question_page(question: Question) -> View:
    job, run, title = question.job, question.run, question.task.question[:120]
    if job and not job.has_ended:
        return View("live", title, {"question": question, "job": job})
    attempt = Attempt(run, question.task.id, 0) if run else None
    values = {
        "question": question,
        "run": run,
        "attempt": attempt,
        "report": report_html(attempt) if attempt else "",
        "verdicts": Counter(claim.verdict for claim in attempt.claims) if attempt else Counter(),
        "lost_sections": _find_lost_sections(attempt) if attempt else [],
    }
    return View("question", title, values)


def _is_question(run: IndexedRun) -> bool:
    return run.info.dataset == "question" and run.info.own_tasks and run.total == 1


def _find_lost_sections(attempt: Attempt) -> list[str]:
    """Return the titles in the last outline that no heading of the report has."""
    if not (attempt.result and attempt.result.report):
        return []
    with attempt.run.folder.journal() as journal:
        outlines = [span.detail.get("outline") for span in journal.trace(*attempt.key)]
    last: list[Json] = next(filter(None, reversed(outlines)), [])
    headings = _keep_letters("".join(re.findall(r"^#.*", attempt.result.report, re.MULTILINE)))
    return [section["title"] for section in last if _keep_letters(section["title"]) not in headings]


def _keep_letters(text: str) -> str:
    """A title loses or gains markup on its way into the report."""
    return "".join(filter(str.isalnum, text))
