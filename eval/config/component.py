"""A configured agent, data set, search, judge or scorer: the object, and the settings that rebuild it."""

import dataclasses
import pkgutil
import sys
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, GetPydanticSchema
from pydantic_core import core_schema, to_jsonable_python

T_co = TypeVar("T_co", covariant=True)

TARGET = "_target_"


@dataclasses.dataclass(frozen=True)
class Component(Generic[T_co]):
    """As a setting it takes an instance, or a mapping with `_target_` and the constructor's arguments."""

    built: T_co
    spec: dict[str, Any]

    @property
    def name(self) -> str:
        return type(self.built).__name__.lower()

    @classmethod
    def of(cls, given: Any) -> "Component[Any]":
        if isinstance(given, Component):
            return given
        if isinstance(given, dict):
            built = _build(dict(given))
            return cls(built, _describe(built) if isinstance(built, BaseModel) else given)
        if isinstance(given, str | int | float | list | None):
            raise ValueError(f"choose a config by name, or give {TARGET}")
        return cls(given, _describe(given))


def _schema(*_: object) -> core_schema.CoreSchema:
    dump = core_schema.plain_serializer_function_ser_schema(lambda component: component.spec)
    return core_schema.no_info_plain_validator_function(Component.of, serialization=dump)


Configured = Annotated[Component[T_co], GetPydanticSchema(_schema)]


def is_built_in(target: object) -> bool:
    return isinstance(target, str) and target.startswith(("leadline.agent.", "leadline.eval."))


def _build(arguments: dict[str, Any]) -> Any:
    target = str(arguments.pop(TARGET, ""))
    if not is_built_in(target) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that the user's files shadow no library
    try:
        factory = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"{TARGET} {target!r} cannot be imported: {error}") from None
    try:
        return factory(**arguments)
    except TypeError as error:
        raise ValueError(f"{target} refuses its settings: {error}") from None


def _describe(built: Any) -> dict[str, Any]:
    fields = {}
    if isinstance(built, BaseModel) or dataclasses.is_dataclass(built):
        fields = to_jsonable_python(built, serialize_unknown=True)
    return {TARGET: f"{type(built).__module__}.{type(built).__qualname__}", **fields}
