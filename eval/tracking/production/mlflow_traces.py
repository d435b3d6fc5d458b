"""MLflow's traces with their assessments, from a tracking store or from an export."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from leadline.agent.common.files.cells import cell_text
from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.records import Json
from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.eval.tracking.address import database_file, explain_tracking_errors, resolve_uri
from leadline.eval.tracking.production.exchange import (
    Exchange,
    Feedback,
    find_pages,
    find_questions,
    find_response,
    find_tool_pages,
    find_web_pages,
)

_PARTS = ("Type", "Inputs", "Outputs")
_MODELS = ("CHAT_MODEL", "LLM")


def read_store(uri: str, experiment: str | None, *, unrated: bool = False) -> Iterator[Exchange]:
    """Read one experiment or all. Spans are fetched only for traces with feedback, unless `unrated`."""
    uri = resolve_uri(uri)
    with explain_tracking_errors(uri):
        _check_is_store(uri)
        from leadline.eval.tracking.library import MlflowClient, TracingClient
        from leadline.eval.tracking.store import iter_pages

        names = {
            found.experiment_id: found.name for found in iter_pages(MlflowClient(uri).search_experiments)
        }
        chosen = [key for key, name in names.items() if experiment in (None, name, key)]
        if not chosen:
            raise InputError(
                f"MLflow has no experiment {experiment!r}. It has {quote_names(names.values())}."
            )
        client = TracingClient(uri)
        search = partial(client.search_traces, locations=chosen, include_spans=False, max_results=500)
        for info in (trace.info for trace in iter_pages(search)):
            if not any(tag.startswith("leadline.") for tag in (*info.tags, *info.trace_metadata)):
                if unrated or any(assessment.feedback for assessment in info.assessments):
                    yield read_trace(client.get_trace(info.trace_id).to_dict())
                else:
                    yield Exchange(info.trace_id)


def _check_is_store(uri: str) -> None:
    """MLflow would create a missing file, and add its tables to an application's own database."""
    from sqlalchemy import NullPool, create_engine, inspect

    if (file := database_file(uri)) and not file.is_file():
        raise InputError(f"{file} does not exist. Check the path.")
    if not uri.startswith(("http://", "https://", "arn:")) and not inspect(
        create_engine(uri, poolclass=NullPool)
    ).has_table("trace_info"):
        raise InputError(
            f"{file or conceal(uri)} is not an MLflow store with traces. Export a table of feedback as CSV."
        )


def read_trace(trace: Json) -> Exchange:
    """Read what `Trace.to_dict` gives."""
    info = trace["info"]
    exchange = Exchange(info.get("trace_id") or info["request_id"])
    for assessment in info.get("assessments") or ():
        if assessment.get("valid") is not False:  # or another has overridden it
            _add_assessment(exchange, assessment)
    spans = (trace.get("data") or {}).get("spans") or []
    spans = sorted(
        spans, key=lambda span: (bool(span.get("parent_span_id")), span.get("start_time_unix_nano", 0))
    )
    read = [[_decode(span["attributes"].get(f"mlflow.span{part}")) for part in _PARTS] for span in spans]
    stored = info.get("trace_metadata") or {}  # a long one is cut, and then does not decode
    _, inputs, outputs = read[0] if read else [_decode(stored.get(f"mlflow.trace{part}")) for part in _PARTS]
    inner = (given for kind, given, _ in read if kind in ("AGENT", "CHAIN", *_MODELS))
    exchange.questions = next(filter(None, map(find_questions, (inputs, *inner))), [])
    exchange.response = find_response(outputs)
    for kind, given, found in read:
        if kind == "RETRIEVER":
            exchange.pages += find_pages(found)
        elif kind == "TOOL":
            exchange.pages += find_web_pages(found)
        elif kind in _MODELS:
            exchange.pages += find_tool_pages(given)
    return exchange


def _add_assessment(exchange: Exchange, assessment: Json) -> None:
    name = assessment.get("assessment_name") or assessment["name"]
    if expectation := assessment.get("expectation"):
        serialized = expectation.get("serialized_value")
        exchange.expectations[name] = _decode(serialized["value"]) if serialized else expectation.get("value")
    elif (value := (assessment.get("feedback") or {}).get("value")) is not None:  # a failed judge has none
        comment = cell_text(assessment.get("rationale") or (assessment.get("metadata") or {}).get("comment"))
        is_human = (assessment.get("source") or {}).get("source_type") == "HUMAN"
        parts = value if isinstance(value, dict) else {"": value}
        exchange.feedback += [
            Feedback(f"{name}.{part}".rstrip("."), cell_text(each), comment, is_human=is_human)
            for part, each in parts.items()
        ]


def _decode(text: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(text)
    return None if isinstance(text, str) else text
