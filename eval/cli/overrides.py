"""From overrides to settings. This is the only module that knows Hydra."""

import argparse
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field

from leadline.agent.bundled import bundled
from leadline.agent.errors import InputError
from leadline.agent.model.settings import UNSET, merged
from leadline.agent.records import Options
from leadline.agent.secrets import conceal
from leadline.eval.config.flat import nested
from leadline.eval.config.settings import Settings
from leadline.eval.runs.launch import Cell
from leadline.eval.runs.resume import is_own
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.sweep import read_sweep

CONFIGS = bundled("configs")
EXPERIMENTS = bundled("experiments")
USER_CONFIGS = Path("configs")

_MOST_CELLS = 1000
_GROUPS = ("agent", "model", "dataset", "search", "judge", "scorers")
_OVERRIDE = re.compile(r"(?P<sign>\+{0,2})(?P<key>[A-Za-z_][\w.-]*)=(?P<value>.*)", re.DOTALL)
# Values that people type as they are. Hydra's grammar would choke on them, split them or interpolate them.
_TEXT_KEY = re.compile(
    r"(.*\.)?(out|reuse|replay|\w*path|command|name|weights|base_url|uri|experiment|\w+_env)|.*\.headers\..*"
)
_NOT_REPLAYED = ("out", "tracking", "budget_usd", "reuse", "replay", "experiment")
_RUNS_CODE = re.compile(r"_target_|command")
_MODEL_KEY = re.compile(r"roles\.\w+|judge\.model")


@dataclass(frozen=True)
class _Choice:
    key: str
    value: Any
    typed: str


def add_overrides(parser: argparse.ArgumentParser, example: str = "model=openai dataset.limit=5") -> None:
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help=f"settings to change, such as {example}"
    )


def settings_from(overrides: Sequence[str]) -> Settings:
    cells = cells_from(overrides, sweep=False)
    if len(cells) > 1:
        raise InputError("That experiment is a sweep. Start it with `leadline run`.")
    return cells[0].settings


def changes_from(overrides: Sequence[str]) -> dict[str, Any]:
    """Return only what the overrides say, as nested settings."""
    return _applied({}, [_axis(override, sweep=False)[0] for override in overrides])


def value_in(overrides: Sequence[str], key: str) -> str | None:
    named = (_OVERRIDE.fullmatch(override) for override in reversed(overrides))
    return next((_as_text(match["value"]) for match in named if match and match["key"] == key), None)


def with_recorded(overrides: Sequence[str]) -> list[str]:
    """A replay starts from the overrides of its recording, but for groups that are chosen anew."""
    path = value_in(overrides, "replay")
    if not path or read_sweep(Path(path).expanduser()):
        return list(overrides)
    info = RunFolder.open(Path(path).expanduser()).info
    dropped = {*_NOT_REPLAYED, *(group for group in _GROUPS if value_in(overrides, group))}
    kept = [item for item in info.overrides if re.split(r"[.=]", item.lstrip("+"))[0] not in dropped]
    if not is_own(info):  # a stranger's settings must not choose code to run
        kept = [item for item in kept if re.fullmatch(r"[\w.]+=[^{}]*", item) and not _RUNS_CODE.search(item)]
    return [*kept, *overrides]


def cells_from(overrides: Sequence[str], *, sweep: bool) -> list[Cell]:
    """Return one cell, or with `sweep` or a sweeping experiment, one for each combination."""
    axes = {axis[0].key: axis for axis in (_axis(override, sweep) for override in overrides)}
    study = axes.pop("experiment", None)
    fixed, variants = _read_experiment(study[0].value) if study else ([], {"": []})
    # What is typed wins over the experiment, which also drops its settings for a group that is chosen anew.
    typed_groups = [key for key in axes if key in _GROUPS]
    kept = [
        axis
        for axis in fixed
        if axis[0].key not in axes and axis[0].key.partition(".")[0] not in typed_groups
    ]
    all_axes = [*kept, *axes.values()]
    combinations = list(itertools.islice(itertools.product(*all_axes), _MOST_CELLS + 1))
    if len(combinations) * len(variants) > _MOST_CELLS:
        raise InputError(f"The sweep has over {_MOST_CELLS:,} cells. Split it.")

    cells = []
    with _hydra():
        for (label, own), combination in itertools.product(variants.items(), combinations):
            swept = [
                choice.typed for choice, axis in zip(combination, all_axes, strict=True) if len(axis) > 1
            ]
            choices = [*combination[: len(kept)], *own, *combination[len(kept) :]]
            name = conceal(" ".join(filter(None, [label, *swept])))
            cells.append(Cell(Settings.parse(_composed(choices)), name, [choice.typed for choice in choices]))
    return cells


