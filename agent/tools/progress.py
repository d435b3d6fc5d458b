"""Notices when a loop of actions has stopped getting anywhere."""

from leadline.agent.common.text.terms import words
from leadline.agent.dialogue.actions import Action
from leadline.agent.evidence.bank import Evidence
from leadline.agent.tools.toolbox import Observation


class Progress:
    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._done: set[tuple[str, ...]] = set()
        self._known: set[Evidence] = set()
        self._repeats = 0
        self._fruitless = 0

    @property
    def stalled(self) -> bool:
        """One repeat earns a warning, and a second ends the loop."""
        return self._repeats > 1 or self._fruitless >= self._patience

    def repeats(self, action: Action) -> bool:
        if repeated := _key(action) in self._done:
            self._repeats += 1
            self._fruitless += 1
        return repeated

    def record(self, action: Action, observation: Observation) -> None:
        if not observation.error:  # trying a failed call again is no repeat
            self._done.add(_key(action))
        found = set(observation.evidence)  # a page that gave more is new again
        if observation.value or found - self._known:
            self._repeats = self._fruitless = 0
        else:
            self._fruitless += 1
        self._known |= found


def _key(action: Action) -> tuple[str, ...]:
    query = getattr(action, "query", None)
    return (action.name, *words(query)) if query else (action.name, action.model_dump_json())
