"""The runs and sweeps under one folder. A URL names one by a key that is looked up, and never by a path."""

import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.eval.store.folder import INFO, SCORES, SUMMARY, SWEEP, RunFolder
from leadline.eval.store.records import RunInfo, Summary
from leadline.eval.store.sweep import SweepInfo, read_sweep

_DEPTH = 3
_probing = threading.Lock()  # asking whether a run is going takes its lock, which a second asker would see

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
    def status(self) -> str:
        if self.summary:
            return self.summary.status
        with _probing:
            return "running" if self.folder.is_running else "incomplete"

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
        return self.folder.path, stamp(self.folder.path, INFO, SUMMARY, SCORES)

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
                runs += [self._run_at(path)] if (path / INFO).is_file() else []
            except InputError as error:
                problems.append(str(error))
        runs.sort(key=lambda run: run.info.created.timestamp(), reverse=True)
        return runs, list(dict.fromkeys(problems))

    def run(self, key: str) -> IndexedRun:
        return self._run_at(self._find(key, INFO))

    def sweep(self, key: str) -> Sweep:
        sweep = self._sweep_at(self._find(key, SWEEP))
        assert sweep
        return sweep

    def cells(self, sweep: Sweep) -> list[IndexedRun]:
        return [self._run_at(sweep.path / cell) for cell in sweep.info.cells]

    def _find(self, key: str, marker: str) -> Path:
        path = self._paths.get(key) or self._scan().get(key)
        if path is None or not (path / marker).is_file():
            raise NotFound(
                f"There is no {Path(marker).stem} {key[:120]!r} here. It may have been moved or deleted."
            )
        return path

    def _run_at(self, path: Path) -> IndexedRun:
        folder, info, summary = _read(path, stamp(path, INFO, SUMMARY))
        sweep = self._sweep_at(path.parent) if path != self.root else None
        return IndexedRun(self.key_of(path), folder, info, summary, sweep)

    def _sweep_at(self, path: Path) -> Sweep | None:
        info = read_sweep(path)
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
        if INFO in entries or SWEEP in entries:
            yield path
        if depth and (INFO not in entries or path == self.root):
            for name in sorted(name for name, is_folder in entries.items() if is_folder and name[0] != "."):
                yield from self._walk(path / name, depth - 1)


@lru_cache(maxsize=4096)
def _read(path: Path, _: Stamp) -> tuple[RunFolder, RunInfo, Summary | None]:
    folder = RunFolder.open(path)
    return folder, folder.info, folder.summary()


@lru_cache(maxsize=256)
def _count_lines(path: Path, _: Stamp) -> int:
    if not path.is_file():
        return 0
    with path.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(partial(file.read, 1 << 20), b""))
