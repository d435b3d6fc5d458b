"""Finishes one shard. A worker that follows a dead one resumes from the shard's journal."""

from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import LeadlineError
from leadline.agent.model.budget import OverBudget
from leadline.eval.config.settings import Settings
from leadline.eval.runs.cluster.shares import DurableBudget, committed_usd
from leadline.eval.runs.execute import block_on
from leadline.eval.runs.research import describe_error
from leadline.eval.runs.resume import changed_inputs
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.setup import set_up
from leadline.eval.runs.shared import Shared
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
        with chdir(shard.info.workdir):
            return block_on(lambda shared: _finish(shard, shared), None)
    except (LeadlineError, OSError) as error:
        return ShardResult(conceal(f"On a worker: {error}"))
    except Exception as error:
        return ShardResult(conceal(f"On a worker: {describe_error(error)}"))


async def _finish(shard: RunFolder, shared: Shared) -> ShardResult:
    setup = set_up(Settings.parse(shard.info.settings), shared)
    if changed := changed_inputs(shard.info, setup):
        return ShardResult(
            f"A worker's {' and '.join(changed)} and the driver's differ. Give both the same files."
        )
    shared.budget = DurableBudget(shard.path)
    runner = Runner(shard, replace(setup, tasks=replace(setup.tasks, tasks=tuple(shard.tasks()))), shared)
    shared.budget.spent_usd = max(shared.budget.spent_usd, committed_usd(shard.path))
    summary = await runner.finish()
    return ShardResult(summary.stopped, isinstance(runner.limiter.stopped, OverBudget))
