"""Error messages for invalid settings. Values are never echoed, since one may be a key."""

import difflib
import pkgutil
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from leadline.agent.common.secrets import conceal
from leadline.eval.config.component import TARGET

_MAX_SHOWN = 4


def explain(error: ValidationError, root: type[BaseModel], values: dict[str, Any]) -> str:
    return str(
        conceal(" ".join(_describe_mistake(mistake, root, values) for mistake in error.errors()[:_MAX_SHOWN]))
    )


def _describe_mistake(mistake: ErrorDetails, root: type[BaseModel], values: dict[str, Any]) -> str:
    path = [str(part) for part in mistake["loc"]]
    key = ".".join(path)
    if mistake["type"] == "missing":
        return f"{key} is needed: add {key}=... to the command."
    if mistake["type"] == "tuple_type":
        return f"{key} takes a list: write '{key}=[A,B]'."
    if mistake["type"] != "extra_forbidden":
        return f"{key or 'Settings'}: {mistake['msg'].removeprefix('Value error, ').rstrip('.')}."
    if path[-1] == "api_key":
        return f"There is no setting {key}. Put the key in an environment variable, and name it in {key}_env."
    if key == "dataset.path":
        return f"This task set takes no {key}. To read your own tasks, add dataset=file."
    known = _list_keys(path[:-1], root, values)
    if close := difflib.get_close_matches(path[-1], known, 1):
        return f"There is no setting {key}. Did you mean {'.'.join([*path[:-1], close[0]])}?"
    return f"There is no setting {key}." + (f" The settings there are: {', '.join(known)}." if known else "")


def _list_keys(path: list[str], model: Any, values: Any) -> list[str]:
    for part in path:
        values = values.get(part) if isinstance(values, dict) else None
        if isinstance(values, dict) and TARGET in values:
            model = pkgutil.resolve_name(values[TARGET])
        elif field := getattr(model, "model_fields", {}).get(part):
            options = (field.annotation, *get_args(field.annotation))
            model = next((option for option in options if hasattr(option, "model_fields")), None)
    return list(getattr(model, "model_fields", ()))
