"""Runs each question in a thread of its own, so that it blocks no request and outlives a closed page."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace

import orjson

from leadline.agent.common.records import Json
from leadline.agent.common.secrets import conceal, redact
from leadline.agent.errors import LeadlineError
from leadline.eval.analysis.compare.document import flatten_lines
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.ask import build_question_set
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.launch import new_folder, run_cells
from leadline.eval.runs.run import Cell
from leadline.eval.store.folder import RunFolder
from leadline.eval.web.live.choices import Choices
from leadline.eval.web.live.events import EventTranslator
from leadline.eval.web.live.setup import check_setup
from leadline.eval.web.run_index import RunIndex

MOST_AT_ONCE = 4
_MOST_KEPT = 50
_POLL_S, _KEEP_ALIVE_POLLS = 0.05, 300
_LONGEST_NAME = 80

_log = logging.getLogger(__name__)


class Busy(LeadlineError):
    pass


class Job(EventTranslator):
    def __init__(self, key: str, cell: Cell, tasks: TaskSet) -> None:
        super().__init__(self._add_event)
        self.key, self.cell, self.task = key, cell, tasks.tasks[0]
        self.has_ended = self.has_folder = False
        self.error = ""
        self._tasks = tasks
        self._events: list[bytes] = []
        self._batch = Batch(self)
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.progress("planning", 10, "Planning", run=key)

    def stop(self, reason: str) -> None:
        self._batch.interrupt(reason)

    async def stream(self, sent: int = 0) -> AsyncIterator[bytes]:
        """Yield the events after the first `sent`, to the end, as server-sent events.

        A `wait` tells only of the present, so it has no id and is never replayed.
        """
        quiet, wait = 0, ""
        while not self.has_ended or sent < len(self._events):
            if sent < len(self._events):
                yield b"id: %d\ndata: %s\n\n" % (sent + 1, self._events[sent])
                sent += 1
                continue
            if wait != (wait := self.waits.describe()):
                yield b"data: %s\n\n" % orjson.dumps({"type": "wait", "text": wait})
            await asyncio.sleep(_POLL_S)
            if not (quiet := quiet + 1) % _KEEP_ALIVE_POLLS:
                yield b": waiting\n\n"

    def run_opened(self, folder: RunFolder) -> None:
        self.has_folder = True

    def run_ended(self, folder: RunFolder) -> None:
        """The stream ends here, and does not wait for MLflow."""
        summary = folder.summary()
        if self.result and self.result.status != "ok":
            self._end(self.result.error)
        elif summary and (summary.status == "finished" or summary.stopped):
            self._end(summary.stopped)

    def _add_event(self, event: Json) -> None:
        self._events.append(redact(orjson.dumps(event, default=str).decode()).encode())

    def _end(self, error: str) -> None:
        if self.has_ended:
            return
        self.error = conceal(error)
        if error:
            self._add_event({"type": "error", "message": error, "stopped": self._batch.interrupted})
        else:
            self.progress("completed", 100, "Done")
        self.has_ended = True

    def _run(self) -> None:
        try:
            with self._batch as batch:
                batch.wait(run_cells(batch, [self.cell], tasks=[self._tasks]))
            self._end("The run ended before it was scored.")
        except LeadlineError as error:
            self._end(str(error))
        except Exception as error:
            _log.exception("Research failed: %r", error)
            self._end(f"The research ended on an unexpected error. {type(error).__name__}: {error}")


class JobRegistry:
    """The questions that this server has been asked."""

    def __init__(self, run_index: RunIndex, choices: Choices) -> None:
        self.choices = choices
        self.setup = check_setup(choices.settings)
        self.jobs: dict[str, Job] = {}
        self._run_index = run_index
        self._starting = threading.Lock()

    def start(self, topic: str, picks: Mapping[str, str]) -> Job:
        cell = self.choices.cell(picks)
        out = self._run_index.root / new_folder(None, "research").name
        settings = cell.settings.model_copy(update={"out": out, "repeats": 1})
        tasks = build_question_set(topic, settings)
        name = flatten_lines(topic)
        name = name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
        with self._starting:
            if len(self.running()) >= MOST_AT_ONCE:
                raise Busy(f"{MOST_AT_ONCE} questions are being researched. Wait for one, or stop it.")
            job = Job(self._run_index.key_of(out), replace(cell, settings=settings, name=name), tasks)
            old = [key for key, other in self.jobs.items() if not other.thread.is_alive()][:-_MOST_KEPT]
            self.jobs = {key: other for key, other in self.jobs.items() if key not in old} | {job.key: job}
            job.thread.start()
        return job

    def running(self) -> list[Job]:
        return [job for job in self.jobs.values() if not job.has_ended]

    def close(self) -> None:
        """Leave every folder whole, so that `leadline resume` can finish it."""
        for job in self.running():
            job.stop("The server was shut down.")
        for job in self.jobs.values():
            job.thread.join()
