"""What an agent is, and the optional members that it may add."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session


@dataclass(frozen=True)
class Question:
    """All that an agent may know of a task; the gold data stays with the scorer."""

    text: str
    language: str = "en"
    turns: tuple[str, ...] = ()  # earlier questions of the same conversation

    def in_context(self, session: Session | None = None) -> "Question":
        """The question with the earlier ones in its text, for an agent that keeps no memory."""
        if not self.turns:
            return self
        render = session.render if session else PROMPTS.render
        return Question(render("conversation", text=self.text, turns=self.turns), self.language)


@dataclass(frozen=True)
class Report:
    markdown: str
    stop: str = "finished"  # or why it is less than it could be: no_evidence, truncated, step_limit, loop...
    # False for an agent that retrieves outside the session: its citations are then looked up, not refused.
    sources_known: bool = True


@runtime_checkable
class Agent(Protocol):
    """One instance serves every task of a run, at the same time, so it keeps no state of its own."""

    async def research(self, question: Question, session: Session) -> Report: ...


@runtime_checkable
class DeclaresRoles(Protocol):
    @property
    def roles(self) -> Sequence[str]:
        """The models to load. Without it: the planner, the reader and the writer."""


@runtime_checkable
class DeclaresSearch(Protocol):
    @property
    def searches(self) -> bool:
        """Whether to open the run's search. Without it: yes."""


@runtime_checkable
class ChecksBeforeRun(Protocol):
    def before_run(self) -> None:
        """Raise InputError to stop the run before it starts."""


def needs_search(agent: Agent) -> bool:
    return agent.searches if isinstance(agent, DeclaresSearch) else True
