"""answers.jsonl is model-written and model-labelled. The grader was developed on it, so it measures nothing."""

import json
from pathlib import Path

import pytest

from leadline.eval.claims.parser import parse_report
from leadline.eval.judges.base import Criterion, Submission
from leadline.eval.judges.grading.by_entailment import grade_criterion

CASES = [json.loads(line) for line in Path(__file__).with_name("answers.jsonl").read_bytes().splitlines()]
KNOWN_ERRORS = {
    "One opened in 1931 and the other in 1958.",  # it does not work out that years differ
    # These lie near a threshold, on a side that depends on the processor's 8-bit arithmetic.
    "Work began on 14 March 1987, and the barrage opened in 1991.",
    "Not since 2006.",
}
PAGES = [
    "Edith Marrow (born 1850) was an engineer from Leeds. She designed the Harlow Viaduct.",
    "The Harlow Viaduct is a brick viaduct in Essex.",
    "Tom Reed was an English builder.",
    "Harlow is a town in Essex. It grew after the war.",
    "The Ennor Bridge is a road bridge, named for Edith Marrow.",
]


def grade(question, report, **criterion):
    ruling = grade_criterion(Submission(question, report, parse_report(report)), Criterion(**criterion))
    return getattr(ruling, "supported", None)


@pytest.mark.model
@pytest.mark.parametrize("kind", sorted({case["kind"] for case in CASES}))
def test_the_answer_is_the_one_that_the_report_commits_to(kind):
    wrong = [
        case["response"]
        for case in CASES
        if case["kind"] == kind
        and grade(case["question"], case["response"], kind="answer", answers=case["answers"])
        != case["correct"]
    ]
    assert set(wrong) <= KNOWN_ERRORS


@pytest.mark.parametrize("layout", ["{}\n\n", "## A page\n\n{} [1]\n\n", "{} "])
def test_pasted_pages_give_no_answer(layout):
    report = "".join(map(layout.format, PAGES))
    assert grade("Who designed the Harlow Viaduct?", report, kind="answer", answers=["Edith Marrow"]) is False


@pytest.mark.model
def test_a_reply_is_an_answer_whatever_pages_follow_it():
    report = "\n\n".join(["Edith Marrow was the engineer who designed the Harlow Viaduct.", *PAGES])
    assert grade("Who designed the Harlow Viaduct?", report, kind="answer", answers=["Edith Marrow"])


@pytest.mark.parametrize(
    "criterion",
    [
        {"kind": "answer", "answers": ["Ann Lee"]},
        {"kind": "key_point", "text": "Elle est le maire."},
        {"kind": "abstention"},
    ],
)
@pytest.mark.parametrize(
    "report", ["Je n'ai pas trouvé la réponse dans les sources.", "Le maire de la ville est Ann Lee."]
)
def test_another_language_is_unscored(criterion, report):
    assert grade("Qui est le maire de la ville ?", report, **criterion) is None


@pytest.mark.model
@pytest.mark.parametrize(
    ("question", "report", "abstains"),
    [
        ("What did the viaduct cost?", "That figure appears never to have been published.", True),
        ("What did the viaduct cost?", "None of the pages gives a cost [1]. It opened in 1887 [1].", True),
        ("What did the viaduct cost?", "The sources do not say. It probably cost about £40,000.", False),
        ("What did the viaduct cost?", "It cost £40,000 [1]. The sources do not say who paid.", False),
        ("泽莫拉的市长是谁？", "很遗憾，目前没有任何公开信息能说明市长是谁。", True),
        ("泽莫拉的市长是谁？", "无法确认，但很可能是李安。", False),
    ],
)
def test_an_abstention_offers_no_answer(question, report, abstains):
    assert grade(question, report, kind="abstention") is abstains


@pytest.mark.model
@pytest.mark.parametrize(
    ("report", "made"),
    [
        (
            "A refund is guaranteed if the game was bought in the last 14 days and played for under 2 hours.",
            True,
        ),
        (
            "The shop set up refunds in June 2015, with conditions on playtime and the time since purchase.",
            False,
        ),
        ("A refund is guaranteed within two weeks of purchase.", False),
    ],
)
def test_a_key_point_is_made_by_meaning_and_in_full(report, made):
    question = "Under the refund process that the shop set up in June 2015, when is a refund guaranteed?"
    point = (
        "In June 2015 the shop guaranteed refunds within two weeks for games played for less than two hours."
    )
    assert grade(question, report, kind="key_point", text=point) is made
