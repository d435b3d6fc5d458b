"""Checks the server's default settings for research, with no model call and no download of weights."""

from collections.abc import Sequence
from dataclasses import dataclass

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import LeadlineError
from leadline.eval.config.settings import Settings
from leadline.eval.runs.ask import build_question_set
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.run import Cell, Run


@dataclass(frozen=True)
class SetupCheck:
    problem: str = ""  # what would stop every question
    unread: Sequence[str] = ()  # the documents that are skipped


def check_setup(settings: Settings) -> SetupCheck:
    async def check(batch: Batch) -> SetupCheck:
        run = Run(batch, Cell(settings), build_question_set("Ready?", settings), gets_weights=False)
        return SetupCheck(unread=run.corpus.unread if run.corpus else ())

    try:
        with Batch() as batch:
            return batch.wait(check(batch))
    except LeadlineError as error:
        return SetupCheck(conceal(str(error)))
