"""What the agents that plan their searches have in common."""

from collections.abc import Sequence

from leadline.agent.common.text.terms import terms, words
from leadline.agent.dialogue.actions import Action
from leadline.agent.dialogue.formats import Example, system, user
from leadline.agent.evidence.reader import SearchAction
from leadline.agent.model.wire import Message
from leadline.agent.prompts import PROMPTS

_EXAMPLE_NAMES = ("Tarn", "Selby")
EXAMPLE_QUERIES = {f"The {name} Ferry": f"{name} Ferry launch year" for name in _EXAMPLE_NAMES}


class Terminate(Action):
    """End the work, because nothing more is needed."""

    name = "terminate"


def planning_messages(role: str, question: str) -> list[Message]:
    return [system(role), user(PROMPTS.render("planning/task", question=question))]


def search_example() -> Example:
    search = SearchAction(gap="who built the Tarn Ferry", query="Tarn Ferry builder")
    return Example(PROMPTS.render("webweaver/example_search"), [search])


def worked_example(plan: Action) -> Example:
    return Example(PROMPTS.render("planning/task", question=PROMPTS.render("planning/example")), [plan])


def worth_searching(queries: Sequence[str], question: str) -> list[int]:
    """Return the places of the queries to keep. A small model fills a plan with repeats and its example."""
    wanted, first = set(terms(question)), dict[tuple[str, ...], int]()
    copied = set(terms(" ".join(_EXAMPLE_NAMES))) - wanted
    for place, query in enumerate(queries):
        if wanted.intersection(terms(query)) and copied.isdisjoint(terms(query)):
            first.setdefault(tuple(words(query)), place)
    return list(first.values())
