"""One question, researched and not scored."""

import logging
import shlex
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from leadline.agent.common.text.language import language_of
from leadline.agent.errors import InputError, LeadlineError
from leadline.agent.runtime.journal import Journal, Paid
from leadline.agent.runtime.trace import Span
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.data.task_file import check_question
from leadline.eval.runs.conversation import Conversation
from leadline.eval.runs.launch import Cell, new_folder, start_run
from leadline.eval.runs.research import research
from leadline.eval.runs.setup import Setup, corpus_to_borrow, set_up
from leadline.eval.runs.shared import Shared
from leadline.eval.store.folder import RunFolder

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    report: str
    stop: str
    paid: Paid
    spans: Sequence[Span]


def question_set(question: str, settings: Settings, turns: Sequence[str] = ()) -> TaskSet:
    """A set of one task, on the data set's corpus unless the settings name another source."""
    if not question.strip():
        raise InputError("The question is empty.")
    check_question(question, "The command line")
    task = Task(
        id="question",
        question=question.strip(),
        language=language_of(question, other="en"),
        turns=tuple(turns),
    )
    return TaskSet("question", (task,), corpus_to_borrow(settings))


async def answer(
    question: str, settings: Settings, shared: Shared, conversation: Path | None = None
) -> Answer:
    """With `out`, the answer is a run like any other, which can be audited, resumed and reused."""
    earlier = Conversation(conversation) if conversation else None
    settings, turns = earlier.continued(settings) if earlier else (settings, [])
    tasks = question_set(question, settings, turns)
    if settings.out:
        runner = start_run(Cell(settings), shared, tasks)
        summary = await runner.finish()
        result = next(iter(runner.folder.results), None)
        if summary.usage.paid_calls and (result is None or result.status != "ok"):
            _say_kept(runner.folder)
        if result is None:
            raise LeadlineError(summary.stopped)
        with runner.folder.journal() as journal:
            spans, paid = journal.trace(*result.key), journal.paid()
    else:
        setup = set_up(settings, shared, tasks)
        with closing(Journal(None)) as journal:
            result, services = None, setup.services(journal, shared)
            try:
                result, spans = await research(settings.agent.built, tasks.tasks[0], 0, services)
            finally:
                if (result is None or result.status != "ok") and journal.paid().usd != 0:
                    _keep(journal, setup)
            paid = journal.paid()
    if result.status != "ok":
        raise LeadlineError(result.error)
    if earlier:
        earlier.add(question, result.report, spans, settings.as_of or date.today())
    return Answer(result.report, result.stop, paid, spans)


def _keep(journal: Journal, setup: Setup) -> None:
    """A question that got no answer leaves a run folder, since its calls cost money."""
    folder = RunFolder.create(new_folder(None, "ask"), setup.describe())
    folder.write_tasks(setup.tasks.tasks)
    with folder.journal(write=True) as stored:
        journal.copy_to(stored, payments=True)
    _say_kept(folder)


def _say_kept(folder: RunFolder) -> None:
    _log.warning(f"To pay for none of its calls twice, ask again with reuse={shlex.quote(str(folder.path))}")
