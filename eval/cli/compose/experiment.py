"""Reads an experiment file: a Hydra `# @package _global_` config, or lists of overrides with named cells."""

import io
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from leadline.agent.common.paths import bundled_folder
from leadline.agent.common.presets import UNSET
from leadline.agent.common.records import Options
from leadline.agent.errors import InputError
from leadline.eval.cli.compose.configs import USER_CONFIGS, resolve
from leadline.eval.cli.compose.grammar import Override, parse_overrides, to_overrides
from leadline.eval.config.flat import flatten

EXPERIMENTS = bundled_folder("experiments")


class _OverrideLists(Options):
    question: str = ""
    overrides: tuple[str, ...] = ()
    cells: dict[str, tuple[str, ...]] = {}  # noqa: RUF012


def read_experiment(name: str) -> tuple[list[list[Override]], dict[str, list[Override]]]:
    """Return the values of each key that the file sets, and the further overrides of each labelled cell."""
    path = _find(name)
    try:
        content = dict(yaml.safe_load(path.read_bytes()) or {})
        if not content.keys() & _OverrideLists.model_fields:
            return _read_hydra_config(path), {"": []}
        lists = _OverrideLists.model_validate(content)
    except OmegaConfBaseException as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    except (yaml.YAMLError, ValueError, TypeError, AttributeError, OSError):
        raise InputError(
            f"{path} must hold `overrides`, a list of KEY=VALUE, and may hold `cells`. Or it starts with "
            "`# @package _global_`, and holds settings and `defaults` such as `- override /agent: react`."
        ) from None
    cells = {label: list(parse_overrides(words)) for label, words in lists.cells.items()}
    return [item.expand() for item in parse_overrides(lists.overrides)], cells or {"": []}


def _read_hydra_config(path: Path) -> list[list[Override]]:
    """Turn the file into overrides, so that its runs can be replayed without it."""
    config: Any = OmegaConf.load(io.BytesIO(path.read_bytes()))
    params = OmegaConf.select(config, "hydra.sweeper.params", default={})
    words = [f"{key}={text}" for key, text in params.items()]
    values: Any = OmegaConf.to_container(config)
    values.pop("hydra", None)
    picks = {
        group.removeprefix("override").lstrip(" /").removeprefix("model@"): name
        for entry in values.pop("defaults", ())
        if entry != "_self_"
        for group, name in resolve(dict(entry)).items()
    }
    fixed = [
        [item] for item in to_overrides(picks | flatten(values), interpolate=True) if item.value != UNSET
    ]
    swept = [item.expand() for item in parse_overrides(words)]
    return list({axis[0].key: axis for axis in (*fixed, *swept)}.values())


def _find(name: str) -> Path:
    folders = (EXPERIMENTS, USER_CONFIGS / "experiment", Path("experiments"))
    known = {file.stem: file for folder in folders for file in folder.glob("*.yaml")}
    known |= {f"hosted/{file.stem}": file for file in EXPERIMENTS.glob("hosted/*.yaml")}
    path = Path(name) if name.endswith((".yaml", ".yml")) else known.get(name)
    if path is None or not path.is_file():
        raise InputError(
            f"There is no experiment {name!r}. Name a YAML file, or one of: {', '.join(sorted(known))}."
        )
    return path
