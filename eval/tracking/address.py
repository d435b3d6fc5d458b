"""Which MLflow store a run goes to, and the note of that in its folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from leadline.agent.common.records import Record
from leadline.agent.common.secrets import HIDDEN, conceal
from leadline.agent.errors import InputError, LeadlineError, StorageError
from leadline.eval.store.files import read_json, write_json
from leadline.eval.store.provenance import sign_settings

LINK_FILE = "mlflow.json"
TIMEOUT_S = 10
_VARIABLE = "MLFLOW_TRACKING_URI"
_SQLITE = "sqlite:///"
_LONGEST_CAUSE = 240


class TrackingError(LeadlineError):
    """MLflow could not be reached, or refused."""


def resolve_uri(uri: str | None) -> str:
    """Return the store's URI, in a form that means the same in any working folder."""
    uri = (uri or os.environ.get(_VARIABLE) or f"{_SQLITE}mlflow.db").strip()
    shown = conceal(uri)
    if file := database_file(uri):
        path = str(file.expanduser().resolve()).replace("%", "%25").replace("?", "%3F")
        return _SQLITE + path + "".join(uri.partition("?")[1:])
    if uri.partition(":")[0].lower() in ("databricks", "databricks-uc"):
        raise InputError(
            f"{shown} cannot be used: Databricks stores experiments and traces in a way of its own. "
            "Give tracking.uri=http://HOST:PORT or tracking.uri=sqlite:///FILE."
        )
    if uri.startswith(("sqlite:", "file:")) or not ("://" in uri or uri.startswith("arn:")):
        raise InputError(
            f"{shown} is not an MLflow store. Give tracking.uri=http://HOST:PORT or tracking.uri=sqlite:///FILE."
        )
    return uri


def restore_uri(stored: str | None) -> str:
    """Resolve a stored URI, taking its hidden password from the environment."""
    if stored and HIDDEN in stored:
        if conceal(os.environ.get(_VARIABLE)) != stored:
            raise InputError(f"The secret in {stored} is not stored. Give the whole URI in {_VARIABLE}.")
        stored = None
    return resolve_uri(stored)


def database_file(uri: str) -> Path | None:
    name = unquote(uri.removeprefix(_SQLITE).partition("?")[0])
    return Path(name) if uri.startswith(_SQLITE) and name not in ("", ":memory:") else None


@contextmanager
def explain_tracking_errors(uri: str) -> Iterator[None]:
    """Turn whatever MLflow, its HTTP client or a database driver raises into one short sentence."""
    try:
        yield
    except LeadlineError:
        raise
    except Exception as error:
        cause: BaseException = error
        while deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        told = cause if isinstance(cause, OSError) else error
        text = " ".join(conceal(str(told)).split())[:_LONGEST_CAUSE].rstrip(".") or type(told).__name__
        raise TrackingError(f"MLflow at {conceal(uri)} failed: {text}.") from None


class Link(Record):
    """mlflow.json: where a run or sweep was last logged."""

    uri: str  # with no secret
    experiment_id: str
    run_id: str
    url: str | None = None  # its page, where the store is a server
    seal: str = ""

    @classmethod
    def to(cls, uri: str, experiment_id: str, run_id: str) -> Self:
        url = None
        if uri.startswith(("http://", "https://")):
            parts = urlsplit(uri)
            site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
            url = f"{site}/#/experiments/{experiment_id}/runs/{run_id}"
        uri = conceal(uri)
        return cls(uri=uri, experiment_id=experiment_id, run_id=run_id, url=url, seal=_sign_link(uri, run_id))

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Ignore a link that was written elsewhere: following it could send credentials to a stranger."""
        with suppress(InputError):
            link = read_json(folder / LINK_FILE, cls)
            if link.seal == _sign_link(link.uri, link.run_id):
                return link
        return None

    def write(self, folder: Path) -> None:
        with suppress(StorageError):  # a read-only folder can still be logged
            write_json(folder / LINK_FILE, self)


def _sign_link(uri: str, run_id: str) -> str:
    return sign_settings({"uri": uri}, (run_id,), "")
