"""What a run folder holds."""

from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field

from leadline.agent.common.records import Record
from leadline.agent.common.secrets import conceal
from leadline.eval.judges.base import Agreement, CriterionKind, Label

FORMAT = 1
SELF_CHECKED = (
    "self_checked: the writer's own check shares features with this judge, "
    "which flatters the citation scores."
)

Status = Literal["ok", "failed", "lost"]
FailureType = Literal[
    "parameter",
    "selection",
    "timeout",
    "hallucination",
    "retrieval",
    "omission",
    "context",
    "loop",
    "unclassified",
]
_Message = Annotated[str, AfterValidator(lambda text: text and conceal(text))]  # it may quote a key
StoppedEarly = Literal["sample", "pruned"]  # by `run --against`, and by `run --prune`
BlindLabel = Label | Literal["unclear"]
Key = tuple[str, int]  # a task's id and a repeat, from 0


class JudgeInfo(Record):
    name: str
    agreement: tuple[Agreement, ...] = ()

    @property
    def caveat(self) -> str:
        if not self.agreement:
            return f"Judge: {self.name}, not measured; see leadline calibrate."
        passes = _show_range([each.sensitivity for each in self.agreement])
        rejects = _show_range([each.specificity for each in self.agreement])
        labels = self.agreement[0].labels if len(self.agreement) == 1 else "by labelled set"
        rates = f"passes {passes} of true claims and rejects {rejects} of false ones"
        return f"Judge: {self.name}, which {rates} ({labels})."


