"""Opens a run or sweep as usual, has a launcher's workers do its tasks, and ends it as usual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from leadline.agent.common.secrets import HIDDEN, conceal
from leadline.agent.errors import InputError, RunStopped
from leadline.agent.model.settings import merge_settings
from leadline.eval.config.flat import flatten
from leadline.eval.config.settings import Settings
from leadline.eval.runs.cluster.shares import committed_usd, split_limits
from leadline.eval.runs.cluster.worker import ShardResult
from leadline.eval.runs.execute import Start, execute
from leadline.eval.runs.launch import Cell, start_run, start_sweep
from leadline.eval.runs.resume import reopen_all
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.shared import Observer, Shared
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.shards import cut_shard, merge_shards, unfinished
from leadline.eval.store.sweep import runs_at
from leadline.eval.store.trust import in_workdir

_NOT_ALONE = 2  # as parallel.cells, it keeps latency out of comparisons


@dataclass(frozen=True)
class Cluster:
    launch: Callable[
        [Sequence[RunFolder]], Sequence[ShardResult]
    ]  # has `work_on` called for each shard's path
    shards: int = 1  # of each run

    def run(self, cells: Sequence[Cell], sweep: str | None, observer: Observer | None = None) -> Path:
        """`sweep` names the sweep, and is None for a single run."""
        cells = [replace(cell, settings=_for_workers(cell.settings)) for cell in cells]

        def start(shared: Shared) -> tuple[Path, list[Runner]]:
            if sweep:
                return start_sweep(cells, sweep, shared)
            runner = start_run(cells[0], shared)
            return runner.folder.path, [runner]

        return self._execute(start, observer)

    def resume(
        self, path: Path, changes: dict[str, Any], *, trust: bool = False, observer: Observer | None = None
    ) -> Path:
        whole = path.resolve()
        folders = runs_at(whole)
        if folders[0].info.kind != "agent" or folders[0].info.own_tasks:
            raise InputError(f"{path} does not run an agent over a data set. Resume it without the launcher.")
        _refuse_secrets(changes)
        changes = merge_settings(changes, {"parallel": {"cells": _NOT_ALONE}})
        with in_workdir(folders[0]):
            self._execute(lambda shared: (whole, reopen_all(folders, changes, shared, trust=trust)), observer)
        return path

    def _execute(self, start: Start, observer: Observer | None) -> Path:
        def start_and_delegate(shared: Shared) -> tuple[Path, Sequence[Runner]]:
            path, runners = start(shared)
            while self._round(runners, shared):
                pass
            return path, runners

        return execute(start_and_delegate, observer)

    def _round(self, runners: Sequence[Runner], shared: Shared) -> bool:
        """Launch what is unfinished. Return whether to go again, with the money that some shards left over."""
        budget = shared.budget
        left_usd = None if budget.limit_usd is None else budget.limit_usd - budget.spent_usd
        jobs = self._cut([runner for runner in runners if not runner.limiter.stopped], left_usd)
        shards = [shard for _, shard in jobs]
        try:
            endings = self.launch(shards) if shards else []
            spent_usd = sum(committed_usd(shard.path) for shard in shards)
        finally:
            for runner in runners:
                merge_shards(runner.folder)
        budget.spent_usd += spent_usd

        short = sum(ending.out_of_budget for ending in endings)
        again = 0 < short < len(endings) and spent_usd > 0
        # The driver only sums up. A stopped runner pays for nothing, and says why its run is incomplete.
        for (runner, _), ending in zip(jobs, endings, strict=True):
            if ending.stopped and not ending.out_of_budget:
                runner.limiter.stop(RunStopped(ending.stopped))
        for runner in () if again else runners:
            spent = (
                f"Up to ${budget.spent_usd:.4f} of the budget is spent, and a worker's next call could pass "
                "its share. Resume with a larger budget_usd."
            )
            runner.limiter.stop(RunStopped(spent if short else ""))
        return again

    def _cut(self, runners: Sequence[Runner], left_usd: float | None) -> list[tuple[Runner, RunFolder]]:
        parts = []
        for runner in runners:
            runner.folder.write_summary(None)
            tasks = unfinished(runner.folder)
            parts += [(runner, tasks[n :: self.shards]) for n in range(min(self.shards, len(tasks)))]
        sizes = [(runner.setup.settings, len(tasks) * runner.folder.info.repeats) for runner, tasks in parts]
        return [
            (runner, cut_shard(runner.folder, tasks, settings))
            for (runner, tasks), settings in zip(parts, split_limits(sizes, left_usd), strict=True)
        ]


def _for_workers(settings: Settings) -> Settings:
    _refuse_secrets(settings.stored())
    return settings.model_copy(
        update={"parallel": settings.parallel.model_copy(update={"cells": _NOT_ALONE})}
    )


def _refuse_secrets(settings: dict[str, Any]) -> None:
    for key, value in flatten(conceal(settings)).items():
        if HIDDEN in str(value) and not key.startswith("tracking."):
            raise InputError(
                f"{key} holds a secret, and none is sent to a worker. Put the key in the workers' environment, "
                "and name its variable with api_key_env."
            )
