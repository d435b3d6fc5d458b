import asyncio

import pytest

from leadline.agent.runtime.session import Session
from leadline.eval.judges.lexical import LexicalJudge

SOURCES = [
    "Home\nThe Norvale barrage has 10 turbines.",
    "It cost 900 million euros.",
    "诺谷电站装有十台机组。",
]


@pytest.mark.parametrize(
    ("claim", "label"),
    [
        ("The Norvale barrage has 10 turbines and cost 900 million euros.", "supported"),
        ("诺谷电站装有十台机组。", "supported"),
        ("The Norvale barrage attracts herons and otters.", "partial"),
        ("The Norvale barrage has 12 turbines.", "unsupported"),
        ("Wading birds returned.", "unsupported"),
        ("", "unsupported"),
    ],
)
def test_verdicts(claim, label):
    (verdict,) = asyncio.run(LexicalJudge().check([claim], SOURCES, Session.detached()))
    assert verdict.label == label


def test_the_passage_is_the_sources_own_words():
    (verdict,) = asyncio.run(LexicalJudge().check(["Norvale has 10 turbines."], SOURCES, Session.detached()))
    assert verdict.passage == "The Norvale barrage has 10 turbines."
