"""Reopens a run or sweep, once it is sure that the rest would be measured like the start."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson

from leadline.agent.common.records import digest
from leadline.agent.common.secrets import HIDDEN, conceal
from leadline.agent.errors import InputError
from leadline.agent.model.settings import merge_settings
from leadline.eval.config.component import TARGET, is_built_in
from leadline.eval.config.flat import flatten
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.setup import Setup, corpus_to_borrow, set_up
from leadline.eval.runs.shared import Shared
from leadline.eval.store.folder import SWEEP, RunFolder, lock_folder
from leadline.eval.store.records import RunInfo
from leadline.eval.store.shards import merge_abandoned
from leadline.eval.store.sweep import sweep_around
from leadline.eval.store.trust import is_own

# These change how a run proceeds, and not what it finds.
_FREE_GROUPS = ("budget_usd", "tracking", "parallel", "fetch", "reuse")
_FREE_KEYS = ("api_key_env", "timeout_s", "attempts", "requests_per_minute", "tokens_per_minute", "threads")
_RISKY_KEYS = ("command", "api_key_env", "base_url", "uri", "allow_private", "allow_hosts")


def reopen_all(
    folders: Sequence[RunFolder], changes: dict[str, Any], shared: Shared, *, trust: bool
) -> list[Runner]:
    """A cell that is resumed by itself still shares its sweep's budget and calls."""
    for folder in sweep_around(folders[0].path) or folders:
        merge_abandoned(folder)
    runners = [_reopen(folder, changes, shared, trust) for folder in folders]
    resumed = {folder.path for folder in folders}
    for cell in sweep_around(folders[0].path):
        if cell.path not in resumed:
            shared.budget.spent_usd += shared.recording(cell).paid().known_usd
            shared.siblings[digest(cell.info.settings.get("parallel"))].journals.append(
                shared.recording(cell)
            )
    return runners


def _reopen(folder: RunFolder, changes: dict[str, Any], shared: Shared, trust: bool) -> Runner:
    info = folder.info
    if info.kind == "imported":
        raise InputError(f"{folder.path} holds imported scores, so there is nothing to resume.")
    if not trust and not is_own(info) and (risks := list(risks_in(info.settings))):
        raise InputError(
            f"{folder.path} was made elsewhere, or edited, and its settings would run code or send a key: "
            f"{', '.join(risks)}. Read its run.json, and add --trust if you accept them."
        )
    values = merge_settings(info.settings, changes)
    if hidden := [
        key for key, value in flatten(values).items() if isinstance(value, str) and HIDDEN in value
    ]:
        raise InputError(f"{hidden[0]} held a secret, which is not stored. Give it again: {hidden[0]}=...")

    with lock_folder(folder.path), folder.journal(write=True) as journal:  # a kill may have left it half made
        has_begun = journal.paid().calls > 0 or any(row.status != "lost" for row in folder.results)
    changed = _effective_changes(info.settings, conceal(changes))
    if changed and (has_begun or (folder.path.parent / SWEEP).is_file()):  # a cell must fit its name
        raise InputError(
            f"{next(iter(changed))} cannot change in the middle of a run. Start a new one, with reuse= naming "
            "this one so that no call is paid for twice."
        )
    settings = Settings.parse(values)
    given = None
    if info.own_tasks:
        corpus = corpus_to_borrow(settings) if info.fingerprints.get("corpus") else None
        given = TaskSet(info.dataset, tuple(folder.tasks()), corpus)
    setup = set_up(settings, shared, given, researches=info.kind == "agent")
    if differing := changed_inputs(info, setup, has_begun):
        raise InputError(
            f"The run cannot be resumed, because its {' and '.join(differing)} changed since it began. Undo the "
            "change, or start a new run with reuse= naming this one."
        )

    runner = Runner(folder, setup, shared)
    if changes or not has_begun:
        typed = [f"{key}={_as_typed(value)}" for key, value in changed.items()]
        now = setup.describe("" if changed else info.name, [*info.overrides, *typed])
        kept = {"settings", "overrides", "seal", "workdir"}
        if not has_begun:
            kept |= {"name", "fingerprints", "models", "judge", "repeats"}
            kept |= {"git", "published", "self_checked"} if info.kind == "agent" else set()
        reuses = tuple(sorted({*info.reuses, *now.reuses}))
        folder.write_info(
            info.model_copy(update={key: getattr(now, key) for key in kept} | {"reuses": reuses})
        )
    return runner


def risks_in(settings: dict[str, Any]) -> Iterator[str]:
    """Name the settings that reach beyond the run folder."""
    for key, value in flatten(settings).items():
        name = key.rpartition(".")[2]
        if (name == TARGET and not is_built_in(value)) or (name in _RISKY_KEYS and value):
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


def changed_inputs(info: RunInfo, setup: Setup, has_begun: bool = True) -> list[str]:
    now = setup.fingerprints() | {f"{role} model": identity for role, identity in setup.identities().items()}
    then = info.fingerprints | {f"{role} model": identity for role, identity in info.models.items()}
    checked = now if has_begun else ["tasks"]
    if info.kind != "agent":  # the reports are given, and the rest describes the run that made them
        checked = [name for name in checked if name in ("tasks", "judge", "scorer", "judge model")]
    return [name for name in checked if now[name] != then.get(name)]
