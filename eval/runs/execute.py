"""The one run path: research each task, score it, store it, and sum up. A new run is an empty resumed one."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import LeadlineError, RunStopped
from leadline.agent.model.budget import OverBudget
from leadline.agent.runtime.services import is_judge
from leadline.agent.runtime.trace import Span
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.research import describe_error, ping_models, research
from leadline.eval.runs.run import Run
from leadline.eval.scoring.lookup import PageFinder
from leadline.eval.scoring.scorer import Scoring
from leadline.eval.scoring.summary import summarise
from leadline.eval.store.records import CheckedClaim, Key, Result, Row, Score, StoppedEarly
from leadline.eval.store.sweep import read_sweep
from leadline.eval.tracking.tracker import track

T = TypeVar("T")

_GRACE_S = 5.0  # for calls in flight once the run must stop
_LOSSES_IN_A_ROW = 20  # the provider is down, and further tasks would only wait out their retries
# A task outlives the young collections, and Python's full ones are too rare to free its cycles in a long run.
_TASKS_PER_COLLECTION = 500


class EarlyStop(NamedTuple):
    kind: StoppedEarly
    reason: str


class StoppingRule(Protocol):
    samples: list[list[str]]  # the tasks that are done at each look

    def look(self, runs: Sequence[Run], sample: Sequence[str]) -> dict[Run, EarlyStop]:
        """Say which of the runs that are still going should stop."""


async def execute(
    batch: Batch, path: Path, runs: Sequence[Run], *, tracked: bool = True, rule: StoppingRule | None = None
) -> Path:
    """Finish the open runs of the run or sweep at `path`. One that stops leaves the others to go on."""
    settings = runs[0].settings
    if tracked:
        batch.enter_context(track(path, settings.tracking))
    cells = asyncio.Semaphore(settings.parallel.cells)
    loops = {run: _TaskLoop(batch, run) for run in runs}
    if rule:
        await _stop_early(loops, cells, rule)
    await asyncio.gather(*(loop.finish(cells) for loop in loops.values()))
    await batch.resources.aclose()  # the folders are whole, and the models unloaded, before logging
    if read_sweep(path) and not batch.interrupted:
        from leadline.eval.analysis.plots.saving import save_comparison

        save_comparison(path)
    return path


async def _stop_early(loops: dict[Run, "_TaskLoop"], cells: asyncio.Semaphore, rule: StoppingRule) -> None:
    """Take the runs through the rule's samples side by side. Those that it stops are taken out of `loops`."""
    try:
        for sample in rule.samples:
            rounds = (loop.advance(cells, sample) for loop in loops.values())
            for error in filter(None, await asyncio.gather(*rounds, return_exceptions=True)):
                raise error
            # With a task lost or cut short, the rest are no random sample.
            if loops and all(loop.has_scored(sample) for loop in loops.values()):
                for run, stop in rule.look(list(loops), sample).items():
                    loops.pop(run).end(stop)
    except BaseException:
        for loop in loops.values():
            loop.end()
        raise


