"""What every `dataset` config shares: the checks on a whole set, `tags` and `limit`."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from pydantic import PositiveInt, field_validator

from leadline.agent.common.files.columns import quote_names
from leadline.agent.common.records import Options, digest
from leadline.agent.common.text.terms import fold
from leadline.agent.errors import InputError
from leadline.eval.data.task import Task, TaskSet


class SelectedDataset(Options):
    limit: PositiveInt | None = None
    tags: tuple[str, ...] = ()

    @field_validator("tags", mode="before")
    @classmethod
    def _one_tag_is_a_list(cls, tags: object) -> object:
        return [tags] if isinstance(tags, str | int) else tags or ()

    @abstractmethod
    def read(self) -> TaskSet:
        """Return the whole set."""

    def load(self, seed: int) -> TaskSet:
        whole = self.read()
        _check_sources(whole)
        return replace(whole, tasks=self._sample(self._tagged(whole), seed))

    def _tagged(self, whole: TaskSet) -> Sequence[Task]:
        known = {fold(tag) for task in whole.tasks for tag in task.tags}
        if unknown := [tag for tag in self.tags if fold(tag) not in known]:
            raise InputError(
                f"No task of {whole.name} has the tag {quote_names(unknown)}. "
                + (
                    f"Choose dataset.tags from {quote_names(sorted(known), 30)}."
                    if known
                    else "It has no tags."
                )
            )
        wanted = set(map(fold, self.tags))
        return [task for task in whole.tasks if not wanted or wanted.intersection(map(fold, task.tags))]

    def _sample(self, tasks: Sequence[Task], seed: int) -> tuple[Task, ...]:
        """Ranking by a hash makes a larger sample contain a smaller one, whatever the order of rows."""
        if self.limit is None:
            return tuple(tasks)
        chosen = set(sorted((task.id for task in tasks), key=lambda name: digest(seed, name))[: self.limit])
        return tuple(task for task in tasks if task.id in chosen)


def _check_sources(whole: TaskSet) -> None:
    """A gold source that no search can find would lower source recall for every agent."""
    if whole.corpus is None or not any(task.sources for task in whole.tasks):
        return
    urls = {page.url for page in whole.corpus.pages()}
    missing = [(task.id, url) for task in whole.tasks for url in task.sources if url not in urls]
    if missing:
        task_id, url = missing[0]
        raise InputError(
            f"Task {task_id!r} of {whole.name} has the source {url!r}, which is not in the corpus "
            f"({len(missing)} missing in all). Add the page, or spell its url as the corpus does."
        )
