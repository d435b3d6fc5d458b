"""The gate's answer, which the command line, the web app and the pytest helper all show."""

from typing import Literal

from pydantic import computed_field

from leadline.agent.common.records import Record
from leadline.eval.analysis.compare.difference import Difference

Outcome = Literal["pass", "regression", "cannot_tell"]
EXIT_CODES: dict[Outcome, int] = {"pass": 0, "regression": 1, "cannot_tell": 2}


class Reason(Record):
    """Why the gate did not pass. `check` is a metric, or the name of a rule."""

    check: str
    outcome: Outcome
    text: str


class GuardedMetric(Difference):
    """Its `p_value` is one-sided. `tolerance` and `smallest_visible` are in the metric's own unit."""

    tolerance: float
    smallest_visible: float | None  # the loss that would be caught four times in five
    regressed: bool


class TagDifference(Difference):
    tag: str


class WorseTask(Record):
    task_id: str
    repeat: int = 0  # the one that lost most in the first of `changes`
    changes: tuple[str, ...]
    failure: str = ""


class SettingChange(Record):
    """Something that differs between the runs other than their scores."""

    what: str
    before: str
    after: str


class TemplateChange(Record):
    template: str
    diff: str  # unified, from the baseline to the candidate


class RunName(Record):
    id: str
    name: str
    tasks: int
    repeats: int


class GateResult(Record):
    baseline: RunName
    candidate: RunName
    reasons: tuple[Reason, ...] = ()
    unseen: tuple[str, ...] = ()  # what the verdict could not see
    metrics: tuple[GuardedMetric, ...] = ()
    sample_of: int | None = None  # all the tasks, where the verdict was settled on a sample of them
    tasks_needed: int | None = None  # where there were too few to tell
    causes: tuple[str, ...] = ()
    also_moved: tuple[Difference, ...] = ()  # unguarded metrics, and `failure/TYPE`
    by_tag: tuple[TagDifference, ...] = ()
    worse_tasks: tuple[WorseTask, ...] = ()
    changed: tuple[SettingChange, ...] = ()
    changed_templates: tuple[TemplateChange, ...] = ()
    notes: tuple[str, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Outcome:
        outcomes = {reason.outcome for reason in self.reasons}
        return "regression" if "regression" in outcomes else "cannot_tell" if outcomes else "pass"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]
