"""Makes MLflow show what a run's or sweep's folder holds. Each step can be cut short and repeated."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import orjson

from leadline.eval.store.folder import SCORES, RunFolder, has_ended
from leadline.eval.store.records import Summary
from leadline.eval.store.sweep import read_sweep, runs_at
from leadline.eval.tracking import fields
from leadline.eval.tracking.address import Link
from leadline.eval.tracking.artifacts import VERDICT, files_of, upload_files, upload_views
from leadline.eval.tracking.library import entities
from leadline.eval.tracking.store import Store, store_lock, unless_forbidden
from leadline.eval.tracking.traces import Traces


class Mirror:
    def __init__(self, path: Path, uri: str, experiment: str, traces: int) -> None:
        """Find or create the runs, so that they show while the work goes on."""
        self._path = path
        self._traces = traces
        self._store = Store(uri, experiment)
        self._client = self._store.client
        self._logged: dict[tuple[str, Path], object] = {}
        self._traced_sizes: dict[Path, int] = {}
        self._parent = ""
        folders = runs_at(path)
        if sweep := read_sweep(path):
            parent = self._store.run_for(sweep.id, sweep.name, sweep.created)
            self._parent = parent.info.run_id
            self._link(self._parent).write(path)
            self._set_tags(parent, self._sweep_tags())
        self._runs = {folder.path: self._open(folder) for folder in folders}

    def log_so_far(self) -> None:
        """Log finished cells, and traces whenever a run's scores have grown fourfold, to shorten the end."""
        for path, run_id in self._runs.items():
            folder = RunFolder(path)
            if (summary := folder.summary()) or not folder.scores.path.exists():
                if self._parent and _is_finished(summary):
                    self._log(path, self._log_figures)
                    self._log(path, self._log_details)
            elif (size := folder.scores.path.stat().st_size) > 4 * self._traced_sizes.get(path, 0):
                self._traced_sizes[path] = size
                with store_lock(run_id):
                    Traces(self._store, run_id, folder).log(self._traces)

    def log_all(self) -> Link:
        """Every run has its figures and has ended before the first upload, which is slower and may be refused."""
        for path in self._runs:
            self._log(path, self._log_figures)
        if self._parent:
            parent, tags = self._client.get_run(self._parent), self._sweep_tags()
            self._set_tags(parent, tags)
            self._end(parent, tags["leadline.status"] == "finished", list(self._runs))
            upload_files(self._client, self._parent, self._path)
        for path in self._runs:
            self._log(path, self._log_details)
        return self._link(self._parent or self._runs[self._path])

    def _open(self, folder: RunFolder) -> str:
        info = folder.info
        run = self._store.run_for(info.id, info.name, info.created)
        run_id: str = run.info.run_id
        self._link(run_id).write(folder.path)
        if run.info.status != "FINISHED":
            self._client.update_run(run_id, "RUNNING")
            self._set_tags(run, fields.tags(info, None))
        if self._parent:
            self._set_tags(run, {"mlflow.parentRunId": self._parent})
        if (tasks := info.fingerprints.get("tasks")) and not (run.inputs and run.inputs.dataset_inputs):
            dataset = entities.Dataset(info.dataset[:250], tasks[:36], "code", '{"tags": {}}')
            use = entities.InputTag("mlflow.data.context", "eval")
            self._client.log_inputs(run_id, [entities.DatasetInput(dataset, [use])])
        return run_id

    def _log(self, path: Path, step: Callable[[str, RunFolder], None]) -> None:
        """Take a step, unless the folder is as it was the last time."""
        state = [(file, file.stat().st_mtime_ns) for file in files_of(path)]
        if self._logged.get((step.__name__, path)) != state:
            with store_lock(self._runs[path]):
                step(self._runs[path], RunFolder(path))
            self._logged[step.__name__, path] = state

    def _log_figures(self, run_id: str, folder: RunFolder) -> None:
        run, summary = self._client.get_run(run_id), folder.summary()
        if summary:
            self._set_figures(run, folder, summary)
        tags = fields.tags(folder.info, summary)
        if folder.path / VERDICT in files_of(folder.path):
            tags |= fields.verdict_tags(orjson.loads((folder.path / VERDICT).read_bytes()))
        self._set_tags(run, tags)
        self._end(run, _is_finished(summary), [folder.path])
        if "leadline.stopped" in run.data.tags.keys() - tags.keys():
            with unless_forbidden():
                self._client.delete_tag(run_id, "leadline.stopped")

    def _log_details(self, run_id: str, folder: RunFolder) -> None:
        summary = folder.summary()
        upload_files(self._client, run_id, folder.path)
        upload_views(self._client, run_id, folder, summary)
        if summary:
            Traces(self._store, run_id, folder).log(self._traces)

    def _set_figures(self, run: Any, folder: RunFolder, summary: Summary) -> None:
        """MLflow can neither change a parameter nor delete a metric.

        So parameters wait for the end, since `resume` may change settings, and a metric that went is NaN.
        """
        before = run.data.metrics
        gone = {
            key: math.nan
            for key, value in before.items()
            if fields.is_own_metric(key, before) and not math.isnan(value)
        }
        now = time.time_ns() // 1_000_000
        metrics = [
            entities.Metric(key, value, now, 0)
            for key, value in (gone | fields.metric_values(summary)).items()
            if before.get(key) != value
        ]
        settings = fields.parameters(folder.info) if _is_finished(summary) else {}
        params = [entities.Param(key, value) for key, value in settings.items() if key not in run.data.params]
        self._client.log_batch(run.info.run_id, metrics, params, synchronous=True)

    def _set_tags(self, run: Any, tags: dict[str, str]) -> None:
        if new := [
            entities.RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value
        ]:
            self._client.log_batch(run.info.run_id, tags=new, synchronous=True)

    def _sweep_tags(self) -> dict[str, str]:
        cells = runs_at(self._path)
        first = fields.tags(cells[0].info, None)
        tags = {key: value for key, value in first.items() if key.startswith("mlflow.source.")}
        finished = all(map(has_ended, cells))
        return tags | {"leadline.kind": "sweep", "leadline.status": "finished" if finished else "incomplete"}

    def _end(self, run: Any, finished: bool, folders: list[Path]) -> None:
        """A run ended when its last row was stored, however much later it is logged."""
        rows = [file for folder in folders for file in files_of(folder) if file.name == SCORES]
        ended = max([run.info.start_time, *(file.stat().st_mtime_ns // 1_000_000 for file in rows)])
        self._client.set_terminated(run.info.run_id, "FINISHED" if finished else "KILLED", ended)

    def _link(self, run_id: str) -> Link:
        return Link.to(self._store.uri, self._store.experiment_id, run_id)


def _is_finished(summary: Summary | None) -> bool:
    return summary is not None and summary.status == "finished"