class _TaskLoop:
    """Does the tasks that one run's folder still lacks."""

    def __init__(self, batch: Batch, run: Run) -> None:
        self._batch, self._run, self._folder, self._services = batch, run, run.folder, run.services
        self._journal = run.services.calls.journal
        self._tasks = {task.id: task for task in run.tasks.tasks}
        self._places = {task_id: place for place, task_id in enumerate(self._tasks)}
        self._researched: set[Key] = set()
        self._scored: set[Key] = set()
        self._losses: dict[Key, int] = {}
        self._losses_in_a_row = 0
        self._judge_lost: set[Key] = set()  # before a resume
        self._unscorable: dict[Key, str] = {}
        self._has_begun = False

        settings = run.settings
        fetches = settings.fetch.enabled and not settings.replay
        finder = PageFinder(run.corpus, settings.fetch if fetches else None)
        batch.resources.push_async_callback(finder.aclose)
        extra = [scorer.built for scorer in settings.scorers.values()]
        self._scoring = Scoring(settings.judge.built, extra, finder, self._services)

    async def finish(self, cells: asyncio.Semaphore) -> None:
        async with self._take_turn(cells):
            try:
                await self._do_tasks(self._tasks)
            finally:
                self.end()

    async def advance(self, cells: asyncio.Semaphore, task_ids: Iterable[str]) -> None:
        async with self._take_turn(cells):
            await self._do_tasks(task_ids)

    def has_scored(self, task_ids: Iterable[str]) -> bool:
        return self._scored.issuperset(self._list_keys(task_ids))

    def end(self, early: EarlyStop | None = None) -> None:
        self._compact(rescore=False)
        stopped = self._services.limiter.stopped or next(iter(self._unscorable.values()), "")
        summary = summarise(self._folder, self._journal, conceal(str(stopped)))
        if early and summary.status != "finished":
            summary = summary.model_copy(update={"stopped_early": early.kind, "stopped": early.reason})
        self._folder.write_summary(summary)
        self._batch.observer.run_ended(self._folder)

    @asynccontextmanager
    async def _take_turn(self, cells: asyncio.Semaphore) -> AsyncIterator[None]:
        self._folder.mark_waiting(cells.locked())
        async with cells:
            self._folder.mark_waiting(False)
            self._begin()
            yield

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._folder.write_summary(None)
            self._compact(rescore=True)
            self._batch.observer.run_started(self._folder, len(self._researched), len(self._scored))

    def _list_keys(self, task_ids: Iterable[str]) -> Iterator[Key]:
        return ((task_id, n) for task_id in task_ids for n in range(self._folder.info.repeats))

    async def _do_tasks(self, task_ids: Iterable[str]) -> None:
        run, limiter, parallel = self._run, self._services.limiter, self._run.settings.parallel
        if run.researches:
            pending = (key for key in self._list_keys(task_ids) if key not in self._researched)
            at_once = parallel.tasks or (1 if run.is_embedded else parallel.calls)
            await self._work(self._research, pending, at_once, lambda: limiter.stopped is None)
        # A run that stopped still scores what it has, as far as the judge can go on.
        tried = self._scored | self._unscorable.keys()
        unscored = (row for row in run.folder.results if row.status != "lost" and row.key not in tried)
        if len(tried) < len(self._researched):
            await self._work(self._score, unscored, parallel.calls, lambda: not self._batch.interrupted)

    async def _research(self, key: Key) -> None:
        agent, task = self._run.settings.agent.built, self._tasks[key[0]]
        result, spans = await research(agent, task, key[1], self._services, self._losses.get(key, 0))
        self._folder.results.append([result])
        self._batch.observer.researched(result)
        if result.status == "lost":
            self._losses_in_a_row += 1
            if self._losses_in_a_row >= _LOSSES_IN_A_ROW:
                raise RunStopped(f"{_LOSSES_IN_A_ROW} tasks in a row were lost. {result.error}")
            return
        self._losses_in_a_row = 0
        self._researched.add(key)
        if not self._run.is_embedded:  # there, the judge would compete with the model for the processor
            await self._score(result, spans)

    async def _score(self, result: Result, spans: Sequence[Span] | None = None) -> None:
        spans = self._journal.trace(*result.key) if spans is None else spans
        try:
            score, claims = await self._judge(result, spans)
        except RunStopped:
            raise
        except Exception as error:  # the result is stored, and the other tasks have calls in flight
            cause = error if isinstance(error, LeadlineError) else describe_error(error)
            self._unscorable[result.key] = f"Task {result.task_id} could not be scored. {cause}"
            return
        self._folder.claims.append(claims)
        self._folder.scores.append([score])  # last, so that a stored score implies stored claims
        self._scored.add(result.key)
        self._batch.observer.scored(score)

    async def _judge(self, result: Result, spans: Sequence[Span]) -> tuple[Score, list[CheckedClaim]]:
        """A report that loses the judge again between two spells of health is to blame, and stays unscored."""
        task = self._tasks[result.task_id]
        score, claims = await self._scoring.score(task, result, spans)
        if score.judge_lost and result.key in self._judge_lost and await self._ping_judge():
            score, claims = await self._scoring.score(task, result, spans)
            if score.judge_lost and await self._ping_judge():
                score = score.model_copy(update={"judge_lost": False})
        return score, claims

    async def _ping_judge(self) -> bool:
        roles = list(filter(is_judge, self._services.models))
        return bool(roles) and await ping_models(self._services, roles)

    async def _work(
        self,
        handle: Callable[[T], Coroutine[None, None, None]],
        items: Iterator[T],
        at_once: int,
        go_on: Callable[[], bool],
    ) -> None:
        limiter, begun = self._services.limiter, count()

        async def worker() -> None:
            try:
                while go_on() and (item := next(items, None)) is not None:
                    if (number := next(begun)) and not number % _TASKS_PER_COLLECTION:
                        gc.collect()
                    # A new asyncio task frees its context variables when it ends, and lets signals run.
                    await asyncio.create_task(handle(item))
            except RunStopped as reason:
                limiter.stop(reason)

        async def cancel_when_stopped() -> None:
            await limiter.has_stopped.wait()
            # When the budget ends, what is in flight is healthy, and paid for.
            if had_stopped or isinstance(limiter.stopped, OverBudget):
                await self._batch.interruption.wait()
            await asyncio.sleep(0 if self._batch.interrupted and self._run.is_embedded else _GRACE_S)
            for task in workers:
                task.cancel()

        had_stopped = limiter.stopped is not None
        watcher = asyncio.create_task(cancel_when_stopped())
        try:
            async with asyncio.TaskGroup() as group:
                workers = [group.create_task(worker()) for _ in range(at_once)]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            watcher.cancel()

    def _compact(self, *, rescore: bool) -> None:
        """Put the files in task order, with one row per task and repeat, and nothing half stored."""
        self._researched, self._scored = set(), set()

        def place(row: Row) -> int:
            return self._places[row.task_id] * self._folder.info.repeats + row.repeat

        def place_result(row: Result) -> int:
            if row.status == "lost":
                self._losses[row.key] = row.losses
            else:
                self._researched.add(row.key)
            return place(row)

        def place_score(row: Score) -> int | None:
            if rescore and row.judge_lost:
                self._judge_lost.add(row.key)
                return None
            if row.key not in self._researched:
                return None
            self._scored.add(row.key)
            return place(row)

        self._folder.results.tidy(place_result, last_only=True)  # a task that was lost has a later row
        self._folder.scores.tidy(place_score)
        self._folder.claims.tidy(lambda row: place(row) if row.key in self._scored else None)
