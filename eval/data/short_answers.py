"""SimpleQA, FRAMES and BrowseComp, read from the files that their makers publish."""

import base64
import hashlib
import re
from itertools import cycle
from pathlib import Path
from typing import ClassVar

from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.common.records import Json
from leadline.agent.errors import InputError
from leadline.eval.data.benchmarks import find_benchmark_file
from leadline.eval.data.selection import SelectedDataset
from leadline.eval.data.task import BenchmarkItem, Task, TaskSet
from leadline.eval.data.task_file import check_question

_NAMES = {"question": ("problem", "prompt"), "answer": ("true answer",)}
_REQUIRED = ("question", "answer")
_NEXT_LINK = re.compile(r",?\s+(?=https?://|\w+\.(?:m\.)?wikipedia\.org)")


class _ShortAnswers(SelectedDataset):
    """`path` is the file or its folder. An answer is taken whole, and an id is the row's number from 0."""

    path: Path

    title: ClassVar[str]
    files: ClassVar[tuple[str, ...]]
    columns: ClassVar[Columns]

    def read(self) -> TaskSet:
        name, file = self.title.lower(), find_benchmark_file(self.path, self.title, *self.files)
        tasks = []
        for number, row in enumerate(read_rows(file, self.columns)):
            fields = {"id": f"{name}-{number}", "benchmark": BenchmarkItem(name=name)} | self.read_fields(row)
            tasks.append(task := Task(**fields))
            check_question(task.question, row.where)
            if not any(task.answers):
                raise row.error("the answer is empty. Download the file again.")
        if not tasks:
            raise InputError(f"{file} has no tasks. Download it again.")
        return TaskSet(name, tuple(tasks))

    def read_fields(self, row: InputRow) -> Json:
        if "canary" in row.others:
            raise row.error("it is encrypted, as BrowseComp is. Use dataset=browsecomp.")
        return {"question": row.text("question"), "answers": (row.text("answer"),)}


class SimpleQa(_ShortAnswers):
    """The topic and the type of answer become tags. Its URLs each prove the answer, so they are not `sources`."""

    title = "SimpleQA"
    files = ("simple_qa_test_set.csv",)
    columns = Columns(_NAMES | {"topic": (), "answer_type": ()}, _REQUIRED, wrappers=("metadata",))

    def read_fields(self, row: InputRow) -> Json:
        return super().read_fields(row) | {"tags": row.texts("topic") + row.texts("answer_type")}


class Frames(_ShortAnswers):
    """The Wikipedia articles that a question needs become its sources, and the kinds of reasoning its tags."""

    title = "FRAMES"
    files = ("test.tsv", "frames_test_set.csv")
    columns = Columns(_NAMES | {"wiki_links": (), "reasoning_types": ()}, _REQUIRED)

    def read_fields(self, row: InputRow) -> Json:
        links = (link.strip(", ") for cell in row.texts("wiki_links") for link in _NEXT_LINK.split(cell))
        sources = dict.fromkeys(link if "://" in link else f"https://{link}" for link in links if link)
        return super().read_fields(row) | {"sources": tuple(sources), "tags": row.texts("reasoning_types")}


class BrowseComp(_ShortAnswers):
    """Each row is encrypted with its own canary, to keep it out of training data."""

    title = "BrowseComp"
    files = ("browse_comp_test_set.csv",)
    columns = Columns(_NAMES | {"canary": (), "tags": ("problem topic",)}, (*_REQUIRED, "canary"))

    def read_fields(self, row: InputRow) -> Json:
        return {
            "question": _decrypt(row, "question"),
            "answers": (_decrypt(row, "answer"),),
            "tags": row.texts("tags"),
            "benchmark": BenchmarkItem(name="browsecomp", canary=row.text("canary")),
        }


def _decrypt(row: InputRow, field: str) -> str:
    key = hashlib.sha256(row.text("canary").encode()).digest()
    try:
        cipher = base64.b64decode(row.text(field), validate=True)
        text = bytes(byte ^ mask for byte, mask in zip(cipher, cycle(key))).decode()
    except ValueError:
        text = ""
    if not (text and row.text("canary")):
        raise row.error(
            f"the {field} cannot be decrypted with the row's canary. Give the file as it was published."
        )
    return text.strip()
