"""Builds the settings of a run, or of each cell of a sweep, from overrides."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from leadline.agent.common.presets import merge_settings
from leadline.agent.common.secrets import conceal, conceal_override
from leadline.agent.errors import InputError
from leadline.eval.cli.compose.configs import GROUPS, compose_configs, escape, is_model_pick, resolve
from leadline.eval.cli.compose.experiment import read_experiment
from leadline.eval.cli.compose.grammar import Override, check_cell_count, parse_overrides, to_overrides
from leadline.eval.config.flat import flatten, map_text, nest, select
from leadline.eval.config.settings import Settings
from leadline.eval.runs.run import Cell


def build_cells(words: Sequence[str], *, sweep: bool) -> list[Cell]:
    """Return one cell, or with `sweep` or a sweeping experiment, one for each combination."""
    cells: dict[str, Cell] = {}
    for name, overrides in _plan_cells(words, sweep):
        cell = _build_cell(name, overrides)
        if (twin := cells.setdefault(repr(cell.settings.model_dump()), cell)) is not cell:
            raise InputError(
                f"The cells {twin.name!r} and {cell.name!r} would be identical. "
                "Remove the override that cancels their difference."
            )
    return list(cells.values())


def merge_overrides(values: dict[str, Any], overrides: Iterable[Override]) -> dict[str, Any]:
    for item in overrides:
        value = {"preset": item.value} if is_model_pick(item.key, item.value) else item.value
        values = merge_settings(values, nest(item.key, value))
    return values


def _plan_cells(words: Sequence[str], sweep: bool) -> Iterator[tuple[str, list[Override]]]:
    typed = {item.key: item.expand() if sweep else [item] for item in parse_overrides(words)}
    experiment = typed.pop("experiment", None)
    axes, labelled = read_experiment(str(experiment[0].value)) if experiment else ([], {"": []})
    # What is typed wins. A group that is chosen anew also drops the experiment's settings for that group.
    anew = tuple(f"{group}." for group in GROUPS if group in typed)
    kept = [axis for axis in axes if axis[0].key not in typed and not axis[0].key.startswith(anew)]
    axes = [*kept, *typed.values()]
    check_cell_count(len(labelled) * math.prod(map(len, axes)))

    # Labels may be untrue once what they stand for is overruled. The cells are then named by their overrides.
    against_labels = _find_overruling(typed, itertools.chain(*labelled.values()))
    against_sweeps = _find_overruling(typed, [axis[0] for axis in kept if len(axis) > 1])
    in_name = {axis[0].key for axis in axes if len(axis) > 1} | against_labels | against_sweeps
    for (label, own), chosen in itertools.product(labelled.items(), itertools.product(*axes)):
        name = [str(item) for item in own if item.key not in typed] if against_labels else [label]
        name += [str(item) for item in chosen if item.key in in_name]
        yield (
            " ".join(map(conceal_override, name)).strip(),
            [*chosen[: len(kept)], *own, *chosen[len(kept) :]],
        )


def _find_overruling(typed: dict[str, list[Override]], varied: Iterable[Override]) -> set[str]:
    """Return the typed keys that decide the same thing as one of the `varied` overrides."""
    subjects = set().union(*map(_find_subjects, varied))
    return {key for key, axis in typed.items() if _find_subjects(axis[0]) & subjects}


def _find_subjects(override: Override) -> set[str]:
    """Return what an override decides: `model.name` and `roles.writer` both decide which model runs."""
    keys = {re.sub(r"\.(_target_|name|weights)$", "", key) for key in flatten({override.key: override.value})}
    return {re.sub(r"^roles\.\w+$", "model", key) for key in keys}


def _build_cell(name: str, overrides: list[Override]) -> Cell:
    last = {item.key: item.value for item in overrides if not isinstance(item.value, dict)}
    picks = {key: value for key, value in last.items() if key in GROUPS or is_model_pick(key, value)}
    config, unset = compose_configs(picks)

    def is_value(item: Override) -> bool:
        return item.key not in picks or isinstance(item.value, dict)

    if "${" in str(config) or any(item.interpolates for item in overrides):
        changes: dict[str, Any] = {"model": {}}  # first, since other settings may be copies of it
        for item in filter(is_value, overrides):
            value = item.value if item.interpolates else map_text(escape, item.value)
            changes = merge_settings(changes, nest(item.key, value))
        config = resolve(config, changes)
    record: list[Override] = []  # resolved, so that a replay needs no experiment file
    for item in overrides:
        record += to_overrides({item.key: select(config, item.key)}) if item.interpolates else [item]
    values = merge_overrides(_drop(config, unset), filter(is_value, record))
    return Cell(Settings.parse(values), conceal(name), list(map(str, record)))


def _drop(values: dict[str, Any], unwanted: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    return {
        key: _drop(value, unwanted, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in values.items()
        if (f"{prefix}{key}", value) not in unwanted.items()
    }
