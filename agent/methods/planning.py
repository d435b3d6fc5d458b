"""What the agents that plan their searches have in common."""

from leadline.agent.dialogue.actions import Action
from leadline.agent.dialogue.formats import Example, user
from leadline.agent.evidence.prompter import EXAMPLE_NAMES
from leadline.agent.evidence.reader import SearchAction
from leadline.agent.model.wire import Message
from leadline.agent.runtime.session import Session

EXAMPLE_QUERIES = {f"The {name} Ferry": f"{name} Ferry launch year" for name in EXAMPLE_NAMES}


def opening_searches(session: Session, question: str) -> list[SearchAction]:
    """Return what is searched before the planner's own queries: the question itself, or nothing."""
    return [SearchAction(query=question[:1000])] if session.model("planner").limits.searches_question else []


def planning_messages(session: Session, role: Message, question: str) -> list[Message]:
    return [role, user(session.render("planning/task", question=question))]


def search_example(session: Session) -> Example:
    search = SearchAction(gap="who built the Tarn Ferry", query="Tarn Ferry builder")
    return Example(session.render("webweaver/example_search"), [search])


def plan_example(session: Session, plan: Action) -> Example:
    return Example(session.render("planning/task", question=session.render("planning/example")), [plan])
