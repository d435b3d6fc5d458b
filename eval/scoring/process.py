"""The process and cost layers, read from a task's trace."""

from collections.abc import Callable, Sequence

from leadline.agent.common.records import Json
from leadline.agent.common.text.terms import words
from leadline.agent.runtime.trace import GATEWAY_OPENED, OUTSIDE_ROLE, REPORTED_USAGE, Span
from leadline.eval.scoring.case import Case
from leadline.eval.store.records import UNSCORED, Tally

_ROLES = ("planner", "reader", "writer")
_COUNTED_NOTES = {
    "self_check": ("sentences_repaired", "sentences_dropped", "sentences_unchecked", "answers_unverified"),
    "search_cache": ("cache_hits",),
}


def process_metrics(case: Case, completion: Tally) -> dict[str, Tally]:
    """What the trace did not see is left out: an agent that calls its own model did not cost nothing."""
    spans = case.spans
    models = [span for span in spans if span.kind == "model"]
    tools = [span for span in spans if span.kind == "tool"]
    steps = [span for span in spans if span.kind == "step"]
    metrics = {}
    if case.result.status == "ok":
        metrics["report_words"] = Tally(len(words(case.report.prose)))
    if case.result.latency_s is not None:
        metrics["latency_s"] = Tally(case.result.latency_s)
    if steps or models:
        metrics["steps"] = Tally(len(steps))
    if models or tools:
        metrics["tool_calls"] = Tally(len(tools))
        metrics["retries"] = Tally(sum(span.retries for span in (*models, *tools)))
    if any(span.injected for span in tools):
        metrics["error_propagation"] = Tally(1 - completion.total) if completion.n else UNSCORED
    if any("write_outline" in span.name or "outlines" in span.detail for span in spans):
        metrics["outline_rounds"] = Tally(sum(step.name == "write_outline" for step in steps))
    for note, counts in _COUNTED_NOTES.items():
        if notes := [span for span in spans if span.kind == "note" and span.name == note]:
            metrics |= {name: Tally(sum(span.detail.get(name, 0) for span in notes)) for name in counts}
    if models:
        metrics["model_calls"] = Tally(len(models))
        metrics["invalid_tool_calls"] = Tally(
            sum(span.fault in ("parameter", "selection") for span in models)
        )
        metrics["peak_context_tokens"] = Tally(max(span.context_tokens for span in models))
        metrics["model_seconds"] = Tally(sum(span.model_seconds for span in models))
        has_gateway = any(span.kind == "note" and span.name == GATEWAY_OPENED for span in spans)
        metrics |= _cost_metrics(
            models, tools, completion, (*_ROLES, OUTSIDE_ROLE) if has_gateway else _ROLES
        )
    elif reported := next((span for span in spans if span.name == REPORTED_USAGE), None):
        metrics |= _reported_metrics(reported.detail, tools, completion)
    return metrics


def _reported_metrics(usage: Json, tools: Sequence[Span], completion: Tally) -> dict[str, Tally]:
    metrics: dict[str, Tally] = {name: Tally(usage[name]) for name in ("steps", "tokens") if name in usage}
    if "cost_usd" in usage:
        cost = Tally(usage["cost_usd"] + sum(span.cost_usd or 0.0 for span in tools))
        metrics |= {"cost_usd": cost, "list_cost_usd": cost}
        metrics["cost_per_completed_task"] = _divide_by_completed(cost, completion)
    return metrics


def _divide_by_completed(cost: Tally, completion: Tally) -> Tally:
    return Tally(cost.total, completion.total) if cost.n and completion.n else Tally(0, 0, cost.unscored)


def _cost_metrics(
    models: Sequence[Span], tools: Sequence[Span], completion: Tally, roles: Sequence[str]
) -> dict[str, Tally]:
    calls = [*models, *tools]
    cost = _price_spans(calls, lambda span: span.cost_usd)
    metrics = {
        "tokens": Tally(sum(span.tokens for span in models)),
        "cost_usd": cost,
        "list_cost_usd": _price_spans(calls, lambda span: span.list_cost_usd),
        "cost_per_completed_task": _divide_by_completed(cost, completion),
    }
    # Every role is present in every task, so that the means by role add up to the mean.
    for role in roles:
        own = [span for span in models if span.role == role]
        metrics[f"tokens/{role}"] = Tally(sum(span.tokens for span in own))
        metrics[f"cost_usd/{role}"] = _price_spans(own, lambda span: span.cost_usd) if cost.n else UNSCORED
    metrics["cost_usd/tools"] = _price_spans(tools, lambda span: span.cost_usd)
    return metrics


def _price_spans(spans: Sequence[Span], price: Callable[[Span], float | None]) -> Tally:
    prices = [price(span) for span in spans]
    return UNSCORED if None in prices else Tally(sum(value or 0.0 for value in prices))


def served_models(spans: Sequence[Span]) -> dict[str, tuple[str, ...]]:
    served: dict[str, set[str]] = {}
    for span in spans:
        if span.served_model:
            served.setdefault(span.role, set()).add(span.served_model)
    return {role: tuple(sorted(names)) for role, names in served.items()}
