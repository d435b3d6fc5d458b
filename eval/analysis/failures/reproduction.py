"""Checks, with no model, that a mined corpus is still hard where the original was."""

from collections.abc import Iterable
from pathlib import Path

from leadline.agent.search.corpus_file import CorpusFile
from leadline.agent.search.index import open_index
from leadline.eval.analysis.failures.candidates import Candidate
from leadline.eval.data.task import Task
from leadline.eval.scoring.trajectory import Trajectory


def found_now(corpus: Path, mined: Iterable[tuple[Task, Candidate]]) -> list[str]:
    """Return the retrieval failures whose own searches now return every gold page.

    Word weights come from the whole corpus, so the same pages can rank otherwise in a part of it.
    """
    missed = [
        (task, trial)
        for task, candidate in mined
        if task.sources
        and (trial := candidate.example)
        and trial.failure
        and trial.failure.type == "retrieval"
    ]
    if not missed or not corpus.exists():
        return []
    index = open_index(CorpusFile(corpus))
    found = []
    for task, trial in missed:
        with trial.folder.journal() as journal:
            searches = [
                span.detail for span in Trajectory(journal.trace(*trial.key)).searches if not span.fault
            ]
        hits = {hit.url for search in searches for hit in index.search(search["query"], search["top_k"])}
        if hits.issuperset(task.sources):
            found.append(task.id)
    return found
