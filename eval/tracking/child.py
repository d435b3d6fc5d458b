"""The process that imports MLflow and opens the store while the agent works.

It reads one line with its job, and one more when the work is done. It answers with a line for each failure,
and lives no longer than its standard input, which the operating system closes however the parent ends.
"""

import gc
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import orjson

from leadline.agent.errors import LeadlineError
from leadline.eval.tracking.address import explain_tracking_errors

_NICENESS = 5
_POLL_S = 5.0
_WORTH_RETRYING_S = 30.0


def follow_parent(done: threading.Event) -> None:
    while os.read(0, 1):
        done.set()
    os._exit(1)


def serve(path: Path, uri: str, experiment: str, traces: int, done: threading.Event, answers: TextIO) -> bool:
    mirror = None
    gc.disable()  # imports make no garbage
    try:
        with explain_tracking_errors(uri):
            from leadline.eval.tracking.mirror import Mirror

            mirror = Mirror(path, uri, experiment, traces)
    except LeadlineError as error:
        print(error, file=answers, flush=True)
        failed_at = time.monotonic()
        done.wait()
        if time.monotonic() - failed_at < _WORTH_RETRYING_S:
            return False
    gc.freeze()
    gc.enable()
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
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # MLflow imports NumPy, whose idle threads would spin
    job = orjson.loads(open(0, "rb", buffering=0, closefd=False).readline())  # noqa: SIM115
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    done = threading.Event()
    threading.Thread(target=follow_parent, args=[done], daemon=True).start()
    logged = serve(Path(job["path"]), job["uri"], job["experiment"], job["traces"], done, answers)
    os._exit(0 if logged else 1)  # unloading MLflow takes half a second


if __name__ == "__main__":
    main()
