"""What the browser may pick: named configs that need nothing typed. All else was decided at the terminal."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from leadline.agent.common.secrets import read_key
from leadline.agent.errors import InputError
from leadline.agent.model.settings import UNSET, merge_settings
from leadline.agent.search.corpus import CorpusSearch
from leadline.eval.config.component import Component
from leadline.eval.config.flat import flatten
from leadline.eval.data.local import BundledDataset
from leadline.eval.runs.run import Cell

# Each group, with the overrides that a pick in it replaces: a typed key or URL must not follow another model.
PICKABLE_GROUPS = {"agent": ("agent",), "model": ("model", "roles"), "search": ("search",)}


@dataclass(frozen=True)
class Option:
    name: str
    missing_key: str = ""  # the variable that must be set first


class Choices:
    def __init__(
        self, overrides: Sequence[str], compose: Callable[[Sequence[str]], Cell], folders: Sequence[Path]
    ) -> None:
        """`compose` turns overrides into settings, from the configs in `folders`."""
        self._overrides, self._compose, self._folders = overrides, compose, folders
        self._composing = threading.Lock()  # Hydra's state is global
        self.settings = compose(overrides).settings
        if self.settings.out:
            raise InputError("Each question gets a folder of its own, so out cannot be set. Use --runs DIR.")
        self.defaults = {
            "agent": self.settings.agent.name,
            "model": self.settings.model.name,
            "search": self.settings.search.name.removesuffix("search"),
        }
        self.examples: list[str] = []  # of what a bundled corpus can answer, since its world is made up
        search, dataset = self.settings.search.built, self.settings.dataset.built
        if isinstance(search, CorpusSearch) and search.path:
            self.defaults["search"] = Path(search.path).name
        elif isinstance(search, CorpusSearch) and isinstance(dataset, BundledDataset):
            self.defaults["search"] = f"{dataset.name} corpus"
            self.examples = [task.question for task in dataset.read().tasks[:3]]
        self.options = {group: self._options(group) for group in PICKABLE_GROUPS}

    def cell(self, picks: Mapping[str, str]) -> Cell:
        """An empty pick keeps what the server was started with."""
        picks = {group: name for group, name in picks.items() if name}
        for group, name in picks.items():
            if name not in (names := [option.name for option in self.options[group]]):
                raise InputError(f"That {group} cannot be picked here. Choose from: {', '.join(names)}.")
        replaced = {key for group in picks for key in PICKABLE_GROUPS[group]}
        kept = [item for item in self._overrides if re.split(r"[.=]", item.lstrip("+"))[0] not in replaced]
        with self._composing:
            return self._compose([*kept, *(f"{group}={name}" for group, name in picks.items())])

    def _options(self, group: str) -> list[Option]:
        files = {
            file.stem: file for folder in self._folders[::-1] for file in (folder / group).glob("*.yaml")
        }
        options = []
        for name in sorted(files):
            try:
                values = _values(files, name)
                values = values if group == "model" else Component.of(values).spec
            except (ValueError, LookupError, TypeError, RecursionError, yaml.YAMLError):
                continue  # `leadline doctor` says what is wrong with it
            if UNSET not in flatten(values).values() and "command" not in values:
                options.append(Option(name, _missing_key(values)))
        return options


def _values(files: Mapping[str, Path], name: str) -> dict[str, Any]:
    own = dict(yaml.safe_load(files[name].read_bytes()))
    values: dict[str, Any] = {}
    for parent in own.pop("defaults", ()):
        values = values if parent == "_self_" else merge_settings(values, _values(files, parent))
    return merge_settings(values, own)


def _missing_key(values: dict[str, Any]) -> str:
    for part in (values, *(values.get(engine, {}) for engine in values.get("engines", ()))):
        if variable := part.get("api_key_env"):
            try:
                read_key(variable, setting="api_key_env")
            except InputError as error:
                return str(variable) if variable in str(error) else "a key"  # it may be the key itself
    return ""
