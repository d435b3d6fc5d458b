"""Logs a run or sweep to MLflow from another process, so that tracking can neither slow it nor break it."""

import json
import logging
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.eval.config.settings import Tracking
from leadline.eval.tracking.address import database_file, resolve_uri

_QUIET_S = 3.0

_log = logging.getLogger(__name__)


@contextmanager
def track(path: Path, tracking: Tracking) -> Iterator[None]:
    """Start logging, and wait for it when the block ends. A failure gives one warning, as soon as it is known."""
    child = None
    if tracking.enabled:
        try:
            child = _Child(path, tracking)
        except (InputError, OSError) as error:
            _warn(path, str(error))
    try:
        yield
        if child:
            child.finish()
    finally:
        if child:
            child.close()


class _Child:
    def __init__(self, path: Path, tracking: Tracking) -> None:
        self._path = path
        self._has_warned = False
        self._is_abandoned = False
        self._uri = resolve_uri(tracking.uri)
        job = tracking.model_dump() | {"path": str(path.absolute()), "uri": self._uri}
        self._process = subprocess.Popen(
            # With -P, the user's files shadow no module.
            [sys.executable, "-P", "-m", "leadline.eval.tracking.child"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # it outlives Ctrl-C, to log what was done
        )
        self._send(json.dumps(job))  # not as an argument, where the process list would show a password
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    def finish(self) -> None:
        self._send("")
        self._listener.join(_QUIET_S * (10 if database_file(self._uri) else 1))
        if self._listener.is_alive():
            _log.warning(
                "Waiting for MLflow at %s. The results are stored: after Ctrl-C, `leadline log` does the rest.",
                conceal(self._uri),
            )
        self._listener.join()

    def close(self) -> None:
        self._is_abandoned = True
        self._process.kill()
        self._listener.join()
        self._process.communicate()

    def _send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the listener reports its death
            self._process.stdin.write(f"{line}\n".encode())

    def _listen(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            self._fail(line.decode().strip())
        if (code := self._process.wait()) and not self._is_abandoned:
            self._fail(f"The process that logs to MLflow ended with code {code}.")

    def _fail(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            _warn(self._path, cause)


def _warn(path: Path, cause: str) -> None:
    _log.warning("%s No result is lost. To log it later: leadline log %s", cause, shlex.quote(str(path)))
