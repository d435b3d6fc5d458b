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


class Tier:
    """Makes one call, and answers "What is item N?" unless N is among every `wrong_every`, or `crashes_on`."""

    searches = False

    def __init__(self, wrong_every=0, crashes_on=None, padding=0):
        self.wrong_every, self.crashes_on, self.padding = wrong_every, crashes_on, padding

    async def research(self, question, session):
        await say(session, "writer", "answer", [user(question.text + " please" * self.padding)])
        number = int(question.text.strip("?").split()[-1])
        if number == self.crashes_on:
            raise ValueError("broken")
        is_wrong = self.wrong_every and number % self.wrong_every == 0
        return Report(f"The answer is {'granite' if is_wrong else 'barley'}.")
