"""Any Hugging Face data set, with a map from our fields to its columns."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.files.rows import Columns, InputRow, name_rows
from leadline.agent.common.records import Options
from leadline.agent.errors import InputError
from leadline.agent.search.base import Page
from leadline.agent.search.corpus_file import PAGE_COLUMNS, fingerprint_of, pages_from
from leadline.eval.data.selection import SelectedDataset
from leadline.eval.data.task import TaskSet
from leadline.eval.data.task_columns import TASK_COLUMNS
from leadline.eval.data.task_file import tasks_from


class HubTable(Options):
    """One split. `path` is a name on the Hub or a folder.

    `columns` maps a field to a column, or to a part of one (`answers.text`). With a map, only the columns
    in it are read; with none, columns go by their usual names.
    """

    path: str
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    columns: dict[str, str] = {}  # noqa: RUF012

    def open_split(self) -> Any:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        import datasets

        datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
        folder = Path(self.path).expanduser()
        try:
            if (folder / "state.json").is_file() or (folder / "dataset_dict.json").is_file():
                loaded = datasets.load_from_disk(str(folder))
            else:
                name = str(folder) if folder.is_dir() else self.path
                loaded = datasets.load_dataset(name, self.config, split=self.split, revision=self.revision)
        except Exception as error:  # the library and its HTTP client share no base class
            raise InputError(
                f"The data set {self.path!r} cannot be loaded: {' '.join(str(error).split())[:400]} "
                "Check its path, config, split and revision, and HF_TOKEN if it is private."
            ) from None
        if not isinstance(loaded, dict):
            return loaded
        split = self.split or (next(iter(loaded)) if len(loaded) == 1 else None)
        if split not in loaded:
            raise InputError(
                f"{self.path} has the splits {quote_names(map(str, loaded))}. Set split to one of them."
            )
        return loaded[split]

    def rows(self, table: Any, fields: Columns) -> Iterator[InputRow]:
        if unknown := [field for field in self.columns if field not in fields.names]:
            raise InputError(
                f"columns has no field {quote_names(unknown)}. Choose from {quote_names(fields.names)}."
            )
        classes = {name: kind.names for name, kind in table.features.items() if hasattr(kind, "int2str")}

        def records() -> Iterator[dict[str, object]]:
            for batch in table.with_format("arrow").iter(batch_size=256):
                for record in batch.to_pylist():
                    for name, names in classes.items():  # -1 is a hidden label
                        record[name] = None if record[name] in (None, -1) else names[record[name]]
                    yield {field: self._part(record, name) for field, name in self.columns.items()} or record

        return name_rows(enumerate(records(), 1), fields, self.path)

    def _part(self, value: object, name: str) -> object:
        if isinstance(value, list):
            return [self._part(item, name) for item in value]
        if value is None:
            return None
        record = value if isinstance(value, dict) else {}
        if name in record:
            return record[name]
        head, _, rest = name.partition(".")
        if head not in record:
            raise InputError(
                f"{self.path} has no column {name!r}. It has {quote_names(record, 30) or 'none there'}."
            )
        return self._part(record[head], rest)


class HubDataset(HubTable, SelectedDataset):
    corpus: HubTable | None = None

    def read(self) -> TaskSet:
        table = self.open_split()
        try:
            tasks = tasks_from(self.rows(table, TASK_COLUMNS), self.path)
        except InputError as error:
            raise InputError(f"{error} dataset.columns chooses the columns to read and names them.") from None
        corpus = _HubCorpus(self.corpus, self.corpus.open_split()) if self.corpus else None
        return TaskSet(Path(self.path).name, tasks, corpus)


@dataclass(frozen=True)
class _HubCorpus:
    source: HubTable
    table: Any

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.pages())

    def pages(self) -> Iterator[Page]:
        return pages_from(self.source.rows(self.table, PAGE_COLUMNS), self.source.path)
