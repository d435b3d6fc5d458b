import random

from leadline.agent.common.text.sentence_index import SentenceIndex
from leadline.eval.judges.premise import find_premise

FILLER = "\n".join(f"Paragraph {number} tells of something else." for number in range(500, 900))


def find(claim, *sources, room=400, hints=""):
    return find_premise(claim, [SentenceIndex([source]) for source in sources], room, hints)


def test_a_short_page_is_read_whole_even_with_no_word_in_common():
    premise = find("Cars are banned.", "Norvale\nNo vehicle may enter. The streets are quiet.")
    assert premise.text == "Norvale. No vehicle may enter. The streets are quiet."


def test_distant_matches_come_with_their_titles_and_what_a_pronoun_points_at():
    first = f"Norvale barrage\n{FILLER}\nAda Quill won the job. She built ten turbines.\n{FILLER}"
    second = f"Accounts\n{FILLER}\nThe cost was nine euros.\n{FILLER}"
    premise = find("Ten turbines were built at a cost of nine euros.", first, second)
    assert premise.passage == "She built ten turbines.\nThe cost was nine euros."
    assert all(part in premise.text for part in ("Norvale barrage.", "Accounts.", "Ada Quill won the job."))


def test_a_table_row_comes_with_its_header():
    rows = "\n".join(f"| Town{number} | {number} |" for number in range(200))
    premise = find(
        "Orlhaven has 18,420.", f"{FILLER}\n| Name | People |\n|---|---|\n{rows}\n| Orlhaven | 18,420 |"
    )
    assert "| Name | People |" in premise.text


def test_a_figure_finds_the_sentence_that_writes_it_another_way():
    premise = find("About 41.7 million.", f"{FILLER}\nThere were 41,666,455 players.\n{FILLER}")
    assert premise.passage == "There were 41,666,455 players."


def test_hints_choose_among_equal_matches_and_add_none():
    page = f"The lock opened late.\n{FILLER}\nThe pier opened late.\n{FILLER}\nThe pier is long."
    assert find("It opened late.", page, hints="The pier").passage == "The pier opened late."


def test_a_premise_fits_its_room_and_quotes_only_the_pages():
    rng = random.Random(0)
    vocabulary = ["tide", "lock", "潮汐", "1987", "|", "Quill", ".", "。", "\n"]
    for _ in range(100):
        pages = [SentenceIndex([" ".join(rng.choices(vocabulary, k=rng.randrange(300)))]) for _ in range(3)]
        premise = find_premise(" ".join(rng.choices(vocabulary, k=5)), pages, 800)
        assert len(premise.passage.encode()) <= 800
        assert set(premise.passage.splitlines()) <= {each for page in pages for each in page.sentences}
