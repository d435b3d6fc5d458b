"""One question with every attempt at it, over runs and repeats, and the choice among such questions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from leadline.agent.common.records import digest
from leadline.agent.common.text.terms import fold
from leadline.agent.search.base import Page
from leadline.eval.data.task import Task
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Failure, Key

ANCHOR = "anchor"
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def question_key(task: Task) -> str:
    """The same for two spellings of one question. Symbols count, since C++ is not C#."""
    texts = (fold(text).translate(_STRAIGHT_QUOTES) for text in (*task.turns, task.question))
    return digest([" ".join(text.split()).rstrip("?.!。 ") for text in texts])


class Trial(NamedTuple):
    folder: RunFolder
    task: Task
    repeat: int
    failure: Failure | None

    @property
    def key(self) -> Key:
        return self.task.id, self.repeat


@dataclass
class Candidate:
    trials: list[Trial] = field(default_factory=list)
    logged: Task | None = None  # as a person's log has it, which outranks a diagnosis
    columns: dict[str, object] = field(default_factory=dict)  # the log's own
    pages: list[Page] = field(default_factory=list)  # that were retrieved in production

    def add_logged(self, task: Task, columns: dict[str, object], pages: Sequence[Page]) -> None:
        """The first account stays. Later ones add their comments, and the gold data that it lacks."""
        self.pages += pages
        if self.logged is None:
            self.logged, self.columns = task, columns
        else:
            self.logged = _add_criteria(self.logged, task)

    @property
    def example(self) -> Trial | None:
        """The first failure of its most usual type."""
        failed = [(trial.failure.type, trial) for trial in self.trials if trial.failure]
        counts = Counter(kind for kind, _ in failed)
        return max(failed, key=lambda pair: counts[pair[0]])[1] if failed else None

    @property
    def task(self) -> Task:
        """A run's task, where there is one, for it has the gold data that was scored."""
        if self.trials:
            task = (self.example or self.trials[0]).task
            return _add_criteria(task, self.logged) if self.logged else task
        assert self.logged
        return self.logged

    @property
    def type(self) -> str | None:
        """None where it always passed."""
        seen = self.logged or self.example
        return seen.failure.type if seen and seen.failure else None

    @property
    def flaky(self) -> bool | None:
        """One attempt cannot tell."""
        if any(trial.failure is None for trial in self.trials):
            return True
        return False if len(self.trials) > 1 else None


def _add_criteria(task: Task, other: Task) -> Task:
    has_gold = task.answers or task.key_points or not task.answerable
    gold = {} if has_gold else {"answers": other.answers, "key_points": other.key_points}
    return Task.model_validate(
        dict(task) | gold | {"rubric": tuple(dict.fromkeys(task.rubric + other.rubric))}
    )


def attempts_in(folder: RunFolder) -> Iterable[Trial]:
    """Yield what failed or passed. A lost task has no score, and an unscored one did neither."""
    tasks = {task.id: task for task in folder.tasks()}
    for score in folder.scores:
        if score.task_id in tasks and (score.failure or score.value("task_completion")):
            yield Trial(folder, tasks[score.task_id], score.repeat, score.failure)


def group_by_question(trials: Iterable[Trial]) -> dict[str, Candidate]:
    """Group by question. A report that was scored twice is still one attempt."""
    candidates: defaultdict[str, Candidate] = defaultdict(Candidate)
    seen = set()
    for trial in trials:
        if (attempt := (trial.folder.info.generated_by or trial.folder.info.id, trial.key)) not in seen:
            seen.add(attempt)
            candidates[question_key(trial.task)].trials.append(trial)
    return dict(candidates)


def pick_balanced(failures: Sequence[Candidate], held: Sequence[Task], limit: int | None) -> list[Candidate]:
    """Fill the set up to `limit` failures, each time from its rarest type, and steady ones first."""
    counts = Counter(task.failure.type for task in held if task.failure)
    if limit is None:
        return list(failures)
    steadiness = {False: 2, None: 1, True: 0}
    queues: defaultdict[str, list[Candidate]] = defaultdict(list)
    for candidate in sorted(failures, key=lambda one: (steadiness[one.flaky], question_key(one.task))):
        queues[str(candidate.type)].append(candidate)
    chosen = []
    while counts.total() < limit and (kinds := [kind for kind, queue in queues.items() if queue]):
        kind = min(kinds, key=lambda kind: (counts[kind], -steadiness[queues[kind][-1].flaky], kind))
        chosen.append(queues[kind].pop())
        counts[kind] += 1
    return chosen


def match_anchors(passing: Sequence[Candidate], failures: Sequence[Task]) -> list[Candidate]:
    """Give each failure the passing task most like it, by language and then tags, while there are any."""
    pools: defaultdict[tuple[str, frozenset[str]], list[Candidate]] = defaultdict(list)
    for candidate in sorted(passing, key=lambda one: (len(one.trials), question_key(one.task))):
        pools[candidate.task.language, frozenset(candidate.task.tags)].append(candidate)
    chosen = []

    def take(kind: tuple[str, frozenset[str]]) -> None:
        chosen.append(pools[kind].pop())
        if not pools[kind]:
            del pools[kind]

    unmatched = []
    for task in failures:  # exact matches first, so that a loose one takes none of them
        if (kind := (task.language, frozenset(task.tags))) in pools:
            take(kind)
        else:
            unmatched.append(kind)
    for language, tags in unmatched:
        if pools:
            take(max(pools, key=lambda kind: (kind[0] == language, len(kind[1] & tags))))
    return chosen
