"""The shipped config files as plain settings, for Python callers, who have no Hydra."""

from typing import Any

import yaml

from leadline.agent.common.paths import bundled_folder

UNSET = "???"  # in a config file, a value that the user must give


def merge_settings(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merge_settings(base[key], value) if both else value
    return result


def read_preset(group: str, name: str) -> dict[str, Any]:
    folder = bundled_folder("configs") / group
    presets = {file.stem: file for file in folder.glob("*.yaml")}
    if name not in presets:
        raise ValueError(f"there is no {group} preset {name!r}; choose from {', '.join(sorted(presets))}")
    settings: dict[str, Any] = yaml.safe_load(presets[name].read_text("utf-8"))
    settings = {key: value for key, value in settings.items() if value != UNSET}
    parents = settings.pop("defaults", [])
    parent = next((entry for entry in parents if entry != "_self_"), None)
    return merge_settings(read_preset(group, parent), settings) if parent else settings
