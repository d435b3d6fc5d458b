import asyncio

import pytest

from leadline.agent.runtime.session import Session
from leadline.eval.claims.parser import parse_report
from leadline.eval.judges.base import Criterion, Submission
from leadline.eval.judges.grading.by_words import grade_report
from leadline.eval.judges.lexical import LexicalJudge

OLDER = "Who was born first, Ann Lee or Bo Chan?"
CHOICE = "Where?\n\nA. Lyon\nB. Paris"
FILLER = "\n\n" + "The river runs past the mill and under the old stone arch. " * 8 + "\n\n"


def grade(question, report, criterion):
    submission = Submission(question, report, parse_report(report))
    (ruling,) = asyncio.run(grade_report(LexicalJudge(), submission, [criterion], Session.detached()))
    return getattr(ruling, "supported", None)


@pytest.mark.parametrize(
    ("question", "answer", "report", "matches"),
    [
        ("How long?", "1,340 metres", "It is 1.34 km long.", True),
        ("How long?", "1,340 metres", "It is 1,340 feet long.", False),
        ("How many?", "250", "There are two hundred and fifty.", True),
        ("How many?", "50", "There are two hundred and fifty.", False),
        ("How many?", "10", "There are 100, and then 10.5.", False),
        ("How many?", "one", "There are twenty-one.", False),
        ("How many?", "14", "On 14 March there were 9.", False),
        ("How cold?", "-5", "It was 5 degrees.", False),
        ("What share?", "0.25", "It is 25%.", True),
        ("When?", "1987.0", "On 14 March 1987.", True),
        ("When?", "1951-06-08 00:00:00", "On June 8th, 1951.", True),
        ("When?", "8 June 1951", "On June 18, 1951.", False),
        ("Who?", "The Erdős Trust", "It was erdos trust.", True),
        ("Where?", "Paris", "It is not in Paris.", False),
        ("Where?", "Paris", "Lyon, Paris or Nice.", False),
        ("Where?", "Paris", f"{FILLER}It is in Paris.{FILLER}", False),
        ("Where?", "Paris", f"{FILLER}## Conclusion\n\nIt is in Paris.", True),
        ("Where?", "Paris", f"{FILLER}**Final answer:**\n\nParis{FILLER}", True),
        ("Where?", "Paris", f"Paris is large.{FILLER}Final answer: Lyon", False),
        ("Where?", "Paris", "The sources do not say. Paris is large.", False),
        ("Where?", "Paris", "It is Paris. Wait, no, it is Lyon.", False),
        (CHOICE, "Paris", "The answer is (B).", True),
        (CHOICE, "Paris", "B", True),
        ("Who built it?", "Lee", "It was Lee who built it.", True),
        (CHOICE, "Paris", "B) Paris", True),
        (CHOICE, "Paris", "Answer: A. Paris is larger.", False),
        ("Is it?", "yes", "Yes, it is.", True),
        ("Is it?", "no", "Based on the sources, the answer is no.", True),
        ("Is it?", "no", "No one knows.", False),
        ("Is it?", "yes", "Yes. No.", False),
        (OLDER, "Ann Lee", "Ann Lee was born before Bo Chan.", True),
        (OLDER, "Ann Lee", "Bo Chan was born before Ann Lee.", False),
        (OLDER, "Ann Lee", "Ann Lee and Bo Chan are poets.", False),
        (OLDER, "Ann Lee", OLDER, False),
        ("是桥吗？", "是", "不是，它是一座坝。", False),
        ("是桥吗？", "no", "不是，它是一座坝。", True),
        ("电站有几台机组？", "三台", "电站装有十三台机组。", False),
        ("电站有几台机组？", "一百零二台", "电站装有102台机组。", True),
        ("长江和黄河哪条更长？", "长江", "答案是长江。黄河次之。", True),
        ("哪条河更长，长江还是黄河？", "长江", "长江和黄河都是大河。", False),
    ],
)
def test_an_answer_is_matched_by_words_and_values(question, answer, report, matches):
    assert grade(question, report, Criterion(kind="answer", answers=(answer,))) == matches


@pytest.mark.parametrize(
    ("question", "report", "abstains"),
    [
        ("Who is the mayor?", "I could not find who the mayor is.", True),
        ("Who is the mayor?", "The mayor is Ann Lee.", False),
        ("Qui est le maire de la ville ?", "Je n'ai pas trouvé la réponse dans les sources.", None),
    ],
)
def test_an_abstention_in_another_language_is_unscored(question, report, abstains):
    assert grade(question, report, Criterion(kind="abstention")) is abstains
