"""Turns the failures of runs and logs into a task set that runs by itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from pydantic import Field

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.records import Record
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
from leadline.eval.analysis.failures.log import expectation, read_log
from leadline.eval.analysis.failures.mined_set import MinedSet, open_mined_set
from leadline.eval.analysis.failures.pages import PageCollector
from leadline.eval.analysis.failures.reproduction import found_now
from leadline.eval.claims.parser import parse_report
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Result
from leadline.eval.store.sweep import runs_at
from leadline.eval.store.trust import is_own

_LONGEST_ACTUAL = 600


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
    warnings: tuple[str, ...] = ()


def mine(
    sources: Sequence[Path | str],
    out: Path | str,
    *,
    limit: int | None = None,
    corpus: Path | str | None = None,
) -> MiningResult:
    """Add the failures of runs, sweeps and logs to the set in `out`, until it holds `limit` of them.

    `corpus` has pages that the sources do not bring: those of a log, or of a run from another machine.
    """
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}. Give 1 or more.")
    paths = [Path(source) for source in sources]
    folders = [folder for path in paths if path.is_dir() for folder in runs_at(path)]
    candidates = group_by_question(
        trial for folder in folders for trial in attempts_in(_check_contained(folder))
    )
    for task, columns in (row for path in paths if not path.is_dir() for row in read_log(path)):
        candidate = candidates.setdefault(question_key(task), Candidate())
        if candidate.logged is None:
            candidate.logged, candidate.columns = task, columns
    given = corpus_at(str(corpus)) if corpus else None
    failing = {key for key, candidate in candidates.items() if candidate.type}
    if not failing and not Path(out).exists():
        return MiningResult(out=Path(out))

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
        return _add(held, [*chosen, *anchors], given).model_copy(update=counts)


def add_task(run: RunFolder, task_id: str, out: Path) -> MiningResult:
    """Add one task of a run: as a failure if any repeat failed, else as an anchor. It undoes a deletion."""
    found = group_by_question(
        trial for trial in attempts_in(_check_contained(run)) if trial.task.id == task_id
    )
    if not found:
        raise InputError(f"{run.path} has no scored task {task_id!r}. Check the id, or resume the run.")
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
    stored = set()
    for url, text in held.texts():
        stored.add(url)
        if url in pages.whole and pages.whole[url].text.split() != text.split():
            pages.conflicts.add(url)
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
    problems = {
        "Tasks with a gold page that is not to be had, now under _missing_sources (add the page)": [
            task.id for task, columns in rows if "_missing_sources" in columns
        ],
        "Tasks that bring no pages (run the set with search.path or a web engine)": [
            task.id for task, one in zip(added, chosen, strict=True) if not urls or not (one.trials or corpus)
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
    return " ".join(said.split())[:_LONGEST_ACTUAL]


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
