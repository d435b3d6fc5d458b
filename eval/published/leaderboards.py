"""DeepResearch Bench's leaderboards. A score belongs to the one whose judges gave it."""

import re
from collections.abc import Mapping
from typing import Literal

from leadline.agent.common.records import Options
from leadline.agent.model.settings import ModelSettings
from leadline.eval.judges.base import Judge
from leadline.eval.judges.prompting import model_fingerprint
from leadline.eval.published.prompts import llm_judge
from leadline.eval.store.records import Method

# Each step's model and reasoning effort. The first is the current one.
_LEADERBOARDS: dict[str, dict[str, tuple[str, str | None]]] = {
    "GPT-5.5 judges (since May 2026)": {
        "race": ("gpt-5.5", "medium"),
        "clean": ("gpt-5.5", "low"),
        "fact": ("gpt-5.4-mini", "low"),
    },
    "Gemini 2.5 judges (until May 2026)": {
        "race": ("gemini-2.5-pro", None),
        "clean": ("gemini-2.5-pro", None),
        "fact": ("gemini-2.5-flash", None),
    },
}


class LeaderboardScorer(Options):
    """What FACT and RACE share."""

    prompts: Literal["own", "benchmark"] = "own"
    extraction: Literal["parser", "model"] = "parser"  # what finds or removes the citations
    model: ModelSettings | None = None  # unset: the judge's
    leaderboard_judge: str | None = None  # the judge of a leaderboard that is not listed here

    def list_models(self) -> dict[str, ModelSettings]:
        return {}

    def role(self, step: str) -> str:
        return f"judge/{step}" if f"judge/{step}" in self.list_models() else "judge"

    def model_fingerprints(self) -> list[str]:
        return list(map(model_fingerprint, self.list_models().values()))

    def describe_method(self, judge: Judge, *steps: str) -> Method:
        own = self.list_models()
        models = {step: own.get(f"judge/{step}") or llm_judge(judge, steps[0]).model for step in steps}
        leaderboard, differences = self._find_leaderboard(models)
        differences += ["the prompts are not the benchmark's"] * (self.prompts == "own")
        differences += ["a parser, not the judge, reads the citations"] * (self.extraction == "parser")
        return Method(
            prompts=self.prompts,
            extraction=self.extraction,
            comparable=not differences,
            leaderboard="" if differences else leaderboard,
            differences=tuple(differences),
        )

    def _find_leaderboard(self, models: Mapping[str, ModelSettings]) -> tuple[str, list[str]]:
        step, model = next(iter(models.items()))
        for name, judges in _LEADERBOARDS.items():
            if _is_model(model.name, judges[step][0]):
                return name, [
                    text for each in models for text in _differences(each, models[each], judges[each][1])
                ]
        if self.leaderboard_judge and _is_model(model.name, self.leaderboard_judge):
            return self.leaderboard_judge, []
        current = next(iter(_LEADERBOARDS.values()))[step][0]
        return "", [f"the judge is {model.name}, not {current}"]


def _is_model(name: str, wanted: str) -> bool:
    """A provider's prefix, a date and a preview are the same model. A `-lite` or a `-pro` is not."""
    return bool(re.fullmatch(rf"(.*/)?{re.escape(wanted)}(-preview)?(-\d[\d-]+)?", name, re.IGNORECASE))


def _differences(step: str, model: ModelSettings, effort: str | None) -> list[str]:
    body = model.model_dump(include={"reasoning_effort", "temperature", "top_p"}) | model.extra_body
    nested = body.get("reasoning")  # OpenRouter's spelling
    body["reasoning_effort"] = nested.get("effort") if isinstance(nested, dict) else body["reasoning_effort"]
    return [
        f"{name} is {_show(body[name])} for the {step} step, not {_show(wanted)}"
        for name, wanted in {"reasoning_effort": effort, "temperature": None, "top_p": None}.items()
        if body[name] != wanted
    ]


def _show(value: object) -> object:
    return "unset" if value is None else value
