"""Makes a new run of whatever `leadline score` is given: a run, any agent's reports, or published scores."""

import logging
from pathlib import Path

from leadline.eval.runs.batch import Batch
from leadline.eval.runs.execute import execute
from leadline.eval.runs.run import Cell
from leadline.eval.runs.score.imports import find_score_file, import_scores
from leadline.eval.runs.score.reports import UNUSED_SETTINGS, open_reports
from leadline.eval.runs.score.rescore import open_copies
from leadline.eval.store.folder import INFO, SWEEP, check_free
from leadline.eval.tracking.tracker import track

_log = logging.getLogger(__name__)


async def score_path(batch: Batch, path: Path, cell: Cell) -> Path:
    """Return the folder of the new run or sweep."""
    settings, path = cell.settings, path.expanduser()
    if settings.out:
        check_free(settings.out.expanduser())
    if unused := [name for name in UNUSED_SETTINGS if name in settings.model_fields_set]:
        _log.warning(
            f"Scoring runs no agent, so it ignores {', '.join(unused)}. A judge's model is judge.model."
        )
    if (path / INFO).is_file() or (path / SWEEP).is_file():
        return await execute(batch, *open_copies(batch, path, cell))
    if file := find_score_file(path):  # already scored, so there is nothing to execute
        out = import_scores(file, cell)
        batch.enter_context(track(out, settings.tracking))
        return out
    return await execute(batch, *open_reports(batch, path, cell))
