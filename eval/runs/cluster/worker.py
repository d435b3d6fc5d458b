"""Finishes one shard. A worker that follows a dead one resumes from the shard's journal."""

from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import LeadlineError
from leadline.agent.model.budget import OverBudget
from leadline.eval.config.settings import Settings
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.cluster.shares import DurableBudget, read_committed_usd
from leadline.eval.runs.execute import execute
from leadline.eval.runs.research import describe_error
from leadline.eval.runs.resume import find_changed_inputs
from leadline.eval.runs.run import Cell, Run
from leadline.eval.store.folder import RunFolder

MOST_DEATHS = 3


@dataclass(frozen=True)
class ShardResult:
    stopped: str = ""  # why the shard is not finished
    out_of_budget: bool = False


def work_on(path: Path) -> ShardResult:
    """Never raises: Hydra's launcher gives up on every job at the first that fails."""
    try:
        with (path / "attempts").open("ab") as attempts:
            if attempts.tell() >= MOST_DEATHS:
                return ShardResult(
                    f"{MOST_DEATHS} workers in a row died on one shard. Do they have enough memory?"
                )
            attempts.write(b".")
        shard = RunFolder.open(path)
        with chdir(shard.info.workdir), Batch() as batch:
            return batch.wait(_run_shard(batch, shard))
    except (LeadlineError, OSError) as error:
        return ShardResult(conceal(f"On a worker: {error}"))
    except Exception as error:
        return ShardResult(conceal(f"On a worker: {describe_error(error)}"))


async def _run_shard(batch: Batch, shard: RunFolder) -> ShardResult:
    run = Run(batch, Cell(Settings.parse(shard.info.settings)))
    if changed := find_changed_inputs(shard.info, run):
        return ShardResult(
            f"A worker's {' and '.join(changed)} and the driver's differ. Give both the same files."
        )
    batch.budget = DurableBudget(shard.path)
    run.tasks = replace(run.tasks, tasks=tuple(shard.tasks()))
    run.open(shard)
    batch.budget.spent_usd = max(batch.budget.spent_usd, read_committed_usd(shard.path))
    await execute(batch, shard.path, [run])
    summary = shard.summary()
    assert summary
    return ShardResult(summary.stopped, isinstance(run.services.limiter.stopped, OverBudget))
