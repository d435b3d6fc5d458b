"""Checks and loads all that a run needs, so that bad input stops it before any call is paid for."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path

from leadline.agent.common.records import digest
from leadline.agent.common.secrets import conceal
from leadline.agent.errors import InputError
from leadline.agent.evidence.small import SMALL_PROMPTS
from leadline.agent.model.client import ModelClient, RunLimiter
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.call_cache import CallCache
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.search_cache import SearchCache
from leadline.agent.runtime.services import Services
from leadline.agent.search.base import Corpus, Search
from leadline.agent.search.corpus import CorpusSearch, IndexedCorpus
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.shared import Shared
from leadline.eval.scoring.scorer import SCORER_VERSION
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.provenance import git_state, sign_settings, versions
from leadline.eval.store.records import JudgeInfo, Method, RunInfo
from leadline.eval.store.sweep import runs_at


@dataclass(frozen=True)
class Setup:
    settings: Settings  # with `as_of` filled in
    tasks: TaskSet
    search: Search | None
    models: dict[str, ModelClient]
    earlier: Sequence[RunFolder]  # the run or sweep to reuse or replay
    own_tasks: bool  # the tasks were handed in, and do not come from `settings.dataset`
    researches: bool  # false where the reports are given, and only scored
    published: dict[str, Method]

    @property
    def corpus(self) -> IndexedCorpus | None:
        return self.search if isinstance(self.search, IndexedCorpus) else None

    @property
    def is_embedded(self) -> bool:
        return any(client.settings.weights for role, client in self.models.items() if role != "judge")

    def fingerprints(self) -> dict[str, str | None]:
        scorers = self.settings.scorers.items()
        extra = {name: getattr(scorer.built, "fingerprint", scorer.spec) for name, scorer in scorers}
        return {
            "tasks": self.tasks.fingerprint,
            "corpus": self.corpus.fingerprint if self.corpus else getattr(self.search, "identity", None),
            "prompts": digest(PROMPTS.fingerprint, SMALL_PROMPTS.fingerprint) if self.researches else None,
            "judge": self.settings.judge.built.fingerprint,
            "scorer": f"{SCORER_VERSION}-{digest(extra)}" if extra else str(SCORER_VERSION),
        }

    def identities(self) -> dict[str, str]:
        return {role: client.host.identity for role, client in self.models.items()}

    def describe(self, name: str = "", overrides: Sequence[str] = ()) -> RunInfo:
        """Return the run.json of a new run."""
        settings, judge = self.settings, self.settings.judge.built
        stored, typed, workdir = settings.stored(), tuple(conceal(list(overrides))), str(Path.cwd())
        models = dict.fromkeys(
            client.settings.name for role, client in self.models.items() if role != "judge"
        )
        reused = {i for run in self.earlier for i in (run.info.id, run.info.generated_by, *run.info.reuses)}
        return RunInfo(
            id=uuid.uuid4().hex,
            name=name or " ".join([settings.agent.name, *models] if self.researches else [self.tasks.name]),
            kind="agent" if self.researches else "scored",
            created=datetime.now(UTC),
            dataset=self.tasks.name,
            own_tasks=self.own_tasks,
            task_count=len(self.tasks.tasks),
            repeats=settings.repeats,
            settings=stored,
            overrides=typed,
            workdir=workdir,
            git=git_state(),
            versions=versions(),
            fingerprints=self.fingerprints(),
            models=self.identities(),
            judge=JudgeInfo(name=judge.name, agreement=tuple(judge.agreement)),
            published=self.published,
            self_checked=bool(stored["agent"].get("self_check")) and "judge" not in self.models,
            reuses=tuple(sorted(reused - {""})),
            seal=sign_settings(stored, typed, workdir),
        )

    def services(self, journal: Journal, shared: Shared, folder: Path | None = None) -> Services:
        settings = self.settings
        assert settings.as_of
        earlier = [shared.recording(run) for run in self.earlier]
        siblings = shared.siblings[digest(settings.parallel.model_dump())]
        siblings.journals.append(journal)
        limiter = RunLimiter(asyncio.Semaphore(settings.parallel.calls), shared.budget)
        shared.limiters.append(limiter)
        shared.budget.limit_usd = settings.budget_usd
        shared.budget.spent_usd += journal.paid().known_usd
        calls = CallCache(journal, earlier, settings.replay is not None, siblings)
        cache = settings.search_cache
        return Services(
            models=self.models,
            search=self.search,
            calls=calls,
            search_cache=SearchCache(cache.similarity, calls) if cache.enabled else None,
            limiter=limiter,
            parallel=settings.parallel,
            limits=settings.limits,
            faults=settings.faults,
            seed=settings.seed,
            as_of=settings.as_of,
            listeners=[shared.observer.event],
            notes=folder / "notes" if folder else None,
        )


def set_up(
    settings: Settings, shared: Shared, tasks: TaskSet | None = None, *, researches: bool = True
) -> Setup:
    """`tasks` takes the place of `settings.dataset`."""
    named = settings.reuse or settings.replay
    if named and not named.expanduser().exists():
        advice = "give reuse=null to pay for its calls again" if settings.reuse else "record it again"
        raise InputError(f"{named} is not a run folder: it is not there. Name its new place, or {advice}.")
    earlier = runs_at(named.expanduser()) if named else []
    if settings.as_of is None:
        recorded = earlier[0].info.settings.get("as_of") if earlier else None
        settings = settings.model_copy(
            update={"as_of": date.fromisoformat(recorded) if recorded else date.today()}
        )
    if researches and (before_run := getattr(settings.agent.built, "before_run", None)):
        before_run()
    own_tasks = tasks is not None
    if tasks is None:
        key = digest(settings.dataset.spec, settings.seed)
        tasks = shared.task_sets[key] = shared.task_sets.get(key) or settings.dataset.built.load(
            settings.seed
        )
    published = {
        name: method
        for name, scorer in settings.scorers.items()
        if hasattr(scorer.built, "prepare") and (method := scorer.built.prepare(tasks, settings.judge.built))
    }
    search = _open_search(settings, tasks, researches and getattr(settings.agent.built, "searches", True))
    if search:
        shared.cleanup.push_async_callback(search.aclose)
    return Setup(
        settings,
        tasks,
        search,
        _open_models(settings, shared, earlier, researches),
        earlier,
        own_tasks,
        researches,
        published,
    )


def corpus_to_borrow(settings: Settings) -> Corpus | None:
    """Tasks from elsewhere search the data set's corpus, unless the settings name another source."""
    search = settings.search.built
    borrows = isinstance(search, CorpusSearch) and search.path is None
    return settings.dataset.built.load(settings.seed).corpus if borrows else None


