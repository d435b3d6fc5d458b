"""A conversation's memory as plain data, and its settings."""

import re
from datetime import date
from typing import Literal, Protocol, Self, runtime_checkable

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from leadline.agent.common.records import Options, Record
from leadline.agent.common.text.markup import strip_footnotes
from leadline.agent.common.text.passages import best_passages
from leadline.agent.evidence.bank import one_line

WORKING_TURNS = 6
_ANSWER_TOKENS = 120
_TURNS_A_DAY = 24


class MemorySettings(Options):
    memory: Literal["none", "window", "layered"] = "layered"  # window: working memory alone
    max_working_turns: PositiveInt = WORKING_TURNS
    memory_top_k: PositiveInt = 3  # episodes, and as many facts
    half_life_days: PositiveFloat = 7.0
    duplicate_similarity: float = Field(0.9, gt=0, le=1)


class Dated(Record):
    turn: NonNegativeInt  # from 0
    day: date

    def age_days(self, turn: int, today: date) -> float:
        """No clock is read: each later turn counts as an hour, on top of the days between the two dates."""
        return max((today - self.day).days, 0) + (turn - self.turn) / _TURNS_A_DAY


class Exchange(Dated):
    question: str
    answer: str  # the report's opening

    @property
    def text(self) -> str:
        return f"{self.question} (Answered: {self.answer})" if self.answer else self.question


class Episode(Dated):
    text: str


class KnownFact(Dated):
    entity: str
    value: str

    @property
    def text(self) -> str:
        return f"{self.entity}: {self.value}"


class Memory(Record):
    """Working memory is the last few `exchanges`. The other two layers are drawn from all of them."""

    model_config = ConfigDict(extra="forbid")  # so that some other JSON file is never taken for an empty one

    exchanges: tuple[Exchange, ...] = ()
    episodes: tuple[Episode, ...] = ()
    facts: tuple[KnownFact, ...] = ()
    summarised: NonNegativeInt = 0  # how many exchanges have become episodes
    searched_for_facts: NonNegativeInt = 0

    def after(self, question: str, report: str, day: date) -> Self:
        opening = strip_footnotes(re.sub(r"\A(?:\s*#.*\n)+", "", report)).strip().split("\n\n")[0]
        answer = one_line(best_passages(opening, question, _ANSWER_TOKENS))
        exchange = Exchange(turn=len(self.exchanges), day=day, question=one_line(question), answer=answer)
        return self.model_copy(update={"exchanges": (*self.exchanges, exchange)})


@runtime_checkable
class HasMemory(Protocol):
    """An agent that can go on with a conversation. It leaves its new memory in a trace note, `memory`."""

    def with_memory(self, memory: Memory) -> Self: ...
