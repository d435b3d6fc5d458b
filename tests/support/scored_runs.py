"""Run folders with chosen scores."""

import uuid
from datetime import UTC, datetime

from leadline.eval.data.task import Task
from leadline.eval.scoring.summary import summarise
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import RunInfo, Score, Tally

GOOD = {
    "task_completion": 1,
    "citation_accuracy": (8, 10),
    "citation_recall": 0.8,
    "source_recall": 1,
    "retrieval_recall": 1,
    "steps": 10,
    "outline_rounds": 1,
    "tokens": 1000,
    "list_cost_usd": (0, 0, 1),
    "latency_s": 2,
}
FAILED = {
    "status": "failed",
    "stop": "time_limit",
    "task_completion": 0,
    "citation_accuracy": (0, 0),
    "citation_recall": 0,
    "source_recall": 0,
    "steps": 1,
    "tokens": 10,
}
FINGERPRINTS = {"tasks": "t", "corpus": "c", "prompts": "p", "judge": "j", "scorer": "1"}


def scored_run(path, change=lambda number: {}, tasks=40, repeats=1, task_fields=None, **info):
    """`change` gives what differs from GOOD in the task with that number. None takes a metric away."""
    info = {"id": uuid.uuid4().hex, "name": path.name} | info
    info["fingerprints"] = FINGERPRINTS | info.get("fingerprints", {})
    folder = RunFolder.create(
        path, RunInfo(created=datetime.now(UTC), dataset="set", task_count=tasks, repeats=repeats, **info)
    )
    scores = []
    for number in range(tasks):
        for repeat in range(repeats):
            values = {"task_id": f"t{number:03}", "status": "ok"} | GOOD | change(number)
            fields = {key: values.pop(key) for key in list(values) if key in Score.model_fields}
            metrics = {
                name: Tally(*value) if isinstance(value, tuple) else Tally(value)
                for name, value in values.items()
                if value is not None
            }
            scores.append(Score(repeat=repeat, metrics=metrics, **fields))
    folder.write_tasks(Task(id=s.task_id, question="?", **task_fields or {}) for s in scores[::repeats])
    folder.scores.append(scores)
    with folder.journal() as journal:
        folder.write_summary(summarise(folder, journal))
    return path


def first(count, change):
    return lambda number: change if number < count else {}


def every(change):
    return lambda number: change
