"""Tasks, tokens and spend on standard error: a live bar on a terminal, and a line now and then in a log."""

import time
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from leadline.agent.common.wording import pluralize
from leadline.agent.runtime.trace import Event
from leadline.eval.cli.terminal import messages, print_status, printable
from leadline.eval.runs.batch import Observer
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result, Score

_LOG_EVERY_S = 30
_REDRAW_EVERY_S = 0.1


class ProgressDisplay(Observer):
    """One bar for the whole command, however many cells it has."""

    def __init__(self) -> None:
        self.folders: list[RunFolder] = []
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TextColumn("{task.fields[figures]}", markup=False),
            TimeElapsedColumn(),
            console=messages,
            transient=True,
            refresh_per_second=4,
            disable=not messages.is_terminal,
        )
        self._line: TaskID | None = None
        self._name = ""
        self._ended = self._total = self._results = self._scores = self._tokens = 0
        self._usd = 0.0
        self._priced = False
        self._every_s = _REDRAW_EVERY_S if messages.is_terminal else _LOG_EVERY_S
        self._shown_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def run_opened(self, folder: RunFolder) -> None:
        self.folders.append(folder)
        self._total += folder.info.task_count * folder.info.repeats

    def run_started(self, folder: RunFolder, results: int, scores: int) -> None:
        self._name = printable(folder.info.name)[:40]
        self._results += results
        self._scores += scores
        if self._line is None:  # not earlier: a download has a bar of its own
            self._line = self._bar.add_task("", total=self._total, figures="")
            self._bar.start()
        print_status(
            f"{folder.info.name}: {pluralize(folder.info.task_count, 'task')} of "
            f"{folder.info.dataset}, in {folder.path}"
        )
        self._update()

    def event(self, event: Event) -> None:
        span = event.span
        self._tokens += span.tokens
        if span.cost_usd and not span.reused:
            self._usd += span.cost_usd
            self._priced = True
        self._update()

    def researched(self, result: Result) -> None:
        self._results += 1

    def scored(self, score: Score) -> None:
        self._scores += 1
        self._update()

    def run_ended(self, folder: RunFolder) -> None:
        self._ended += 1
        if self._ended == len(self.folders):
            self._bar.stop()

    def _update(self) -> None:
        now = time.monotonic()
        if self._line is None or now - self._shown_at < self._every_s:
            return
        self._shown_at = now
        figures = f"{self._scores:,} scored, {self._tokens:,} tokens" + (
            f", ${self._usd:.4f}" if self._priced else ""
        )
        if messages.is_terminal:
            self._bar.update(self._line, description=self._name, completed=self._results, figures=figures)
        else:
            print_status(f"{self._results:,}/{pluralize(self._total, 'task')}, {figures}")
