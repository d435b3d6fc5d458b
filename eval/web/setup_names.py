"""Short names for the agent, models and source in a run's stored settings."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

from leadline.agent.runtime.services import is_judge
from leadline.eval.config.component import TARGET

StoredSettings = Mapping[str, Any]


def name_agent(settings: StoredSettings) -> str:
    return _name_class(settings.get("agent"))


def name_models(settings: StoredSettings, roles: Iterable[str]) -> list[str]:
    """The models that fill these roles of the agent's."""
    own = settings.get("roles") or {}
    models = (own.get(role) or settings.get("model") for role in roles if not is_judge(role))
    return list(dict.fromkeys(model["name"] for model in models if model))


def name_source(settings: StoredSettings) -> str:
    search, dataset = settings["search"], settings["dataset"]
    if (engine := _name_class(search)) != "corpussearch":
        return engine
    if path := search.get("path"):
        return f"your files in {PurePath(path).name or path}"
    if _name_class(dataset) == "bundleddataset":
        return f"the made-up {dataset['name']} documents"
    return "the data set's corpus"


def _name_class(component: StoredSettings | None) -> str:
    return str((component or {}).get(TARGET, "")).rpartition(".")[2].lower()
