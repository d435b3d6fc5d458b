"""Composes the config files, shipped and the user's own, and resolves their interpolations."""

import os
import pkgutil
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from leadline.agent.common.paths import bundled_folder
from leadline.agent.common.presets import UNSET, merge_settings
from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.eval.config.component import TARGET
from leadline.eval.config.flat import flatten, nest, select

CONFIGS = bundled_folder("configs")
USER_CONFIGS = Path("configs")
GROUPS = ("agent", "model", "dataset", "search", "judge", "scorers")
MODEL_KEY = re.compile(r"roles\.\w+|judge\.model")
_HINTS = {
    "dataset": " For your own tasks: dataset=file dataset.path=PATH",
    "model": " For a model by its id, pick its provider and add model.name=ID",
    "search": " For your own documents: search.path=PATH",
}


def list_configs(group: str) -> list[str]:
    return sorted({file.stem for root in (CONFIGS, USER_CONFIGS) for file in (root / group).glob("*.yaml")})


def is_model_pick(key: str, value: Any) -> bool:
    return bool(MODEL_KEY.fullmatch(key)) and isinstance(value, str) and value != UNSET and "${" not in value


def compose_configs(picks: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the chosen configs, unresolved, and by dotted key the values in them that nobody set.

    Those are `???` and the class defaults that shipped files show. They can be interpolated, but no
    constructor gets them, since `_target_` may by then name a class with other settings.
    """
    has_own = USER_CONFIGS.resolve() != CONFIGS.resolve()
    own = tuple((file, file.read_bytes()) for file in USER_CONFIGS.glob("*/**/*.yaml") if has_own)
    config, defaults = _compose(own, *(_format_pick(key, picks[key]) for key in GROUPS if key in picks))
    # Each role is composed apart, so that a sweep over roles does not multiply Hydra's work.
    for key, name in (flatten(config) | picks).items():
        if is_model_pick(key := key.removesuffix(".preset"), name):
            model, stated = select(_compose(own, _format_pick(key, name))[0], key), select(config, key)
            if isinstance(stated, dict) and not (key in picks and "name" in stated):
                model = merge_settings(model, stated)
            config = merge_settings(config, nest(key, None))
            config = merge_settings(config, nest(key, model | {"preset": "api"}))  # so it inherits nothing
    return config, defaults | {key: UNSET for key, value in flatten(config).items() if value == UNSET}


def escape(text: str) -> str:
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def resolve(*layers: dict[str, Any]) -> Any:
    """Merge, and fill in each `${...}`. A key that `oc.env` brings in is a secret wherever it lands."""
    for variable in re.findall(r"oc\.env:\s*(\w+)", str(layers)):
        conceal(os.environ.get(variable), variable)
    try:
        return OmegaConf.to_container(OmegaConf.merge(*layers), resolve=True)
    except (OmegaConfBaseException, TypeError) as error:
        raise InputError(f"A config or experiment file cannot be resolved: {conceal(str(error))}") from None


@lru_cache(256)  # most cells of a sweep pick the same files; `own` makes an edit count
def _compose(own: tuple[tuple[Path, bytes], ...], *picks: str) -> tuple[Any, dict[str, Any]]:
    overrides = [*picks, f"hydra.searchpath=[file://{USER_CONFIGS}]"] if own else list(picks)
    try:
        with initialize_config_dir(str(CONFIGS), version_base=None):
            config = OmegaConf.to_container(compose("config", overrides))
            if not own:
                return config, _find_class_defaults(config)
            loader = GlobalHydra.instance().config_loader()
            used = loader.compute_defaults_list("config", overrides, RunMode.RUN).defaults
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"The configs cannot be composed: {error}") from None
    defaults: dict[str, Any] = {}
    for entry in used:
        name = f"{str(entry.config_path).removesuffix('.yaml')}.yaml"
        texts = {
            root: (root / name).read_bytes() for root in (CONFIGS, USER_CONFIGS) if (root / name).exists()
        }
        if len(set(texts.values())) > 1:
            raise InputError(
                f"{USER_CONFIGS / name} is hidden by the shipped config of that name. Rename it."
            )
        content = yaml.safe_load(next(iter(texts.values()), b"")) or {}
        values = nest(entry.package, content) if entry.package else content
        defaults = {key: value for key, value in defaults.items() if key not in flatten(values)}
        defaults |= _find_class_defaults(values) if CONFIGS in texts else {}
    return config, defaults


def _find_class_defaults(values: Any) -> dict[str, Any]:
    flat = flatten(values)
    defaults: dict[str, Any] = {}
    for key in (key for key in flat if key.endswith(TARGET)):
        blank = pkgutil.resolve_name(flat[key]).model_construct()
        defaults |= flatten(blank.model_dump(mode="json"), key.removesuffix(TARGET))
    return {key: value for key, value in flat.items() if (key, value) in defaults.items()}


def _format_pick(key: str, value: Any) -> str:
    group = key if key in GROUPS else "model"
    names = value if isinstance(value, list) and group == "scorers" else [value]
    if any(name not in list_configs(group) for name in names):
        shown = f" {value!r}" if len(str(value)) < 30 else ""
        choices = ", ".join(list_configs(group))
        raise InputError(f"There is no {group} config{shown}. Choose from: {choices}.{_HINTS.get(group, '')}")
    return f"{key if key in GROUPS else f'+model@{key}'}={names if group == 'scorers' else value!r}"
