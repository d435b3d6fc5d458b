import gc
import weakref

from leadline.agent.contract import Report
from support.cli import on

SESSIONS = weakref.WeakSet()


class CountsSessions:
    roles = ()
    searches = False

    async def research(self, question, session):
        SESSIONS.add(session)
        gc.collect(1)  # as in a real task, which lasts long enough to reach the oldest generation
        CountsSessions.most = max(getattr(CountsSessions, "most", 0), len(SESSIONS))
        return Report("Nothing was found.")


def test_finished_tasks_do_not_pile_up_in_memory(leadline, server, monkeypatch):
    monkeypatch.setattr("leadline.eval.runs.execute._TASKS_PER_COLLECTION", 7)
    outcome = leadline("run", *on(server, f"agent._target_={__name__}.CountsSessions", "parallel.tasks=1"))
    assert outcome.code == 0 and 1 <= CountsSessions.most <= 8  # of 20 tasks
