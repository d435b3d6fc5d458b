"""Training data: the model calls of tasks that were completed and well cited."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leadline.agent.common.records import Json, digest
from leadline.agent.errors import InputError
from leadline.eval.reports.export.chat import chats_of
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Score


@dataclass(frozen=True)
class QualityBar:
    """The least citation accuracy and recall of a task that is worth learning from."""

    accuracy: float = 0.8
    recall: float = 0.5

    def __post_init__(self) -> None:
        if not (0 <= self.accuracy <= 1 and 0 <= self.recall <= 1):
            raise InputError("--min-accuracy and --min-recall are shares. Give each between 0 and 1.")

    def is_met_by(self, score: Score) -> bool:
        """A citation that could not be judged vouches for nothing."""
        if score.status != "ok" or score.value("task_completion") != 1:
            return False
        correct, judged, unscored = score.metrics["citation_accuracy"]
        accuracy = correct / (judged + unscored) if judged else 0
        return accuracy >= self.accuracy and (score.value("citation_recall") or 0) >= self.recall


def conversations(runs: Sequence[RunFolder], standard: QualityBar) -> Iterator[Json]:
    """Cells of a sweep share calls, and each chat is given once."""
    seen = set()
    good = 0
    for run in runs:
        with run.journal() as journal:
            for score in filter(standard.is_met_by, run.scores):
                good += 1
                for chat in chats_of(journal.trace(*score.key), journal):
                    if (key := digest(chat)) not in seen:
                        seen.add(key)
                        yield chat
    if not good:
        raise InputError(
            f"No task was completed with a citation accuracy of {standard.accuracy:g} and a recall of "
            f"{standard.recall:g}. Lower --min-accuracy or --min-recall, or export a better run."
        )
    if not seen:
        raise InputError(
            f"{runs[0].path} holds no model calls of an agent, so there is nothing to learn from."
        )
