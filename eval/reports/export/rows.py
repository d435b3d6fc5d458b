"""A run's reports as DeepResearch Bench reads them, and its pages as a corpus."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.files.rows import Columns, read_rows
from leadline.agent.common.records import Json
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.eval.config.component import TARGET
from leadline.eval.data.benchmarks import DeepResearchBench
from leadline.eval.reports.report import with_references
from leadline.eval.store.folder import RunFolder

_log = logging.getLogger(__name__)

_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,14}")


def benchmark_rows(run: RunFolder, repeat: int) -> Iterator[Json]:
    """A task with no report gets an empty article, so that it does not vanish from the file."""
    if not 0 <= repeat < run.info.repeats:
        raise InputError(
            f"{run.path} has the repeats 0 to {run.info.repeats - 1}. Give --repeat one of them."
        )
    tasks = run.tasks()
    written = {row.task_id for row in run.results if row.repeat == repeat and row.report}
    if not written:
        raise InputError(f"{run.path} has no reports to export.")
    if empty := [task.id for task in tasks if task.id not in written]:
        _log.warning(
            f"The article is empty for {pluralize(len(empty), 'task')} with no report: {quote_names(empty, 5)}."
        )
    keeps_ids = all(_WHOLE_NUMBER.fullmatch(task.id) for task in tasks)
    if not keeps_ids:
        _log.warning(
            "The benchmark's ids are whole numbers, so the tasks are numbered from 1 in their order."
        )
    prompts = _exact_prompts(run)
    for number, task in enumerate(tasks, 1):
        yield {
            "id": int(task.id) if keeps_ids else number,
            "prompt": prompts.get(task.question, task.question),
            "article": with_references(run.results.of((task.id, repeat))[-1]) if task.id in written else "",
        }


def _exact_prompts(run: RunFolder) -> dict[str, object]:
    """The benchmark joins on the exact prompt, and some of its prompts have spaces that a task's has lost."""
    dataset = run.info.settings.get("dataset", {})
    if not str(dataset.get(TARGET)).endswith(f".{DeepResearchBench.__name__}"):
        return {}
    try:
        queries = DeepResearchBench(
            path=Path(run.info.workdir, Path(dataset["path"]).expanduser())
        ).query_file()
        return {
            row.text("prompt"): row.values["prompt"]
            for row in read_rows(queries, Columns({"prompt": ()}, ["prompt"]))
        }
    except InputError:
        _log.warning("The benchmark's query.jsonl has moved, so a prompt's spaces may differ from its own.")
        return {}


def corpus_rows(runs: Sequence[RunFolder]) -> Iterator[Json]:
    """A page that changed between two readings keeps one text."""
    first_texts: dict[str, int] = {}
    changed = set()
    for run in runs:
        with run.journal() as journal:
            for page in journal.pages():
                if not page.text.strip():
                    continue
                if page.url not in first_texts:
                    first_texts[page.url] = hash(page.text)
                    yield page.model_dump(exclude_none=True)
                elif first_texts[page.url] != hash(page.text):
                    changed.add(page.url)
    if not first_texts:
        raise InputError(f"{runs[0].path} read no pages, so there is no corpus to export.")
    if changed:
        _log.warning(
            f"One text is kept for {pluralize(len(changed), 'page')} read with several: "
            f"{quote_names(sorted(changed), 3)}."
        )
