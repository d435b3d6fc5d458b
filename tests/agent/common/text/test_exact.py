import random

import pytest

from leadline.agent.common.text.exact import conflict
from leadline.agent.common.text.values import Values, missing_numbers

ENGLISH = (
    "The Norvale barrage, which was designed by Ada Quill, has ten turbines and is not open to visitors."
)
CHINESE = "诺谷电站位于北部海岸，装有十台机组，是全国最大的潮汐电站。"


@pytest.mark.parametrize(
    ("sentence", "old", "new", "conflicts"),
    [
        (ENGLISH, "was", "was not", True),
        (ENGLISH, "was", "wasn't", True),
        (ENGLISH, "is not", "is", True),
        (ENGLISH, "is not", "isn't", False),
        (ENGLISH, "not open", "closed", False),
        (ENGLISH, "ten", "six", True),
        (ENGLISH, "ten", "10", False),
        (ENGLISH, "Quill", "Stone", True),
        (ENGLISH, "Ada", "A.", False),
        (ENGLISH, "designed", "planned", False),
        (CHINESE, "是", "不是", True),
        (CHINESE, "十", "八", True),
        (CHINESE, "十", "10", False),
        (CHINESE, "位于", "地处", False),
        (CHINESE, "装有", "不仅装有", False),
    ],
)
def test_small_edits_of_a_sentence(sentence, old, new, conflicts):
    assert bool(conflict(sentence.replace(old, new), sentence)) == conflicts


def test_no_text_conflicts_with_itself():
    rng = random.Random(0)
    pieces = [
        "1",
        "000",
        ",",
        ".",
        " ",
        "-",
        "万",
        "十",
        "两",
        "not",
        "twenty",
        "million",
        "about ",
        "Ada",
        "٣",
        "²",
        *"½/分之点月年0%$",
        " and a half",
    ]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert not missing_numbers(text, Values(text))
        assert not conflict(text, text)
