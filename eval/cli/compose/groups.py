"""The config groups, shipped and the user's own, composed into plain values."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from leadline.agent.common.paths import bundled_folder
from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.agent.model.settings import UNSET, merge_settings

CONFIGS = bundled_folder("configs")
USER_CONFIGS = Path("configs")
GROUPS = ("agent", "model", "dataset", "search", "judge", "scorers")
MODEL_KEY = re.compile(r"roles\.\w+|judge\.model")
_OWN = {
    "dataset": " For your own tasks: dataset=file dataset.path=PATH",
    "model": " For a model by its id, pick its provider and add model.name=ID",
    "search": " For your own documents: search.path=PATH",
}


def choices_of(group: str) -> list[str]:
    return sorted(
        {file.stem for folder in (CONFIGS, USER_CONFIGS) for file in (folder / group).glob("*.yaml")}
    )


@contextmanager
def composing() -> Iterator[None]:
    _compose_own.cache_clear()  # the user's files may have been edited since the last time
    with initialize_config_dir(str(CONFIGS), version_base=None):
        yield


def composed(groups: dict[str, Any]) -> dict[str, Any]:
    picks = sorted(_pick(group, value) for group, value in groups.items())
    has_own = USER_CONFIGS.is_dir() and USER_CONFIGS.resolve() != CONFIGS.resolve()
    if has_own:
        defaults = yaml.safe_load((CONFIGS / "config.yaml").read_bytes())["defaults"]
        chosen = {group: name for entry in defaults if entry != "_self_" for group, name in entry.items()}
        for group, value in (chosen | groups).items():
            _refuse_hidden(group, value if isinstance(value, list) else [value])
    try:
        config = _compose_own(*picks) if has_own else _compose_shipped(*picks)
        values: dict[str, Any] = _without_unset(resolved(config))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(f"The configs cannot be composed: {error}") from None
    return values


def resolved(config: DictConfig) -> Any:
    """A key that `oc.env` brings in is a secret, whichever setting it lands in."""
    for variable in re.findall(r"oc\.env:\s*(\w+)", str(OmegaConf.to_container(config))):
        conceal(os.environ.get(variable), variable)
    return OmegaConf.to_container(config, resolve=True)


def with_own_model(given: Any) -> Any:
    """Expand a role's or judge's model that names one of the user's configs. Presets are the shipped ones."""
    changes = {"preset": given} if isinstance(given, str) else given
    name = changes.get("preset") if isinstance(changes, dict) else None
    if name is None:
        return given
    _pick("model", name)
    if (CONFIGS / "model" / f"{name}.yaml").exists():
        _refuse_hidden("model", [name])
        return given
    # `api` sets nothing, and as a preset it keeps the role from inheriting `model`.
    return merge_settings(composed({"model": name})["model"], changes) | {"preset": "api"}


@lru_cache
def _compose_shipped(*picks: str) -> DictConfig:
    """Hydra takes about 0.1 s, and most cells of a sweep pick alike. Variables are resolved after this."""
    return compose("config", list(picks))


@lru_cache
def _compose_own(*picks: str) -> DictConfig:
    return compose("config", [*picks, f"hydra.searchpath=[file://{USER_CONFIGS}]"])


def _pick(group: str, value: Any) -> str:
    names = value if isinstance(value, list) and group == "scorers" else [value]
    if any(name not in choices_of(group) for name in names):
        shown = f" {value!r}" if len(str(value)) < 30 else ""
        choices = ", ".join(choices_of(group))
        raise InputError(f"There is no {group} config{shown}. Choose from: {choices}.{_OWN.get(group, '')}")
    return f"{group}=[{','.join(names)}]" if group == "scorers" else f"{group}={value}"


def _refuse_hidden(group: str, names: list[str]) -> None:
    """Hydra takes the shipped file of a name, and says nothing of the user's."""
    for name in names:
        own, shipped = (folder / group / f"{name}.yaml" for folder in (USER_CONFIGS, CONFIGS))
        if own.exists() and shipped.exists() and own.read_bytes() != shipped.read_bytes():
            raise InputError(f"{own} has the name of a shipped config, which would hide it. Rename it.")


def _without_unset(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {key: _without_unset(value) for key, value in values.items() if value != UNSET}
