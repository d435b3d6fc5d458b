"""Opens a run that scores a file or folder of any agent's reports."""

from dataclasses import replace
from pathlib import Path

from leadline.eval.reports.matching import tasks_for
from leadline.eval.reports.reader import read_reports
from leadline.eval.reports.report import failed_result
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.launch import new_folder
from leadline.eval.runs.run import Cell, Run
from leadline.eval.store.folder import RunFolder, claim_folder
from leadline.eval.store.provenance import sign_settings

UNUSED_SETTINGS = ("agent", "model", "roles", "prompts", "repeats")


def open_reports(batch: Batch, path: Path, cell: Cell) -> tuple[Path, list[Run]]:
    """The reports are read twice, to check them and then to store them, and never held in memory."""
    name = path.resolve().stem if path.is_file() else path.resolve().name
    tasks, task_of = tasks_for(read_reports(path), name, cell.settings)
    once = cell.settings.model_copy(update={"repeats": 1})
    run = Run(batch, replace(cell, settings=once, name=cell.name or name), tasks, researches=False)
    info = run.describe()
    left_out = {*UNUSED_SETTINGS, *({"dataset"} - cell.settings.model_fields_set)}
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
    run.open(folder)
    return folder.path, [run]
