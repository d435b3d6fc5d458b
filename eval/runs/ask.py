"""One question, with an optional conversation before it."""

import logging
import shlex
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from leadline.agent.common.secrets import redact
from leadline.agent.common.text.language import language_of
from leadline.agent.errors import InputError, LeadlineError
from leadline.agent.memory.layers import WORKING_TURNS, HasMemory, Memory
from leadline.agent.runtime.journal import Journal, Paid
from leadline.agent.runtime.trace import Span
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import Task, TaskSet
from leadline.eval.data.task_file import check_question
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.execute import execute
from leadline.eval.runs.launch import new_folder, open_cells
from leadline.eval.runs.research import research
from leadline.eval.runs.run import Cell, Run, default_corpus
from leadline.eval.store.files import read_json, write_json
from leadline.eval.store.folder import RunFolder

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    report: str
    stop: str
    paid: Paid
    spans: Sequence[Span]


def build_question_set(question: str, settings: Settings, turns: Sequence[str] = ()) -> TaskSet:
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
    return TaskSet("question", (task,), default_corpus(settings))


async def answer(batch: Batch, question: str, settings: Settings, conversation: Path | None = None) -> Answer:
    """With `out`, the answer is a run like any other, which can be audited, resumed and reused."""
    earlier = _Conversation(conversation) if conversation else None
    settings, turns = earlier.apply(settings) if earlier else (settings, [])
    tasks = build_question_set(question, settings, turns)
    if settings.out:
        path, (run,) = open_cells(batch, [Cell(settings)], tasks=[tasks])
        await execute(batch, path, [run], tracked=False)
        summary, result = run.folder.summary(), next(iter(run.folder.results), None)
        assert summary
        if summary.usage.paid_calls and (result is None or result.status != "ok"):
            _suggest_reuse(run.folder)
        if result is None:
            raise LeadlineError(summary.stopped)
        with run.folder.journal() as journal:
            spans, paid = journal.trace(*result.key), journal.sum_payments()
    else:  # nothing is scored or stored
        run = Run(batch, Cell(settings), tasks)
        with closing(Journal(None)) as journal:
            result, services = None, run.connect(journal)
            try:
                result, spans = await research(settings.agent.built, tasks.tasks[0], 0, services)
            finally:
                if (result is None or result.status != "ok") and journal.sum_payments().usd != 0:
                    _save_calls(journal, run)
            paid = journal.sum_payments()
    if result.status != "ok":
        raise LeadlineError(result.error)
    if earlier:
        earlier.add(question, result.report, spans, settings.as_of or date.today())
    return Answer(result.report, result.stop, paid, spans)


def _save_calls(journal: Journal, run: Run) -> None:
    """A question that got no answer leaves a run folder, since its calls cost money."""
    folder = RunFolder.create(new_folder(None, "ask"), run.describe())
    folder.write_tasks(run.tasks.tasks)
    with folder.journal(write=True) as stored:
        journal.copy_to(stored, payments=True)
    _suggest_reuse(folder)


def _suggest_reuse(folder: RunFolder) -> None:
    _log.warning(f"To pay for none of its calls twice, ask again with reuse={shlex.quote(str(folder.path))}")


class _Conversation:
    """The memory of earlier questions, kept in a JSON file."""

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        if not self._path.parent.is_dir():
            raise InputError(f"The conversation cannot be kept in {path}, because its folder does not exist.")
        is_new = not self._path.exists() or (self._path.is_file() and not self._path.stat().st_size)
        try:
            self._memory = Memory() if is_new else read_json(self._path, Memory)
        except InputError as error:
            raise InputError(f"{error} Name a conversation's own file, or a new one.") from None

    def apply(self, settings: Settings) -> tuple[Settings, list[str]]:
        """Return the settings and turns of the next question. An agent with no memory gets the latest turns."""
        latest = self._memory.exchanges[-WORKING_TURNS:]
        if not isinstance(agent := settings.agent.built, HasMemory):
            return settings, [exchange.text for exchange in latest]
        remembering = replace(settings.agent, built=agent.with_memory(self._memory))
        return settings.model_copy(update={"agent": remembering}), [exchange.question for exchange in latest]

    def add(self, question: str, report: str, spans: list[Span], day: date) -> None:
        states = [span.detail["state"] for span in spans if span.kind == "note" and span.name == "memory"]
        memory = Memory.model_validate(states[-1]) if states else self._memory
        write_json(self._path, memory.after(redact(question), report, day))
