"""One cited part of a report in one call, for an agent of your own."""

from collections.abc import Sequence

from leadline.agent.contract import Question
from leadline.agent.dialogue.turns import Prose
from leadline.agent.evidence.bank import Evidence
from leadline.agent.evidence.strategy import choose_writer
from leadline.agent.evidence.writer import Brief
from leadline.agent.runtime.session import Session

__all__ = ["Brief", "write_part"]


async def write_part(
    session: Session, question: Question, brief: Brief, evidence: Sequence[Evidence]
) -> Prose:
    return await choose_writer(session, question).write(brief, evidence)
