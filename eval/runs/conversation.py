"""Follow-up questions: a conversation's memory, kept in a JSON file between them."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from leadline.agent.common.secrets import redact
from leadline.agent.errors import InputError
from leadline.agent.memory.layers import WORKING_TURNS, HasMemory, Memory
from leadline.agent.runtime.trace import Span
from leadline.eval.config.settings import Settings
from leadline.eval.store.files import read_json, write_json


class Conversation:
    def __init__(self, path: Path) -> None:
        self._path = path.expanduser()
        if not self._path.parent.is_dir():
            raise InputError(f"The conversation cannot be kept in {path}, because its folder does not exist.")
        is_new = not self._path.exists() or (self._path.is_file() and not self._path.stat().st_size)
        try:
            self._memory = Memory() if is_new else read_json(self._path, Memory)
        except InputError as error:
            raise InputError(f"{error} Name a conversation's own file, or a new one.") from None

    def continued(self, settings: Settings) -> tuple[Settings, list[str]]:
        """Return the settings and turns of the next question. An agent with no memory gets the latest turns."""
        latest = self._memory.exchanges[-WORKING_TURNS:]
        if not isinstance(agent := settings.agent.built, HasMemory):
            return settings, [exchange.text for exchange in latest]
        remembering = replace(settings.agent, built=agent.continuing(self._memory))
        return settings.model_copy(update={"agent": remembering}), [exchange.question for exchange in latest]

    def add(self, question: str, report: str, spans: list[Span], day: date) -> None:
        states = [span.detail["state"] for span in spans if span.kind == "note" and span.name == "memory"]
        memory = Memory.model_validate(states[-1]) if states else self._memory
        write_json(self._path, memory.after(redact(question), report, day))
