"""A run folder's facts as MLflow's parameters, metrics and tags."""

import re
from typing import Any

import orjson

from leadline.agent.records import digest
from leadline.eval.config.flat import flattened
from leadline.eval.store.records import RunInfo, Summary

_LONGEST_VALUE = 6000
_LONGEST_NAME = 200  # MLflow takes 250, with our prefix
_PLAIN_NAME = re.compile(r"\w[\w. -]*(/\w[\w. -]*)*")
_OWN_GROUPS = ("ci_low/", "ci_high/", "n/", "unscored/", "tasks/", "usage/", "failures/")
# Overrides that make a run another variant. Its tasks and judge are known by their fingerprints.
_VARIANT = re.compile(r"\+*(agent|model|roles|search|limits|faults|parallel)[.=]")


def safe_name(name: str) -> str:
    """MLflow refuses many characters. The hash keeps `recall@5` and `recall#5` apart."""
    if len(name) <= _LONGEST_NAME and _PLAIN_NAME.fullmatch(name) and not name.startswith(_OWN_GROUPS):
        return name
    return re.sub(r"\W+", "_", name)[:_LONGEST_NAME].strip("_") + f"_{digest(name)[:6]}"


def short(value: Any) -> str:
    text = (value if isinstance(value, str) else orjson.dumps(value).decode()).replace("\0", "")
    if len(text) <= _LONGEST_VALUE:
        return text
    ending = f"... (cut from {len(text):,} characters; hash {digest(text)[:8]})"
    return text[: _LONGEST_VALUE - len(ending)] + ending


def parameters(info: RunInfo) -> dict[str, str]:
    settings = {key: value for key, value in info.settings.items() if key not in ("tracking", "out")}
    return {safe_name(key): short(value) for key, value in flattened(settings).items() if value is not None}


def metrics(summary: Summary) -> dict[str, float]:
    """An incomplete run has only counts: among finished runs, its partial means would read as results."""
    counts = {"tasks": summary.tasks.model_dump(), "usage": summary.usage.model_dump()}
    values = {f"{group}/{name}": value for group, named in counts.items() for name, value in named.items()}
    if summary.status == "finished":
        values |= {f"failures/{safe_name(kind)}": count for kind, count in summary.failures.items()}
        for name, estimate in summary.metrics.items():
            key = safe_name(name)
            values |= {key: estimate.value, f"ci_low/{key}": estimate.low, f"ci_high/{key}": estimate.high}
            values |= {f"n/{key}": estimate.n, f"unscored/{key}": estimate.unscored}
    return {key: value for key, value in values.items() if value is not None}


def tags(info: RunInfo, summary: Summary | None) -> dict[str, str]:
    models = {
        role: (info.settings.get("roles", {}).get(role) or info.settings.get("model", {})).get("name")
        or identity
        for role, identity in info.models.items()
        if role != "judge"
    }
    measured_by = [info.fingerprints.get(name) for name in ("tasks", "corpus", "judge", "scorer")]
    variant = sorted(override for override in info.overrides if _VARIANT.match(override))
    agent = info.settings.get("agent", {}).get("_target_")
    values = {
        "mlflow.source.name": "leadline",
        "mlflow.source.git.commit": info.git.get("commit"),
        "mlflow.source.git.branch": info.git.get("branch"),
        "leadline.dirty": info.git.get("dirty"),
        "leadline.kind": info.kind,
        "leadline.status": summary.status if summary else "incomplete",
        "leadline.stopped": summary and summary.stopped,
        "leadline.dataset": info.dataset,
        "leadline.tasks": info.fingerprints.get("tasks"),
        "leadline.prompts": info.fingerprints.get("prompts"),
        "leadline.models": ", ".join(dict.fromkeys(models.values())),
        "leadline.judge": info.judge and info.judge.name,
        "leadline.self_checked": info.self_checked,
        "leadline.variant": " ".join(variant),
        "leadline.series": digest(measured_by, info.models, agent, variant, info.kind, info.name),
    }
    return {key: short(value) for key, value in values.items() if value not in (None, "")}


def verdict_tags(verdict: dict[str, Any]) -> dict[str, str]:
    """The verdict's plain fields, by which runs can be filtered."""
    plain = {key: value for key, value in verdict.items() if not isinstance(value, dict | list | tuple)}
    return {f"gate.{safe_name(key)}": short(value) for key, value in plain.items()}


def is_own(metric: str, logged: dict[str, float]) -> bool:
    """Tell our metrics from those that a user added to the run."""
    return metric.startswith(_OWN_GROUPS) or f"n/{metric}" in logged
