"""Measures a judge's verdicts on answers and key points, for "Completion" in docs/judges.md.

python -m leadline.experiments.judge.completion DATA OUT [--judge lexical] [LABELS ...]

DATA holds answers/evouna-dev.jsonl and tasks/. Each of LABELS is a file for `leadline calibrate`.
"""

import argparse
import asyncio
import random
from pathlib import Path

import orjson

from leadline.agent.common.records import Json
from leadline.agent.search.corpus import IndexedCorpus, corpus_at
from leadline.eval.cli.overrides import build_settings
from leadline.eval.data.task_file import load_tasks
from leadline.eval.runs.calibration.measure import calibrate
from leadline.experiments.judge.examples import CLAIMS, read_rows
from leadline.experiments.judge.measure import describe

EVOUNA_ROWS = 400
DEVELOPED_ON = 30  # hotpotqa's first tasks
PAGES = 5


def sample_evouna(data: Path) -> list[Json]:
    """Half right and half wrong, since 78% of the set is right."""
    rows = read_rows(data / "answers/evouna-dev.jsonl")
    sides = ([row for row in rows if row["correct"] == label] for label in (True, False))
    return [row for side in sides for row in random.Random(0).sample(side, EVOUNA_ROWS // 2)]


def read_key_points(data: Path) -> list[Json]:
    """A model wrote these reports, and another labelled them blind."""
    tasks = {task.id: task for task in load_tasks(data / "tasks/wildgraph-technology/tasks.jsonl")}
    return [
        {"question": task.question, "key_point": point, "response": row["report"], "made": made}
        for row in read_rows(CLAIMS / "heldout-keypoints.jsonl")
        for task in [tasks[row["task"]]]
        for point, made in zip(task.key_points, row["made"], strict=True)
    ]


async def paste_pages(data: Path) -> list[Json]:
    """Reports that are only the pages that search returns. None of them answers."""
    corpus = IndexedCorpus(corpus_at(str(data / "tasks/hotpotqa")))
    rows = []
    for task in load_tasks(data / "tasks/hotpotqa/tasks.jsonl")[DEVELOPED_ON:]:
        pages = [await corpus.read(hit.url) for hit in await corpus.search(task.question, PAGES)]
        report = "\n\n".join(page.text for page in pages)
        rows.append(
            {"question": task.question, "answers": task.answers, "response": report, "correct": False}
        )
    return rows


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("labels", type=Path, nargs="*")
    parser.add_argument("--judge", default="local")
    given = parser.parse_intermixed_args()
    given.out.mkdir(parents=True, exist_ok=True)
    made = {
        "key-points": read_key_points(given.data),
        "evouna": sample_evouna(given.data),
        "pasted": await paste_pages(given.data),
    }
    for name, rows in made.items():
        (given.out / f"{name}.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))
    settings = build_settings([f"judge={given.judge}"])
    for path in [*given.labels, *(given.out / f"{name}.jsonl" for name in made)]:
        found = await calibrate(path, settings, given.out / f"{given.judge}-{path.stem}")
        print(path.stem, describe(found), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
