"""The KEY=VALUE arguments that the commands share."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leadline.agent.common.secrets import HIDDEN
from leadline.agent.errors import InputError
from leadline.eval.cli.compose.cells import build_cells, merge_overrides
from leadline.eval.cli.compose.configs import GROUPS
from leadline.eval.cli.compose.grammar import parse_overrides
from leadline.eval.config.settings import Settings
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import read_sweep
from leadline.eval.store.trust import is_own

if TYPE_CHECKING:
    from leadline.eval.runs.cluster.driver import Cluster

LAUNCHER_SETTING = re.compile(
    r"\+{0,2}(hydra/launcher(?==ray$)|hydra\.launcher\.ray\.(?:init|remote)\.[\w.]+|shards)=(.*)"
)
_NOT_REPLAYED = ("out", "tracking", "budget_usd", "reuse", "replay", "experiment")
_RUNS_CODE = re.compile(r"_target_|command")


def add_overrides(parser: argparse.ArgumentParser, example: str = "model=openai dataset.limit=5") -> None:
    parser.add_argument(
        "overrides", nargs="*", default=[], metavar="KEY=VALUE", help=f"settings to change, such as {example}"
    )


def build_settings(overrides: Sequence[str]) -> Settings:
    cells = build_cells(overrides, sweep=False)
    if len(cells) > 1:
        raise InputError("That experiment is a sweep. Start it with `leadline run`.")
    return cells[0].settings


def parse_changes(overrides: Sequence[str]) -> dict[str, Any]:
    """Return only what the overrides say, as nested settings."""
    return merge_overrides({}, parse_overrides(overrides))


def find_value(overrides: Sequence[str], key: str) -> str | None:
    values = [item.value for item in parse_overrides(overrides) if item.key == key]
    return values[-1] if values else None


def prepend_recorded(overrides: Sequence[str]) -> list[str]:
    """Start a replay from the overrides of its recording, except in groups that are chosen again."""
    path = find_value(overrides, "replay")
    if not path or read_sweep(Path(path).expanduser()):
        return list(overrides)
    info = RunFolder.open(Path(path).expanduser()).read_stored_info()
    dropped = {*_NOT_REPLAYED, *(item.key for item in parse_overrides(overrides) if item.key in GROUPS)}
    kept = [item for item in info.overrides if re.split(r"[.=]", item.lstrip("+"))[0] not in dropped]
    if not is_own(info):  # a stranger's settings must not choose code to run
        kept = [item for item in kept if re.fullmatch(r"[\w.]+=[^{}]*", item) and not _RUNS_CODE.search(item)]
    typed = {item.key for item in parse_overrides(overrides)}
    for item in parse_overrides(kept):  # a replay calls no model, but the agent does run
        if item.key.startswith("agent.") and HIDDEN in item.text and item.key not in typed:
            raise InputError(f"{item.key} held a secret, which is not stored. Give it again: {item.key}=...")
    return [*kept, *overrides]


def split_cluster(overrides: Sequence[str]) -> tuple["Cluster | None", list[str]]:
    """Return the cluster that the overrides ask for, if any, and the other overrides."""
    own = {match[1]: match[2] for match in map(LAUNCHER_SETTING.fullmatch, overrides) if match}
    others = [override for override in overrides if not LAUNCHER_SETTING.fullmatch(override)]
    if not own:
        return None, others
    from leadline.eval.cli.compose.launcher import build_cluster

    return build_cluster(own), others
