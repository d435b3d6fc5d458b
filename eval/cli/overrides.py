"""From the overrides on a command line to the settings of a run, or of each cell of a sweep."""

import argparse
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.agent.model.settings import merge_settings
from leadline.eval.cli.compose.experiment import read_experiment
from leadline.eval.cli.compose.grammar import Choice, axis, literal_text, normalize_overrides, split
from leadline.eval.cli.compose.groups import GROUPS, MODEL_KEY, composed, composing, with_own_model
from leadline.eval.config.flat import nest
from leadline.eval.config.settings import Settings
from leadline.eval.runs.run import Cell
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import read_sweep
from leadline.eval.store.trust import is_own

_MOST_CELLS = 1000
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
    return _applied({}, [axis(override, sweep=False)[0] for override in normalize_overrides(overrides)])


def find_value(overrides: Sequence[str], key: str) -> str | None:
    named = dict(filter(None, map(split, normalize_overrides(overrides))))
    return literal_text(named[key]) if key in named else None


def prepend_recorded(overrides: Sequence[str]) -> list[str]:
    """A replay starts from the overrides of its recording, but for groups that are chosen anew."""
    path = find_value(overrides, "replay")
    if not path or read_sweep(Path(path).expanduser()):
        return list(overrides)
    info = RunFolder.open(Path(path).expanduser()).info
    dropped = {*_NOT_REPLAYED, *(group for group in GROUPS if find_value(overrides, group))}
    kept = [item for item in info.overrides if re.split(r"[.=]", item.lstrip("+"))[0] not in dropped]
    if not is_own(info):  # a stranger's settings must not choose code to run
        kept = [item for item in kept if re.fullmatch(r"[\w.]+=[^{}]*", item) and not _RUNS_CODE.search(item)]
    return [*kept, *overrides]


def build_cells(overrides: Sequence[str], *, sweep: bool) -> list[Cell]:
    """Return one cell, or with `sweep` or a sweeping experiment, one for each combination."""
    axes = {
        values[0].key: values
        for values in (axis(override, sweep) for override in normalize_overrides(overrides))
    }
    study = axes.pop("experiment", None)
    fixed, variants = read_experiment(study[0].value) if study else ([], {"": []})
    # What is typed wins over the experiment, which also drops its settings for a group that is chosen anew.
    typed_groups = [key for key in axes if key in GROUPS]
    kept = [
        values
        for values in fixed
        if values[0].key not in axes and values[0].key.partition(".")[0] not in typed_groups
    ]
    all_axes = [*kept, *axes.values()]
    combinations = list(itertools.islice(itertools.product(*all_axes), _MOST_CELLS + 1))
    if len(combinations) * len(variants) > _MOST_CELLS:
        raise InputError(f"The sweep has over {_MOST_CELLS:,} cells. Split it.")

    cells = []
    with composing():
        for (label, own), combination in itertools.product(variants.items(), combinations):
            swept = [
                choice.typed for choice, values in zip(combination, all_axes, strict=True) if len(values) > 1
            ]
            choices = [*combination[: len(kept)], *own, *combination[len(kept) :]]
            name = conceal(" ".join(filter(None, [label, *swept])))
            cells.append(Cell(Settings.parse(_values(choices)), name, [choice.typed for choice in choices]))
    return cells


def _values(choices: Sequence[Choice]) -> dict[str, Any]:
    """Hydra composes the groups. Values are set afterwards, so that they are never interpolated."""
    groups = {choice.key: choice.value for choice in choices if choice.key in GROUPS}
    values = _applied(composed(groups), [choice for choice in choices if choice.key not in GROUPS])
    if isinstance(roles := values.get("roles"), dict):
        values["roles"] = {role: with_own_model(model) for role, model in roles.items()}
    if isinstance(judge := values.get("judge"), dict) and "model" in judge:
        judge["model"] = with_own_model(judge["model"])
    return values


def _applied(values: dict[str, Any], choices: Sequence[Choice]) -> dict[str, Any]:
    for choice in choices:
        is_preset = MODEL_KEY.fullmatch(choice.key) and isinstance(choice.value, str)
        values = merge_settings(
            values, nest(choice.key, {"preset": choice.value} if is_preset else choice.value)
        )
    return values
