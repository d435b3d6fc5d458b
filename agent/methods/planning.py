"""What the agents that plan their searches have in common."""

from leadline.agent.dialogue.actions import Action
from leadline.agent.dialogue.formats import Example, system, user
from leadline.agent.evidence.prompter import EXAMPLE_NAMES
from leadline.agent.evidence.reader import SearchAction
from leadline.agent.model.wire import Message
from leadline.agent.prompts import PROMPTS
from leadline.agent.runtime.session import Session

EXAMPLE_QUERIES = {f"The {name} Ferry": f"{name} Ferry launch year" for name in EXAMPLE_NAMES}


def opening_searches(session: Session, question: str) -> list[SearchAction]:
    """Return what is searched before the planner's own queries: the question itself, or nothing."""
    return [SearchAction(query=question[:1000])] if session.model("planner").limits.searches_question else []


def planning_messages(role: str, question: str) -> list[Message]:
    return [system(role), user(PROMPTS.render("planning/task", question=question))]


def search_example() -> Example:
    search = SearchAction(gap="who built the Tarn Ferry", query="Tarn Ferry builder")
    return Example(PROMPTS.render("webweaver/example_search"), [search])


def plan_example(plan: Action) -> Example:
    return Example(PROMPTS.render("planning/task", question=PROMPTS.render("planning/example")), [plan])
