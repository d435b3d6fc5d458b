"""The two things to do with a baseline: make one, and hold a run against it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from leadline.agent.errors import InputError
from leadline.eval.analysis.compare.costs import DOLLARS, price_at_one_date
from leadline.eval.analysis.compare.snapshot import Snapshot
from leadline.eval.analysis.gate.baseline import decode, encode, load
from leadline.eval.analysis.gate.decision import decide_gate
from leadline.eval.analysis.gate.explanation import explain_verdict
from leadline.eval.analysis.gate.policy import Policy
from leadline.eval.analysis.gate.verdict import GateResult
from leadline.eval.store.files import write_output
from leadline.eval.store.folder import RunFolder

RunSource = RunFolder | Path | str


def run_gate(
    baseline: RunSource,
    candidate: RunSource,
    policy: Policy | Path | str | None = None,
    *,
    tracking_uri: str | None = None,
) -> GateResult:
    """Each run is a run folder, a baseline file or `mlflow:NAME`. Nothing is written."""
    rules = Policy.read(Path(policy)) if isinstance(policy, Path | str) else policy or Policy()
    before, after = (load(_source(run), tracking_uri) for run in (baseline, candidate))
    return gate_snapshots(before, after, rules)


def gate_snapshots(
    baseline: Snapshot,
    candidate: Snapshot,
    policy: Policy,
    decide: Callable[[Snapshot, Snapshot, Policy], GateResult] = decide_gate,
) -> GateResult:
    (before, after), notes = price_at_one_date([baseline, candidate])
    verdict = decide(before, after, policy)
    if DOLLARS in before.metrics and DOLLARS in after.metrics:
        verdict = verdict.model_copy(update={"notes": tuple(notes)})
    else:
        verdict = verdict.model_copy(update={"unseen": (*verdict.unseen, *notes)})
    return explain_verdict(verdict, before, after, policy)


def promote(
    run: RunSource, to: Path | str | None = None, *, name: str | None = None, tracking_uri: str | None = None
) -> None:
    """Write a run's counts and fingerprints to the file `to`, or to MLflow under `name`, or both."""
    if to is None and name is None:
        raise InputError("Say where the baseline goes: --to FILE, or --name NAME for MLflow.")
    folder = RunFolder.open(Path(_source(run)))
    snapshot = Snapshot.of(folder)
    if not snapshot.finished:
        raise InputError(f"{folder.path} is incomplete. Finish it with `leadline resume` first.")
    if not snapshot.ok.any():
        raise InputError(f"Every task of {folder.path} failed, so no run could be worse. Promote another.")
    data = encode(snapshot)
    if to is not None:
        if Path(to).is_file() and Path(to).stat().st_size:
            try:
                decode(Path(to).read_bytes(), str(to))
            except InputError:
                raise InputError(
                    f"{to} exists and is not a baseline. Delete it, or name another file."
                ) from None
        write_output(Path(to), data)
    if name is not None:
        from leadline.eval.tracking.baselines import store_baseline

        with TemporaryDirectory() as scratch:
            file = Path(scratch, "baseline.json")
            file.write_bytes(data)
            store_baseline(name, file, folder, tracking_uri)


def _source(run: RunSource) -> Path | str:
    return run.path if isinstance(run, RunFolder) else run
