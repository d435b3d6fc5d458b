"""A judge at work outside a run, as in calibration."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.services import Services
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.setup import set_up
from leadline.eval.runs.shared import Shared


@asynccontextmanager
async def judge_services(settings: Settings, journal_file: Path | None = None) -> AsyncIterator[Services]:
    """Yield what a `Session` for `settings.judge` needs. Calls in `journal_file` are not paid for again."""
    async with Shared() as shared:
        setup = set_up(settings, shared, TaskSet("labels", ()), researches=False)
        with closing(Journal(journal_file, write=journal_file is not None)) as journal:
            yield setup.services(journal, shared)
