"""One run's folder. Reading it runs no code of its author's, and writing it takes a lock."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Self

import filelock
from pydantic import BaseModel

from leadline.agent.common.secrets import conceal, conceal_override, remember_env_files, remember_environment
from leadline.agent.errors import InputError
from leadline.agent.runtime.journal import Journal
from leadline.eval.data.task import Task
from leadline.eval.store.files import RowFile, make_folder, read_json, replace_file, write_json
from leadline.eval.store.provenance import sign_settings
from leadline.eval.store.records import FORMAT, CheckedClaim, Result, RunInfo, SampleLabel, Score, Summary

INFO = "run.json"
SWEEP = "sweep.json"
TASKS = "tasks.jsonl"
RESULTS = "results.jsonl"
CLAIMS = "claims.jsonl"
SCORES = "scores.jsonl"
SAMPLE_LABELS = "sample-labels.jsonl"
SUMMARY = "summary.json"
JOURNAL = "journal.sqlite"
_WAITING = ".waiting"
_OWN_FILES = (INFO, SWEEP, TASKS, RESULTS, CLAIMS, SCORES, SAMPLE_LABELS, SUMMARY, JOURNAL)
TEXT_FILES = (TASKS, RESULTS, CLAIMS, SCORES, SAMPLE_LABELS)  # those that can quote a task or a report


class _Versioned(BaseModel):
    format: int


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.results = RowFile(path / RESULTS, Result)
        self.claims = RowFile(path / CLAIMS, CheckedClaim)
        self.scores = RowFile(path / SCORES, Score)
        self.sample_labels = RowFile(path / SAMPLE_LABELS, SampleLabel)

    @classmethod
    def open(cls, path: Path) -> Self:
        if (path / SWEEP).is_file():
            raise InputError(f"{path} is a sweep. Name one of the run folders in it.")
        if not (path / INFO).is_file():
            raise InputError(f"{path} is not a run folder: it has no {INFO}.")
        check_format(path / INFO)
        remember_environment()
        remember_env_files()
        folder = cls(path)
        _ = folder.info  # its settings name the secrets to mask in its rows
        return folder

    @classmethod
    def create(cls, path: Path, info: RunInfo) -> Self:
        with claim_folder(path):
            write_json(path / INFO, info)
        return cls(path)

    @cached_property
    def info(self) -> RunInfo:
        """With no secret, though release 0.1.0 may have stored one."""
        stored = self.read_stored_info()
        settings, overrides = conceal(stored.settings), tuple(map(conceal_override, stored.overrides))
        changes = {"settings": settings, "overrides": overrides, "name": conceal(stored.name)}
        is_changed = (settings, overrides) != (stored.settings, stored.overrides)
        if is_changed and stored.seal == sign_settings(stored.settings, stored.overrides, stored.workdir):
            changes["seal"] = sign_settings(settings, overrides, stored.workdir)
        return stored.model_copy(update=changes)

    def read_stored_info(self) -> RunInfo:
        """For running it again, and never for showing or copying."""
        return read_json(self.path / INFO, RunInfo)

    def write_info(self, info: RunInfo) -> None:
        write_json(self.path / INFO, info)
        self.info = info

    def summary(self) -> Summary | None:
        """There is none while the run is going, or after it was killed."""
        path = self.path / SUMMARY
        return read_json(path, Summary) if path.is_file() else None

    def write_summary(self, summary: Summary | None) -> None:
        if summary:
            write_json(self.path / SUMMARY, summary)
        else:
            (self.path / SUMMARY).unlink(missing_ok=True)

    def tasks(self) -> list[Task]:
        return list(self.each_task())

    def each_task(self) -> Iterator[Task]:
        path = self.path / TASKS
        try:
            with path.open("rb") as file:
                yield from map(Task.model_validate_json, file)
        except (OSError, ValueError):
            raise InputError(f"{path} is missing or damaged.") from None

    def write_tasks(self, tasks: Iterable[Task]) -> None:
        tasks = list(tasks)
        if any(task.is_private for task in tasks):
            _hide_from_git(self.path)
        lines = (task.model_dump_json(exclude_defaults=True).encode() + b"\n" for task in tasks)
        replace_file(self.path / TASKS, lines)

    @property
    def is_private(self) -> bool:
        """Whether its questions were published encrypted. They, and reports on them, stay in this folder."""
        return (self.path / TASKS).is_file() and any(task.is_private for task in islice(self.each_task(), 1))

    def check_shareable(self) -> None:
        if self.is_private:
            raise InputError(
                f"{self.path} holds {self.info.dataset}'s questions, which its makers ask to keep out of public "
                f"text, so they are not copied out of it. Share its {SUMMARY}, a comparison or a baseline."
            )

    def journal(self, *, write: bool = False) -> "closing[Journal]":
        """A run that has made no call, such as an import, has an empty one."""
        path = self.path / JOURNAL
        return closing(Journal(path if write or path.is_file() else None, write=write))

    @property
    def is_running(self) -> bool:
        if not (self.path / ".lock").exists():
            return False
        try:
            with filelock.FileLock(self.path / ".lock", timeout=0):
                return False
        except OSError as error:  # a read-only copy cannot be locked either
            return isinstance(error, filelock.Timeout)

    @property
    def is_waiting(self) -> bool:
        """Whether a running cell waits for its turn. A kill leaves the mark behind."""
        return (self.path / _WAITING).exists()

    def mark_waiting(self, is_waiting: bool) -> None:
        with suppress(OSError):  # the mark is only for show
            if is_waiting:
                (self.path / _WAITING).touch()
            else:
                (self.path / _WAITING).unlink(missing_ok=True)


def _hide_from_git(folder: Path) -> None:
    """Name the files one by one, since `out` may be a folder with other files in it."""
    file = folder / ".gitignore"
    kept = file.read_bytes().splitlines() if file.is_file() else []
    names = (f"/{name}*".encode() for name in (*TEXT_FILES, JOURNAL, "notes/", ".shards/"))
    replace_file(file, (line + b"\n" for line in [*kept, *(name for name in names if name not in kept)]))


def check_format(path: Path) -> None:
    if (version := read_json(path, _Versioned).format) > FORMAT:
        raise InputError(f"{path} has format {version}, and this Leadline reads up to {FORMAT}. Upgrade it.")


def has_ended(folder: RunFolder) -> bool:
    summary = folder.summary()
    return summary is not None and summary.has_ended


def holds_a_run(path: Path) -> bool:
    """A sweep counts as one."""
    return (path / INFO).exists() or (path / SWEEP).exists()


def belongs_to_a_run(path: Path) -> bool:
    path = path.resolve()
    is_named_so = path.name.lower().startswith((*_OWN_FILES, ".lock"))
    return is_named_so and holds_a_run(path.parent)


def check_free(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"out={path} is a file. Name a folder.")
    if holds_a_run(path):
        raise InputError(
            f"{path} already holds a run. Choose another out=, or finish it with `leadline resume`."
        )
    if taken := [name for name in _OWN_FILES if (path / name).exists()]:
        raise InputError(f"{path} holds a {taken[0]}, which a run would overwrite. Choose another out=.")


@contextmanager
def claim_folder(path: Path) -> Iterator[None]:
    """Make a new run's or sweep's folder, and hold it while its first file is written."""
    check_free(path)
    make_folder(path)
    with lock_folder(path):
        check_free(path)
        yield


@contextmanager
def lock_folder(path: Path, wait_s: float = 0.5) -> Iterator[None]:
    """The system drops the lock when its holder dies, so a kill leaves nothing to clear."""
    lock = filelock.FileLock(path / ".lock", timeout=wait_s)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another Leadline process is working in {path}. Wait for it, or stop it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()
