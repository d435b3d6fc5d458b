"""An experiment file: a list of overrides with named cells, or a Hydra `# @package _global_` config."""

import re
from pathlib import Path
from typing import Any, Self

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import Field

from leadline.agent.common.paths import bundled_folder
from leadline.agent.common.records import Options
from leadline.agent.errors import InputError
from leadline.eval.cli.compose.grammar import Choice, as_overrides, axis, normalize_overrides
from leadline.eval.cli.compose.groups import USER_CONFIGS, resolved

EXPERIMENTS = bundled_folder("experiments")

_GLOBAL = re.compile(rb"^#\s*@package\s+_global_", re.MULTILINE)


class _Study(Options):
    question: str = ""
    overrides: tuple[str, ...] = ()
    cells: dict[str, tuple[str, ...]] = Field(default_factory=dict)


class _HydraStudy(Options):
    defaults: tuple[dict[str, Any], ...] = ()
    sweeps: dict[str, str | int | float] = Field(default_factory=dict)
    values: dict[str, Any]

    @classmethod
    def of(cls, content: Any) -> Self:
        config = OmegaConf.create(dict(content or {}))
        defaults = [entry for entry in config.pop("defaults", ()) if entry != "_self_"]
        sweeps = OmegaConf.select(config, "hydra.sweeper.params", default={})
        config.pop("hydra", None)  # launchers, folders and logging, which are Leadline's own
        return cls.model_validate({"defaults": defaults, "sweeps": sweeps, "values": resolved(config)})


def read_experiment(name: str) -> tuple[list[list[Choice]], dict[str, list[Choice]]]:
    """Return the experiment's axes, and the further choices of each cell that it names."""
    path = _find(name)
    try:
        text = path.read_bytes()
        content = yaml.safe_load(text)
        if _GLOBAL.search(text):
            return _axes_of(_HydraStudy.of(content)), {"": []}
        study = _Study.model_validate(content)
    except OmegaConfBaseException as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    except (yaml.YAMLError, ValueError, TypeError):
        raise InputError(
            f"{path} must hold `overrides`, a list of KEY=VALUE, and may hold `cells`. Or it starts with "
            "`# @package _global_`, and holds settings and `defaults` such as `- override /agent: react`."
        ) from None
    cells = {
        label: [axis(item, sweep=False)[0] for item in normalize_overrides(own)]
        for label, own in study.cells.items()
    }
    return [axis(override, sweep=True) for override in normalize_overrides(study.overrides)], cells or {
        "": []
    }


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


def _axes_of(study: _HydraStudy) -> list[list[Choice]]:
    picks = {
        group.removeprefix("override").lstrip(" /"): name
        for entry in study.defaults
        for group, name in entry.items()
    }
    fixed = [
        axis(item, sweep=False)
        for item in normalize_overrides([*as_overrides(picks), *as_overrides(study.values)])
    ]
    swept = [
        axis(item, sweep=True)
        for item in normalize_overrides([f"{key}={text}" for key, text in study.sweeps.items()])
    ]
    return list({choices[0].key: choices for choices in (*fixed, *swept)}.values())
