"""The labelled claims, and which of them are for fitting and which for reporting."""

import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import orjson

from leadline.agent.common.records import digest
from leadline.eval.claims.context import Context

CLAIMS = Path(__file__).with_name("claims")
# These have one file each, which is halved by evidence. The others have a train file and a dev file.
HALVED = ("wice", "expertqa", "citecheck")


@dataclass(frozen=True)
class Example:
    origin: str
    kind: str
    groups: tuple[str, ...]  # its pages, or its question; no group is on both sides of a split
    claim: str
    sources: tuple[str, ...]
    true: bool
    context: Context = Context()  # noqa: RUF009  (it is frozen)


def read_written(data: Path, name: str) -> list[Example]:
    """Claims that a model wrote and labelled, on the pages of the public corpora."""
    examples = []
    for row in read_rows(CLAIMS / f"{name}.jsonl"):
        claim, cells = row["claim"], ()
        if row.get("header"):  # as the report parser words a table row
            cells = tuple(zip(_cells(row["header"]), _cells(claim), strict=True))
            claim = "; ".join(f"{header}: {cell}" for header, cell in cells)
        context = Context(*(row.get(key) or "" for key in ("question", "heading", "previous")), cells)
        sources = tuple(read_pages(data, row["corpus"])[url] for url in row["urls"])
        true = row["label"] == "supported"
        examples.append(Example(name, row["kind"], tuple(row["urls"]), claim, sources, true, context))
    return examples


def read_public(data: Path, name: str, *, reported: bool) -> list[Example]:
    """Claims that people labelled, in a fixed random order."""
    rows = read_rows(data / "support" / f"{name}-{'dev' if reported or name in HALVED else 'train'}.jsonl")
    examples = [
        Example(name, name, (group,), row["claim"], tuple(row["evidence"]), row["label"] == "supported")
        for row in rows
        if (group := row.get("group") or digest(row["evidence"]))
        and (name not in HALVED or (_share(f"report {group}") < 0.5) == reported)
    ]
    return random.Random(0).sample(examples, len(examples))


def balance(examples: list[Example], size: int) -> list[Example]:
    """The first `size` examples, as near half true as there are."""
    return [each for true in (True, False) for each in [e for e in examples if e.true == true][: size // 2]]


@cache
def read_pages(data: Path, corpus: str) -> dict[str, str]:
    """Each page under its title, as a run hands it to the judge."""
    return {
        page["url"]: page["text"]
        if page["text"].lstrip("# ").startswith(page["title"])
        else f"{page['title']}\n\n{page['text']}"
        for page in read_rows(data / "tasks" / corpus / "corpus.jsonl")
    }


def read_rows(path: Path) -> list[dict]:
    return [orjson.loads(line) for line in path.read_bytes().splitlines()]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip("| ").split("|")]


def _share(key: str) -> float:
    return int(digest(key)[:8], 16) / 16**8
