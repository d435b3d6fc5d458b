"""Logs a run or sweep to MLflow once its work is done."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from leadline.eval.config.settings import Tracking


@asynccontextmanager
async def tracked(path: Path, tracking: Tracking) -> AsyncIterator[None]:
    yield
