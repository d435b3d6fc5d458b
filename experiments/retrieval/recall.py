"""The share of each task's gold pages in the top five, with the question as the query.

Usage: python experiments/retrieval/recall.py TASK_FOLDER...
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import numpy as np
import tantivy
from scipy import stats
from tantivy import Occur, Query

from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.passages import split_passages
from leadline.agent.common.text.terms import terms
from leadline.agent.evidence.small.reader import HITS_RANKED, rerank_hits
from leadline.agent.runtime.session import Session
from leadline.agent.search.corpus import CorpusSearch

TOP = 5


def plain_bm25(pages, questions, split):
    """A baseline on the same terms and engine: a page ranks by its best part, title and text as one field."""
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="whitespace")
    builder.add_text_field("url", stored=True)
    index = tantivy.Index(builder.build())
    with index.writer(num_threads=1) as writer:
        for page in pages:
            for part in split(page.text):
                found = " ".join(terms(f"{page.title} {part}"))
                writer.add_document(tantivy.Document(url=page.url, terms=found))
    index.reload()
    searcher = index.searcher()
    for question in questions:
        each = [Query.term_query(index.schema, "terms", term) for term in dict.fromkeys(terms(question))]
        hits = searcher.search(Query.boolean_query([(Occur.Should, part) for part in each]), 2000).hits
        urls = {}
        for _, address in hits:
            urls[searcher.doc(address)["url"][0]] = None
            if len(urls) == TOP:
                break
        yield urls


def recalls(tasks, rankings):
    golds = [set(task["sources"]) for task in tasks]
    return np.array([len(gold & set(urls)) / len(gold) for gold, urls in zip(golds, rankings, strict=True)])


async def measure(folder):
    rows = map(json.loads, (folder / "tasks.jsonl").read_text(encoding="utf-8").splitlines())
    tasks = [task for task in rows if task.get("sources")]
    questions = [task["question"] for task in tasks]
    search = CorpusSearch(path=str(folder)).open(None)
    started = time.process_time()
    rankings = [[hit.url for hit in await search.search(question, TOP)] for question in questions]
    search_ms = (time.process_time() - started) * 1000 / len(tasks)
    ours = recalls(tasks, rankings)
    by_page = recalls(tasks, plain_bm25(search.pages(), questions, lambda text: [text]))
    by_passage = recalls(tasks, plain_bm25(search.pages(), questions, split_passages))
    best = ours
    if language_of(questions[0]) != "zh":
        session = Session.detached()
        ranked = [
            await rerank_hits(session, text, await search.search(text, HITS_RANKED)) for text in questions
        ]
        best = recalls(tasks, ([hit.url for hit in hits[:TOP]] for hits in ranked))
    gain = 100 * (best - by_passage)
    margin = stats.t.ppf(0.975, len(gain) - 1) * stats.sem(gain)
    print(
        f"| {folder.name} | {len(tasks)} | {by_page.mean():.1%} | {by_passage.mean():.1%} "
        f"| {ours.mean():.1%} | {best.mean():.1%} | {gain.mean():+.1f} ± {margin:.1f} | {search_ms:.2f} |"
    )


if __name__ == "__main__":
    print(
        "| Set | Tasks | BM25, pages | BM25, passages | Leadline | Reranked | Over passages | CPU ms a search |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for name in sys.argv[1:]:
        asyncio.run(measure(Path(name)))
