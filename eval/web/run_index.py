"""The runs and sweeps under one folder. A URL names one by a key that is looked up, and never by a path."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.eval.store.damage import CHECKED_FILES, find_damage
from leadline.eval.store.files import count_rows
from leadline.eval.store.folder import CLAIMS, INFO, RESULTS, SUMMARY, SWEEP, RunFolder
from leadline.eval.store.records import RunInfo, Summary
from leadline.eval.store.sweep import SweepInfo, read_cells, read_sweep
from leadline.eval.web.setup_names import name_agent, name_models

_DEPTH = 3
_probing = threading.Lock()  # asking whether a run is going takes its lock, which a second asker would see

Status = Literal["finished", "running", "waiting", "sample", "pruned", "incomplete", "damaged"]
Stamp = tuple[tuple[int, int], ...]


class NotFound(InputError):
    pass


def stamp(folder: Path, *names: str) -> Stamp:
    """Changes whenever one of the files does."""

    def of(name: str) -> tuple[int, int]:
        try:
            facts = (folder / name).stat()
        except OSError:
            return 0, 0
        return facts.st_mtime_ns, facts.st_size

    return tuple(map(of, names))


@dataclass(frozen=True)
class IndexedRun:
    key: str
    folder: RunFolder
    info: RunInfo
    summary: Summary | None
    sweep: "Sweep | None"

    @cached_property
    def status(self) -> Status:
        if self.summary and self.summary.status == "finished":
            return "damaged" if self.damage else "finished"
        with _probing:
            is_running = self.folder.is_running
        if is_running and self.folder.is_waiting:
            return "waiting"
        if self.summary:
            return "damaged" if self.damage else self.summary.stopped_early or "incomplete"
        return "running" if is_running else "incomplete"

    @property
    def is_going(self) -> bool:
        return self.status in ("running", "waiting")

    @cached_property
    def damage(self) -> str:
        return _find_damage(self.folder.path, stamp(self.folder.path, INFO, SUMMARY, *CHECKED_FILES))

    @property
    def stopped(self) -> str:
        """Why a run that is not going has tasks left."""
        if not self.summary:
            return f"There is no {SUMMARY}: its process was killed, or the file was removed."
        return self.summary.stopped

    @property
    def is_over_budget(self) -> bool:
        return bool(self.info.settings.get("budget_usd")) and "budget_usd" in self.stopped

    @property
    def label(self) -> str:
        """A cell's letter."""
        return self.sweep.info.labels[self.folder.path.name] if self.sweep else ""

    @property
    def setup(self) -> list[str]:
        return list(
            filter(None, [name_agent(self.info.settings), *name_models(self.info.settings, self.info.models)])
        )

    @property
    def total(self) -> int:
        return self.info.task_count * self.info.repeats

    @property
    def done(self) -> int:
        if self.summary:
            return self.summary.tasks.ok + self.summary.tasks.failed
        path = self.folder.results.path
        return min(_count_lines(path, stamp(path.parent, path.name)), self.total)

    @property
    def version(self) -> tuple[Path, Stamp]:
        return self.folder.path, stamp(self.folder.path, INFO, SUMMARY, *CHECKED_FILES)

    def value(self, metric: str) -> float | None:
        estimate = self.summary.metrics.get(metric) if self.summary else None
        return estimate.value if estimate else None


@dataclass(frozen=True)
class Sweep:
    key: str
    path: Path
    info: SweepInfo


class RunIndex:
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().resolve()
        self._paths: dict[str, Path] = {}

    def key_of(self, path: Path) -> str:
        name = "/".join(path.relative_to(self.root).parts)
        key = re.sub(r"[^\w.=+-]", "~", name or path.name)
        return key if key.replace("~", "/") == name else f"{key}~{digest(ascii(name))[:6]}"

    def runs(self) -> tuple[list[IndexedRun], list[str]]:
        """Return the runs, newest first, and a sentence for each one that cannot be read."""
        runs, problems = [], []
        for path in self._scan().values():
            try:
                if not read_sweep(path):
                    runs.append(self._run_at(path))
            except InputError as error:
                problems.append(str(error))
        runs.sort(key=lambda run: run.info.created.timestamp(), reverse=True)
        return runs, list(dict.fromkeys(problems))

    def run(self, key: str) -> IndexedRun:
        return self._run_at(self._find(key, is_sweep=False))

    def sweep(self, key: str) -> Sweep:
        sweep = self._sweep_at(self._find(key, is_sweep=True))
        assert sweep
        return sweep

    def cells(self, sweep: Sweep) -> tuple[list[IndexedRun], list[str]]:
        """Return the cells, and a sentence for each one that cannot be read."""
        return read_cells(sweep.path, sweep.info, self._run_at)

    def _find(self, key: str, *, is_sweep: bool) -> Path:
        path = self._paths.get(key) or self._scan().get(key)
        if path is None or not path.is_dir() or (path / SWEEP).is_file() != is_sweep:
            kind = "sweep" if is_sweep else "run"
            raise NotFound(f"There is no {kind} {key[:120]!r} here. It may have been moved or deleted.")
        return path

    def _run_at(self, path: Path) -> IndexedRun:
        folder, info, summary = _read(path, stamp(path, INFO, SUMMARY))
        return IndexedRun(self.key_of(path), folder, info, summary, self._sweep_around(path))

    def _sweep_around(self, path: Path) -> Sweep | None:
        """A renamed cell, or one whose sweep cannot be read, is a run by itself."""
        with suppress(InputError):
            if path != self.root and (sweep := self._sweep_at(path.parent)):
                return sweep if path.name in sweep.info.labels else None
        return None

    def _sweep_at(self, path: Path) -> Sweep | None:
        info = _read_sweep(path, stamp(path, SWEEP))
        return Sweep(self.key_of(path), path, info) if info else None

    def _scan(self) -> dict[str, Path]:
        self._paths = {self.key_of(path): path for path in self._walk(self.root, _DEPTH)}
        return self._paths

    def _walk(self, path: Path, depth: int) -> Iterator[Path]:
        try:
            with os.scandir(path) as listing:
                entries = {entry.name: entry.is_dir() for entry in listing}
        except OSError:
            return
        if INFO in entries or SWEEP in entries or {RESULTS, CLAIMS} <= entries.keys():
            yield path
        if depth and (INFO not in entries or path == self.root):
            for name in sorted(name for name, is_folder in entries.items() if is_folder and name[0] != "."):
                yield from self._walk(path / name, depth - 1)


@lru_cache(maxsize=4096)
def _read(path: Path, _: Stamp) -> tuple[RunFolder, RunInfo, Summary | None]:
    folder = RunFolder.open(path)
    return folder, folder.info, folder.summary()


@lru_cache(maxsize=256)
def _read_sweep(path: Path, _: Stamp) -> SweepInfo | None:
    return read_sweep(path)


@lru_cache(maxsize=4096)
def _find_damage(path: Path, _: Stamp) -> str:
    folder, _info, summary = _read(path, stamp(path, INFO, SUMMARY))
    return find_damage(folder, summary)


@lru_cache(maxsize=256)
def _count_lines(path: Path, _: Stamp) -> int:
    return count_rows(path)[0]
