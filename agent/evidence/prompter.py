"""How a model is asked to plan, and what is corrected in its plan."""

from collections.abc import Sequence
from typing import TypeVar

from leadline.agent.common.records import Json
from leadline.agent.contract import Question
from leadline.agent.dialogue.actions import Action
from leadline.agent.evidence.bank import Evidence
from leadline.agent.prompts import PROMPTS

T = TypeVar("T")

# The worked examples, which a model without native tool calls is shown.
EXAMPLE_NAMES = ("Tarn", "Selby")
EXAMPLE_TITLE = "Ada Merrow, builder of the ferry"


class Prompter:
    """A capable model gets full prompts and every tool, and its plan is taken as it is."""

    prompts = PROMPTS
    example_citations = ("ev_3", "ev_1")
    most_facts = 4  # to remember of one exchange

    def offers(self, tool: str) -> bool:
        return True

    def narrow(self, action: type[Action], schema: Json) -> Json:
        return schema

    def require_items(self, count: int) -> Json:
        return {}

    def add_facts(self, question: Question, facts: Sequence[str]) -> Question:
        return question

    def prune_plan(self, steps: list[T], queries: Sequence[str], question: str) -> list[T]:
        return steps

    def fix_title(self, title: str, cited: Sequence[Evidence], question: str) -> str:
        return title