def _show_range(rates: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{rate:.0%}" for rate in (min(rates), max(rates))))


class Method(Record):
    """How a published metric was computed."""

    prompts: Literal["own", "benchmark"] = "own"
    extraction: Literal["parser", "model"] = "parser"
    comparable: bool | None = False  # with the benchmark's leaderboard; None where it cannot be known
    leaderboard: str = ""  # the one that it is comparable with
    differences: tuple[str, ...] = ()  # what keeps it from being comparable

    @property
    def caveat(self) -> str:
        if self.differences:
            return f"not comparable with the published figures: {'; '.join(self.differences)}."
        standing = {True: "comparable", False: "not comparable", None: "not known to be comparable"}
        figures = f"the leaderboard of {self.leaderboard}" if self.leaderboard else "the published figures"
        return f"{self.prompts} prompts and {self.extraction} extraction; {standing[self.comparable]} with {figures}."


class RunInfo(Record):
    """run.json"""

    format: int = FORMAT
    id: str
    name: str
    # agent: Leadline ran it. scored: reports from elsewhere, or from another run. imported: scores from elsewhere.
    kind: Literal["agent", "scored", "imported"] = "agent"
    created: datetime
    dataset: str
    own_tasks: bool = False  # its tasks came from a question or from reports, and not from `dataset`
    task_count: int
    repeats: int = 1
    settings: dict[str, Any] = Field(default_factory=dict)
    overrides: tuple[str, ...] = ()  # as typed
    workdir: str = ""  # what relative paths in the settings start from
    git: dict[str, str | bool] = Field(default_factory=dict)  # commit, branch, dirty
    versions: dict[str, str] = Field(default_factory=dict)
    fingerprints: dict[str, str | None] = Field(default_factory=dict)  # tasks, corpus, prompts, judge, scorer
    corpus_copies: tuple[str, ...] = ()  # the corpus's fingerprints had it been saved in another way
    unread: tuple[str, ...] = ()  # a sentence on each of the documents that was skipped, or read in part
    templates: dict[str, str] = Field(default_factory=dict)  # the text of the agent's prompts, by file name
    models: dict[str, str] = Field(default_factory=dict)  # each role's identity in the journal
    judge: JudgeInfo | None = None
    published: dict[str, Method] = Field(default_factory=dict)  # by scorer
    self_checked: bool = False
    generated_by: str = ""  # the id of the run that made the reports, where this one only scores them
    reuses: tuple[str, ...] = ()  # the ids of the runs whose calls it may hold, through reuse or replay
    seal: str = ""  # shows that the settings were written on this machine, by this user


class Row(Record):
    task_id: str
    repeat: int = 0

    @property
    def key(self) -> Key:
        return self.task_id, self.repeat


class Result(Row):
    """A row of results.jsonl."""

    status: Status
    stop: str = "finished"
    error: _Message = ""
    started: datetime | None = None  # the times in its trace count from here
    latency_s: float | None = None
    losses: int = 0  # how often it has been lost
    report: str = ""
    sources: dict[str, str] = Field(default_factory=dict)  # each URL retrieved, and its page in the journal
    sources_known: bool = True  # false: `sources` may not be all that the author retrieved
    references: dict[str, str] | None = None  # marker to URL, where the report has no list of its own


class CitationCheck(Record):
    url: str
    # idle: others support the claim without it. unretrieved, gone: there is no such source to judge against.
    verdict: Literal["correct", "partial", "unsupported", "idle", "unretrieved", "gone", "unscored"]
    passage: str = ""
    reason: str = ""
    spans: tuple[tuple[int, int], ...] = ()  # where the passage stands in the page, under its title
    alone: Label | None = None  # the judge's verdict on this source by itself


class CheckedClaim(Row):
    """A row of claims.jsonl. `start` and `end` place its first occurrence in the report."""

    text: str
    urls: tuple[str, ...]
    verdict: Literal["supported", "partial", "unsupported", "uncited", "unscored"]
    passage: str = ""
    reason: str = ""
    citations: tuple[CitationCheck, ...] = ()
    dangling: tuple[str, ...] = ()
    quoted: bool | None = None
    start: int = 0
    end: int = 0
    heading: str = ""  # with `before` and the task's question, the context that it was judged in
    before: str = ""


class CheckedCriterion(Record):
    """The judge's verdict on one thing that the task asks. `spans` place the passage in the report."""

    kind: CriterionKind
    text: str = ""  # the key point, the rubric item, or the accepted answers
    verdict: Literal["met", "unmet", "unscored"]
    reason: str = ""
    passage: str = ""
    spans: tuple[tuple[int, int], ...] = ()

    @property
    def is_met(self) -> bool | None:
        return None if self.verdict == "unscored" else self.verdict == "met"


class Tally(NamedTuple):
    """One task's part in a metric. Every metric is the sum of totals over the sum of counts."""

    total: float
    n: float = 1
    unscored: int = 0


UNSCORED = Tally(0, 0, 1)


class Failure(Record):
    type: FailureType
    step: int | None = None
    reason: _Message = ""


class Score(Row):
    """A row of scores.jsonl. A metric that does not apply to the task is absent."""

    status: Status
    stop: str = "finished"
    tags: tuple[str, ...] = ()
    has_criteria: bool = True
    judge_lost: bool = False  # the judge's provider failed, so `resume` scores it again
    judge_error: str = ""  # how it failed
    failure: Failure | None = None
    served_models: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by role
    metrics: dict[str, Tally]
    criteria: tuple[CheckedCriterion, ...] = ()

    def value(self, metric: str) -> float | None:
        tally = self.metrics.get(metric)
        return tally.total / tally.n if tally and tally.n else None


class Estimate(Record):
    """A value with its 95% interval. `n` counts the results behind it, and `unscored` what could not be judged."""

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0
    unscored: int = 0


class SampleLabel(Row):
    """A row of sample-labels.jsonl: a trusted label on one claim of the run's random sample."""

    id: str
    correct: int | None  # how many of its judged citations are; None where the labeller could not tell
    by: str
    label: BlindLabel | None = None  # with `idle`, what a person gave
    idle: tuple[int, ...] = ()

    @property
    def is_by_judge(self) -> bool:
        return self.by.startswith("the judge ")


class Correction(Record):
    """What `citation_accuracy_corrected` rests on."""

    labels: int
    claims: int  # that they were drawn from
    labelled_by: tuple[str, ...]
    disagreements: int
    labels_alone: Estimate

    @property
    def note(self) -> str:
        return (
            f"citation_accuracy_corrected rests on labels for a random {self.labels:,} of {self.claims:,} claims, "
            f"from {' and '.join(self.labelled_by)}. They differ from the judge on {self.disagreements:,}."
        )


class TaskCounts(Record):
    """Every repeat of a task counts."""

    total: int
    ok: int = 0
    failed: int = 0
    lost: int = 0
    pending: int = 0  # not finished when the run stopped


class RunUsage(Record):
    """`model_calls` and `tokens` are the agent's, reused or not. The rest is what this run paid, judge included."""

    model_calls: int = 0
    tokens: int = 0
    paid_calls: int = 0
    paid_tokens: int = 0
    estimated_tokens: int = 0
    spent_usd: float | None = 0.0
    unanswered_calls: int = 0  # of `paid_calls`: no whole reply came, but the provider may bill them
    unanswered_usd: float | None = 0.0  # of `spent_usd`: the most that those can cost
    judge_calls: int = 0
    judge_tokens: int = 0
    judge_usd: float | None = 0.0


class Summary(Record):
    """summary.json"""

    status: Literal["finished", "incomplete"]
    stopped: _Message = ""  # why it is incomplete
    stopped_early: StoppedEarly | None = None  # on purpose, so that its tasks are a random sample
    tasks: TaskCounts
    claims: int | None = None  # the rows of claims.jsonl
    metrics: dict[str, Estimate]
    usage: RunUsage = RunUsage()
    failures: dict[str, int] = Field(default_factory=dict)
    stops: dict[str, int] = Field(default_factory=dict)
    judged_without_criteria: int = 0
    awaiting_criteria: tuple[str, ...] = ()  # the tasks that have none, and whose completion is unscored
    citation_warning: str = ""  # names the outside reports whose citation style was probably not read
    correction: Correction | None = None
    judge: JudgeInfo | None = None
    published: dict[str, Method] = Field(default_factory=dict)
    self_checked: bool = False
    served_models: dict[str, tuple[str, ...]] = Field(default_factory=dict)

    @property
    def has_ended(self) -> bool:
        """It is finished, or was stopped early on purpose."""
        return self.status == "finished" or self.stopped_early is not None
