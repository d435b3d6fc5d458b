"""Reopens a run or sweep, once it is sure that the rest would be measured like the start."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, nullcontext
from pathlib import Path
from typing import Any

from leadline.agent.errors import InputError
from leadline.agent.model.settings import merged
from leadline.agent.secrets import HIDDEN, conceal
from leadline.eval.config.component import TARGET, is_built_in
from leadline.eval.config.flat import flattened
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.setup import Setup, corpus_to_borrow, set_up
from leadline.eval.runs.shared import Shared
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.provenance import seal
from leadline.eval.store.records import RunInfo

# These change how a run proceeds, and not what it finds.
_FREE_GROUPS = ("budget_usd", "tracking", "parallel", "fetch", "reuse")
_FREE_KEYS = ("api_key_env", "timeout_s", "attempts", "requests_per_minute", "tokens_per_minute", "threads")
_RISKY_KEYS = ("command", "api_key_env", "base_url", "uri", "allow_private", "allow_hosts")


def in_workdir(folder: RunFolder) -> AbstractContextManager[object]:
    """Relative paths, `.env` and the user's own modules mean what they meant when the run began."""
    workdir = folder.info.workdir
    return chdir(workdir) if workdir and is_own(folder.info) and Path(workdir).is_dir() else nullcontext()


def is_own(info: RunInfo) -> bool:
    return info.seal == seal(info.settings, info.overrides, info.workdir)


def reopen(folder: RunFolder, changes: dict[str, Any], shared: Shared, *, trust: bool = False) -> Runner:
    info = folder.info
    if info.kind == "imported":
        raise InputError(f"{folder.path} holds imported scores, so there is nothing to resume.")
    if not trust and not is_own(info) and (risks := list(risks_in(info.settings))):
        raise InputError(
            f"{folder.path} was made elsewhere, or edited, and its settings would run code or send a key: "
            f"{', '.join(risks)}. Read its run.json, and add --trust if you accept them."
        )
    values = merged(info.settings, changes)
    if hidden := [
        key for key, value in flattened(values).items() if isinstance(value, str) and HIDDEN in value
    ]:
        raise InputError(f"{hidden[0]} held a secret, which is not stored. Give it again: {hidden[0]}=...")

    with folder.journal() as journal:
        has_begun = journal.paid().calls > 0 or any(row.status != "lost" for row in folder.results)
    if has_begun:
        _check_changes(info.settings, conceal(changes))
    settings = Settings.parse(values)
    given = None
    if info.own_tasks:
        corpus = corpus_to_borrow(settings) if info.fingerprints.get("corpus") else None
        given = TaskSet(info.dataset, tuple(folder.tasks()), corpus)
    setup = set_up(settings, shared, given, researches=info.kind == "agent")
    _check_inputs(info, setup, has_begun)

    runner = Runner(folder, setup, shared)
    if changes or not has_begun:
        now = setup.describe(info.name, info.overrides)
        kept = {"settings", "seal", "workdir"} | (
            set() if has_begun else {"fingerprints", "models", "judge", "repeats"}
        )
        folder.write_info(info.model_copy(update={name: getattr(now, name) for name in kept}))
    return runner


def risks_in(settings: dict[str, Any]) -> Iterator[str]:
    """Name the settings that reach beyond the run folder."""
    for key, value in flattened(settings).items():
        name = key.rpartition(".")[2]
        if (name == TARGET and not is_built_in(value)) or (name in _RISKY_KEYS and value):
            yield key


def _check_changes(stored: dict[str, Any], changes: dict[str, Any]) -> None:
    before = flattened(stored)
    for key, value in flattened(changes).items():
        parts = key.split(".")
        if value != before.get(key) and parts[0] not in _FREE_GROUPS and parts[-1] not in _FREE_KEYS:
            raise InputError(
                f"{key} cannot change in the middle of a run. Start a new one, with reuse= naming this one "
                "so that no call is paid for twice."
            )


def _check_inputs(info: RunInfo, setup: Setup, has_begun: bool) -> None:
    now = setup.fingerprints() | {f"{role} model": identity for role, identity in setup.identities().items()}
    then = info.fingerprints | {f"{role} model": identity for role, identity in info.models.items()}
    checked = now if has_begun else ["tasks"]
    if info.kind != "agent":  # the reports are given, and the rest describes the run that made them
        checked = [name for name in checked if name in ("tasks", "judge", "scorer", "judge model")]
    if changed := [name for name in checked if now[name] != then.get(name)]:
        raise InputError(
            f"The run cannot be resumed, because its {' and '.join(changed)} changed since it began. Undo the "
            "change, or start a new run with reuse= naming this one."
        )
