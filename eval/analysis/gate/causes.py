"""Reads the pattern of what moved, and says where to look first."""

from collections.abc import Iterator, Sequence

from leadline.eval.analysis.compare.difference import Difference
from leadline.eval.analysis.gate.verdict import GateResult
from leadline.eval.scoring.catalogue import describe
from leadline.eval.scoring.stats.paired import ALPHA

_CITING = (
    "citation_accuracy",
    "citation_recall",
    "dangling_markers",
    "unretrieved_urls",
    "failure/hallucination",
)
_SYMPTOMS = {
    "The model makes more invalid tool calls. Look at the tool schemas, the prompts and the served model": (
        "invalid_tool_calls",
        "failure/parameter",
        "failure/selection",
    ),
    "Calls time out or are retried more. Look at the tools, the provider and the limits": (
        "failure/timeout",
        "retries",
    ),
    "More contexts overflow or are cut off. Look at what goes into the prompts, and at max_tokens": (
        "failure/context",
    ),
    "The agent repeats itself or hits a cap more often. Look at its stopping rule": ("failure/loop",),
}


def likely_causes(verdict: GateResult, also_moved: Sequence[Difference]) -> Iterator[str]:
    if verdict.status != "regression":
        return
    regressed = {metric.metric for metric in verdict.metrics if metric.regressed}
    guarded = [metric for metric in verdict.metrics if metric.p_value is not None and metric.p_value <= ALPHA]
    worse = {moved.metric: moved for moved in (*guarded, *also_moved) if moved.loss > 0}

    def cause(text: str, *names: str) -> Iterator[str]:
        if found := [f"{name} {' to '.join(worse[name].values_shown())}" for name in names if name in worse]:
            yield f"{text} ({'; '.join(found)})."

    search = ("retrieval_recall", "failure/retrieval")
    yield from cause("Search finds fewer of the right pages. Look at the search and its queries", *search)
    # Poor search drags citations and sources down with it, so the writer is named only if it lost more.
    retrieval, accuracy = worse.get("retrieval_recall"), worse.get("citation_accuracy")
    if not retrieval or (accuracy and accuracy.loss > retrieval.loss):
        if "citation_accuracy" in worse or "dangling_markers" in worse:
            text = "More citations are wrong. Look at the writer, and at how its markers map to sources"
            yield from cause(text, *_CITING)
        elif "citation_recall" in worse:
            yield from cause(
                "More claims lack a citation. Look at the writer", "citation_recall", "effective_citations"
            )
        elif "effective_citations" in worse:
            text = "Reports have fewer correct citations. Look at their length, the outline and the writer"
            yield from cause(text, "effective_citations", "key_point_recall")
        else:
            text = "Pages are found and then not used. Look at the reader, the outline and the writer"
            yield from cause(text, "source_recall", "key_point_recall", "failure/omission")
    for text, names in _SYMPTOMS.items():
        yield from cause(text, *names)
    if any(describe(name).layer in ("process", "cost") for name in regressed):
        gained = any(
            m.loss < 0 and describe(m.metric).is_rate and (m.low or 0) * (m.high or 0) > 0
            for m in verdict.metrics
        )
        yield from cause(*_extra_work(worse, "" if gained else ", with no gain in quality shown"))


def _extra_work(worse: dict[str, Difference], gain: str) -> tuple[str, ...]:
    by_role = [name for name in worse if name.startswith("tokens/")]
    if "outline_rounds" in worse:
        text = f"The planner runs more rounds{gain}. Look at agent.max_rounds and at when it stops"
        return text, "outline_rounds", "steps", "tool_calls", *by_role
    if "steps" in worse or "model_calls" in worse:
        return (
            f"The agent makes more calls{gain}. Look at its loop",
            "steps",
            "model_calls",
            "tool_calls",
            *by_role,
        )
    if by_role or "tokens" in worse:
        return f"Calls are longer{gain}. Look at the prompts", "tokens", "peak_context_tokens", *by_role
    return "The same work costs more. Look at the model and its price", "list_cost_usd", "cost_usd"
