import random
from decimal import Decimal

import pytest

from leadline.agent.common.text.values import Values, missing_numbers, respell, spreadsheet_spellings

ONES = "zero one two three four five six seven eight nine"
TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("two hundred and fifty", "250"),
        ("One million two hundred thousand and six", "1200006"),
        ("a hundred, or two dozen", "100 24"),
        ("between two hundred and three hundred", "200 300"),
        ("two and a half million, half a billion", "2500000 500000000"),
        ("three point five", "3.5"),
        ("nineteen eighty-seven, the twenty-first", "1987 21"),
        ("$2.3bn, 1987.0, 0 million", "2300000000 1987 0"),
        ("1/2, 1 3/4, 2½, three quarters", "0.5 1.75 2.5 0.75"),
        ("a third try, 24/7", "3 24 7"),
        ("两百五十，两百五，一百零五，十二", "250 250 105 12"),
        ("一万二千，3万5千，1.2万亿，三点五亿", "12000 35000 1200000000000 350000000"),
        ("一九八七年，四分之一，百分之五十，１００，２００", "1987 0.25 50 100 200"),
        ("someone often attends", ""),
    ],
)
def test_numbers_are_read(text, expected):
    assert [f.readings[0].value for f in Values(text).figures] == list(map(Decimal, expected.split()))


def spelled(number, digits, scales, join):
    for size, name in scales:
        if number >= size:
            rest = [spelled(number % size, digits, scales, join)] if number % size else []
            return join(spelled(number // size, digits, scales, join), name, rest, number % size * 10 < size)
    return digits[number]


def test_any_whole_number_is_read_back_from_its_words():
    small = f"{ONES} {TEENS}".split()
    for tens in TENS.split():
        small += [tens, *(f"{tens}-{one}" for one in small[1:10])]
    english = [(10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred")]
    chinese = [(10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十")]
    rng = random.Random(0)
    for _ in range(300):
        number = int("".join(["1", *rng.choices("0001234567899", k=rng.randrange(11))]))
        for text in (
            spelled(number, small, english, lambda a, b, rest, _: " and ".join([f"{a} {b}", *rest])),
            spelled(
                number,
                "零一二三四五六七八九",
                chinese,
                lambda a, b, rest, gap: ("零" * gap).join([a + b, *rest]),
            ),
        ):
            assert [figure.readings[0].value for figure in Values(text).figures] == [number], text


@pytest.mark.parametrize(
    "text",
    ["March 14, 1987", "the 14th of March 1987", "14-Mar-87", "3/14/1987", "14.03.1987", "1987-03-14 00:00:00",
     "1987年3月14日", "一九八七年三月十四日", "the fourteenth of March, 1987"],
)  # fmt: skip
def test_dates_are_compared_by_value(text):
    def states(date):
        (value,) = Values(date)
        return bool(Values(f"It opened on {text}.").find(value))

    assert [states(date) for date in ("14 March 1987", "March 1987", "14 March")] == [True] * 3
    assert [states(date) for date in ("15 March 1987", "14 May 1987", "March 1988")] == [False] * 3


@pytest.mark.parametrize(
    ("claim", "source", "missing"),
    [
        ("It has 12 turbines.", "It has twelve turbines.", []),
        ("It has twenty-five turbines.", "It has 25.", []),
        ("It cost $1.5 million.", "It cost 1,500,000 dollars.", []),
        ("It cost $1.5 billion.", "It cost $1.5 million.", ["$1.5 billion"]),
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
        ("It has 250 rooms.", "It has two hundred and fifty rooms.", []),
        ("It has 200 rooms, or 50.", "It has two hundred and fifty rooms.", ["200", "50"]),
        ("It is 1.34 km long.", "It is 1,340 metres long.", []),
        ("It is about 3 miles long.", "It is 5 km long.", []),
        ("It is 5 miles long.", "It is 5 km long.", ["5 miles"]),
        ("It is 10 km long.", "It is 10 to 20 km long.", []),
        ("It cost at least 5 million.", "It cost 5 to 10 million.", []),
        ("It opened in 2019.", "It opened in the 2018-19 season.", []),
        ("It cost €40.", "It cost $40.", ["€40"]),
        ("It reached 212 °F.", "It reached 100°C.", []),
        ("It lost 50% of them.", "It lost half of them.", []),
        ("It fell by 5%.", "The change was -5 per cent.", []),
        ("It opened on 1987-03-14.", "It opened on 14 March 1987.", []),
        ("It opened on 15 March 1987.", "It opened on 14 March 1987.", ["15"]),
        ("It emits CO2, 24/7.", "It emits CO₂ 24 hours a day, 7 days a week.", []),
        ("It has: 1) gates, and 2) locks.", "It has gates and locks.", []),
        ("建于1998年。", "建于一九九八年。", []),
    ],
)
def test_numbers_are_compared_by_value(claim, source, missing):
    assert missing_numbers(claim, Values(source)) == missing


@pytest.mark.parametrize(
    ("claim", "passage", "expected"),
    [
        ("It has 250 rooms.", "two hundred and fifty rooms", "It has two hundred and fifty rooms."),
        (
            "It is 1.34 km, since 1987-03-14.",
            "1,340 m, March 14, 1987",
            "It is 1,340 m, since March 14, 1987.",
        ),
        ("It has over 5,000.", "It has 5,200.", "It has over 5,000."),
        ("It has 40 gates.", "It cost $40.", "It has 40 gates."),
        ("It is 5 degrees.", "It is -5 degrees.", "It is 5 degrees."),
        ("It is one of them.", "It was first.", "It is one of them."),
    ],
)
def test_a_claim_is_respelled_only_where_it_keeps_its_meaning(claim, passage, expected):
    assert respell(claim, passage) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("1987.0", ["1987"]),
        ("1987-03-14 00:00:00", ["14 March 1987"]),
        ("31850", ["31850", "14 March 1987"]),
        ("Web 2.0", ["Web 2.0"]),
    ],
)
def test_what_a_spreadsheet_made_of_an_answer(cell, expected):
    assert spreadsheet_spellings(cell) == expected
