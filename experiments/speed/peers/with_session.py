"""The requests of with_gateway.py, from a class inside Leadline. See overhead.py."""

import json
from pathlib import Path

from leadline.agent.contract import Question, Report
from leadline.agent.dialogue.formats import user
from leadline.agent.runtime.session import Session


class Caller:
    def __init__(self) -> None:
        self.sizes = json.loads(Path("workload.json").read_bytes())

    async def research(self, question: Question, session: Session) -> Report:
        for size in self.sizes[int(session.task_id)]:
            await session.complete("writer", "complete", {"messages": [user("word " * (size // 5))]})
        return Report("Done.")
