"""MLflow itself, set up before its first import to be quiet, to stay off the internet and to give up soon."""

import logging
import os

from leadline.eval.tracking.address import TIMEOUT_S

os.environ.update(
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",  # or storing a span fetches a price list
    MLFLOW_DISABLE_AGENT_HINT="true",
    MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true",
    MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR="false",
)
# Logging can be repeated at any time, whereas a retried request could create a run twice.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", str(TIMEOUT_S))
os.environ.setdefault("PGCONNECT_TIMEOUT", str(TIMEOUT_S))

from mlflow import MlflowClient, entities
from mlflow.exceptions import MlflowException
from mlflow.tracing.client import TracingClient

for _name in ("mlflow", "alembic"):  # their messages may hold the URI's password
    logging.getLogger(_name).setLevel(logging.CRITICAL)

__all__ = ["MlflowClient", "MlflowException", "TracingClient", "entities"]
