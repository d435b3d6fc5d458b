"""Keys and passwords: read from the environment, and removed from all that is stored or shown."""

import os
import re
from typing import Any
from urllib.parse import quote, unquote

from dotenv import dotenv_values, find_dotenv

from leadline.agent.errors import InputError

HIDDEN = "***"
_SHORTEST = 8  # below this a value is a placeholder, such as "none", and striking it would damage reports
_SECRET_NAME = r"[\w-]{0,40}(?:key|token|secret|password|passwd|authorization|auth|signature|sig|cookie)"
_IS_SECRET_NAME = re.compile(_SECRET_NAME, re.IGNORECASE).fullmatch
_URL_PASSWORD = re.compile(r"(://[^/\s:@]{0,200}:)([^/\s]{1,500})(?=@)")
_URL_PARAMETER = re.compile(rf"([?&]{_SECRET_NAME}=)([^&\s\"']+)", re.IGNORECASE)

_known: set[str] = set()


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
    if len(secret) >= _SHORTEST:
        _known.update((secret, unquote(secret), quote(secret, safe=""), secret.replace("/", "\\/")))


def redact(text: str) -> str:
    """Mask every secret that this process has seen."""
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def conceal(value: Any, name: str = "") -> Any:
    """Return settings or a message without URL passwords and key-like values, and remember those."""
    if isinstance(value, dict):
        return {key: conceal(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [conceal(item) for item in value]
    if not isinstance(value, str):
        return value
    if value and _IS_SECRET_NAME(name):
        remember(value.removeprefix("Bearer "))
        return HIDDEN
    return redact(_URL_PARAMETER.sub(_mask, _URL_PASSWORD.sub(_mask, value)))


def _mask(match: re.Match[str]) -> str:
    remember(match[2])
    return match[1] + HIDDEN
