"""A real tracking server that answers some requests as MLflow's own authentication does."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.tracking import Logged

pytestmark = pytest.mark.services

SERVER = """
import sys, uvicorn
from pathlib import Path
from mlflow.server.fastapi_app import app
from starlette.responses import PlainTextResponse

async def guarded(scope, receive, send):
    is_forbidden = Path("forbidden").read_text() in scope.get("path", "")
    if is_forbidden:
        Path("refused").touch()
    await (PlainTextResponse("Permission denied", 403) if is_forbidden else app)(scope, receive, send)

uvicorn.run(guarded, fd=int(sys.argv[1]), log_level="error")
"""


@pytest.fixture
def uri(leadline, migrated, monkeypatch):
    monkeypatch.setenv(
        "MLFLOW_HTTP_REQUEST_TIMEOUT", "120"
    )  # the first request waits for the server to start
    shutil.copyfile(migrated, "server.db")
    Path("forbidden").write_text("delete")
    environment = os.environ | {
        "_MLFLOW_SERVER_FILE_STORE": "sqlite:///server.db",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": str(Path("artifacts").resolve()),
    }
    with socket.create_server(("127.0.0.1", 0)) as port:
        command = [sys.executable, "-c", SERVER, str(port.fileno())]
        with subprocess.Popen(command, env=environment, pass_fds=[port.fileno()]) as process:
            yield f"http://127.0.0.1:{port.getsockname()[1]}"
            process.kill()


def test_figures_arrive_and_the_run_ends_whatever_else_is_forbidden(make_run, leadline, uri):
    make_run("run")
    Path("forbidden").write_text("traces")
    assert leadline("log", "run", f"tracking.uri={uri}").code == 1
    (run,) = Logged(uri).runs()
    assert run.info.status == "FINISHED" and "citation_accuracy" in run.data.metrics

    Path("refused").unlink()
    Path("forbidden").write_text("delete")
    for traces in (2, 1):
        outcome = leadline("log", "run", f"tracking.uri={uri}", f"tracking.traces={traces}")
        assert outcome.code == 0, outcome.err
    assert Path("refused").exists() and len(Logged(uri).traces()) == 2
