"""Opens a run or sweep as usual, has a launcher's workers do its tasks, and ends it as usual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from leadline.agent.common.presets import merge_settings
from leadline.agent.common.secrets import HIDDEN, conceal
from leadline.agent.errors import InputError, RunStopped
from leadline.agent.model.budget import Budget
from leadline.eval.config.flat import flatten
from leadline.eval.config.settings import Settings
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.cluster.shares import read_committed_usd, split_limits
from leadline.eval.runs.cluster.worker import ShardResult
from leadline.eval.runs.execute import execute
from leadline.eval.runs.launch import open_cells
from leadline.eval.runs.resume import reopen_runs
from leadline.eval.runs.run import Cell, Run
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.shards import cut_shard, merge_shards, unfinished
from leadline.eval.store.sweep import runs_at
from leadline.eval.store.trust import in_workdir

_CONCURRENT_CELLS = 2  # as parallel.cells, it keeps latency out of comparisons


@dataclass(frozen=True)
class Cluster:
    launch: Callable[[Sequence[RunFolder]], Sequence[ShardResult]]  # calls `work_on` for each shard
    shards: int = 1  # of each run

    async def run_cells(self, batch: Batch, cells: Sequence[Cell], sweep: str | None = None) -> Path:
        cells = [replace(cell, settings=_for_workers(cell.settings)) for cell in cells]
        return await self._execute(batch, *open_cells(batch, cells, sweep))

    async def resume_runs(self, batch: Batch, path: Path, changes: dict[str, Any], *, trust: bool) -> Path:
        whole = path.resolve()
        folders = runs_at(whole)
        if folders[0].info.kind != "agent" or folders[0].info.own_tasks:
            raise InputError(f"{path} does not run an agent over a data set. Resume it without the launcher.")
        _refuse_secrets(changes)
        changes = merge_settings(changes, {"parallel": {"cells": _CONCURRENT_CELLS}})
        with in_workdir(folders[0]):
            return await self._execute(batch, whole, reopen_runs(batch, folders, changes, trust=trust))

    async def _execute(self, batch: Batch, path: Path, runs: Sequence[Run]) -> Path:
        while self._launch_round(runs, batch.budget):
            pass
        return await execute(batch, path, runs)

    def _launch_round(self, runs: Sequence[Run], budget: Budget) -> bool:
        """Launch what is unfinished. Return whether to go again, with the money that some shards left over."""
        left_usd = None if budget.limit_usd is None else budget.limit_usd - budget.spent_usd
        jobs = self._cut([run for run in runs if not run.services.limiter.stopped], left_usd)
        shards = [shard for _, shard in jobs]
        try:
            endings = self.launch(shards) if shards else []
            spent_usd = sum(read_committed_usd(shard.path) for shard in shards)
        finally:
            for run in runs:
                merge_shards(run.folder)
        budget.spent_usd += spent_usd

        short = sum(ending.out_of_budget for ending in endings)
        again = 0 < short < len(endings) and spent_usd > 0
        # The driver only sums up. A stopped run pays for nothing, and says why its run is incomplete.
        for (run, _), ending in zip(jobs, endings, strict=True):
            if ending.stopped and not ending.out_of_budget:
                run.services.limiter.stop(RunStopped(ending.stopped))
        for run in () if again else runs:
            spent = (
                f"Up to ${budget.spent_usd:.4f} of the budget is spent, and a worker's next call could pass "
                "its share. Resume with a larger budget_usd."
            )
            run.services.limiter.stop(RunStopped(spent if short else ""))
        return again

    def _cut(self, runs: Sequence[Run], left_usd: float | None) -> list[tuple[Run, RunFolder]]:
        parts = []
        for run in runs:
            run.folder.write_summary(None)
            tasks = unfinished(run.folder)
            parts += [(run, tasks[n :: self.shards]) for n in range(min(self.shards, len(tasks)))]
        sizes = [(run.settings, len(tasks) * run.folder.info.repeats) for run, tasks in parts]
        return [
            (run, cut_shard(run.folder, tasks, settings))
            for (run, tasks), settings in zip(parts, split_limits(sizes, left_usd), strict=True)
        ]


def _for_workers(settings: Settings) -> Settings:
    _refuse_secrets(settings.dump())
    return settings.model_copy(
        update={"parallel": settings.parallel.model_copy(update={"cells": _CONCURRENT_CELLS})}
    )


def _refuse_secrets(settings: dict[str, Any]) -> None:
    for key, value in flatten(conceal(settings)).items():
        if HIDDEN in str(value) and not key.startswith("tracking."):
            raise InputError(
                f"{key} holds a secret, and none is sent to a worker. Put the key in the workers' environment, "
                "and name its variable with api_key_env."
            )
