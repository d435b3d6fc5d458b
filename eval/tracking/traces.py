"""Brings a run's traces in MLflow into line with its folder.

They go straight to the store. MLflow's own exporter picks random ids, and drops traces with a warning.
"""

import heapq
from collections.abc import Iterator
from functools import partial
from typing import Any

import orjson

from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.trace import Span
from leadline.eval.scoring.catalogue import describe, in_order
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result, Score
from leadline.eval.tracking.fields import safe_name
from leadline.eval.tracking.library import TracingClient, entities
from leadline.eval.tracking.spans import convert_spans, duration_s, token_usage
from leadline.eval.tracking.store import Store, iter_pages, milliseconds, unless_forbidden

_SPANS_AT_ONCE = 200
_PREVIEW_CHARS = 1000
_HAS_SPANS = "mlflow.trace.spansLocation"  # the store sets this tag in the step that stores the spans


class Traces:
    def __init__(self, store: Store, run_id: str, folder: RunFolder) -> None:
        self._client = TracingClient(store.uri)
        self._experiment_id = store.experiment_id
        self._run_id = run_id
        self._folder = folder

    def log(self, count: int) -> None:
        if self._folder.is_private:
            return
        questions = {task.id: task.question for task in self._folder.each_task()}
        places = {task_id: place for place, task_id in enumerate(questions)}
        chosen = heapq.nsmallest(
            count,
            self._folder.scores,
            key=lambda score: (*_interest(score), places[score.task_id], score.repeat),
        )
        wanted = {f"tr-{digest(self._run_id, score.model_dump(mode='json'))}": score for score in chosen}
        whole = self._tidy(set(wanted))
        missing = {
            score.key: (trace_id, score) for trace_id, score in wanted.items() if trace_id not in whole
        }
        if not missing:
            return
        batch: list[Any] = []
        with self._folder.journal() as journal:
            for result in self._folder.results:
                if result.key in missing and result.status != "lost":
                    trace_id, score = missing.pop(result.key)
                    batch += self._start(trace_id, questions[result.task_id], result, score, journal)
                if batch and (len(batch) >= _SPANS_AT_ONCE or not missing):
                    self._client.log_spans(self._experiment_id, batch)
                    batch = []
                if not missing:
                    return
        raise InputError(f"{self._folder.results.path} lacks a task that was scored.")

    def _tidy(self, wanted: set[str]) -> set[str]:
        """Delete traces that a kill left without spans, and unwanted ones that nobody has annotated."""
        search = partial(self._client.search_traces, locations=[self._experiment_id], include_spans=False)
        condition = f"metadata.`mlflow.sourceRun` = '{self._run_id}' AND tags.`leadline.task_id` LIKE '%'"
        kept, unwanted = set(), []
        for info in (trace.info for trace in iter_pages(partial(search, filter_string=condition))):
            is_annotated = any(note.source.source_type == "HUMAN" for note in info.assessments)
            if _HAS_SPANS in info.tags and (info.trace_id in wanted or is_annotated):
                kept.add(info.trace_id)
            else:
                unwanted.append(info.trace_id)
        if unwanted:
            with unless_forbidden():
                self._client.delete_traces(self._experiment_id, trace_ids=unwanted)
        return kept

    def _start(
        self, trace_id: str, question: str, result: Result, score: Score, journal: Journal
    ) -> list[Any]:
        """Store a trace's header with its feedback, and return its spans."""
        spans = journal.trace(*result.key)
        started = result.started or self._folder.info.created
        tags = {"mlflow.traceName": result.task_id[:200], "leadline.task_id": result.task_id[:200]}
        self._client.start_trace(
            entities.TraceInfo(
                trace_id=trace_id,
                trace_location=entities.TraceLocation.from_experiment_id(self._experiment_id),
                request_time=milliseconds(started),
                execution_duration=round(duration_s(result, spans) * 1000),
                state=entities.TraceState.OK if result.status == "ok" else entities.TraceState.ERROR,
                request_preview=question[:_PREVIEW_CHARS],
                response_preview=(result.report or result.error)[:_PREVIEW_CHARS],
                trace_metadata=self._metadata(spans, journal),
                tags=tags | {"leadline.repeat": str(result.repeat)},
                assessments=list(_feedback(trace_id, score)),
            )
        )
        return list(convert_spans(trace_id, question, result, started, spans, journal))

    def _metadata(self, spans: list[Span], journal: Journal) -> dict[str, str]:
        metadata = {"mlflow.sourceRun": self._run_id, "mlflow.trace_schema.version": "3"}
        if (usage := token_usage(spans, journal))["total_tokens"]:
            metadata["mlflow.trace.tokenUsage"] = orjson.dumps(usage).decode()
        costs = [span.cost_usd for span in spans]
        if costs and None not in costs:
            metadata["mlflow.trace.cost"] = orjson.dumps({"total_cost": sum(filter(None, costs))}).decode()
        return metadata


def _interest(score: Score) -> tuple[bool, bool]:
    """Tasks that gave no report come first, and then those that gave a wrong one."""
    return score.status == "ok", score.failure is None


def _feedback(trace_id: str, score: Score) -> Iterator[Any]:
    """The trace itself shows steps and cost, so only the judgements of the report are feedback."""
    source = entities.AssessmentSource("CODE", "leadline")
    feedback = partial(entities.Feedback, trace_id=trace_id, source=source)
    if failure := score.failure:
        step = f"Step {failure.step}: " if failure.step else ""
        yield feedback("failure", failure.type, rationale=step + failure.reason)
    for name in in_order(score.metrics):
        if describe(name).layer in ("result", "published") and (value := score.value(name)) is not None:
            yield feedback(safe_name(name).replace(".", "_"), value)
