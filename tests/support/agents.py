"""Agents as a user would write them."""

from leadline.agent.contract import Report
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.turns import say
from leadline.agent.search.base import Page


class OneCall:
    searches = False

    async def research(self, question, session):
        return Report((await say(session, "writer", "answer", [user(question.text)])).text)


class Given:
    """Returns the report that is given for each question, and raises for any other."""

    roles = ()
    searches = False

    def __init__(self, reports, sources):
        self.reports, self.sources = reports, sources

    async def research(self, question, session):
        for url, text in self.sources.items():
            session.keep(Page(url=url, text=text))
        return Report(self.reports[question.text])
