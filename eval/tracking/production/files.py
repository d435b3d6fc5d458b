"""Tells a file of traces from other files of rows, and reads it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.errors import InputError
from leadline.eval.tracking.production.exchange import Exchange
from leadline.eval.tracking.production.mlflow_traces import read_trace
from leadline.eval.tracking.production.otel_traces import SpanCollector

_COLUMNS = Columns(dict.fromkeys(("info", "trace", "resourceSpans", "resourceLogs", "attributes"), ()))


def holds_traces(path: Path) -> bool:
    with suppress(InputError):  # the reader of logs says what is wrong with it
        for row in read_rows(path, _COLUMNS):
            return _find_mlflow_trace(row) is not None or _is_otel(row)
    return False


def read_trace_files(paths: Sequence[Path]) -> Iterator[Exchange]:
    spans = SpanCollector()
    where = ""
    try:
        for row in (row for path in paths for row in read_rows(path, _COLUMNS)):
            where = row.where
            if trace := _find_mlflow_trace(row):
                yield read_trace(trace)
            elif _is_otel(row):
                spans.add({**row.others, **row.values})
            elif row.others.keys().isdisjoint(("resource_metrics", "resourceMetrics")):
                raise row.error("it is no trace, span or event, as the first row is. Remove it.")
        where = ", ".join(map(str, paths))
        yield from spans.list_exchanges()
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{where} is not a trace as MLflow or OpenTelemetry writes one ({type(error).__name__}: {error}). "
            "Export it again, with all its fields."
        ) from None


def _find_mlflow_trace(row: InputRow) -> dict[str, object] | None:
    """The table of `mlflow.search_traces` has each one in its `trace` column."""
    trace = row.data("trace") if "trace" in row.values else {**row.others, **row.values}
    info = trace.get("info") if isinstance(trace, dict) else None
    is_trace = isinstance(info, dict) and not info.keys().isdisjoint(("trace_id", "request_id"))
    return trace if is_trace and isinstance(trace, dict) else None


def _is_otel(row: InputRow) -> bool:
    has_ids = not row.others.keys().isdisjoint(("context", "trace_id", "traceId"))
    is_signal = has_ids and "attributes" in row.values and not row.others.keys().isdisjoint(("name", "body"))
    return is_signal or not row.values.keys().isdisjoint(("resourceSpans", "resourceLogs"))
