import random

import pytest

from leadline.agent.common.text.exact import conflict, missing_numbers, values


@pytest.mark.parametrize(
    ("claim", "source", "missing"),
    [
        ("It has 12 turbines.", "It has twelve turbines.", []),
        ("It has twenty-five turbines.", "It has 25.", []),
        ("It cost $1.5 million.", "It cost 1,500,000 dollars.", []),
        ("It cost $1.5 billion.", "It cost $1.5 million.", ["1.5 billion"]),
        ("It cost 900 million.", "It cost €900m.", []),
        ("It cost $3 billion.", "It cost $3B.", []),
        ("It opened in the 2018-19 season.", "It opened in 2018-2019.", []),
        ("It has about 5,000 users.", "It has 4,913 users.", []),
        ("It has 5,000 users.", "It has 4,913 users.", ["5,000"]),
        ("It rose by about 13%.", "It rose by 12.8%.", []),
        ("It earned 16.3 billion.", "It earned 16,284 million.", []),
        ("It opened around 1990.", "It opened in 1890.", ["1990"]),
        ("It has 10 turbines.", "It has 110 turbines.", ["10"]),
        ("It is one of the largest.", "It is among the largest.", []),
        ("电站有23台机组。", "电站有二十三台机组。", []),
        ("投资1.2亿元。", "投资12000万元。", []),
        ("投资1.2亿元。", "投资1.2万元。", ["1.2亿"]),
        ("全长5千米。", "全长5公里。", []),
        ("建于1998年。", "建于一九九八年。", []),
    ],
)
def test_numbers_are_compared_by_value(claim, source, missing):
    assert missing_numbers(claim, values(source)) == missing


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
    ]
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert not missing_numbers(text, values(text))
        assert not conflict(text, text)
