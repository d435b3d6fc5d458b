"""Chooses, from a model's limits, how each role is served. No agent asks how capable its model is."""

from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.contract import Question
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.pages import ModelReader, PageReader
from leadline.agent.evidence.prompter import Prompter
from leadline.agent.evidence.small.prompter import SmallPrompter
from leadline.agent.evidence.small.reader import RerankingReader, SmallReader
from leadline.agent.evidence.small.writer import SmallWriter
from leadline.agent.evidence.writer import Writer
from leadline.agent.runtime.session import Session


def choose_prompter(session: Session, role: str = "planner") -> Prompter:
    return (SmallPrompter if session.model(role).is_small else Prompter)(session)


def choose_reader(session: Session, question: str, bank: MemoryBank) -> PageReader:
    model = session.model("reader")
    if model.limits.reads:
        return ModelReader(session, question, bank)
    if model.limits.reranks and language_of(question) not in UNSPACED:  # the cross-encoder is English
        return RerankingReader(session, question, bank)
    return (SmallReader if model.is_small else PageReader)(session, question, bank)


def choose_writer(session: Session, question: Question) -> Writer:
    writer = SmallWriter if session.model("writer").is_small else Writer
    return writer(session, question, choose_prompter(session, "writer"))
