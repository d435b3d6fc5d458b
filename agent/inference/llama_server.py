"""An OpenAI-compatible server for local weights, on 127.0.0.1, that cannot outlive Leadline.

llama.cpp runs in a child process, so that its crashes, output and signal handlers are not ours.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

import orjson

from leadline.agent.errors import InputError
from leadline.agent.inference.gguf_weights import Weights
from leadline.agent.inference.threads import model_threads

_CHILD = Path(__file__).with_name("llama_process.py")
_TUNING = {
    # By default a waiting thread spins 30 times as long, which starves its partner whenever a core is busy.
    "GOMP_SPINCOUNT": "10000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # every token reads all the weights, so large pages pay
}


class EmbeddedServer:
    def __init__(self, weights: Weights, context_tokens: int, slots: int, threads: int | None = None) -> None:
        """Return once the model is loaded. Each of the `slots` has all of `context_tokens`."""
        self.api_key = secrets.token_urlsafe(24)
        settings = {
            "path": str(weights.path),
            "name": weights.path.stem,
            "api_key": self.api_key,
            "context_tokens": context_tokens,
            "slots": slots,
            "threads": threads or model_threads(),
        }
        with tempfile.TemporaryFile() as log:
            # -P keeps the user's files off the import path. In a session of its own the child misses
            # Ctrl-C, so calls in flight do not fail while the run is being saved.
            child = subprocess.Popen(
                [sys.executable, "-P", _CHILD],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                env={**_TUNING, **os.environ},
                start_new_session=True,
            )
            self._stop = weakref.finalize(self, _stop, child)
            assert child.stdin and child.stdout
            try:
                child.stdin.write(orjson.dumps(settings) + b"\n")
                address = child.stdout.read().decode()
                if not address:
                    child.wait()
                    log.seek(0)
                    raise _start_error(weights.path, log.read().decode(errors="replace"))
            except BaseException:
                self.close()
                raise
        self.base_url = f"{address}/v1"

    def close(self) -> None:
        self._stop()


def _stop(child: subprocess.Popen[bytes]) -> None:
    with child:
        child.kill()


def _start_error(path: Path, log: str) -> InputError:
    if "libgomp" in log:
        return InputError(
            "The embedded model needs the OpenMP library, which is missing. "
            "Install it with `apt-get install libgomp1` or `dnf install libgomp`."
        )
    lines = log.strip().splitlines() or ["it stopped without a message"]
    cause = next((line for line in lines if "error" in line.lower()), lines[-1])
    return InputError(
        f"llama.cpp could not load {path}: {cause!r}. Check that the file is whole and fits in memory."
    )
