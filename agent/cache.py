"""Where converted models and search indexes are kept. Model replies are never kept here."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("LEADLINE_CACHE") or user_cache_path("leadline")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
