"""One question, researched and not scored."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from leadline.agent.errors import InputError, LeadlineError
from leadline.agent.journal.store import Journal, Paid
from leadline.agent.trace import Span
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.data.task_file import check_question, language_of
from leadline.eval.runs.conversation import Conversation
from leadline.eval.runs.launch import Cell, start_run
from leadline.eval.runs.research import research
from leadline.eval.runs.setup import corpus_to_borrow, set_up
from leadline.eval.runs.shared import Shared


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
    task = Task(id="question", question=question.strip(), language=language_of(question), turns=tuple(turns))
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
        if result is None:
            raise LeadlineError(summary.stopped)
        with runner.folder.journal() as journal:
            spans, paid = journal.trace(*result.key), journal.paid()
    else:
        setup = set_up(settings, shared, tasks)
        with closing(Journal(None)) as journal:
            result, spans = await research(
                settings.agent.built, tasks.tasks[0], 0, setup.services(journal, shared)
            )
            paid = journal.paid()
    if result.status != "ok":
        raise LeadlineError(result.error)
    if earlier:
        earlier.add(question, result.report, spans, settings.as_of or date.today())
    return Answer(result.report, result.stop, paid, spans)
