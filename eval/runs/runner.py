"""Takes a run folder from whatever state it is in to its summary. A new run is a resumed empty one."""

import asyncio
import gc
from collections.abc import Callable, Coroutine, Iterator, Sequence
from itertools import count
from typing import TypeVar

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import LeadlineError, RunStopped
from leadline.agent.model.budget import OverBudget
from leadline.agent.runtime.trace import Span
from leadline.eval.runs.research import describe_error, models_answer, research
from leadline.eval.runs.setup import Setup
from leadline.eval.runs.shared import Interrupted, Shared
from leadline.eval.scoring.lookup import PageFinder
from leadline.eval.scoring.scorer import Scoring
from leadline.eval.scoring.summary import summarise
from leadline.eval.store.folder import RunFolder, lock_folder
from leadline.eval.store.records import Key, Result, Row, Score, Summary

T = TypeVar("T")

_GRACE_S = 5.0  # for calls in flight once the run must stop
_LOSSES_IN_A_ROW = 20  # the provider is down, and further tasks would only wait out their retries
# A task outlives the young collections, and Python's full ones are too rare to free its cycles in a long run.
_TASKS_PER_COLLECTION = 500


class Runner:
    """Holds the folder from its creation until `shared` closes, so that sibling cells can read its journal."""

    def __init__(self, folder: RunFolder, setup: Setup, shared: Shared) -> None:
        self.folder = folder
        self.setup = setup
        self._shared = shared
        shared.cleanup.enter_context(lock_folder(folder.path))
        self._journal = shared.cleanup.enter_context(folder.journal(write=True))
        self._services = setup.services(self._journal, shared, folder.path)
        self.limiter = self._services.limiter
        self._tasks = {task.id: task for task in setup.tasks.tasks}
        self._places = {task_id: place for place, task_id in enumerate(self._tasks)}
        self._researched: set[Key] = set()
        self._scored: set[Key] = set()
        self._losses: dict[Key, int] = {}
        self._losses_in_a_row = 0
        self._judge_lost: set[Key] = set()  # before a resume
        self._unscorable: dict[Key, str] = {}
        folder.write_tasks(setup.tasks.tasks)

        settings = setup.settings
        fetches = settings.fetch.enabled and not settings.replay
        finder = PageFinder(setup.corpus, settings.fetch if fetches else None)
        shared.cleanup.push_async_callback(finder.aclose)
        extra = [scorer.built for scorer in settings.scorers.values()]
        self._scoring = Scoring(settings.judge.built, extra, finder, self._services)
        shared.observer.run_opened(folder)

    async def finish(self) -> Summary:
        folder, limiter = self.folder, self.limiter
        folder.write_summary(None)
        self._tidy(rescore=True)
        self._shared.observer.run_started(folder, len(self._researched), len(self._scored))
        parallel = self.setup.settings.parallel
        try:
            if self.setup.researches:
                keys = ((task_id, n) for task_id in self._tasks for n in range(folder.info.repeats))
                pending = (key for key in keys if key not in self._researched)
                at_once = parallel.tasks or (1 if self.setup.is_embedded else parallel.calls)
                await self._work(self._research, pending, at_once, lambda: limiter.stopped is None)
            # A run that stopped still scores what it has, as far as the judge can go on.
            tried = self._scored | self._unscorable.keys()
            unscored = (row for row in folder.results if row.status != "lost" and row.key not in tried)
            if len(tried) < len(self._researched):
                await self._work(self._score, unscored, parallel.calls, lambda: not self._shared.interrupted)
        finally:
            self._tidy(rescore=False)
            stopped = limiter.stopped or next(iter(self._unscorable.values()), "")
            summary = summarise(folder, self._journal, conceal(str(stopped)))
            folder.write_summary(summary)
            self._shared.observer.run_ended(folder)
        return summary

    async def _research(self, key: Key) -> None:
        agent, task = self.setup.settings.agent.built, self._tasks[key[0]]
        result, spans = await research(agent, task, key[1], self._services, self._losses.get(key, 0))
        self.folder.results.append([result])
        self._shared.observer.researched(result)
        if result.status == "lost":
            self._losses_in_a_row += 1
            if self._losses_in_a_row >= _LOSSES_IN_A_ROW:
                raise RunStopped(f"{_LOSSES_IN_A_ROW} tasks in a row were lost. {result.error}")
            return
        self._losses_in_a_row = 0
        self._researched.add(key)
        if not self.setup.is_embedded:  # there, the judge would compete with the model for the processor
            await self._score(result, spans)

    async def _score(self, result: Result, spans: Sequence[Span] | None = None) -> None:
        spans = self._journal.trace(*result.key) if spans is None else spans
        try:
            score, claims = await self._scoring.score(self._tasks[result.task_id], result, spans)
        except RunStopped:
            raise
        except Exception as error:  # the result is stored, and the other tasks have calls in flight
            cause = error if isinstance(error, LeadlineError) else describe_error(error)
            self._unscorable[result.key] = f"Task {result.task_id} could not be scored. {cause}"
            return
        if score.judge_lost and result.key in self._judge_lost and await self._judge_answers():
            # The report is to blame, and stays unscored.
            score = score.model_copy(update={"judge_lost": False})
        self.folder.claims.append(claims)
        self.folder.scores.append([score])  # last, so that a score vouches for its claims
        self._scored.add(result.key)
        self._shared.observer.scored(score)

    async def _judge_answers(self) -> bool:
        return "judge" in self._services.models and await models_answer(self._services, ["judge"])

    async def _work(
        self,
        handle: Callable[[T], Coroutine[None, None, None]],
        items: Iterator[T],
        at_once: int,
        go_on: Callable[[], bool],
    ) -> None:
        limiter, begun = self.limiter, count()

        async def worker() -> None:
            try:
                while go_on() and (item := next(items, None)) is not None:
                    if (number := next(begun)) and not number % _TASKS_PER_COLLECTION:
                        gc.collect()
                    # A task of its own takes its context variables with it, and lets a signal in.
                    await asyncio.create_task(handle(item))
            except RunStopped as reason:
                limiter.stop(reason)

        async def cut_short() -> None:
            await limiter.has_stopped.wait()
            # When the budget ends, what is in flight is healthy, and paid for.
            if not isinstance(limiter.stopped, OverBudget):
                await asyncio.sleep(
                    0 if isinstance(limiter.stopped, Interrupted) and self.setup.is_embedded else _GRACE_S
                )
                for task in workers:
                    task.cancel()

        watcher = None if limiter.stopped else asyncio.create_task(cut_short())
        try:
            async with asyncio.TaskGroup() as group:
                workers = [group.create_task(worker()) for _ in range(at_once)]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        finally:
            if watcher:
                watcher.cancel()

    def _tidy(self, *, rescore: bool) -> None:
        """Put the files in task order, with one row per task and repeat, and nothing half stored."""
        self._researched, self._scored = set(), set()

        def place(row: Row) -> int:
            return self._places[row.task_id] * self.folder.info.repeats + row.repeat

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

        self.folder.results.tidy(place_result, last_only=True)  # a task that was lost has a later row
        self.folder.scores.tidy(place_score)
        self.folder.claims.tidy(lambda row: place(row) if row.key in self._scored else None)
