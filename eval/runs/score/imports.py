"""DeepResearch Bench's result files as runs, so that published figures get intervals and can be compared."""

import logging
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from leadline.agent.common.files.cells import cell_text
from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.common.records import Record
from leadline.agent.common.secrets import conceal_override
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.eval.published.arithmetic import RACE_PARTS, fact_metrics, unscored_fact
from leadline.eval.reports.matching import tasks_for
from leadline.eval.reports.report import OutsideReport, failed_result
from leadline.eval.runs.launch import new_folder
from leadline.eval.runs.run import Cell
from leadline.eval.scoring.summary import summarise
from leadline.eval.store.folder import RunFolder, claim_folder
from leadline.eval.store.provenance import versions
from leadline.eval.store.records import UNSCORED, Method, Result, RunInfo, Score, Tally

_log = logging.getLogger(__name__)

_FILES = ("validated.jsonl", "raw_results.jsonl")
_COLUMNS = Columns(
    dict.fromkeys(("id", "prompt", "article", "citations", "citations_deduped", "error", *RACE_PARTS[1:]), ())
    | {"overall": ("overall_score",)}
)

Metrics = dict[str, Tally]


class _Validation(Record):
    result: str


class _CitedPage(Record):
    facts: tuple[Any, ...] = ()
    url_content: Any = None
    validate_res: tuple[_Validation, ...] = ()
    validate_error: Any = None


@dataclass(frozen=True)
class ScoreFile:
    path: Path
    metric: str
    read: Callable[[InputRow], tuple[OutsideReport, Metrics]]
    absent: Metrics  # the part of a task that the file lacks

    def rows(self) -> Iterator[tuple[OutsideReport, Metrics]]:
        seen = set()
        for row in read_rows(self.path, _COLUMNS):
            if not row.text("id") or row.text("id") in seen:
                raise row.error("its id is missing or came earlier. Keep one row for each task.")
            seen.add(row.text("id"))
            yield self.read(row)


def find_score_file(path: Path) -> ScoreFile | None:
    """A file is known by its fields, whatever its name."""
    if path.is_dir():
        found = [path / name for name in _FILES if (path / name).is_file()]
        if len(found) > 1:
            raise InputError(f"{path} holds both {' and '.join(_FILES)}. Name one of them.")
        return find_score_file(found[0]) if found else None
    if path.suffix.lower() != ".jsonl":
        return None
    for row in read_rows(path, _COLUMNS):
        if "citations_deduped" in row.values:
            return ScoreFile(path, "fact", _fact_row, unscored_fact())
        if "overall" in row.values and "article" not in row.values and "insight" in row.values:
            return ScoreFile(path, "race", _race_row, {f"race/{part}": UNSCORED for part in RACE_PARTS})
        if "error" not in row.values:
            break
    return None


def import_scores(file: ScoreFile, cell: Cell) -> Path:
    if cell.settings.scorers:
        _log.warning("These scores are imported as they are. To judge the reports afresh, score the new run.")
    tasks, task_of = tasks_for((report for report, _ in file.rows()), "drb", cell.settings)
    info = RunInfo(
        id=uuid.uuid4().hex,
        name=cell.name or f"{file.path.resolve().parent.name} {file.path.stem}",
        kind="imported",
        created=datetime.now(UTC),
        dataset=tasks.name,
        own_tasks=True,
        task_count=len(tasks.tasks),
        overrides=tuple(map(conceal_override, cell.overrides)),
        versions=versions(),
        fingerprints={
            "tasks": tasks.fingerprint,
            "corpus": None,
            "prompts": None,
            "judge": f"drb-{file.metric}",
            "scorer": f"drb-{file.metric}",
        },
        published={file.metric: Method(prompts="benchmark", extraction="model", comparable=None)},
    )
    places = {task.id: place for place, task in enumerate(tasks.tasks)}
    folder = RunFolder(new_folder(cell.settings.out, info.name))

    def store(result: Result, metrics: Metrics) -> None:
        tags = tasks.tasks[places[result.task_id]].tags
        score = Score(
            task_id=result.task_id, status=result.status, stop=result.stop, tags=tags, metrics=metrics
        )
        folder.results.append([result])
        folder.scores.append([score])

    with claim_folder(folder.path), folder.journal(write=True) as journal:
        for report, metrics in file.rows():
            if task_id := task_of.get(report.id):
                bare = Result(task_id=task_id, status="ok", sources_known=False)
                store(report.as_result(task_id, journal) if file.metric == "fact" else bare, metrics)
        for task_id in places.keys() - task_of.values():
            store(failed_result(task_id, "no_report", f"{file.path.name} has no row for it."), file.absent)
        for rows in (folder.results, folder.scores, folder.claims):
            rows.tidy(lambda row: places[row.task_id])
        folder.write_tasks(tasks.tasks)
        folder.write_info(info)
        folder.write_summary(summarise(folder, journal))
    return folder.path


def _fact_row(row: InputRow) -> tuple[OutsideReport, Metrics]:
    given = row.data("citations_deduped")
    try:
        if not isinstance(given, dict):
            raise row.error("it has no citations_deduped. Give validated.jsonl as the benchmark wrote it.")
        cited = {url: _CitedPage.model_validate(page) for url, page in given.items()}
    except ValidationError:
        raise row.error("citations_deduped is not as the benchmark writes it. Copy the file again.") from None
    marks: list[bool | None] = []
    for page in cited.values():
        results = [] if page.validate_error is not None else [item.result for item in page.validate_res]
        marks += [None if result == "unknown" else result == "supported" for result in results]
        marks += [None] * (len(page.facts) - len(results))
    texts = {cell_text(url): cell_text(page.url_content) for url, page in cited.items()}
    pages = tuple(
        Page(url=url, text=text)
        for url, text in texts.items()
        if text and not text.startswith("scrape failed:")
    )
    report = OutsideReport(row.where, row.text("article"), row.text("id"), row.text("prompt"), pages)
    return report, fact_metrics(marks)


def _race_row(row: InputRow) -> tuple[OutsideReport, Metrics]:
    metrics = {}
    for part in RACE_PARTS:
        value = None if row.text("error") else row.number(part)
        if value is not None and not 0 <= value <= 1:
            raise row.error(f"{part} is {value:g}. RACE scores lie between 0 and 1.")
        metrics[f"race/{part}"] = UNSCORED if value is None else Tally(value)
    return OutsideReport(row.where, "", row.text("id"), row.text("prompt")), metrics
