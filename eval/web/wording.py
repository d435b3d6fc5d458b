"""The words and signs that the pages use for names in a run's files."""

from urllib.parse import unquote

SIGNS = {
    "supported": "✓",
    "correct": "✓",
    "met": "✓",
    "ok": "✓",
    "finished": "✓",
    "pass": "✓",
    "partial": "≈",
    "unsupported": "✕",
    "unretrieved": "✕",
    "unmet": "✕",
    "gone": "✕",
    "failed": "✕",
    "regression": "✕",
    "uncited": "–",
    "idle": "–",
    "pending": "…",
    "lost": "!",
    "incomplete": "!",
    "damaged": "✕",
    "running": "",
    "waiting": "…",
    "sample": "◐",
    "pruned": "◐",
}
CRITERIA = {"answer": "Answer", "abstention": "Answer", "key_point": "Key point", "rubric": "Rubric"}
FAILURES = {
    "hallucination": "States what its sources do not",
    "retrieval": "Never found the gold source",
    "omission": "Found it, and did not use it",
    "parameter": "Called a tool with bad arguments",
    "selection": "Chose the wrong tool",
    "timeout": "Ran out of time",
    "context": "Overflowed, or was cut off",
    "loop": "Repeated itself, or hit a cap",
    "unclassified": "The trace does not show why",
}
STOPS = {
    "no_evidence": "The agent found no evidence for an answer.",
    "truncated": "The model's reply was cut off at its token limit.",
}
METRIC_NAMES = {
    "task_completion": "Completion",
    "citation_accuracy": "Citation accuracy",
    "citation_recall": "Citation recall",
    "race/overall": "RACE",
    "fact/valid_rate": "FACT",
    "source_recall": "Source recall",
    "steps": "Steps",
    "tokens": "Tokens",
    "cost_usd": "Cost",
    "latency_s": "Latency",
}
LAYERS = {"result": "Result", "process": "Process, a task", "cost": "Cost, a task", "published": "Published"}


def name_column(metric: str) -> str:
    return METRIC_NAMES[metric] + (" a task" if metric in ("tokens", "cost_usd") else "")


def seconds(value: float) -> str:
    if value < 0.001:
        return "<1 ms"
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:,.1f} s"


def name_place(url: str) -> str:
    """One of the user's own documents goes by its file's name."""
    file = url.removeprefix("corpus:///")
    return url if file == url else unquote(file)
