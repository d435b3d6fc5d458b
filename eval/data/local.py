"""Task sets on disk: the user's own, and those that come with Leadline."""

from pathlib import Path

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.files.rows import find_row_file
from leadline.agent.common.paths import bundled_folder
from leadline.agent.errors import InputError
from leadline.agent.search.corpus_file import CorpusFile
from leadline.eval.data.selection import SelectedDataset
from leadline.eval.data.task import TaskSet
from leadline.eval.data.task_file import load_tasks


class FileDataset(SelectedDataset):
    """`path` is a file of tasks, or a folder with `tasks.*`. A `corpus.*` beside `tasks.*` comes with it."""

    path: Path

    def find_task_file(self) -> Path | None:
        path = self.path.expanduser()
        return find_row_file(path, "tasks") if path.is_dir() else path

    def read(self) -> TaskSet:
        if (tasks := self.find_task_file()) is None:
            raise InputError(
                f"{self.path} holds no tasks.jsonl, tasks.csv or the like. Add one, or name a file."
            )
        if tasks.stem.lower() != "tasks":
            return TaskSet(tasks.stem, load_tasks(tasks))
        return TaskSet(tasks.parent.resolve().name, load_tasks(tasks), _corpus_in(tasks.parent))


class BundledDataset(SelectedDataset):
    """A folder of `leadline.datasets`. `parts` names the task files in it that make up the set."""

    name: str = "starter"
    parts: tuple[str, ...] = ("tasks",)

    def read(self) -> TaskSet:
        folders = {file.parent.name: file.parent for file in bundled_folder("datasets").glob("*/tasks.jsonl")}
        if self.name not in folders:
            raise InputError(
                f"No bundled set is named {self.name!r}. Choose from {quote_names(sorted(folders))}."
            )
        folder = folders[self.name]
        tasks = tuple(task for part in self.parts for task in load_tasks(folder / f"{part}.jsonl"))
        name = "_".join([self.name, *(part for part in self.parts if part != "tasks")])
        return TaskSet(name, tasks, _corpus_in(folder))


def _corpus_in(folder: Path) -> CorpusFile | None:
    path = find_row_file(folder, "corpus")
    return CorpusFile(path) if path else None
