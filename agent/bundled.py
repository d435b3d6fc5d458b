"""The data folders that are installed with Leadline."""

from importlib import import_module
from pathlib import Path
from typing import Literal


def bundled(folder: Literal["configs", "datasets", "experiments"]) -> Path:
    # importlib.resources cannot read a namespace package that is installed as editable.
    return Path(next(iter(import_module(f"leadline.{folder}").__path__)))
