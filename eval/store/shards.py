"""A shard is a run folder for some of a run's tasks. It lives inside the run until it is merged."""

import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leadline.eval.data.task import Task
from leadline.eval.store.files import RowFile
from leadline.eval.store.folder import INFO, RunFolder, lock_folder

_SHARDS = ".shards"
_WORKER_EXIT_S = 30  # a worker whose driver has left takes a moment to go


def unfinished(run: RunFolder) -> list[Task]:
    done = {score.key for score in run.scores if not score.judge_lost}
    return [task for task in run.tasks() if any((task.id, n) not in done for n in range(run.info.repeats))]


def cut_shard(run: RunFolder, tasks: Sequence[Task], settings: dict[str, Any]) -> RunFolder:
    """The shard starts with all that the run has of its tasks, so that its worker opens nothing of the run's."""
    name, ids = uuid.uuid4().hex, {task.id for task in tasks}
    shard = RunFolder(run.path.absolute() / _SHARDS / name)
    shard.path.mkdir(parents=True)
    shard.write_tasks(tasks)
    for source, target in zip(_row_files(run), _row_files(shard), strict=True):
        target.append([row for row in source if row.task_id in ids])
    with run.journal() as whole, shard.journal(write=True) as own:
        own.copy_tasks(whole, ids)
    # Last, since a shard counts only once it has this.
    shard.write_info(run.info.model_copy(update={"id": name, "task_count": len(tasks), "settings": settings}))
    return shard


def merge_shards(run: RunFolder) -> None:
    """Move the shards into the run, whose lock the caller holds. After a kill it can be done again."""
    paths = _shard_paths(run)
    shards = [RunFolder.open(path) for path in paths if (path / INFO).is_file()]
    ids = {task.id for shard in shards for task in shard.tasks()}
    for rows in _row_files(run):
        rows.tidy(lambda row: None if row.task_id in ids else 0)
    for shard in shards:
        with lock_folder(shard.path, _WORKER_EXIT_S):
            with run.journal(write=True) as whole, shard.journal(write=True) as own:
                whole.merge(own, shard.info.id)
            for source, target in zip(_row_files(shard), _row_files(run), strict=True):
                for row in source:
                    target.append([row])
            if (shard.path / "notes").is_dir():
                shutil.copytree(shard.path / "notes", run.path / "notes", symlinks=True, dirs_exist_ok=True)
            (shard.path / INFO).unlink()
    shutil.rmtree(run.path / _SHARDS, ignore_errors=True)


def merge_abandoned(run: RunFolder) -> None:
    """Take in what the workers of a killed driver did and paid."""
    if _shard_paths(run):
        with lock_folder(run.path):
            merge_shards(run)


def _shard_paths(run: RunFolder) -> list[Path]:
    """Merging deletes, so it follows no link out of a folder that someone else may have made."""
    home = run.path.resolve() / _SHARDS
    return sorted(path for path in home.glob("*") if path.resolve() == path)


def _row_files(folder: RunFolder) -> tuple[RowFile[Any], ...]:
    return folder.results, folder.claims, folder.scores
