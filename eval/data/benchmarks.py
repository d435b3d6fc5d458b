"""Public benchmarks, read from a clone in the layout that their makers publish."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from leadline.agent.common.files.cells import cell_text
from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.files.rows import Columns, InputRow, explain_read_errors, read_rows
from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.agent.search.corpus_file import fingerprint_of
from leadline.eval.data.selection import SelectedDataset
from leadline.eval.data.task import BenchmarkItem, Task, TaskSet
from leadline.eval.data.task_file import tasks_from

_log = logging.getLogger(__name__)

_DRB_QUERIES = Columns(
    {"id": (), "question": ("prompt",), "language": (), "tags": ("topic",)}, ("id", "question")
)
DRB2_DIMENSIONS = ("info_recall", "analysis", "presentation")
_DRB2_TASKS = Columns(
    {"idx": (), "question": ("prompt",), "language": (), "tags": ("theme",), "rubric": (), "blocked": ()},
    required=("idx", "question", "rubric"),
    wrappers=("content",),
)
_WILDGRAPH_QUESTIONS = Columns(
    dict.fromkeys(("question", "question_type", "answer", "gold_statements", "ref_urls"), ()), ("question",)
)
_WILDGRAPH_REFERENCES = Columns(dict.fromkeys(("title", "url", "archive_url"), ()), ("title", "url"))


class DeepResearchBench(SelectedDataset):
    """`path` is a clone or its `query.jsonl`. Ids stay the benchmark's own, and topics become tags."""

    path: Path

    def read(self) -> TaskSet:
        queries = self.query_file()
        return TaskSet("drb", tasks_from(read_rows(queries, _DRB_QUERIES), str(queries)))

    def query_file(self) -> Path:
        return find_benchmark_file(
            self.path, "DeepResearch Bench", "data/prompt_data/query.jsonl", "query.jsonl"
        )


class DeepResearchBench2(SelectedDataset):
    """`path` is a clone or its `tasks_and_rubrics.jsonl`. Ids are the names that it gives to report files."""

    path: Path

    def read(self) -> TaskSet:
        file = find_benchmark_file(self.path, "DeepResearch Bench II", "tasks_and_rubrics.jsonl")
        rows = list(read_rows(file, _DRB2_TASKS))
        plain = (
            InputRow(
                {**row.values, "id": f"idx-{row.text('idx').removesuffix('.0')}", "rubric": None},
                {},
                row.where,
            )
            for row in rows
        )
        tasks = tasks_from(plain, str(file))
        return TaskSet("drb2", tuple(map(_add_rubric, tasks, rows)))


def _add_rubric(task: Task, row: InputRow) -> Task:
    rubric = row.data("rubric")
    if not isinstance(rubric, dict) or not any(rubric.values()) or not rubric.keys() <= set(DRB2_DIMENSIONS):
        raise row.error(f"content.rubric must hold lists under {quote_names(DRB2_DIMENSIONS)}.")
    if not row.text("idx") or task.blocked is None:
        raise row.error("it needs its idx and content.blocked, as the benchmark writes them.")
    lists = InputRow(rubric, {}, row.where)
    items = {item: dimension for dimension in DRB2_DIMENSIONS for item in lists.texts(dimension)}
    benchmark = BenchmarkItem(name="drb2", dimensions=tuple(items.values()))
    return task.model_copy(update={"rubric": tuple(items), "benchmark": benchmark})


def find_benchmark_file(path: Path, benchmark: str, *names: str) -> Path:
    """`path` is the file, or a folder that holds it under one of `names`."""
    path = path.expanduser()
    for place in (path, *(path / name for name in names)):
        if place.is_file():
            return place
    raise InputError(f"{path} has no {names[0]}. Set dataset.path to a copy of {benchmark}, or to that file.")


class WildGraphBench(SelectedDataset):
    """`path` is a clone. `domain` may be left out where the clone has only one."""

    path: Path
    domain: str | None = None

    def read(self) -> TaskSet:
        root = self.path.expanduser()
        questions = self._questions(root)
        name = f"wildgraph-{questions.parent.name}"
        corpus = _ReferencePages(root / "corpus" / questions.parent.name)
        rows = enumerate(read_rows(questions, _WILDGRAPH_QUESTIONS), 1)
        tasks = tasks_from((_as_task(row, f"{name}-{n:03}", corpus.urls) for n, row in rows), str(questions))
        if short := sum("source-missing" in task.tags for task in tasks):
            _log.warning(
                f"The clone lacks a page cited by {short:,} of {pluralize(len(tasks), 'task')} "
                f"of {name}. Each is kept, "
                "tagged source-missing, and source recall counts only the pages that are there."
            )
        return TaskSet(name, tasks, corpus)

    def _questions(self, root: Path) -> Path:
        domains = {file.parent.name: file for file in sorted(root.glob("QA/*/questions.jsonl"))}
        if not domains:
            raise InputError(
                f"{root} has no QA/*/questions.jsonl. Set dataset.path to a WildGraphBench clone."
            )
        if self.domain is None and len(domains) == 1:
            return domains.popitem()[1]
        if self.domain is None or self.domain not in domains:
            raise InputError(f"Set dataset.domain to one that {root} has: {quote_names(domains, 30)}.")
        return domains[self.domain]


def _as_task(row: InputRow, task_id: str, urls: Mapping[str, str]) -> InputRow:
    cited = row.texts("ref_urls")
    tags = [kind.replace("_", "-") for kind in row.texts("question_type")]
    values = {
        "id": task_id,
        "question": row.text("question"),
        # The benchmark's answer is a whole sentence, which no report would match word for word.
        "key_points": list(row.texts("gold_statements")) or [row.text("answer")],
        "sources": [urls[url] for url in cited if url in urls],
        "tags": tags if all(url in urls for url in cited) else [*tags, "source-missing"],
    }
    return replace(row, values=values, others={})


@dataclass(frozen=True)
class _ReferencePages:
    """The pages that a domain's Wikipedia articles cite. The articles hold the answers, and are left out."""

    folder: Path

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.pages())

    @cached_property
    def urls(self) -> dict[str, str]:
        """The corpus's URL for each address, live or archived, by which a question may cite a page."""
        urls = {address: page.url for page, addresses in self._read() for address in (*addresses, page.url)}
        if not urls:
            raise InputError(
                f"{self.folder} has no */reference_pages/*.txt. Clone the whole of WildGraphBench."
            )
        return urls

    def pages(self) -> Iterator[Page]:
        return (page for page, _ in self._read())

    def _read(self) -> Iterator[tuple[Page, list[str]]]:
        seen = set()
        for references in sorted(self.folder.glob("*/references.jsonl")):
            by_title: dict[str, list[InputRow]] = {}
            for row in read_rows(references, _WILDGRAPH_REFERENCES):
                by_title.setdefault(row.text("title"), []).append(row)
            for file in sorted(references.parent.glob("reference_pages/*.txt")):
                with explain_read_errors(file):
                    heading, _, text = file.read_text(encoding="utf-8-sig").partition("\n")
                # Only its heading ties a page to a URL, and a title that several URLs share ties it to none.
                title = cell_text(heading.removeprefix("#"))
                rows = by_title.get(title, [])
                live = {row.text("url") for row in rows} - {""}
                tied = len(live) == 1
                url = (
                    live.pop()
                    if tied
                    else "corpus://wildgraph/" + quote(f"{references.parent.name}/{file.stem}")
                )
                if text.strip() and url not in seen:
                    seen.add(url)
                    archived = [row.text("archive_url") for row in rows if tied]
                    yield Page(url=url, title=title, text=cell_text(text)), archived
