"""The next search, from what was just learnt. Left to itself, a small model searches for the question again."""

import re
from collections.abc import Collection, Sequence

from leadline.agent.common.text.passages import best_sentences
from leadline.agent.common.text.terms import terms, words
from leadline.agent.evidence.bank import Evidence, are_ranked
from leadline.agent.evidence.pages import SearchAction

_NAME = re.compile(r"[A-ZÀ-Þ][\w'’&.-]*(?: (?:(?:of|the|de|von|van|and|in) ){0,2}[A-ZÀ-Þ0-9][\w'’&.-]*)*")
_QUALIFIER = re.compile(r" \(|, | [-–|] |: ")
_MOST_NAMES = 8
_HITS = 12  # each name has pages of its own
_ASKED_ABOUT = 3.0  # in the cross-encoder's log-odds


class FollowUp(SearchAction):
    """A search that code wrote, for pages about what the evidence names."""


def plan_follow_up(question: str, evidence: Sequence[Evidence], searched: Collection[str]) -> FollowUp | None:
    """Take the best page not yet followed: search for its new names, and for what it lacks of the question."""
    if not are_ranked(evidence):
        return None
    for item in sorted(evidence, key=lambda item: -weigh(item, question)):
        passage = item.passages[0].text
        known = set(terms(f"{question} {item.title}"))
        found = (
            name for each in best_sentences(passage, question, _MOST_NAMES) for name in _NAME.findall(each)
        )
        names = [name for name in dict.fromkeys(found) if not known.issuperset(terms(name))][:_MOST_NAMES]
        gap = find_gap(question, f"{item.title} {passage}")
        if (query := " ".join([*names, gap]).strip()[:1000]) and query not in searched:
            return FollowUp(gap=gap, query=query, top_k=_HITS)
    return None


def find_gap(question: str, text: str) -> str:
    """Return the question's words that the text lacks."""
    held = set(terms(text))
    return " ".join(word for word in question.split() if not held.issuperset(terms(word)))


def weigh(item: Evidence, question: str) -> float:
    """A page about something that the question names counts for more than its best passage does."""
    return item.passages[0].relevance + _ASKED_ABOUT * names_page(question, item.title)


def names_page(text: str, title: str) -> bool:
    """Whether the text names the page's subject, which is its title without a qualifier or the site's name."""
    subject = " ".join(words(_QUALIFIER.split(title)[0]))
    return bool(terms(subject)) and f" {subject} " in f" {' '.join(words(text))} "
