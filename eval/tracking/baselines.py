"""The gate's side of MLflow: verdicts and named baselines. MLflow is imported only when it is needed."""

import logging
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from pydantic_core import to_jsonable_python

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError, LeadlineError
from leadline.eval.store.files import replace_file
from leadline.eval.store.folder import RunFolder
from leadline.eval.tracking import fields
from leadline.eval.tracking.address import (
    Link,
    database_file,
    explain_tracking_errors,
    resolve_uri,
    restore_uri,
)
from leadline.eval.tracking.artifacts import VERDICT, VERDICT_REPORT

_log = logging.getLogger(__name__)
_EXPERIMENT = "leadline-baselines"
_FILE = "baseline.json"


def record_verdict(folder: RunFolder, verdict: dict[str, Any], markdown: str) -> None:
    """Add the verdict to a tracked run. A failure is a warning, and `leadline log` sends it later."""
    if not (link := Link.read(folder.path)):
        return
    verdict = to_jsonable_python(verdict)
    tags = fields.verdict_tags(verdict)
    files = [folder.path / VERDICT, folder.path / VERDICT_REPORT]
    try:
        replace_file(files[0], [orjson.dumps(verdict, option=orjson.OPT_INDENT_2)])
        replace_file(files[1], [markdown.encode()])
        uri = restore_uri(link.uri)
        if (database := database_file(uri)) and not database.exists():  # MLflow would make an empty one
            raise InputError(f"{database} is missing.")
        with explain_tracking_errors(uri):
            from leadline.eval.tracking.library import MlflowClient, entities

            client = MlflowClient(uri)
            client.log_batch(
                link.run_id, tags=[entities.RunTag(*tag) for tag in tags.items()], synchronous=True
            )
            for file in files:
                client.log_artifact(link.run_id, str(file))
    except LeadlineError as error:
        _log.warning("The verdict is not in MLflow. %s To add it later, use `leadline log`.", error)


def store_baseline(name: str, file: Path, folder: RunFolder, uri: str | None = None) -> None:
    """Make `file`, the baseline of `folder`, the one that `name` stands for. Earlier ones stay as history."""
    _check_name(name)
    uri = resolve_uri(uri)
    tags = fields.tags(folder.info, folder.summary())
    tags |= {"leadline.kind": "baseline", "leadline.baseline": name, "leadline.run": folder.info.id}
    with explain_tracking_errors(uri), TemporaryDirectory() as scratch:
        from leadline.eval.tracking.store import Store

        store = Store(uri, _EXPERIMENT)
        run_id = store.client.create_run(store.experiment_id, tags=tags, run_name=name).info.run_id
        store.client.log_artifact(run_id, str(shutil.copyfile(file, Path(scratch, _FILE))))
        store.client.set_terminated(run_id)  # only now does the name stand for it


def fetch_baseline(name: str, uri: str | None = None) -> bytes:
    _check_name(name)
    uri = resolve_uri(uri)
    with explain_tracking_errors(uri), TemporaryDirectory() as scratch:
        from leadline.eval.tracking.store import Store

        store = Store(uri, _EXPERIMENT, create=False)
        run = next(
            store.runs(f"tags.`leadline.baseline` = '{name}' AND attributes.status = 'FINISHED'"), None
        )
        if run is None:
            raise InputError(
                f"{conceal(uri)} has no baseline named {name}. Make one with `leadline promote`."
            )
        return Path(store.client.download_artifacts(run.info.run_id, _FILE, scratch)).read_bytes()


def _check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w./-]{0,99}", name):
        raise InputError(f"{name!r} cannot name a baseline. Use up to 100 letters, digits and . / _ -")