def _open_search(settings: Settings, tasks: TaskSet, needed: bool) -> Search | None:
    """A corpus that the agent does not search still serves to look up what it cites."""
    options = settings.search.built
    if needed or (isinstance(options, CorpusSearch) and (options.path or tasks.corpus)):
        return options.open(tasks.corpus, offline=settings.replay is not None)
    return None


def _open_models(
    settings: Settings, shared: Shared, earlier: Sequence[RunFolder], researches: bool
) -> dict[str, ModelClient]:
    assert settings.as_of
    wanted = (settings.agent_models() if researches else {}) | settings.judge_models()
    clients = {
        role: shared.models.client(model, name, settings.as_of) for role, (model, name) in wanted.items()
    }
    if settings.replay:
        for client in clients.values():
            _take_recorded_weights(client, earlier)
        return clients
    for client in clients.values():
        if settings.budget_usd is not None and not client.pricing.spending_is_known:
            raise InputError(
                f"budget_usd cannot hold, because the price of {client.settings.name} is not known. Give it "
                f"in dollars per million tokens: {client.setting}.price.input=... "
                f"{client.setting}.price.output=..."
            )
    for client in sorted(clients.values(), key=lambda client: bool(client.settings.weights)):
        client.host.prepare()  # keys first: a missing one should not wait for a download
    return clients


def _take_recorded_weights(client: ModelClient, recordings: Sequence[RunFolder]) -> None:
    """A replay downloads nothing, so it takes the recording's word for what the named weights were."""
    now = (client.settings.weights, client.settings.quantization)
    for recording in recordings:
        stored = recording.info.settings
        for role, identity in recording.info.models.items():
            then = (
                stored["judge"]["model"] if role == "judge" else stored["roles"].get(role) or stored["model"]
            )
            if then["weights"] and (then["weights"], then["quantization"]) == now:
                client.host.identity = identity
