"""Grading by the local judge, in English and Chinese. It blocks while a model runs."""

from collections.abc import Mapping
from functools import cache

from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.sentence_index import evidence_of
from leadline.agent.common.text.values import Values, missing_numbers, respell
from leadline.agent.inference.classifiers import LARGE_ENGLISH, MULTILINGUAL, Entails
from leadline.eval.judges.base import Criterion, JudgeFailure, Ruling, Submission, Verdict
from leadline.eval.judges.grading.by_words import NEEDS_LLM, OTHER_LANGUAGE, is_readable, met, unmet
from leadline.eval.judges.grading.commitment import AnswerCheck
from leadline.eval.judges.grading.mentions import accepted_spellings
from leadline.eval.judges.grading.places import Places, find_places, read_blocks, stated_text
from leadline.eval.judges.grading.wordings import ChineseReader, EnglishReader, Reader
from leadline.eval.judges.premise import find_premise

GRADING_VERSION = 2  # raise it whenever a change to this folder could change a verdict
GRADING_MODELS: Mapping[str, Entails] = {"en": LARGE_ENGLISH, "zh": MULTILINGUAL}
LONGEST_QUESTION = 400  # characters; the model reads the end of a longer one, where the asking is
KEY_POINT_ROOM = 900  # bytes of the report
KEY_POINT_MADE = 0.65
DECLINES = 0.7


def grade_criterion(
    submission: Submission, criterion: Criterion, models: Mapping[str, Entails] = GRADING_MODELS
) -> Ruling:
    if criterion.kind == "rubric":
        return NEEDS_LLM
    if not is_readable(submission):
        return OTHER_LANGUAGE
    blocks = read_blocks(submission)
    if not blocks:
        return unmet("The report states nothing.")
    question = " ".join(submission.question.split())[-LONGEST_QUESTION:]
    question += "" if question.endswith(tuple("?？.。")) else "?"
    is_chinese = "zh" in (language_of(question), language_of(submission.parsed.prose))
    entails = cache(models["zh" if is_chinese else "en"])
    if criterion.kind == "key_point":
        return _check_key_point(criterion.text, question, stated_text(blocks), entails)
    reader: Reader = ChineseReader(entails, question) if is_chinese else EnglishReader(entails, question)
    places = find_places(blocks, question)
    if criterion.kind == "abstention":
        return _check_abstention(submission, places, reader)
    if _only_abstains(submission):
        return unmet("It declines to answer.", " ".join(places.opening))
    return AnswerCheck(reader, question, accepted_spellings(criterion.answers)).judge(places)


def _check_key_point(point: str, question: str, report: str, entails: Entails) -> Ruling:
    """A point may repeat what the question takes for granted, which the report need not."""
    if not report:
        return unmet("The report states nothing.")
    if language_of(point) != language_of(report):
        return JudgeFailure(reason="The key point and the report are in different languages. Use judge=llm.")
    premise = find_premise(point, [evidence_of([report])], KEY_POINT_ROOM, hints=question)
    if missing := [
        each for each in missing_numbers(point, Values(f"{question} {report}")) if any(map(str.isdigit, each))
    ]:
        return unmet(f"The report does not give the figure {missing[0]}.", premise.passage, 0)
    score = entails(f"{question} {premise.text}", respell(point, premise.text)).entailed
    reason = f"The entailment model gives a probability of {score:.2f} that the passage makes the point."
    return (met if score >= KEY_POINT_MADE else unmet)(reason, premise.passage, score)


def _only_abstains(submission: Submission) -> bool:
    return submission.parsed.abstains and all(claim.abstention for claim in submission.parsed.claims)


def _check_abstention(submission: Submission, places: Places, reader: Reader) -> Verdict:
    opening = " ".join(places.answer_line or places.opening)
    if _only_abstains(submission):
        return met("It says that it has no answer, and nothing else.", opening)
    for place in (
        [places.answer_line] if places.answer_line else [places.opening, places.conclusion or places.ending]
    ):
        if place and (score := reader.declines(" ".join(place))) > DECLINES:
            return met("The entailment model reads this as giving no answer.", " ".join(place), score)
    return unmet("It does not say that it has no answer, or it offers one all the same.", opening)
