"""Where Leadline keeps its files: the data installed with it, and its cache."""

import os
from importlib import import_module
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path


def bundled_folder(folder: Literal["configs", "datasets", "experiments"]) -> Path:
    # importlib.resources cannot read a namespace package that is installed as editable.
    return Path(next(iter(import_module(f"leadline.{folder}").__path__)))


def cache_folder(name: str) -> Path:
    """For converted models and search indexes. Model replies are never kept here."""
    folder = Path(os.environ.get("LEADLINE_CACHE") or user_cache_path("leadline")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
