"""Runs that stop before their end: against a baseline, and sweeps that prune their cells."""

from collections.abc import Sequence
from pathlib import Path

from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.eval.analysis.compare.comparison import check_margin, choose_cost, choose_quality
from leadline.eval.analysis.compare.costs import price_at_one_date
from leadline.eval.analysis.compare.pruning import find_prunable
from leadline.eval.analysis.compare.snapshot import Snapshot, describe_origin
from leadline.eval.analysis.gate.actions import gate_snapshots
from leadline.eval.analysis.gate.decision import apply_policy, name_run
from leadline.eval.analysis.gate.interim import is_settled
from leadline.eval.analysis.gate.policy import Policy
from leadline.eval.analysis.gate.rules import incompatibilities
from leadline.eval.analysis.gate.verdict import GateResult
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.execute import EarlyStop, execute
from leadline.eval.runs.launch import open_cells
from leadline.eval.runs.run import Cell, Run
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.sequential import plan_samples
from leadline.eval.store.files import write_json
from leadline.eval.store.folder import SWEEP
from leadline.eval.store.sweep import Pruning, read_sweep


async def run_against(
    batch: Batch, cell: Cell, baseline: Snapshot, policy: Policy
) -> tuple[Path | None, GateResult]:
    """Run until the gate's verdict is settled. A run that could not be compared is not begun, and has no folder."""
    trial = Run(batch, cell)
    tasks = trial.tasks.tasks
    planned = Snapshot.from_scores(describe_origin(trial.describe(), tasks), (task.id for task in tasks), [])
    if reasons := list(incompatibilities(baseline, planned, is_planned=True)):
        return None, GateResult(reasons=reasons, baseline=name_run(baseline), candidate=name_run(planned))
    policy.guards(baseline, planned)  # a mistake in it should cost no call

    path, (run,) = open_cells(batch, [cell])
    rule = _GateRule(run, baseline, policy)
    await execute(batch, path, [run], rule=rule)
    candidate = Snapshot.of(run.folder)
    if not (sample := rule.stopped_at):
        return path, gate_snapshots(baseline, candidate, policy)
    verdict = gate_snapshots(baseline.select(sample), candidate.select(sample), policy, apply_policy)
    caveat = ", so an exception on one of them was not seen" if verdict.status == "pass" else ""
    unseen = f"{_describe_sample(len(sample), len(tasks))} The others were not run{caveat}."
    return path, verdict.model_copy(update={"sample_of": len(tasks), "unseen": (unseen, *verdict.unseen)})


async def run_pruned(batch: Batch, cells: Sequence[Cell], name: str, pruning: Pruning) -> Path:
    """Run a sweep's cells side by side, and stop those that can no longer be its choice."""
    check_margin(pruning.margin)
    if pruning.metric and not describe(pruning.metric).is_rate:
        raise InputError(f"{pruning.metric} is not a rate. Name one, such as citation_accuracy.")
    marks = [Run(batch, cell).fingerprints() for cell in cells]
    if len({(each["tasks"], each["judge"], each["scorer"]) for each in marks}) > 1 or len(cells) < 2:
        raise InputError("--prune needs two or more cells with the same tasks, judge and scorers.")
    path, runs = open_cells(batch, cells, name)
    sweep = read_sweep(path)
    assert sweep
    write_json(path / SWEEP, sweep.model_copy(update={"pruning": pruning}))
    return await execute(batch, path, runs, rule=PruningRule(runs, pruning))


class _GateRule:
    def __init__(self, run: Run, baseline: Snapshot, policy: Policy) -> None:
        self._baseline, self._policy = baseline, policy
        self.samples = plan_samples(baseline.task_ids, run.settings.seed, policy.must_pass)
        self.stopped_at: Sequence[str] = ()

    def look(self, runs: Sequence[Run], sample: Sequence[str]) -> dict[Run, EarlyStop]:
        (run,), total = runs, len(self._baseline.task_ids)
        before, after = self._baseline.select(sample), Snapshot.of(run.folder).select(sample)
        (old, new), _ = price_at_one_date([before, after])
        if not is_settled(old, new, self._policy, len(sample) / total):
            return {}
        self.stopped_at = sample
        return {run: EarlyStop("sample", _describe_sample(len(sample), total))}


def _describe_sample(size: int, total: int) -> str:
    return f"The verdict was settled on a random sample of {size:,} of the {pluralize(total, 'task')}."


class PruningRule:
    def __init__(self, runs: Sequence[Run], pruning: Pruning) -> None:
        self._pruning = pruning
        self._seen: dict[Run, Snapshot] = {}  # a pruned cell stays as it was at its last look
        self.samples = plan_samples((task.id for task in runs[0].tasks.tasks), runs[0].settings.seed)

    def look(self, runs: Sequence[Run], sample: Sequence[str]) -> dict[Run, EarlyStop]:
        self._seen |= {run: Snapshot.of(run.folder).hide_others(sample) for run in runs}
        snapshots, _ = price_at_one_date(list(self._seen.values()))
        cells = dict(zip((run.folder.path.name for run in self._seen), snapshots, strict=True))
        quality = self._pruning.metric or choose_quality(snapshots, None)
        cost, _ = choose_cost(list(zip((run.folder for run in self._seen), snapshots, strict=True)))
        live = {run.folder.path.name: run for run in runs}
        reasons = find_prunable(cells, live, quality, cost, self._pruning.margin) if quality else {}
        when = f"Pruned after {len(sample):,} of {pluralize(len(snapshots[0].task_ids), 'task')}."
        return {live[name]: EarlyStop("pruned", f"{when} {reason}") for name, reason in reasons.items()}
