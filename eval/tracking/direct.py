"""Adds a few tags and files to a run without importing MLflow, which takes longer than a whole gate.

Each function returns False where the store is not set up in the plain way, and so needs MLflow's own client.
"""

import os
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from leadline.eval.tracking.address import TIMEOUT_S, database_file

_PROXIED = "mlflow-artifacts:/"
# The others choose certificates, workspaces or ways to sign in.
_PLAIN_VARIABLES = {f"MLFLOW_TRACKING_{name}" for name in ("URI", "TOKEN", "USERNAME", "PASSWORD")}


def add_directly(uri: str, run_id: str, tags: dict[str, str], files: Sequence[Path]) -> bool:
    if database := database_file(uri):
        return _add_to_file(database, run_id, tags, files)
    variables = {name for name in os.environ if name.startswith(("MLFLOW_TRACKING_", "MLFLOW_WORKSPACE"))}
    if uri.startswith("https://"):  # MLflow's client reads these, and ours does not
        variables |= os.environ.keys() & {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
    is_plain = uri.startswith(("http://", "https://")) and variables <= _PLAIN_VARIABLES
    return is_plain and _add_to_server(uri, run_id, tags, files)


def _add_to_file(database: Path, run_id: str, tags: dict[str, str], files: Sequence[Path]) -> bool:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", timeout=TIMEOUT_S, uri=True)) as db, db:
        row = db.execute("SELECT artifact_uri FROM runs WHERE run_uuid = ?", (run_id,)).fetchone()
        if not row or not row[0].startswith("file:"):
            return False
        artifacts = Path(url2pathname(urlsplit(row[0]).path))
        artifacts.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, artifacts / file.name)
        rows = [(key, value, run_id) for key, value in tags.items()]
        db.executemany("INSERT OR REPLACE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)", rows)
    return True


def _add_to_server(uri: str, run_id: str, tags: dict[str, str], files: Sequence[Path]) -> bool:
    import httpx2

    user, password, token = (
        os.environ.get(f"MLFLOW_TRACKING_{name}") for name in ("USERNAME", "PASSWORD", "TOKEN")
    )
    with httpx2.Client(
        base_url=f"{uri.rstrip('/')}/api/2.0",
        auth=(user, password) if user and password else None,
        headers={"Authorization": f"Bearer {token}"} if token else None,
        timeout=TIMEOUT_S,
    ) as http:
        found = http.get("mlflow/runs/get", params={"run_id": run_id})
        location = found.json()["run"]["info"]["artifact_uri"] if found.is_success else ""
        if not location.startswith(_PROXIED) or urlsplit(location).netloc:
            return False
        folder = f"mlflow-artifacts/artifacts{urlsplit(location).path}"
        if not all(http.put(f"{folder}/{file.name}", content=file.read_bytes()).is_success for file in files):
            return False
        batch = {"run_id": run_id, "tags": [{"key": key, "value": value} for key, value in tags.items()]}
        return http.post("mlflow/runs/log-batch", json=batch).is_success