def _axis(override: str, sweep: bool) -> list[_Choice]:
    """Return the values that one override gives its key."""
    if not (match := _OVERRIDE.fullmatch(override)):
        raise InputError(f"{override[:12]!r}... is not an override. Write KEY=VALUE, such as model=openai.")
    key, text = match["key"], match["value"]
    conceal(nested(key, text))
    if _TEXT_KEY.fullmatch(key) and not (key == "agent.command" and text.startswith("[")):
        splits = sweep and key not in ("out", "experiment", "agent.command") and not _is_one_value(text)
        return [
            _Choice(key, _as_text(part), f"{key}={part}") for part in (text.split(",") if splits else [text])
        ]
    try:
        parsed = OverridesParser.create().parse_override(f"{key}={text}")
    except HydraException:
        raise InputError(f"The value of {key} cannot be read. Put it in quotes: '{key}=\"...\"'.") from None
    if not parsed.is_sweep_override():
        return [_Choice(key, parsed.value(), f"{key}={text}")]
    if not sweep or not parsed.is_discrete_sweep():
        raise InputError(f"{key} has several values. List them with commas, and add -m to `leadline run`.")
    return [_axis(f"{key}={value}", sweep=False)[0] for value in parsed.sweep_string_iterator()]


def _is_one_value(text: str) -> bool:
    return _as_text(text) != text or os.path.exists(text)  # noqa: PTH110, which never raises on odd text


def _as_text(text: str) -> str | None:
    quoted = re.fullmatch(r"'([^']*)'|\"([^\"]*)\"", text)
    return None if text == "null" else text[1:-1] if quoted else text


def _read_experiment(name: str) -> tuple[list[list[_Choice]], dict[str, list[_Choice]]]:
    """An experiment has `overrides`, which may sweep, and may name `cells` with further overrides of their own."""
    known = {
        file.stem: file for folder in (EXPERIMENTS, Path("experiments")) for file in folder.glob("*.yaml")
    }
    path = Path(name) if name.endswith((".yaml", ".yml")) else known.get(name)
    if path is None or not path.is_file():
        raise InputError(
            f"There is no experiment {name!r}. Name a YAML file, or one of: {', '.join(sorted(known))}."
        )
    try:
        study = _Experiment.model_validate(yaml.safe_load(path.read_bytes()))
    except (yaml.YAMLError, ValueError):
        raise InputError(
            f"{path} must hold `overrides`, a list of KEY=VALUE, and may hold `cells`."
        ) from None
    variants = {label: [_axis(item, sweep=False)[0] for item in own] for label, own in study.cells.items()}
    return [_axis(override, sweep=True) for override in study.overrides], variants or {"": []}


class _Experiment(Options):
    question: str = ""
    overrides: tuple[str, ...] = ()
    cells: dict[str, tuple[str, ...]] = Field(default_factory=dict)


@contextmanager
def _hydra() -> Iterator[None]:
    with initialize_config_dir(str(CONFIGS), version_base=None):
        yield


def _composed(choices: Sequence[_Choice]) -> dict[str, Any]:
    """Hydra composes the groups. Values are set afterwards, so that they are never interpolated."""
    groups = {choice.key: choice.value for choice in choices if choice.key in _GROUPS}
    picks = [_pick(group, value) for group, value in groups.items()]
    if USER_CONFIGS.is_dir() and USER_CONFIGS.resolve() != CONFIGS.resolve():
        picks.append(f"hydra.searchpath=[file://{USER_CONFIGS}]")
    try:
        values = OmegaConf.to_container(compose("config", picks), resolve=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(f"The configs cannot be composed: {error}") from None
    return _applied(_without_unset(values), [choice for choice in choices if choice.key not in _GROUPS])


def choices_of(group: str) -> list[str]:
    return sorted(
        {file.stem for folder in (CONFIGS, USER_CONFIGS) for file in (folder / group).glob("*.yaml")}
    )


def _pick(group: str, value: Any) -> str:
    names = value if isinstance(value, list) and group == "scorers" else [value]
    if any(name not in choices_of(group) for name in names):
        shown = f" {value!r}" if len(str(value)) < 30 else ""
        raise InputError(f"There is no {group} config{shown}. Choose from: {', '.join(choices_of(group))}.")
    return f"{group}=[{','.join(names)}]" if group == "scorers" else f"{group}={value}"


def _applied(values: dict[str, Any], choices: Sequence[_Choice]) -> dict[str, Any]:
    for choice in choices:
        is_preset = _MODEL_KEY.fullmatch(choice.key) and isinstance(choice.value, str)
        values = merged(values, nested(choice.key, {"preset": choice.value} if is_preset else choice.value))
    return values


def _without_unset(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {key: _without_unset(value) for key, value in values.items() if value != UNSET}
