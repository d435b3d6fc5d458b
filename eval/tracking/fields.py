"""A run folder's facts as MLflow's parameters, metrics and tags."""

import re
from typing import Any

import orjson

from leadline.agent.common.records import digest
from leadline.agent.runtime.services import is_judge
from leadline.eval.config.flat import flatten
from leadline.eval.store.records import RunInfo, Summary

_LONGEST_VALUE = 6000
_LONGEST_NAME = 200  # MLflow takes 250, with our ending
_PLAIN_NAME = re.compile(r"\w[\w. -]*(/\w[\w. -]*)*")
_OWN_GROUPS = ("tasks/", "usage/", "failures/")
# Not after a slash, where MLflow's charts would show an interval's end under the metric's own name.
PARTS = {"low": ".ci_low", "high": ".ci_high", "n": ".n", "unscored": ".unscored"}
# Overrides that make a run another variant. Its tasks and judge are known by their fingerprints.
_VARIANT = re.compile(r"\+*(agent|model|roles|search|limits|faults|parallel)[.=]")


def safe_name(name: str) -> str:
    """MLflow refuses many characters. The hash keeps `recall@5` and `recall#5` apart."""
    if len(name) <= _LONGEST_NAME and _PLAIN_NAME.fullmatch(name) and not _is_reserved(name):
        return name
    return re.sub(r"\W+", "_", name)[:_LONGEST_NAME].strip("_") + f"_{digest(name)[:6]}"


def shorten_value(value: Any) -> str:
    text = (value if isinstance(value, str) else orjson.dumps(value).decode()).replace("\0", "")
    if len(text) <= _LONGEST_VALUE:
        return text
    ending = f"... (cut from {len(text):,} characters; hash {digest(text)[:8]})"
    return text[: _LONGEST_VALUE - len(ending)] + ending


def parameters(info: RunInfo) -> dict[str, str]:
    settings = {key: value for key, value in info.settings.items() if key not in ("tracking", "out")}
    return {
        safe_name(key): shorten_value(value) for key, value in flatten(settings).items() if value is not None
    }


def metric_values(summary: Summary) -> dict[str, float]:
    """An incomplete run has only counts: among finished runs, its partial means would read as results."""
    finished = summary.status == "finished"
    estimates = {safe_name(name): estimate for name, estimate in summary.metrics.items() if finished}
    values = {key: estimate.value for key, estimate in estimates.items()}  # first, as MLflow lists them
    counts = {"tasks": summary.tasks.model_dump(), "usage": summary.usage.model_dump()}
    for group, named in (counts | {"failures": summary.failures if finished else {}}).items():
        values |= {f"{group}/{safe_name(name)}": value for name, value in named.items()}
    for key, estimate in estimates.items():
        values |= {key + ending: getattr(estimate, part) for part, ending in PARTS.items()}
    return {key: value for key, value in values.items() if value is not None}


def tags(info: RunInfo, summary: Summary | None) -> dict[str, str]:
    models = {
        role: (info.settings.get("roles", {}).get(role) or info.settings.get("model", {})).get("name")
        or identity
        for role, identity in info.models.items()
        if not is_judge(role)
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
    return {key: shorten_value(value) for key, value in values.items() if value not in (None, "")}


def verdict_tags(verdict: dict[str, Any]) -> dict[str, str]:
    """The verdict's plain fields, by which runs can be filtered."""
    plain = {key: value for key, value in verdict.items() if not isinstance(value, dict | list | tuple)}
    return {f"gate.{safe_name(key)}": shorten_value(value) for key, value in plain.items()}


def is_own_metric(metric: str, logged: dict[str, float]) -> bool:
    """Tell our metrics from those that a user added to the run."""
    return _is_reserved(metric) or is_estimate(metric, logged)


def is_estimate(metric: str, logged: dict[str, float]) -> bool:
    return metric + PARTS["n"] in logged


def _is_reserved(name: str) -> bool:
    return name.startswith(_OWN_GROUPS) or name.endswith(tuple(PARTS.values()))
