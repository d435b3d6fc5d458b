"""Everything that decides a run. The defaults are here and in each component; the YAML files show them."""

import os
from datetime import date
from pathlib import Path
from typing import Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from leadline.agent.common.presets import read_preset
from leadline.agent.common.records import Options
from leadline.agent.common.secrets import conceal, remember_env_files, remember_environment
from leadline.agent.contract import Agent, DeclaresRoles
from leadline.agent.errors import InputError
from leadline.agent.methods.outside.function import Function
from leadline.agent.methods.templates import PromptSettings
from leadline.agent.model.settings import ModelSettings
from leadline.agent.runtime.injected_faults import InjectedFaults
from leadline.agent.runtime.search_cache import SearchCacheSettings
from leadline.agent.runtime.services import Parallel, TaskLimits
from leadline.agent.search.base import SearchOptions
from leadline.agent.search.pages import ReaderOptions
from leadline.eval.config.component import TARGET, Component, Configured, lacks_argument
from leadline.eval.config.errors import explain
from leadline.eval.config.flat import flatten
from leadline.eval.data.task import Dataset
from leadline.eval.judges.base import Judge, UsesChatModel
from leadline.eval.scoring.case import HasModels, Scorer

ROLES = ("planner", "reader", "writer")
_SHORTEST_KEY = 8  # a shorter one is a placeholder, which any variable may hold


class Roles(Options):
    planner: ModelSettings | None = None
    reader: ModelSettings | None = None
    writer: ModelSettings | None = None


class Tracking(Options):
    enabled: bool = False  # the command line turns it on
    uri: str | None = None  # unset: MLFLOW_TRACKING_URI, else mlflow.db in the working folder
    experiment: str = "leadline"
    traces: NonNegativeInt = 25  # how many to log, failures first; each costs about 30 ms


class Fetching(ReaderOptions):
    """Reading cited pages from the web, for reports that do not come with their sources."""

    enabled: bool = True
    robots: bool = False  # opening a link that a report gives its reader is not crawling


def _default(target: str) -> Any:
    return Field(default={TARGET: f"leadline.{target}"}, validate_default=True)


class Settings(Options):
    agent: Configured[Agent] = _default("agent.methods.webweaver.agent.WebWeaver")
    model: ModelSettings = Field(default="local_medium", validate_default=True)
    roles: Roles = Roles()
    dataset: Configured[Dataset] = _default("eval.data.local.BundledDataset")
    search: Configured[SearchOptions] = _default("agent.search.corpus.CorpusSearch")
    judge: Configured[Judge] = _default("eval.judges.local.LocalJudge")
    scorers: dict[str, Configured[Scorer]] = Field(default_factory=dict)  # beyond the standard metrics
    prompts: PromptSettings = PromptSettings()
    parallel: Parallel = Parallel()
    limits: TaskLimits = TaskLimits()
    faults: InjectedFaults = InjectedFaults()
    search_cache: SearchCacheSettings = SearchCacheSettings()
    fetch: Fetching = Fetching()
    tracking: Tracking = Tracking()

    out: Path | None = None
    repeats: PositiveInt = 1
    seed: int = Field(0, ge=-(2**63), lt=2**63)
    as_of: date | None = None  # unset: that of the run to reuse or replay, else today
    budget_usd: NonNegativeFloat | None = None
    reuse: Path | None = None
    replay: Path | None = None

    @classmethod
    def parse(cls, values: dict[str, Any]) -> Self:
        """Validate, and turn mistakes into one InputError that echoes no value."""
        remember_environment()
        remember_env_files()
        conceal(values)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(explain(error, cls, values)) from None

    @field_validator("roles", mode="before")
    @classmethod
    def _inherit_from_model(cls, roles: Any, info: ValidationInfo) -> Any:
        """A role is `model` with the keys given, unless it names a preset."""
        if not isinstance(roles, dict):
            return roles
        if "model" not in info.data:
            return {}  # the error in `model` is the one to report
        model: ModelSettings = info.data["model"]
        return {
            role: model.with_changes(given) if isinstance(given, dict) and "preset" not in given else given
            for role, given in roles.items()
        }

    @field_validator("agent", mode="before")
    @classmethod
    def _defer_function(cls, agent: Any) -> Any:
        """A function that still needs an argument takes the question. Any other builds the agent."""
        return agent | {"_partial_": True} if isinstance(agent, dict) and lacks_argument(agent) else agent

    @field_validator("agent", "dataset", "search", "judge", mode="before")
    @classmethod
    def _expand_preset(cls, given: Any, info: ValidationInfo) -> Any:
        return read_preset(str(info.field_name), given) if isinstance(given, str) else given

    @field_validator("agent")
    @classmethod
    def _check_agent(cls, agent: Component[Any]) -> Component[Any]:
        if isinstance(agent.built, Agent):
            return agent
        if not callable(agent.built):
            raise ValueError(
                "an agent is a function of the question, or has the method "
                "`async def research(self, question, session)`"
            )
        return Component(Function(agent.built), agent.spec)

    @model_validator(mode="after")
    def _check_recording(self) -> Self:
        if self.reuse and self.replay:
            raise ValueError("give reuse or replay, not both")
        return self

    def list_agent_models(self) -> dict[str, tuple[ModelSettings, str]]:
        """Return each role that the agent uses, with its model and the setting that configures it."""
        agent, configured = self.agent.built, dict(self.roles)
        own = {
            role: configured.get(role)
            for role in (agent.roles if isinstance(agent, DeclaresRoles) else ROLES)
        }
        return {
            role: (model, f"roles.{role}") if model else (self.model, "model") for role, model in own.items()
        }

    def list_judge_models(self) -> dict[str, tuple[ModelSettings, str]]:
        model = judge.model if isinstance(judge := self.judge.built, UsesChatModel) else None
        models = {"judge": (model, "judge.model")} if isinstance(model, ModelSettings) else {}
        for name, scorer in self.scorers.items():
            own = scorer.built.list_models() if isinstance(scorer.built, HasModels) else {}
            models |= {role: (each, f"scorers.{name}.model") for role, each in own.items()}
        return models

    def find_key_variables(self) -> set[str]:
        """Name the environment variables that hold a key of the run's models, search or judge, or a copy of one."""
        values = self.model_dump(mode="json", exclude={"agent"})
        names = {str(name) for key, name in flatten(values).items() if key.endswith("api_key_env") and name}
        keys = [os.environ.get(name, "").strip() for name in names]
        # Others came into the settings themselves, as a header or a URL's password.
        plain, hidden = str(values), str(conceal(values))
        return names | {
            name
            for name, value in os.environ.items()
            if any(len(key) >= _SHORTEST_KEY and key in value for key in keys)
            or (len(value) >= _SHORTEST_KEY and value in plain and value not in hidden)
        }

    def dump(self) -> dict[str, Any]:
        """Return the settings as plain values with no secret, for storing or showing."""
        stored: dict[str, Any] = conceal(self.model_dump(mode="json"))
        return stored
