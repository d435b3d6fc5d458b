"""Keys and passwords: read from the environment, and removed from all that is stored or shown."""

import html
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import orjson
from dotenv import dotenv_values, find_dotenv

from leadline.agent.common.secret_patterns import classify_name, find_secrets, holds_secret, is_distinctive
from leadline.agent.errors import InputError

HIDDEN = "***"
_FRAGMENT = 16  # this much of a key's start or end still counts, since long messages are cut
_PLACEHOLDER = re.compile(r"(?i)(?:not|no|your|dummy|change)[a-z_ -]*")

# Replaced and never changed, since other threads read them.
_known: tuple[str, ...] = ()  # the longest first
_markers: tuple[bytes, ...] = ()  # JSON that holds a secret, or a fragment of one, holds one of these


def read_key(variable: str, *, setting: str) -> str:
    """Return the key in an environment variable, or else in the nearest `.env` file."""
    if not re.fullmatch(r"[A-Za-z_]\w{0,63}", variable) or re.search(
        r"[a-z\d]{20}|(?=.*\d)[^_]{24}", variable
    ):
        remember(variable)
        raise InputError(f"{setting} takes the name of an environment variable, not the key itself.")
    found = os.environ.get(variable) or dotenv_values(find_dotenv(usecwd=True)).get(variable)
    key = (found or "").strip()
    if not key:
        raise InputError(
            f"{variable} is not set. Export the key or put it in .env; {setting} names the variable."
        )
    remember(key)
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f"{variable} holds a line break or another character that no key has. Copy it again."
        )
    return key


def remember(secret: str) -> None:
    global _known, _markers
    if secret in _known or not is_distinctive(secret) or _PLACEHOLDER.fullmatch(secret) or HIDDEN in secret:
        return
    secret = secret.encode(errors="replace").decode()
    escaped = (unquote(secret), quote(secret, safe=""), html.escape(secret), secret.replace("/", "\\/"))
    _known = tuple(sorted({*_known, secret, _in_json(secret), *escaped}, key=lambda one: (-len(one), one)))
    _markers = tuple(
        {_in_json(end).encode() for one in _known for end in (one[:_FRAGMENT], one[-_FRAGMENT:])}
    )


def remember_environment() -> None:
    """Any agent may print what its process was given, so the keys there are secrets whoever uses them."""
    for variable in list(os.environ.items()):
        _remember_variable(*variable)


def remember_env_files(near: Iterable[str] = ()) -> None:
    """Read the nearest `.env`, and for each file in `near` the one that it is, or that it would load."""
    files = [Path(find_dotenv(usecwd=True))]
    for file in (Path(word).absolute() for word in near if os.path.isfile(word)):  # noqa: PTH113 (any text)
        files += [file] if ".env" in file.name else [folder / ".env" for folder in file.parents]
    for file in dict.fromkeys(files):
        with suppress(OSError, UnicodeError):
            if file.is_file():
                _remember_file(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=64)
def _remember_file(file: Path, version: int) -> None:
    for name, value in dotenv_values(file).items():
        _remember_variable(name, value or "")


@lru_cache(maxsize=4096)
def _remember_variable(name: str, value: str) -> None:
    if holds_secret(name, value.strip()) and not os.path.exists(value):  # noqa: PTH110 (any text)
        for part in (value, *value.split(",")):
            remember(part.strip().removeprefix("Bearer "))
    for start, end in find_secrets(value):  # such as the password in DATABASE_URL
        remember(value[start:end])


def redact(text: str) -> str:
    """Mask every secret that this process has seen."""
    for secret in _known:
        text = text.replace(secret, HIDDEN)
    for secret in _known:
        if " " not in secret and (secret[:_FRAGMENT] in text or secret[-_FRAGMENT:] in text):
            for size in range(len(secret) - 1, _FRAGMENT - 1, -1):
                text = text.replace(secret[:size], HIDDEN).replace(secret[-size:], HIDDEN)
    return text


def redact_json(data: bytes) -> bytes:
    """Mask the secrets in a JSON document's strings. One without any comes back as it is."""
    if any(marker in data for marker in _markers):
        with suppress(orjson.JSONDecodeError):  # its reader says that it is damaged
            return orjson.dumps(_redact_strings(orjson.loads(data))) + b"\n" * data.endswith(b"\n")
    return data


def conceal(value: Any, name: str = "") -> Any:
    """Return settings or a message without what is, or looks like, a secret, and remember those.

    `name` is that of the setting which holds the value. Text with no name is taken for a message.
    """
    if isinstance(value, dict):
        return {key: conceal(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        flags = [item if isinstance(item, str) and re.fullmatch(r"-[\w-]+", item) else "" for item in value]
        return [_conceal_argument(*pair, name) for pair in zip(["", *flags], value, strict=False)]
    if type(value) is int and value > 999 and classify_name(name) == "secret":
        value = str(value)
    if not isinstance(value, str):
        return value
    if holds_secret(name, value):
        remember(value.removeprefix("Bearer "))
        return HIDDEN
    parts, done = [], 0
    for start, end in sorted(find_secrets(value, name.rpartition(".")[2])):
        remember(value[start:end])
        if start >= done:
            parts += [value[done:start], HIDDEN]
        done = max(done, end)
    return redact("".join(parts) + value[done:])


def conceal_override(override: str) -> str:
    """Conceal a typed KEY=VALUE."""
    key, equals, text = override.partition("=")
    return f"{key}{equals}{conceal(text, key)}"


def _conceal_argument(flag: str, item: Any, name: str) -> Any:
    """In a command given as a list, a flag names the item after it."""
    if flag and isinstance(item, str):
        mark = '"' if "'" in item else "'"
        item = conceal(f"{flag} {mark}{item}{mark}", name)[len(flag) + 2 :].removesuffix(mark)
    return conceal(item, name)


def _redact_strings(value: Any) -> Any:
    if isinstance(value, dict):
        return {redact(key): _redact_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact_strings(item) for item in value]
    return redact(value) if isinstance(value, str) else value


def _in_json(text: str) -> str:
    return orjson.dumps(text).decode()[1:-1]
