"""Grading by a chat model. One call rules on all of a report's criteria."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from leadline.agent.common.records import Json
from leadline.agent.common.text.passages import best_sentences
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.common.wording import shorten
from leadline.agent.dialogue.actions import Action, Arguments
from leadline.agent.dialogue.formats import system, user
from leadline.agent.errors import TaskFailed, TaskLost
from leadline.agent.model.settings import ModelSettings
from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import Criterion, JudgeFailure, Ruling, Submission
from leadline.eval.judges.excerpts import QuoteFinder, excerpts
from leadline.eval.judges.findings import (
    FRAME_TOKENS,
    QUOTES_OFFERED,
    InAnyCase,
    collect_rulings,
    list_schema,
    split_evenly,
)
from leadline.eval.judges.grading.by_words import met, unmet
from leadline.eval.judges.grading.mentions import accepted_spellings
from leadline.eval.judges.grading.places import find_places, read_blocks
from leadline.eval.judges.prompting import JUDGE_PROMPTS, fence, number_lines

_LONGEST_QUESTION = 4_000  # characters
_LEAST_ROOM = 150  # tokens, for what bears on the criteria
_TOO_LONG = JudgeFailure(reason="The report does not fit the judge's context.")


class Grade(Arguments):
    criterion: int = Field(description="The criterion's number.")
    quote: str = Field("", description="The deciding words, copied exactly from the report.")
    reason: str = Field("", description="One short sentence.")
    grade: InAnyCase[Literal["met", "unmet"]]


class GradeReport(Action):
    """Give one grade for every criterion."""

    name = "grade_report"
    grades: list[Grade]


async def grade_by_llm(
    model: ModelSettings, submission: Submission, criteria: Sequence[Criterion], session: Session
) -> list[Ruling]:
    question = "\n".join(
        shorten(asked, _LONGEST_QUESTION) for asked in (*submission.turns[-3:], submission.question)
    )

    async def grade(batch: list[Criterion]) -> list[Ruling]:
        lines = number_lines(list(map(_describe, batch)))
        room = model.prompt_tokens - FRAME_TOKENS - estimate_tokens(question + lines)
        while report := _fit(submission, batch, room):
            try:
                return await _ask(model, question, report, submission, batch, session)
            except (TaskLost, TaskFailed) as error:
                if not (isinstance(error, TaskFailed) and error.stop == "context"):
                    return [JudgeFailure(reason=str(error))] * len(batch)
            room = estimate_tokens(report) // 2
        return [_TOO_LONG] * len(batch)

    graded = await session.each(grade, split_evenly(criteria, model), session.services.parallel.calls)
    return [ruling for rulings in graded for ruling in rulings]


def _describe(criterion: Criterion) -> str:
    if criterion.kind == "answer":
        return f"answer: The report's answer is one of: {' | '.join(accepted_spellings(criterion.answers))}"
    if criterion.kind == "abstention":
        return "abstains: The report says that it cannot answer the question, and gives no answer."
    return (
        f"key point: The report states: {criterion.text}"
        if criterion.kind == "key_point"
        else f"rubric: {criterion.text}"
    )


def _fit(submission: Submission, criteria: list[Criterion], room: int) -> str:
    """Return the report, or what fits of it, or nothing. A rubric is about the whole."""
    if estimate_tokens(submission.markdown) <= room:
        return submission.markdown
    places = find_places(read_blocks(submission), submission.question)
    opening, *ends = (
        " ".join(place) for place in (places.opening, places.conclusion, places.ending, places.answer_line)
    )
    room -= estimate_tokens(opening + "".join(ends))
    if room < _LEAST_ROOM or all(criterion.kind == "rubric" for criterion in criteria):
        return ""
    sought = [criterion.text for criterion in criteria if criterion.kind == "key_point"] or [
        submission.question
    ]
    parts = (opening, *excerpts([submission.parsed.cleaned], sought, room), *ends)
    return "\n\n".join(dict.fromkeys(filter(None, parts)))


async def _ask(
    model: ModelSettings,
    question: str,
    report: str,
    submission: Submission,
    criteria: list[Criterion],
    session: Session,
) -> list[Ruling]:
    is_cut = report != submission.markdown
    quotes = QuoteFinder([report, submission.parsed.cleaned])

    def read(reply: GradeReport, number: int) -> Ruling | str:
        kind, grades = criteria[number - 1].kind, [each for each in reply.grades if each.criterion == number]
        if kind == "rubric" and is_cut:
            return _TOO_LONG
        if len({each.grade for each in grades}) != 1:
            return "it needs exactly one grade."
        passage = grades[0].quote if quotes.holds(grades[0].quote) else ""
        if grades[0].grade == "unmet":
            return unmet(grades[0].reason, passage)
        if not passage and (kind != "rubric" or grades[0].quote.strip()):
            return "its quote is not in the report. Copy the words exactly, or change the grade."
        return met(grades[0].reason, passage)

    fields: Json = {"criterion": {}, "quote": {}, "reason": {}, "grade": {}}
    if model.is_small:
        offered = best_sentences(report, f"{question} {_describe(criteria[0])}", QUOTES_OFFERED)
        fields |= {
            "quote": {"enum": list(dict.fromkeys([*split_sentences(report)[:1], *offered]))},
            "reason": None,
        }
    case = JUDGE_PROMPTS.render(
        "submission",
        question=fence("question", question),
        report=fence("report", report),
        is_cut=is_cut,
        criteria=fence("criteria", number_lines(list(map(_describe, criteria)))),
    )
    messages = [system(JUDGE_PROMPTS.render("grade_brief" if model.is_small else "grade")), user(case)]
    schema = list_schema(model, "grades", len(criteria), fields)
    return await collect_rulings(session, messages, GradeReport, schema, "Criterion", len(criteria), read)
