"""Reopens a run or sweep, after checking that its settings and inputs are unchanged."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from leadline.agent.common.presets import merge_settings
from leadline.agent.common.records import digest
from leadline.agent.common.secrets import HIDDEN, conceal
from leadline.agent.errors import InputError
from leadline.eval.config.component import is_built_in
from leadline.eval.config.flat import flatten
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.execute import execute
from leadline.eval.runs.run import Cell, Run, default_corpus
from leadline.eval.store.folder import SWEEP, RunFolder, has_ended, lock_folder
from leadline.eval.store.records import RunInfo
from leadline.eval.store.shards import merge_abandoned
from leadline.eval.store.sweep import read_sweep, runs_at, sweep_around
from leadline.eval.store.trust import in_workdir, is_own

# These change how a run proceeds, and not what it finds.
_FREE_GROUPS = ("budget_usd", "tracking", "parallel", "fetch", "reuse")
_FREE_KEYS = (
    "api_key_env",
    "timeout_s",
    "stream",
    "attempts",
    "requests_per_minute",
    "tokens_per_minute",
    "threads",
)
_RISKY_KEYS = ("command", "api_key_env", "base_url", "url", "uri", "allow_private", "allow_hosts")


async def resume_runs(batch: Batch, path: Path, changes: dict[str, Any], *, trust: bool) -> Path:
    path = path.resolve()
    folders = runs_at(path)
    with in_workdir(folders[0]):
        runs, rule = reopen_runs(batch, folders, changes, trust=trust), None
        # A pruning sweep that was cut short goes on pruning. Once it has ended, resuming finishes every cell.
        if (sweep := read_sweep(path)) and sweep.pruning and not all(map(has_ended, folders)):
            from leadline.eval.runs.early_stopping import PruningRule

            rule = PruningRule(runs, sweep.pruning)
        return await execute(batch, path, runs, rule=rule)


def reopen_runs(batch: Batch, folders: list[RunFolder], changes: dict[str, Any], *, trust: bool) -> list[Run]:
    """A cell that is resumed by itself still shares its sweep's budget and calls."""
    for folder in sweep_around(folders[0].path) or folders:
        merge_abandoned(folder)
    runs = [_reopen(batch, folder, changes, trust) for folder in folders]
    resumed = {folder.path for folder in folders}
    for cell in sweep_around(folders[0].path):
        if cell.path not in resumed:
            journal = batch.open_recording(cell)
            batch.budget.spent_usd += journal.sum_payments().known_usd
            batch.siblings[digest(cell.info.settings.get("parallel"))].journals.append(journal)
    return runs


def _reopen(batch: Batch, folder: RunFolder, changes: dict[str, Any], trust: bool) -> Run:
    info = folder.info
    if info.kind == "imported":
        raise InputError(f"{folder.path} holds imported scores, so there is nothing to resume.")
    if not trust and not is_own(info) and (risks := list(_find_risks(info.settings))):
        raise InputError(
            f"{folder.path} was made elsewhere, or edited, and its settings would run code or send a key: "
            f"{', '.join(risks)}. Read its run.json, and add --trust if you accept them."
        )
    values, given_again = merge_settings(folder.read_stored_info().settings, changes), flatten(changes)
    if hidden := {
        key: shlex.quote(f"{key}={_as_typed(value)}")
        for key, value in flatten(values).items()
        if HIDDEN in str(value) and key not in given_again
    }:
        raise InputError(
            f"{next(iter(hidden))} held a secret, which is not stored. Give it again, with each secret in "
            f"place of {HIDDEN}: {' '.join(hidden.values())}"
        )

    with lock_folder(folder.path), folder.journal(write=True) as journal:  # a kill may have left it half made
        paid = journal.sum_payments()
        has_begun = paid.calls > paid.unanswered_calls or any(row.status != "lost" for row in folder.results)
    changed = _effective_changes(info.settings, conceal(changes))
    if changed and (has_begun or (folder.path.parent / SWEEP).is_file()):  # a cell must fit its name
        raise InputError(
            f"{next(iter(changed))} cannot change in the middle of a run. Start a new one, with reuse= naming "
            "this one so that no call is paid for twice."
        )
    settings = Settings.parse(values)
    given = None
    if info.own_tasks:
        corpus = default_corpus(settings) if info.fingerprints.get("corpus") else None
        given = TaskSet(info.dataset, tuple(folder.tasks()), corpus)
    typed = [f"{key}={_as_typed(value)}" for key, value in changed.items()]
    cell = Cell(settings, "" if changed and not info.own_tasks else info.name, [*info.overrides, *typed])
    run = Run(batch, cell, given, researches=info.kind == "agent")
    if differing := find_changed_inputs(info, run, has_begun):
        raise InputError(
            f"The run cannot be resumed, because its {' and '.join(differing)} changed since it began. Undo the "
            "change, or start a new run with reuse= naming this one."
        )

    run.open(folder)
    if changes or not has_begun:
        now = run.describe()
        kept = {"settings", "overrides", "seal", "workdir"}
        if not has_begun:
            kept |= {"name", "fingerprints", "corpus_copies", "templates", "models", "judge", "repeats"}
            kept |= {"git", "published", "self_checked"} if info.kind == "agent" else set()
        reuses = tuple(sorted({*info.reuses, *now.reuses}))
        folder.write_info(
            info.model_copy(update={key: value for key, value in now if key in kept} | {"reuses": reuses})
        )
    return run


def _find_risks(settings: dict[str, Any]) -> Iterator[str]:
    """Name the settings that reach beyond the run folder."""
    for key, value in flatten(settings).items():
        name = key.rpartition(".")[2]
        if not is_built_in({name: value}) or (name in _RISKY_KEYS and value):
            yield key


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value, default=str).decode()


def _effective_changes(stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return the changes that bear on what a run finds."""
    before = flatten(stored)
    return {
        key: value
        for key, value in flatten(changes).items()
        if value != before.get(key)
        and key.partition(".")[0] not in _FREE_GROUPS
        and key.rpartition(".")[2] not in _FREE_KEYS
    }


def find_changed_inputs(info: RunInfo, run: Run, has_begun: bool = True) -> list[str]:
    now = run.fingerprints() | {f"{role} model": identity for role, identity in run.identities().items()}
    then = info.fingerprints | {f"{role} model": identity for role, identity in info.models.items()}
    checked = now if has_begun else ["tasks"]
    if info.kind != "agent":  # the reports are given, and the rest describes the run that made them
        checked = [name for name in checked if name in ("tasks", "scorer") or name.startswith("judge")]
    return [name for name in checked if now[name] != then.get(name)]
