"""Whether the answer that a report commits to is an accepted one. Words find the sentences, and a model reads them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.terms import terms, words
from leadline.agent.common.text.values import Values, missing_numbers, respell
from leadline.eval.judges.base import Verdict
from leadline.eval.judges.grading.by_words import met, unmet
from leadline.eval.judges.grading.mentions import find_mentions, is_paired, means_yes, names_plainly, says_yes
from leadline.eval.judges.grading.places import ANSWER_LABEL, Places
from leadline.eval.judges.grading.wordings import Reader

LIKELY, REFUSES, SURE = 0.5, 0.7, 0.9
ON_TOPIC, RESTATES = 0.3, 0.6  # shares of the question's terms
BARE_TERMS = 3  # beside the answer's own
MOST_TRIED = 2  # of the accepted answers

_HEDGES = re.compile(
    r"(?i)\b(?:might|may (?:be|have)|could (?:be|have)|possibl[ey]|perhaps|either|candidates?|guess(?:es)?|unclear"
    r"|cannot|could not|some (?:\w+ )?(?:say|credit|claim|give))\b|可能|也许|或许|无法"
)
_FOOTNOTED_YEAR = re.compile(r"\b((?:1\d|20)\d\d)\d\d?(?=\.(?!\d))")  # a pasted chat has "in 19871."
_CORRECTS = re.compile(r"(?i)\b(?:but|however|in fact|actually|correction|instead|wrong)\b|但|其实|实际上")


@dataclass(frozen=True)
class _Candidate:
    answer: str  # with its figures spelled as the report spells them
    at: int | None  # the sentence that names it
    shared: float  # how much of it the sentences hold


@dataclass(frozen=True)
class AnswerCheck:
    reader: Reader
    question: str
    answers: Sequence[str]

    def judge(self, places: Places) -> Verdict:
        """An answer line or a conclusion outweighs the opening. What merely comes last does not."""
        if places.answer_line:
            return self._read(places.answer_line, 0) or _no_answer(places.answer_line)
        verdict = self._read(places.opening, 0)
        if places.conclusion and not (
            verdict and verdict.supported and places.conclusion[-1] in places.opening
        ):
            verdict = self._read(places.conclusion, ON_TOPIC) or verdict
        if not verdict and not set(places.ending[-1:]) <= {*places.opening, *places.conclusion}:
            verdict = self._read(places.ending, RESTATES)
        return verdict or _no_answer(places.opening)

    def _read(self, place: list[str], needed: float) -> Verdict | None:
        """Sentences that hold `needed` of the question are read as a reply to it. None is where they settle nothing."""
        if not place:
            return None
        text, is_reply = " ".join(place), self._covers(place) >= needed
        if (is_yes := means_yes(self.answers)) is not None:
            return self._read_yes_or_no(place, is_yes, is_reply)
        candidates = self._candidates(place)
        if rival := self._earlier_rival(place, candidates[0]):
            return unmet(
                f"It gives another answer first, and only then mentions “{candidates[0].answer}”.", rival
            )
        for each in candidates:
            if self._gives(place, each, is_reply):
                passage = text if each.at is None else place[each.at]
                return met(f"The entailment model reads this as the answer “{each.answer}”.", passage)
        answer = candidates[0].answer
        if self._covers(place) >= RESTATES and self.reader.rules_out(text, answer) > SURE:
            return unmet(f"The entailment model reads this as another answer than “{answer}”.", text)
        return None

    def _gives(self, place: list[str], candidate: _Candidate, is_reply: bool) -> bool:
        text, answer, at = " ".join(place), candidate.answer, candidate.at
        if at is None and not self._may_reword(answer, text, candidate.shared):
            return False
        sentence = place[at or 0]
        is_choice = bool(find_mentions(answer, self.question))
        is_hedged = bool(_HEDGES.search(text)) and not _HEDGES.search(self.question)
        is_bare = self._is_bare(sentence, answer, 0 if is_choice else BARE_TERMS)
        is_about_it = any(not before for before, _ in find_mentions(answer, sentence))  # "Marrow was born in"
        is_list = _is_bare_list(place, answer)
        is_lax = is_hedged or is_list or (is_choice and is_paired(answer, sentence))
        if is_reply and (is_bare or not is_about_it or self._covers(place) >= ON_TOPIC):
            replies = self.reader.replies(text, answer)
            if replies > (SURE if is_lax else LIKELY) and not (is_lax and self._is_chinese):
                return True
            # The model doubts much that is plain, such as a surname alone. So it is asked for a reason to refuse.
            enough = 1 if " and " in answer else 0.5
            is_plain = (
                candidate.shared >= enough if at is None else names_plainly(answer, " ".join(place[: at + 1]))
            )
            restates = self._covers(place if at is None else [sentence]) >= RESTATES and not is_choice
            if is_plain and not is_lax and (is_bare or restates):
                return self.reader.rules_out(text, answer) < (LIKELY if at is None else REFUSES)
        return bool(candidate.shared) and self.reader.states(text, answer) > (SURE if is_list else LIKELY)

    def _may_reword(self, answer: str, text: str, shared: float) -> bool:
        """Neither model can be trusted with a figure, nor the multilingual one with a name that is nearly right."""
        missing = missing_numbers(answer, Values(_FOOTNOTED_YEAR.sub(r"\1", text)))
        if any(map(str.isdigit, "".join(missing))):
            return False
        is_figure = all(word.isdigit() for word in set(words(answer)) - set(words(self.question)))
        return language_of(answer) != "zh" or is_figure or (shared >= 0.5 and shared * len(terms(answer)) > 1)

    def _earlier_rival(self, place: list[str], candidate: _Candidate) -> str | None:
        """A report that has given another answer is not saved by quoting the right one, unless it corrects itself."""
        if not candidate.at or _CORRECTS.search(" ".join(place[1 : candidate.at + 1])):
            return None
        first = next((each for each in place[: candidate.at] if self._covers([each]) >= RESTATES), None)
        return first if first and self.reader.rules_out(first, candidate.answer) > SURE else None

    def _read_yes_or_no(self, place: list[str], is_yes: bool, is_reply: bool) -> Verdict | None:
        text, wanted, other = " ".join(place), *(("yes", "no") if is_yes else ("no", "yes"))
        if (said := says_yes(place)) is not None:
            return (
                met(f"It says {wanted}.", place[0])
                if said == is_yes
                else unmet(f"It says {other}.", place[0])
            )
        if is_reply and self.reader.affirms(text, is_yes) > LIKELY:
            return met(f"The entailment model reads this as a {wanted}.", text)
        if is_reply and self.reader.affirms(text, not is_yes) > SURE:
            return unmet(f"The entailment model reads this as a {other}.", text)
        return None

    def _candidates(self, place: list[str]) -> list[_Candidate]:
        """Return the accepted answers that are named first, or else the likest."""
        text, found = " ".join(place), {}
        for answer in self.answers:
            at = None
            if find_mentions(answer, text):  # a name may hold a full stop
                at = next(n for n in range(len(place)) if find_mentions(answer, " ".join(place[: n + 1])))
            shared = self._shared(answer, text) if at is None else 1
            # An answer that the question holds is named by any report on the subject.
            is_asked = not set(terms(answer)) - set(terms(self.question))
            rank = (at is None, is_asked, at, -shared, answer not in text, -len(answer))
            found[rank, answer] = (at, shared)
        candidates: dict[tuple[str, ...], _Candidate] = {}
        for (_, answer), (at, shared) in sorted(found.items()):
            if len(candidates) < MOST_TRIED and (shared or not candidates):
                candidates.setdefault(tuple(terms(answer)), _Candidate(respell(answer, text), at, shared))
        return list(candidates.values())

    def _shared(self, answer: str, text: str) -> float:
        wanted, said = set(terms(answer)) - set(terms(self.question)) or set(terms(answer)), set(terms(text))
        held = sum(term in said or any(_is_alike(term, each) for each in said) for term in wanted)
        return held / max(len(wanted), 1)

    def _covers(self, sentences: list[str]) -> float:
        split = words if self._is_chinese else terms
        asked = set(split(self.question))
        return len(asked & set(split(" ".join(sentences)))) / max(len(asked), 1)

    @property
    def _is_chinese(self) -> bool:
        return language_of(self.question) == "zh"

    def _is_bare(self, sentence: str, answer: str, spare: int) -> bool:
        """As "Marrow, of Leeds" and "It was probably Marrow" are."""
        text = ANSWER_LABEL.sub("", sentence, 1)
        own = set(terms(answer))
        opens = own & set(terms(text)[:1]) or words(text)[:1] == ["it"]
        return bool(opens) and len(set(terms(text)) - own) <= spare


def _is_bare_list(place: list[str], answer: str) -> bool:
    items = re.split(r"[,;/]\s|[，、\n]", "\n".join(place))
    return len(items) > 2 + answer.count(",") and all(len(words(item)) <= BARE_TERMS for item in items)


def _is_alike(one: str, other: str) -> bool:
    return (
        len(one) > 4 and one.isalpha() and (one in other or SequenceMatcher(None, one, other).ratio() > 0.8)
    )


def _no_answer(place: list[str]) -> Verdict:
    return unmet("Its opening, conclusion and answer line commit to no accepted answer.", " ".join(place))
