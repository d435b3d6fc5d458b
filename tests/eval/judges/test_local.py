import asyncio
import subprocess
import sys

import pytest

from leadline.agent.runtime.session import Session
from leadline.eval.judges.base import JudgeFailure
from leadline.eval.judges.local import LocalJudge

MENU = "\n".join(f"* [Section {number}](https://example.org/{number})" for number in range(300))
ENGLISH = (
    f"{MENU}\nThe Norvale barrage was designed by Ada Quill and has ten turbines.\n{MENU}\n"
    "Wading birds returned to the estuary in 2019. The barrage cost 900 million euros to build."
)
CHINESE = "诺谷电站位于北部海岸，由林远设计，装有十台机组。电站每年发电1.5太瓦时。"


def judge(claim, *sources):
    return asyncio.run(LocalJudge().check([claim], sources, Session.detached()))[0]


@pytest.mark.parametrize(
    ("claim", "source", "supported", "reason"),
    [
        ("Wading birds returned to the estuary in 2019", ENGLISH, True, "word for word"),
        ("电站每年发电1.5太瓦时。", CHINESE, True, "word for word"),
        ("No, but the lock is open to boats.", "No, but the lock is open to boats.", True, "word for word"),
        ("Wading birds returned to the estuary in 2021.", ENGLISH, False, "figure 2021"),
        ("Wading birds did not return to the estuary in 2019.", ENGLISH, False, "negation"),
        ("The Norvale barrage was designed by Ada Stone and has ten turbines.", ENGLISH, False, "stone"),
        ("诺谷电站位于北部海岸，由林远设计，装有八台机组。", CHINESE, False, "八"),
        ("Otters swim.", "", False, "none of"),
    ],
)
def test_copies_and_small_edits_need_no_model(claim, source, supported, reason):
    verdict = judge(claim, source)
    assert verdict.supported == supported
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        (
            "Le barrage de Norvale est doté de dix turbines.",
            "Le barrage de Norvale est doté de dix turbines.",
        ),
        ("The Norvale barrage has ten turbines.", "Le barrage de Norvale est doté de dix turbines."),
        ("The station has ten turbines.", CHINESE),
        ("诺谷电站装有十台机组。", ENGLISH),
        ("The barrage is long. " * 500, ENGLISH),
    ],
    ids=range(5),
)
def test_what_it_cannot_read_is_unscored(claim, source):
    assert isinstance(judge(claim, source), JudgeFailure)


def test_the_fingerprint_loads_no_runtime():
    code = (
        "import sys; from leadline.eval.judges.local import LocalJudge; LocalJudge().fingerprint;"
        "sys.exit('numpy' in sys.modules or 'onnxruntime' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.model
@pytest.mark.parametrize(
    ("claim", "source", "supported"),
    [
        ("Ada Quill was the designer of the Norvale barrage.", ENGLISH, True),
        ("The Norvale barrage has ten turbines and cost 900 million euros.", ENGLISH, True),
        ("The answer is Ada Quill.", ENGLISH, True),
        ("Wading birds returned to the estuary in 2019, thanks to a hunting ban.", ENGLISH, False),
        ("Wading birds left the estuary in 2019.", ENGLISH, False),
        ("林远设计的诺谷电站共有10台机组。", CHINESE, True),
        ("诺谷电站位于南部海岸，由林远设计，装有十台机组。", CHINESE, False),
        ("电站每年发电1.5太瓦时，并因此获得国际大奖。", CHINESE, False),
    ],
    ids=range(8),
)
def test_rewordings_pass_and_inventions_do_not(claim, source, supported):
    verdict = judge(claim, source)
    assert verdict.supported == supported
    assert verdict.passage
