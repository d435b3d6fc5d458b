"""The base of everything that crosses a seam, and the hash that identifies it."""

import hashlib
from typing import Any

import orjson
from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Record(BaseModel):
    """Immutable data."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Options(BaseModel):
    """Settings typed by a person, where an unknown key is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)


def digest(*parts: object) -> str:
    """Hash JSON-like values, the same in every process and on every machine."""
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
