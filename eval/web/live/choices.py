"""The configs that the browser may pick. Every other setting comes from the `serve` command."""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from leadline.agent.common.secrets import read_key
from leadline.agent.errors import InputError
from leadline.agent.search.corpus import CorpusSearch
from leadline.eval.config.settings import Settings
from leadline.eval.data.local import BundledDataset
from leadline.eval.runs.run import Cell
from leadline.eval.web.setup_names import name_source

# Each group, with the overrides that a pick in it replaces: a typed key or URL must not follow another model.
PICKABLE_GROUPS = {"agent": ("agent",), "model": ("model", "roles"), "search": ("search",)}


@dataclass(frozen=True)
class Option:
    name: str
    label: str
    missing_key: str = ""  # the variable that must be set first


class Choices:
    def __init__(
        self, overrides: Sequence[str], compose: Callable[[Sequence[str]], Cell], folders: Sequence[Path]
    ) -> None:
        """`compose` turns overrides into settings, from the configs in `folders`, the shipped one first."""
        self._overrides, self._compose, self._folders = overrides, compose, folders
        self._lock = threading.Lock()  # Hydra's state is global
        self.settings = compose(overrides).settings
        if self.settings.out:
            raise InputError("Each question gets a folder of its own, so out cannot be set. Use --runs DIR.")
        self.defaults = {
            "agent": self.settings.agent.name,
            "model": self.settings.model.name,
            "search": name_source(self.settings.dump()),
        }
        shipped = yaml.safe_load((folders[0] / "config.yaml").read_bytes())["defaults"]
        self._started = {group: name for entry in shipped[1:] for group, name in entry.items()}
        self._started |= read_picks(overrides)
        self.examples: list[str] = []  # questions that a bundled corpus can answer
        search, dataset = self.settings.search.built, self.settings.dataset.built
        if isinstance(search, CorpusSearch) and not search.path and isinstance(dataset, BundledDataset):
            self.examples = [task.question for task in dataset.read().tasks[:3]]
        self.options = {group: self._list_options(group) for group in PICKABLE_GROUPS}

    def cell(self, picks: Mapping[str, str]) -> Cell:
        """An empty pick keeps what the server was started with. Picking that same config keeps its overrides."""
        picks = {group: name for group, name in picks.items() if name}
        for group, name in picks.items():
            if name not in (names := [option.name for option in self.options[group]]):
                raise InputError(f"That {group} cannot be picked here. Choose from: {', '.join(names)}.")
        replaced = {
            key
            for group, name in picks.items()
            if name != self._started[group]
            for key in PICKABLE_GROUPS[group]
        }
        kept = [item for item in self._overrides if re.split(r"[.=]", item.lstrip("+"))[0] not in replaced]
        picked = [f"{group}={name}" for group, name in picks.items()]
        with self._lock:
            return self._compose([*picked, *(item for item in kept if item not in picked)])

    def _list_options(self, group: str) -> list[Option]:
        shipped, *own = self._folders
        files = {file.stem: file for folder in (*own, shipped) for file in (folder / group).glob("*.yaml")}
        options = []
        for name, file in sorted(files.items()):
            try:
                if file.is_relative_to(shipped):  # these need no Hydra, which would slow the server's start
                    settings = Settings.parse(
                        {group: name if group == "model" else yaml.safe_load(file.read_bytes())}
                    )
                else:
                    settings = self._compose([f"{group}={name}"]).settings
            except InputError:
                continue  # it needs a value typed, or `leadline doctor` says what is wrong with it
            if "command" not in (values := settings.model_dump()[group]):
                options.append(Option(name, self._label(group, name, values), _find_missing_key(values)))
        return options

    def _label(self, group: str, name: str, values: dict[str, Any]) -> str:
        """The config `corpus` does not say whose documents it means."""
        if (group, name) != ("search", "corpus"):
            return name
        stored = self.settings.dump()
        return name_source(stored if self._started[group] == name else stored | {group: values})


def read_picks(overrides: Sequence[str]) -> dict[str, str]:
    pairs = (item.partition("=") for item in overrides)
    return {group: name for group, _, name in pairs if group in PICKABLE_GROUPS}


def _find_missing_key(values: dict[str, Any]) -> str:
    for part in (values, *(values.get(engine, {}) for engine in values.get("engines", ()))):
        if variable := part.get("api_key_env"):
            try:
                read_key(variable, setting="api_key_env")
            except InputError as error:
                return str(variable) if variable in str(error) else "a key"  # it may be the key itself
    return ""
