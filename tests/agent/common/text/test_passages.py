import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.agent.common.text.markup import strip_footnotes
from leadline.agent.common.text.passages import best_passages, best_sentences, split_passages
from leadline.agent.common.text.terms import estimate_tokens

FILLER = " ".join(f"Day {number} was quiet and nothing much happened in town." for number in range(60))
PAGE = f"The ferry was built in 1902. {FILLER} The ferry carried 4,210 passengers. {FILLER}"
PIECES = [
    "ferry ",
    "Dr. Ash. ",
    "渡轮",
    "。",
    "\n",
    "\r",
    "\u3000",
    "[a](/b)",
    "![",
    "**",
    "_",
    "x" * 700,
    "😀",
    "1.",
]
texts = st.lists(st.sampled_from(PIECES) | st.text('aZ9 .!?"([])#-\t\x85\0é灯', max_size=8), max_size=60).map(
    "".join
)


def test_passages_are_about_a_hundred_words_of_whole_sentences():
    passages = split_passages(PAGE)
    assert " ".join(passages) == PAGE
    assert all(80 <= len(passage.split()) <= 130 and passage.endswith(".") for passage in passages[:-1])


def test_chinese_is_split_at_its_own_full_stops():
    text = "瓦恩灯塔建于一九零二年，高三十米。" * 50
    passages = split_passages(text)
    assert "".join(passages) == text
    assert all(150 < len(passage) < 250 and passage.endswith("。") for passage in passages[:-1])


@pytest.mark.parametrize(
    ("scraped", "prose"),
    [
        ('See [the port](https://a.test/Port_(Varn) "A (big) port") now.', "See the port now."),
        ("[![logo](a.png)](/)\n* [Home](/) | [Shop](/s)\n1. [Help](/h)\n====\n## It **sails**.", "It sails."),
        ("It _sank_ in 1902.[[3]](#note-3) ![x](data:image/png;base64,AAAA)", "It sank in 1902."),
        ("[The harbour board votes to close the ferry](/a)", "The harbour board votes to close the ferry"),
        (
            "The ferry, which was built in the yard at Varn,\nsank.",
            "The ferry, which was built in the yard at Varn, sank.",
        ),
    ],
)
def test_scraped_markdown_becomes_prose(scraped, prose):
    assert best_passages(scraped, "", 1000) == prose


@pytest.mark.parametrize(
    "text",
    [
        "max_file_size is 2*3*4 [1].",
        "- 5 degrees\n> 40 knots",
        "| a | 1 |\n| b | 1 |",
        "a[0](x) is 2**3 or 2**4.",
    ],
)
def test_what_only_looks_like_markup_is_kept(text):
    assert best_passages(text, "", 1000) == text


def test_the_best_parts_come_in_page_order():
    chosen = best_passages(PAGE, "How many passengers did the ferry carry?", 380)
    assert chosen.index("built in 1902") < chosen.index("4,210 passengers")


def test_a_budget_below_one_passage_keeps_the_best_sentence():
    assert best_passages(PAGE, "passengers", 15) == "The ferry carried 4,210 passengers."


def test_text_with_no_sentences_is_cut_around_the_match():
    assert "ferry" in best_passages("17 " * 5000 + "ferry " + "17 " * 5000, "ferry", 30)


def test_with_no_match_the_page_is_read_from_its_start():
    assert best_passages(PAGE, "zebra", 200).startswith("The ferry was built in 1902. Day 0")


def test_best_sentences_are_distinct_and_best_first():
    assert best_sentences(PAGE + " " + PAGE, "ferry passengers", 2) == [
        "The ferry carried 4,210 passengers.",
        "The ferry was built in 1902.",
    ]
    assert best_sentences("", "ferry", 2) == []


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(texts, st.integers(1, 400))
def test_any_text_keeps_its_budget_and_loses_nothing_in_splitting(text, budget):
    assert estimate_tokens(best_passages(text, "ferry 渡轮", budget)) <= budget
    passages = split_passages(text)
    assert all(0 < len(passage.encode()) <= 1100 for passage in passages)
    assert "".join("".join(passages).split()) == "".join(best_passages(text, "", 10**6).split())


def test_a_footnote_marker_goes_and_an_index_stays():
    text = "It rose[1] in 1931 [2].[3] Add x[1], a[0][2] and my_list[3], e.g.[4] Ada's[5] [ev_1]."
    assert strip_footnotes(text) == "It rose in 1931. Add x[1], a[0][2] and my_list[3], e.g. Ada's."
