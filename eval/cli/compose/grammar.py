"""One override as typed, and the values that it gives its key."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from leadline.agent.common.secrets import conceal
from leadline.agent.common.wording import shorten
from leadline.agent.errors import InputError
from leadline.eval.cli.compose.groups import GROUPS, MODEL_KEY, choices_of
from leadline.eval.config.flat import flatten, nest

_OVERRIDE = re.compile(r"\+{0,2}(?P<key>[A-Za-z_][\w.-]*)=(?P<value>.*)", re.DOTALL)
# Values that people type as they are. Hydra's grammar would choke on them, split them or interpolate them.
_TEXT_KEY = re.compile(
    r"(.*\.)?(out|reuse|replay|\w*path|command|name|weights|base_url|uri|experiment|\w+_env)|.*\.headers\..*"
)
_MOST_ECHOED = 12  # a stray word may be a key


@dataclass(frozen=True)
class Choice:
    key: str
    value: Any
    typed: str


def normalize_overrides(overrides: Sequence[str]) -> list[str]:
    """Spell Hydra's other forms, `~KEY`, `model@KEY=NAME` and `GROUP={...}`, as KEY=VALUE."""
    return [spelled for override in overrides for spelled in _plain(override)]


def _plain(override: str) -> list[str]:
    if re.match(r"[+~]*hydra[./]", override):
        raise InputError(
            "Of Hydra's own settings, `run` and `resume` take hydra/launcher=ray and hydra.launcher.ray.*. "
            "out=FOLDER says where a run or sweep goes, and parallel.cells=N runs cells at once."
        )
    if deleted := re.fullmatch(r"~([A-Za-z_][\w.-]*)", override):
        return ["scorers=[]" if deleted[1] == "scorers" else f"{deleted[1]}=null"]
    if (moved := re.fullmatch(r"\+*model@([\w.]+)=(.*)", override)) and MODEL_KEY.fullmatch(moved[1]):
        return [f"{moved[1]}={moved[2]}"]
    key, text = split(override) or ("", "")
    if key in GROUPS and text.startswith("{"):
        return list(as_overrides({key: axis(override, sweep=False)[0].value}))
    return [override]


def split(override: str) -> tuple[str, str] | None:
    match = _OVERRIDE.fullmatch(override)
    return match and (match["key"], match["value"])


def axis(override: str, sweep: bool) -> list[Choice]:
    """Return the values that one override gives its key."""
    if not (parts := split(override)):
        shown = shorten(override, _MOST_ECHOED)
        raise InputError(
            f"{shown!r} is not a setting. Write KEY=VALUE, such as model=openai, and quote text that has spaces."
        )
    key, text = parts
    conceal(nest(key, text))
    if _TEXT_KEY.fullmatch(key) and not (key == "agent.command" and text.startswith("[")):
        splits = sweep and key not in ("out", "experiment", "agent.command") and not _is_one_value(text)
        return [
            Choice(key, literal_text(part), f"{key}={part}") for part in (_listed(text) if splits else [text])
        ]
    try:
        parsed = OverridesParser.create().parse_override(f"{key}={text}")
    except HydraException:
        return [Choice(key, _json(key, text), f"{key}={text}")]
    if not parsed.is_sweep_override():
        return [Choice(key, parsed.value(), f"{key}={text}")]
    if not parsed.is_discrete_sweep():
        raise InputError(f"{key} has a continuous range, which cannot be swept. List its values with commas.")
    if not sweep:
        raise InputError(
            f"{key} has several values. To sweep them, add -m to `leadline run`. For a list, write '{key}=[A,B]'."
        )
    return [axis(f"{key}={value}", sweep=False)[0] for value in _swept(key, parsed)]


def _swept(key: str, parsed: Override) -> list[str]:
    pattern = parsed.value()
    if isinstance(pattern, Glob):
        values = pattern.filter(choices_of("model" if MODEL_KEY.fullmatch(key) else key))
    else:
        values = list(parsed.sweep_string_iterator())
    if not values:
        raise InputError(f"The sweep over {key} has no values.")
    return values


def _json(key: str, text: str) -> Any:
    """Hydra's grammar has no quoted keys, and providers' manuals give body fields as JSON."""
    try:
        return json.loads(text)
    except ValueError:
        raise InputError(f"The value of {key} cannot be read. Put it in quotes: '{key}=\"...\"'.") from None


def _listed(text: str) -> list[str]:
    chosen = re.fullmatch(r"choice\((.*)\)", text)
    return [part.strip() for part in chosen[1].split(",")] if chosen else text.split(",")


def _is_one_value(text: str) -> bool:
    return literal_text(text) != text or os.path.exists(text)  # noqa: PTH110, which never raises on odd text


def literal_text(text: str) -> str | None:
    quoted = re.fullmatch(r"'([^']*)'|\"([^\"]*)\"", text)
    return None if text == "null" else text[1:-1] if quoted else text


def as_overrides(values: dict[str, Any]) -> Iterator[str]:
    """Spell nested settings as overrides, which a run records and a replay types again."""
    for key, value in flatten(values).items():
        is_text = isinstance(value, str) and _TEXT_KEY.fullmatch(key)
        yield f"{key}={value if is_text else _spelled(value)}"


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_spelled(item)}" for key, item in value.items()) + "}"
    return QuotedString(value, Quote.single).with_quotes() if isinstance(value, str) else json.dumps(value)
