"""One task's trace from the journal, as MLflow's spans."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import orjson

from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Fault, Span
from leadline.eval.store.records import Result
from leadline.eval.tracking.library import entities

_TYPES = {"step": "CHAIN", "model": "CHAT_MODEL", "tool": "TOOL", "note": "UNKNOWN"}
_ROOT = 1
_FIGURES = ("role", "step", "lane", "fault", "reused", "injected", "retries", "served_model", "model_seconds")


def token_usage(spans: list[Span], journal: Journal) -> dict[str, int]:
    answers = (journal.answer(span.call) or {} for span in spans if span.kind == "model")
    return _usage([usage for answer in answers for usage in answer.get("usages", ())])


def convert_spans(
    trace_id: str, question: str, result: Result, started: datetime, spans: list[Span], journal: Journal
) -> Iterator[Any]:
    """Yield the task's span, and then its steps, each over the calls that ran inside it."""
    origin_ns = round(started.timestamp() * 1e6) * 1000

    def build(number: int, parent: int | None, span: Span, attributes: dict[str, Any]) -> Any:
        attributes["mlflow.traceRequestId"] = trace_id
        return entities.Span.from_dict(
            {
                "trace_id": trace_id,
                "span_id": f"{number:016x}",
                "parent_span_id": parent and f"{parent:016x}",
                "name": _name(span)[:200],
                "start_time_unix_nano": origin_ns + int(span.start_s * 1e9),
                "end_time_unix_nano": origin_ns + int(span.end_s * 1e9),
                "status": {"code": "ERROR" if span.fault else "OK", "message": span.error},
                "attributes": {key: orjson.dumps(value).decode() for key, value in attributes.items()},
            }
        )

    fault: Fault | None = None if result.status == "ok" else "error"
    whole = Span("note", result.task_id, end_s=duration_s(result, spans), fault=fault, error=result.error)
    texts = {"mlflow.spanInputs": {"question": question}, "mlflow.spanOutputs": result.report or result.error}
    yield build(_ROOT, None, whole, {"mlflow.spanType": "AGENT", **texts})

    steps = {span.step: (number, span) for number, span in enumerate(spans, _ROOT + 1) if span.kind == "step"}
    for number, span in enumerate(spans, _ROOT + 1):
        parent, step = steps.get(span.step, (_ROOT, span))
        is_inside = step is not span and step.start_s <= span.start_s and span.end_s <= step.end_s
        yield build(number, parent if is_inside else _ROOT, span, _attributes(span, journal))


def duration_s(result: Result, spans: list[Span]) -> float:
    return max([result.latency_s or 0.0, *(span.end_s for span in spans)])


def _name(span: Span) -> str:
    if span.kind == "step":
        return f"step {span.step}: {span.name}"  # a failure names its step by this number
    return f"{span.role}: {span.name}" if span.kind == "model" else span.name


def _attributes(span: Span, journal: Journal) -> dict[str, Any]:
    attributes = {name: value for name in _FIGURES if (value := getattr(span, name))}
    attributes |= {"mlflow.spanType": _TYPES[span.kind], "mlflow.spanInputs": span.detail}
    answer = journal.answer(span.call) if span.call else None
    if span.kind == "model" and answer and "message" in answer:
        choice = {"index": 0, "message": answer["message"], "finish_reason": answer.get("finish_reason")}
        attributes |= {
            "mlflow.spanInputs": journal.request(span.call),
            "mlflow.spanOutputs": {"choices": [choice]},
            "mlflow.message.format": "openai",
            "mlflow.chat.tokenUsage": _usage(answer["usages"]),
        }
        if span.cost_usd is not None:  # given only the model, MLflow would guess a price
            attributes |= {
                "mlflow.llm.model": span.served_model,
                "mlflow.llm.cost": {"total_cost": span.cost_usd},
            }
    elif answer is not None:
        attributes["mlflow.spanOutputs"] = answer
    return attributes


def _usage(usages: list[dict[str, int]]) -> dict[str, int]:
    read, written = (sum(usage[name] for usage in usages) for name in ("prompt_tokens", "completion_tokens"))
    return {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
