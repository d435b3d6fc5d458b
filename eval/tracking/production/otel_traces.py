"""OpenTelemetry's GenAI spans and events, as OTLP JSON or as the Python SDK prints them."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from leadline.agent.common.files.cells import cell_data, cell_text
from leadline.agent.common.records import Json
from leadline.agent.search.base import Page
from leadline.eval.tracking.production.exchange import (
    Exchange,
    Feedback,
    find_pages,
    find_questions,
    find_response,
    find_tool_pages,
    find_web_pages,
)

_EVALUATION = "gen_ai.evaluation."
_RESPONSE_ID = "gen_ai.response.id"
_OPENINFERENCE_KIND = "openinference.span.kind"
# The conventions have no attribute for a user's rating, so applications make up their own.
_OWN_RATING = re.compile(r"(?:.*[._])?(?:feedback(?:[._](?:score|value))?|rating|thumbs(?:_up)?)")
_OWN_COMMENT = re.compile(r".*(?:feedback|rating|user)[._](?:comment|text|reason)")


class _Signal(NamedTuple):
    """A span, one of its events, or a log record."""

    trace: str
    order: tuple[bool, str]  # the root first, and then by time
    name: str
    attributes: Json
    links: tuple[str, ...] = ()


class SpanCollector:
    """The spans and events of a trace may lie in several files, in any order."""

    def __init__(self) -> None:
        self._traces: defaultdict[str, list[_Signal]] = defaultdict(list)

    def add(self, document: Json) -> None:
        for record in _list_records(document):
            for signal in _read_signals(record):
                self._traces[signal.trace].append(signal)

    def list_exchanges(self) -> list[Exchange]:
        exchanges = {trace: _read_exchange(trace, signals) for trace, signals in self._traces.items()}
        asked = {trace for trace, exchange in exchanges.items() if exchange.questions}
        responses: defaultdict[str, set[str]] = defaultdict(set)
        for trace in asked:
            for signal in self._traces[trace]:
                if response := signal.attributes.get(_RESPONSE_ID):
                    responses[response].add(trace)
        for trace, signals in self._traces.items():
            for signal in signals:
                # Feedback comes later, often in a trace of its own that links to the rated one or names its
                # response. Some servers give every response the same id, which then names nothing.
                answered = responses.get(signal.attributes.get(_RESPONSE_ID, ""), set())
                named = (trace, *signal.links, *(answered if len(answered) == 1 else ()))
                rated = next((each for each in named if each in asked), trace)
                exchanges[rated].feedback += _read_feedback(signal)
        return [exchange for exchange in exchanges.values() if exchange.questions or exchange.feedback]


def _list_records(document: Json) -> Iterator[Json]:
    resources = [*(document.get("resourceSpans") or ()), *(document.get("resourceLogs") or ())]
    for resource in resources:
        for scope in (*resource.get("scopeSpans", ()), *resource.get("scopeLogs", ())):
            yield from (*scope.get("spans", ()), *scope.get("logRecords", ()))
    if "attributes" in document:
        yield document


def _read_signals(record: Json) -> Iterator[_Signal]:
    trace, attributes = _read_trace_id(record), _read_attributes(record)
    start = record.get("startTimeUnixNano") or record.get("start_time")
    time = start or record.get("timeUnixNano") or record.get("timestamp") or ""
    order = (not start or bool(record.get("parentSpanId") or record.get("parent_id")), str(time))
    name = (
        record.get("name")
        or record.get("eventName")
        or record.get("event_name")
        or attributes.get("event.name")
    )
    if isinstance(body := cell_data(_read_value(record.get("body"))), dict):
        attributes = body | attributes
    links = tuple(map(_read_trace_id, record.get("links") or ()))
    yield _Signal(trace, order, name or "", attributes, links)
    for event in record.get("events") or ():
        yield _Signal(trace, order, event.get("name", ""), _read_attributes(event), links)


def _read_trace_id(record: Json) -> str:
    text: str = record.get("traceId") or (record.get("context") or record).get("trace_id") or ""
    # OTLP writes hex, and protobuf's own JSON writer base64.
    return base64.b64decode(text).hex() if text.endswith("==") else text.lower().removeprefix("0x")


def _read_attributes(record: Json) -> Json:
    given = record.get("attributes") or {}
    return (
        given if isinstance(given, dict) else {pair["key"]: _read_value(pair.get("value")) for pair in given}
    )


def _read_value(value: Any) -> Any:
    """OTLP wraps each value in the name of its type."""
    if not (isinstance(value, dict) and len(value) == 1 and next(iter(value)).endswith("Value")):
        return value
    ((kind, inner),) = value.items()
    if kind == "arrayValue":
        return list(map(_read_value, inner.get("values", ())))
    return _read_attributes({"attributes": inner.get("values")}) if kind == "kvlistValue" else inner


def _read_exchange(trace: str, signals: list[_Signal]) -> Exchange:
    signals = sorted(signals, key=lambda signal: signal.order)
    asked = (find_questions(_read_messages(signal, "input", "prompt")) for signal in signals)
    questions = next(filter(None, asked), None)
    if not questions:  # before version 1.37 each message was an event, repeated for every call
        events = (
            signal.attributes.get("content") for signal in signals if signal.name == "gen_ai.user.message"
        )
        questions = list(
            dict.fromkeys(find_questions([{"role": "user", "content": text} for text in events]))
        )
    said = [
        find_response(
            signal.attributes
            if signal.name == "gen_ai.choice"
            else _read_messages(signal, "output", "completion")
        )
        for signal in signals
    ]
    return Exchange(
        trace,
        questions=questions,
        response=next(filter(None, [*([] if signals[0].order[0] else said[:1]), *reversed(said)]), ""),
        pages=[page for signal in signals for page in _read_pages(signal)],
    )


def _read_pages(signal: _Signal) -> Iterator[Page]:
    attributes = signal.attributes
    documents = attributes.get("gen_ai.retrieval.documents")
    yield from find_pages(documents or _read_numbered(attributes, "retrieval.documents"))
    yield from find_tool_pages(_read_messages(signal, "input", "prompt"))
    yield from find_web_pages(attributes.get("gen_ai.tool.call.result"))
    if signal.name == "gen_ai.tool.message":
        yield from find_web_pages(attributes.get("content"))
    elif attributes.get(_OPENINFERENCE_KIND) == "TOOL":
        yield from find_web_pages(attributes.get("output.value"))


def _read_messages(signal: _Signal, side: str, older_name: str) -> Any:
    attributes = signal.attributes
    if given := attributes.get(f"gen_ai.{side}.messages") or attributes.get(f"gen_ai.{older_name}"):
        return cell_data(given)
    if attributes.get(_OPENINFERENCE_KIND) in ("AGENT", "CHAIN", "LLM"):
        return cell_data(attributes.get(f"{side}.value"))
    return _read_numbered(attributes, f"gen_ai.{older_name}")


def _read_numbered(attributes: Json, prefix: str) -> list[Json]:
    """OpenLLMetry and OpenInference flatten a list, as in `gen_ai.prompt.0.role`."""
    items: defaultdict[int, Json] = defaultdict(dict)
    for key, value in attributes.items():
        if found := re.fullmatch(rf"{prefix}\.(\d+)\.(?:document\.)?(\w+)", key):
            items[int(found[1])][found[2]] = value
    return [items[number] for number in sorted(items)]


def _read_feedback(signal: _Signal) -> list[Feedback]:
    attributes = signal.attributes
    name, value, comment, label = (
        cell_text(attributes.get(_EVALUATION + part))
        for part in ("name", "score.value", "explanation", "score.label")
    )
    if value or label:
        return [Feedback(name or "evaluation", value or label, comment, label)]
    if "feedback" in signal.name.lower():  # its attributes need no prefix
        attributes = {
            key if "." in key or "feedback" in key else f"feedback.{key}": item
            for key, item in attributes.items()
        }
    comment = next((cell_text(item) for key, item in attributes.items() if _OWN_COMMENT.fullmatch(key)), "")
    return [
        Feedback(key, cell_text(item), comment, is_human=True)
        for key, item in attributes.items()
        if _OWN_RATING.fullmatch(key)
    ]
