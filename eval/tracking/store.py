"""One experiment in an MLflow store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest
from leadline.eval.tracking.address import database_file, resolve_uri
from leadline.eval.tracking.library import MlflowClient, MlflowException

_ARTIFACTS = "mlartifacts"
_LOCK_WAIT_S = 300


class Store:
    def __init__(self, uri: str, experiment: str, *, create: bool = True) -> None:
        """Without `create`, a store or experiment that is not there is one with no runs."""
        self.uri = uri
        self.experiment_id = ""
        file = database_file(uri)
        if file and not (file.exists() and file.stat().st_size):
            if not create:
                return
            _create_database(file)
        self.client = MlflowClient(uri)
        found = self.client.get_experiment_by_name(experiment)
        if not found and create:
            try:
                self.client.create_experiment(experiment, file and (file.parent / _ARTIFACTS).as_uri())
            except MlflowException as error:
                if error.error_code != "RESOURCE_ALREADY_EXISTS":  # another process was first
                    raise
            found = self.client.get_experiment_by_name(experiment)
        self.experiment_id = found.experiment_id if found else ""

    def runs(self, condition: str) -> Iterator[Any]:
        """Yield matching runs, the latest first."""
        if self.experiment_id:
            yield from iter_pages(
                partial(self.client.search_runs, [self.experiment_id], condition, max_results=100)
            )

    def run_for(self, own_id: str, name: str, created: datetime) -> Any:
        """Find or create a folder's one run. It is tagged as it is created, so no kill leaves two."""
        key = own_id if own_id.isalnum() else digest(own_id)
        with store_lock(key):
            return next(self.runs(f"tags.`leadline.id` = '{key}'"), None) or self.client.create_run(
                self.experiment_id, milliseconds(created), {"leadline.id": key}, name[:250]
            )


def milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def iter_pages(search: Callable[..., Any]) -> Iterator[Any]:
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


@contextmanager
def unless_forbidden() -> Iterator[None]:
    """Tidying up is left undone for a user who may edit but not delete."""
    try:
        yield
    except MlflowException as error:
        if error.get_http_status_code() != HTTPStatus.FORBIDDEN:
            raise


def store_lock(name: str) -> FileLock:
    return FileLock(cache_folder("locks") / digest(name), timeout=_LOCK_WAIT_S)


def _create_database(file: Path) -> None:
    """Migrate a draft and rename it: MLflow's migration survives neither a kill nor a second process."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{file.name}.draft")
    with store_lock(str(file)):
        if file.exists() and file.stat().st_size:
            return
        for leftover in (draft, Path(f"{draft}-journal")):
            leftover.unlink(missing_ok=True)
        client = MlflowClient(resolve_uri(f"sqlite:///{quote(str(draft))}"))
        client._tracking_client.store.engine.dispose()
        draft.replace(file)
