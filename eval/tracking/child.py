"""The process that imports MLflow and opens the store while the agent works.

It reads one line with its job, and one more when the work is done. It answers with a line for each failure,
and lives no longer than its standard input, which the operating system closes however the parent ends.
"""

import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import orjson

from leadline.agent.errors import LeadlineError
from leadline.eval.tracking.address import explain_tracking_errors

_NICENESS = 5
_POLL_S = 5.0
_WORTH_RETRYING_S = 30.0
# MLflow imports these where it finds them, for model flavours and error pages, at twice the time and memory.
_UNUSED = ("pandas", "numpy", "scipy", "pyarrow", "sklearn", "matplotlib", "datasets", "torch", "pygments")


def follow_parent(done: threading.Event) -> None:
    while os.read(0, 1):
        done.set()
    os._exit(1)


@contextmanager
def importing_lightly() -> Iterator[None]:
    gc.disable()  # imports make no garbage
    sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in _UNUSED:
            del sys.modules[name]
        gc.freeze()
        gc.enable()


def serve(path: Path, uri: str, experiment: str, traces: int, done: threading.Event, answers: TextIO) -> bool:
    mirror = None
    try:
        with explain_tracking_errors(uri), importing_lightly():
            from leadline.eval.tracking.mirror import Mirror

            mirror = Mirror(path, uri, experiment, traces)
    except LeadlineError as error:
        print(error, file=answers, flush=True)
        failed_at = time.monotonic()
        done.wait()
        if time.monotonic() - failed_at < _WORTH_RETRYING_S:
            return False
    while mirror and not done.wait(_POLL_S):
        try:
            mirror.log_so_far()
        except Exception:  # the last pass tries again, and reports
            done.wait()
    try:
        with explain_tracking_errors(uri):
            (mirror or Mirror(path, uri, experiment, traces)).log_all()
    except LeadlineError as error:
        print(error, file=answers, flush=True)
        return False
    return True


def main() -> None:
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
    job = orjson.loads(open(0, "rb", buffering=0, closefd=False).readline())  # noqa: SIM115
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    done = threading.Event()
    threading.Thread(target=follow_parent, args=[done], daemon=True).start()
    logged = serve(Path(job["path"]), job["uri"], job["experiment"], job["traces"], done, answers)
    os._exit(0 if logged else 1)  # unloading MLflow takes half a second


if __name__ == "__main__":
    main()
