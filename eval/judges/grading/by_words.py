"""Grading for a judge that only checks claims, as `lexical` does. It needs no model, and reads no meaning."""

from collections.abc import Sequence

from leadline.agent.common.text.language import language_of
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import Criterion, Grader, Judge, JudgeFailure, Ruling, Submission, Verdict
from leadline.eval.judges.grading.mentions import (
    accepted_spellings,
    find_mentions,
    is_paired,
    means_yes,
    names_plainly,
    says_yes,
)
from leadline.eval.judges.grading.places import ANSWER_LABEL, find_places, read_blocks, stated_text

NEEDS_LLM = JudgeFailure(reason="A rubric needs judge=llm.")
OTHER_LANGUAGE = JudgeFailure(reason="This judge reads only English and Chinese. Use judge=llm.")


async def grade_report(
    judge: Judge, submission: Submission, criteria: Sequence[Criterion], session: Session
) -> list[Ruling]:
    """Ask any judge about a report."""
    if not criteria:
        return []
    if isinstance(judge, Grader):
        return await judge.grade(submission, criteria, session)
    blocks = read_blocks(submission)
    points = [criterion.text for criterion in criteria if criterion.kind == "key_point"]
    made: dict[str, Ruling] = {}
    if points and (text := stated_text(blocks)):
        made = dict(zip(points, await judge.check(points, [text], session), strict=True))

    def rule(criterion: Criterion) -> Ruling:
        if criterion.kind == "key_point":
            return made.get(criterion.text) or unmet("The report states nothing.")
        if criterion.kind == "answer":
            return _match_answer(submission, accepted_spellings(criterion.answers))
        return NEEDS_LLM if criterion.kind == "rubric" else match_abstention(submission)

    return list(map(rule, criteria))


def met(reason: str, passage: str, score: float | None = None) -> Verdict:
    return Verdict(label="supported", passage=passage, reason=reason, score=score)


def unmet(reason: str, passage: str = "", score: float | None = None) -> Verdict:
    return Verdict(label="unsupported", passage=passage, reason=reason, score=score)


def is_readable(submission: Submission) -> bool:
    found = {submission.language, language_of(submission.question), language_of(submission.parsed.prose)}
    return found <= {"en", "zh"}


def match_abstention(submission: Submission) -> Ruling:
    claims = submission.parsed.claims
    if submission.parsed.abstains:
        return met(
            "It opens by saying that it has no answer.", next((c.text for c in claims if c.abstention), "")
        )
    if not is_readable(submission):
        return OTHER_LANGUAGE
    return unmet("It does not open by saying that it has no answer.", claims[0].text if claims else "")


def _match_answer(submission: Submission, answers: list[str]) -> Verdict:
    places = find_places(read_blocks(submission), submission.question)
    if submission.parsed.abstains and not places.answer_line:
        return unmet("It declines to answer.", " ".join(places.opening[:1]))
    chosen = [places.answer_line] if places.answer_line else [places.opening, places.conclusion]
    if (is_yes := means_yes(answers)) is not None:
        found = [place[0] for place in chosen if says_yes(place) == is_yes]
    else:
        found = [
            sentence
            for answer in answers
            for place in chosen
            for sentence in _deciding(place, answer, submission.question)
        ]
    if found:
        return met("It names an accepted answer.", found[0])
    return unmet("Its answer line, opening and conclusion name no accepted answer.", " ".join(chosen[0]))


def _deciding(place: list[str], answer: str, question: str) -> list[str]:
    """Where the question offers the answer as a choice, a sentence picks it by opening with it alone."""
    if not find_mentions(answer, question):
        return [sentence for sentence in place if names_plainly(answer, sentence)]
    first = ANSWER_LABEL.sub("", "".join(place[:1]), 1)
    opens = any(not before for before, _ in find_mentions(answer, first))
    return place[:1] if opens and not is_paired(answer, first) else []
