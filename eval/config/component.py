"""A configured agent, data set, search, judge or scorer: the object, and the settings that rebuild it."""

import dataclasses
import inspect
import pkgutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, GetPydanticSchema, PlainValidator, TypeAdapter
from pydantic_core import core_schema, to_jsonable_python

from leadline.agent.common.records import Options

T_co = TypeVar("T_co", covariant=True)

TARGET = "_target_"
_RESERVED = (TARGET, "_partial_", "_recursive_", "_convert_")
_PACKAGES = ("leadline.agent.", "leadline.eval.")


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
            return _instantiate(given)
        if isinstance(given, str | int | float | list | None):
            raise ValueError(f"choose a config by name, or give {TARGET}")
        return cls(given, _describe(given))


def _build_schema(*_: object) -> core_schema.CoreSchema:
    dump = core_schema.plain_serializer_function_ser_schema(lambda component: component.spec)
    return core_schema.no_info_plain_validator_function(Component.of, serialization=dump)


Configured = Annotated[Component[T_co], GetPydanticSchema(_build_schema)]


def is_built_in(spec: Any) -> bool:
    """Return whether every `_target_` in stored settings, at any depth, is one of Leadline's components."""
    if isinstance(spec, list):
        return all(map(is_built_in, spec))
    if not isinstance(spec, dict):
        return True
    if TARGET in spec:
        try:
            if not (str(spec[TARGET]).startswith(_PACKAGES) and issubclass(_import(spec[TARGET]), Options)):
                return False
        except (ValueError, TypeError):
            return False
    return is_built_in(list(spec.values()))


def lacks_argument(given: dict[str, Any]) -> bool:
    """Return whether `_target_` is a function whose first argument is needed, and not among the settings."""
    if not inspect.isroutine(target := _import(str(given.get(TARGET, "")))):
        return False
    signature = inspect.signature(target)
    first = next(iter(signature.parameters.values()), None)
    if (
        not first
        or first.name in given
        or first.default is not first.empty
        or first.kind == first.VAR_KEYWORD
    ):
        return False
    try:
        signature.bind_partial(**{key: value for key, value in given.items() if key not in _RESERVED})
    except TypeError as error:
        raise ValueError(f"{given[TARGET]} refuses its settings: {error}") from None
    return True


def _instantiate(given: dict[str, Any]) -> Component[Any]:
    """Build as Hydra's `instantiate` does, but with no interpolation and no need of Hydra."""
    target = str(given.get(TARGET, ""))
    factory = _import(target)
    arguments = {key: value for key, value in given.items() if key not in _RESERVED}
    built_arguments = _ARGUMENTS.validate_python(arguments) if given.get("_recursive_", True) else arguments
    try:
        built = (partial(partial, factory) if given.get("_partial_") else factory)(**built_arguments)
    except TypeError as error:
        raise ValueError(f"{target} refuses its settings: {error}") from None
    if not isinstance(built, BaseModel):
        return Component(built, given)
    # A dump would lose a nested `_target_`, which a resumed run needs.
    nested = {key: value for key, value in given.items() if key == "_recursive_" or TARGET in repr(value)}
    return Component(built, _describe(built) | nested)


def _instantiate_nested(value: Any) -> Any:
    if isinstance(value, dict):
        return _instantiate(value).built if TARGET in value else _ARGUMENTS.validate_python(value)
    return [_instantiate_nested(item) for item in value] if isinstance(value, list) else value


# Through Pydantic, so that an error names the nested key.
_ARGUMENTS = TypeAdapter(dict[Any, Annotated[Any, PlainValidator(_instantiate_nested)]])


def _import(target: str) -> Any:
    if not target.startswith(_PACKAGES) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that the user's files shadow no library
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"{TARGET} {target!r} cannot be imported: {error}") from None


def _describe(built: Any) -> dict[str, Any]:
    fields = {}
    if isinstance(built, BaseModel) or dataclasses.is_dataclass(built):
        fields = to_jsonable_python(built, serialize_unknown=True)
    named = built if inspect.isfunction(built) else type(built)
    return {TARGET: f"{named.__module__}.{named.__qualname__}", **fields}
