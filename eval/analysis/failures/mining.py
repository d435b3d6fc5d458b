"""Turns the failures of runs, logs and traces into a task set that runs by itself."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from pydantic import Field

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.records import Record
from leadline.agent.common.secrets import conceal, remember_env_files, remember_environment
from leadline.agent.errors import InputError
from leadline.agent.search.base import Corpus
from leadline.agent.search.corpus import corpus_at
from leadline.eval.analysis.failures.candidates import (
    ANCHOR,
    Candidate,
    Trial,
    attempts_in,
    group_by_question,
    match_anchors,
    pick_balanced,
    question_key,
)
from leadline.eval.analysis.failures.feedback import read_exchanges
from leadline.eval.analysis.failures.log import read_log
from leadline.eval.analysis.failures.logged import EMAIL, LONGEST_ACTUAL, Reading, expectation
from leadline.eval.analysis.failures.mined_set import MinedSet, open_mined_set
from leadline.eval.analysis.failures.pages import PageCollector, group_passages
from leadline.eval.analysis.failures.ratings import EVERY_ROW, RatingRule
from leadline.eval.analysis.failures.reproduction import found_now
from leadline.eval.claims.parser import parse_report
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result
from leadline.eval.store.sweep import runs_at
from leadline.eval.store.trust import is_own
from leadline.eval.tracking.production.files import holds_traces, read_trace_files
from leadline.eval.tracking.production.mlflow_traces import read_store

_log = logging.getLogger(__name__)

_MLFLOW_STORE = re.compile(r"\w[\w+]*://.*|databricks|arn:.*|(?P<file>.*\.(?:db|sqlite3?))")


class MiningResult(Record):
    """What one call did to a set."""

    out: Path
    added: tuple[Task, ...] = ()  # failures, then anchors
    types: dict[str, int] = Field(default_factory=dict)  # of the failures added
    anchors: int = 0
    pages: int = 0
    total: int = 0  # tasks in the set now
    already_there: int = 0
    deleted: int = 0  # or reworded, by a person
    over_limit: int = 0
    not_bad: int = 0  # rows and traces that were rated, and not as bad
    unrated: int = 0
    unscored: tuple[str, ...] = ()  # the set's failures that have nothing to score them by
    notes: tuple[str, ...] = ()  # how the sources were read
    warnings: tuple[str, ...] = ()


def mine(
    sources: Sequence[Path | str],
    out: Path | str,
    *,
    limit: int | None = None,
    corpus: Path | str | None = None,
    rating: str | None = None,
    bad: str | None = None,
    keep: Sequence[str] = (),
    experiment: str | None = None,
) -> MiningResult:
    """Add the failures of runs, sweeps, logs and traces to the set in `out`, until it holds `limit` of them.

    `corpus` has pages that the sources do not bring: those of a log, or of a run from another machine.
    `rating` names the column or feedback to go by, and `bad` its bad values. `keep` names a log's columns to copy.
    """
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}. Give 1 or more.")
    remember_environment()
    remember_env_files()
    folders = [folder for source in sources if Path(source).is_dir() for folder in runs_at(Path(source))]
    candidates = group_by_question(
        trial for folder in folders for trial in attempts_in(_check_contained(folder))
    )
    if candidates.pop(question_key(Task(id="", question="")), None):
        _log.warning("Reports that came with no prompt are left out, since they cannot be asked again.")
    others = [str(source) for source in sources if not Path(source).is_dir()]
    readings = list(_read_sources(others, RatingRule(rating, bad), keep, experiment))
    for logged in (failure for reading in readings for failure in reading.failures):
        candidates.setdefault(question_key(logged.task), Candidate()).add_logged(*logged)
    given = corpus_at(str(corpus)) if corpus else None
    failing = {key for key, candidate in candidates.items() if candidate.type}
    if not failing and not Path(out).exists():
        return _add_readings(MiningResult(out=Path(out)), readings)

    with open_mined_set(Path(out)) as held:
        new = [one for key, one in candidates.items() if key not in held.keys and key not in held.history]
        chosen = pick_balanced([one for one in new if one.type], held.tasks, limit)
        failures = [task for task in held.tasks if task.failure] + [one.task for one in chosen]
        anchored = max(sum(held.history.values()), sum(ANCHOR in task.tags for task in held.tasks))
        anchors = match_anchors([one for one in new if not one.type], failures[anchored:])
        counts = {
            "already_there": len(failing & held.keys),
            "deleted": len(failing.intersection(held.history) - held.keys),
            "over_limit": sum(one.type is not None for one in new) - len(chosen),
        }
        return _add_readings(_add(held, [*chosen, *anchors], given).model_copy(update=counts), readings)


def _read_sources(
    sources: Sequence[str], rule: RatingRule, keep: Sequence[str], experiment: str | None
) -> Iterator[Reading]:
    if experiment and not any(map(_MLFLOW_STORE.fullmatch, sources)):
        raise InputError("--experiment chooses among an MLflow store's traces. Give its tracking URI too.")
    traces = []
    for source in sources:
        if store := _MLFLOW_STORE.fullmatch(source):
            uri = f"sqlite:///{quote(source)}" if store["file"] else source
            yield read_exchanges(
                read_store(uri, experiment, unrated=rule.bad == EVERY_ROW), conceal(source), rule
            )
        elif holds_traces(Path(source)):
            traces.append(Path(source))
        else:
            yield read_log(Path(source), rule, keep)
    if traces:  # together, since feedback may be in another file than its spans
        yield read_exchanges(read_trace_files(traces), ", ".join(map(str, traces)), rule)


def _add_readings(result: MiningResult, readings: Sequence[Reading]) -> MiningResult:
    return result.model_copy(
        update={
            "not_bad": sum(reading.not_bad for reading in readings),
            "unrated": sum(reading.unrated for reading in readings),
            "notes": tuple(note for reading in readings for note in reading.notes),
            "warnings": (*(text for reading in readings for text in reading.warnings), *result.warnings),
        }
    )


def add_task(run: RunFolder, task_id: str, out: Path) -> MiningResult:
    """Add one task of a run: as a failure if any repeat failed, else as an anchor. It undoes a deletion."""
    found = group_by_question(
        trial for trial in attempts_in(_check_contained(run)) if trial.task.id == task_id
    )
    if not found:
        raise InputError(
            f"{run.path} has no scored task {task_id!r} that passed or failed. Check the id, resume the run, "
            "or score it with a judge that can decide its completion."
        )
    if not all(candidate.task.question.strip() for candidate in found.values()):
        raise InputError(
            f"The report {task_id!r} came with no prompt, so there is no question to ask again. "
            "Give its row a `prompt`, and score it again."
        )
    with open_mined_set(out) as held:
        new = [candidate for key, candidate in found.items() if key not in held.keys]
        return _add(held, new, None).model_copy(update={"already_there": len(found) - len(new)})


def _check_contained(folder: RunFolder) -> RunFolder:
    folder.check_shareable()
    links = (path for path in folder.path.iterdir() if path.is_symlink())
    if not is_own(folder.info) and (link := next(links, None)):
        raise InputError(f"{link} is a link, in a run made elsewhere. Put the file itself in its place.")
    return folder


def _add(held: MinedSet, chosen: Sequence[Candidate], corpus: Corpus | None) -> MiningResult:
    pages, actual = _evidence(chosen, corpus)
    passages = group_passages(page for candidate in chosen for page in candidate.pages)
    stored = set()
    for url, text in held.texts():
        stored.add(url)
        if url in pages.whole and pages.whole[url].text.split() != text.split():
            pages.conflicts.add(url)
        if url in passages:
            passages[url] = [page for page in passages[url] if page.text not in text]
    pages.take_passages(passages, stored)
    gold = {url for candidate in chosen for url in candidate.task.sources}
    # A snippet can stand for a distractor, but not for the page that holds the answer.
    found = {url: page for url, page in pages.snippets.items() if url not in gold} | pages.whole
    fresh = [found[url] for url in sorted(found.keys() - stored)]
    urls = stored | found.keys()
    if fresh and not stored and (needy := next((t for t in held.tasks if set(t.sources) - urls), None)):
        raise InputError(
            f"Task {needy.id!r} in {held.path} has a source that the mined corpus would lack, so the set "
            "would not run. Put its pages in a corpus.jsonl there, or choose another --out."
        )

    ids = {task.id for task in held.tasks}
    rows = []
    for candidate in chosen:
        task = _mined_task(candidate, actual, ids)
        ids.add(task.id)
        # A set with a gold source outside its corpus is refused, so keep it where a person will see it.
        absent = [url for url in task.sources if urls and url not in urls]
        task = task.model_copy(update={"sources": tuple(url for url in task.sources if url not in absent)})
        rows.append((task, candidate.columns | ({"_missing_sources": absent} if absent else {})))
    held.add(rows, fresh)

    added = [task for task, _ in rows]
    unscored = [task.id for task in held.tasks if task.awaits_criterion]
    problems = {
        "Failures whose completion is unscored until you give them answers, key_points or a rubric": unscored,
        "Tasks with a rubric, which only judge=llm scores": [task.id for task in added if task.rubric],
        "Tasks that hold an e-mail address (read them before you share the set)": [
            task.id for task in added if EMAIL.search(task.model_dump_json())
        ],
        "Tasks with a gold page that is not to be had, now under _missing_sources (add the page)": [
            task.id for task, columns in rows if "_missing_sources" in columns
        ],
        "Tasks that bring no pages (run the set with search.path or a web engine)": [
            task.id
            for task, one in zip(added, chosen, strict=True)
            if not urls or not (one.trials or one.pages or corpus)
        ],
        "Distractors left out, as the run's corpus is changed or elsewhere (see --corpus)": sorted(
            pages.wanted - urls - gold
        ),
        "Pages with two texts, of which the set keeps the first": sorted(pages.conflicts),
        "Retrieval failures whose searches find the gold pages in this smaller corpus": found_now(
            held.corpus, zip(added, chosen, strict=True)
        ),
    }
    return MiningResult(
        out=held.path,
        added=tuple(added),
        types=dict(Counter(task.failure.type for task in added if task.failure).most_common()),
        anchors=sum(task.failure is None for task in added),
        pages=len(fresh),
        total=len(held.tasks),
        unscored=tuple(unscored),
        warnings=tuple(f"{what}: {quote_names(names, 5)}." for what, names in problems.items() if names),
    )


def _evidence(chosen: Sequence[Candidate], corpus: Corpus | None) -> tuple[PageCollector, dict[str, str]]:
    """Read each run once, for its pages, and for what it said to each question that it got wrong."""
    by_run: defaultdict[RunFolder, list[Trial]] = defaultdict(list)
    for candidate in chosen:
        for trial in candidate.trials:
            by_run[trial.folder].append(trial)
    examples = [example for candidate in chosen if (example := candidate.example)]
    pages, actual = PageCollector(), {}
    for folder, trials in by_run.items():
        keys = {trial.key for trial in trials}
        questions = {one.key: question_key(one.task) for one in examples if one.folder is folder}
        results = []
        for result in folder.results:
            if result.key in keys and result.status != "lost":
                results.append(result.model_copy(update={"report": ""}))
                if result.key in questions:
                    actual[questions[result.key]] = _opening_text(result)
        pages.take_from_run(folder, trials, results)
    if corpus:
        pages.take_from_corpus(corpus, chosen)
    return pages, actual


def _opening_text(result: Result) -> str:
    said = result.error or parse_report(result.report, result.references).prose
    return " ".join(said.split())[:LONGEST_ACTUAL]


def _mined_task(candidate: Candidate, actual: dict[str, str], taken: set[str]) -> Task:
    task, example = candidate.task, candidate.example
    key = question_key(task)
    failure = candidate.logged.failure if candidate.logged else None
    if failure is None and example and example.failure:
        notes = task.failure.model_dump(include={"cause", "fix"}) if task.failure else {}
        failure = MinedFailure(
            **example.failure.model_dump(), **notes, expected=expectation(task), actual=actual.get(key, "")
        )
    if failure and candidate.trials:
        failure = failure.model_copy(update={"run": _run_ids(candidate.trials), "flaky": candidate.flaky})
    tags = [tag for tag in task.tags if tag != ANCHOR] + ([] if failure else [ANCHOR])
    name = f"{task.id}-{key[:8]}" if task.id in taken else task.id
    return Task.model_validate(task.model_dump() | {"id": name, "tags": tags, "failure": failure})


def _run_ids(trials: Iterable[Trial]) -> str:
    """A run that only scored reports shares its luck with the run that made them."""
    ids = (name for trial in trials for name in (trial.folder.info.id, trial.folder.info.generated_by))
    return ",".join(dict.fromkeys(filter(None, ids)))
