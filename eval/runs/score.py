"""Makes a new run of whatever `leadline score` is given."""

import logging
from pathlib import Path

from leadline.eval.config.settings import Tracking
from leadline.eval.reports.matching import tasks_for
from leadline.eval.reports.reader import read_reports
from leadline.eval.reports.report import failed_result
from leadline.eval.runs.execute import block_on, execute
from leadline.eval.runs.imports import import_scores, score_file_at
from leadline.eval.runs.launch import Cell, new_folder
from leadline.eval.runs.rescoring import start_rescoring
from leadline.eval.runs.runner import Runner
from leadline.eval.runs.setup import set_up
from leadline.eval.runs.shared import Observer, Shared
from leadline.eval.store.folder import INFO, SWEEP, RunFolder, check_free, claim_folder
from leadline.eval.store.provenance import sign_settings
from leadline.eval.tracking.tracker import track

_log = logging.getLogger(__name__)

_UNUSED = ("agent", "model", "roles", "repeats")


def score_path(path: Path, cell: Cell, observer: Observer | None) -> Path:
    """Return the folder of the new run or sweep."""
    settings = cell.settings
    if settings.out:
        check_free(settings.out.expanduser())
    if unused := [name for name in _UNUSED if name in settings.model_fields_set]:
        _log.warning(
            f"Scoring runs no agent, so it ignores {', '.join(unused)}. A judge's model is judge.model."
        )
    if (path / INFO).is_file() or (path / SWEEP).is_file():
        return execute(lambda shared: start_rescoring(path, cell, shared), observer)
    if file := score_file_at(path):
        folder = import_scores(file, cell)
        block_on(lambda _: _track(folder, settings.tracking), None)
        return folder
    return execute(lambda shared: _start(path, cell, shared), observer)


async def _track(path: Path, tracking: Tracking) -> None:
    async with track(path, tracking):
        pass  # the run is whole already


def _start(path: Path, cell: Cell, shared: Shared) -> tuple[Path, list[Runner]]:
    """The reports are read twice, to check them and then to store them, and never held in memory."""
    name = path.resolve().stem if path.is_file() else path.resolve().name
    tasks, task_of = tasks_for(read_reports(path), name, cell.settings)
    setup = set_up(cell.settings.model_copy(update={"repeats": 1}), shared, tasks, researches=False)
    info = setup.describe(cell.name or name, cell.overrides)
    left_out = {*_UNUSED, *({"dataset"} - cell.settings.model_fields_set)}
    settings = {key: value for key, value in info.settings.items() if key not in left_out}
    changes = {
        "settings": settings,
        "seal": sign_settings(settings, info.overrides, info.workdir),
        "self_checked": False,
    }

    folder = RunFolder(new_folder(cell.settings.out, name))
    with claim_folder(folder.path), folder.journal(write=True) as journal:
        for report in read_reports(path):
            if task_id := task_of.get(report.id):
                folder.results.append([report.as_result(task_id, journal)])
        missing = {task.id for task in tasks.tasks} - set(task_of.values())
        folder.results.append(
            [failed_result(task_id, "no_report", "No report answers it.") for task_id in missing]
        )
        folder.write_tasks(tasks.tasks)
        folder.write_info(info.model_copy(update=changes))  # last, so that a run always has all its reports
    return folder.path, [Runner(folder, setup, shared)]
