"""Logs a folder whose run is over."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from leadline.agent.errors import InputError
from leadline.eval.config.errors import explain
from leadline.eval.config.settings import Tracking
from leadline.eval.store.sweep import runs_at
from leadline.eval.store.trust import in_workdir, is_own
from leadline.eval.tracking.address import Link, explain_tracking_errors, resolve_uri, restore_uri


def log_folder(path: Path, changes: dict[str, Any] | None = None) -> Link:
    """`changes` are `tracking` settings. The rest are the run's, if it was made here."""
    folders = runs_at(path)
    if any(folder.is_running for folder in folders):
        raise InputError(f"{path} is still running. Log it when it has ended.")
    changes = changes or {}
    first = folders[0]
    stored = first.info.settings.get("tracking", {}) if is_own(first.info) else {}
    tracking = parse_tracking(stored | changes)
    with nullcontext() if "uri" in changes else in_workdir(first):
        uri = resolve_uri(tracking.uri) if "uri" in changes else restore_uri(tracking.uri)
    with explain_tracking_errors(uri):
        from leadline.eval.tracking.mirror import Mirror

        return Mirror(path, uri, tracking.experiment, tracking.traces).log_all()


def parse_tracking(values: dict[str, Any]) -> Tracking:
    try:
        return Tracking.model_validate(values)
    except ValidationError as error:
        raise InputError(explain(error, Tracking, values)) from None
