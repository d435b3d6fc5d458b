import random

import pytest

from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import SentenceIndex
from leadline.eval.judges.spans import SourceText

PAGE = """# Norvale

The **barrage** has [ten turbines](https://x.test/a_(b)).[3] It opened
in 1987. Ada Quill designed it.

| Year | Output |
| 2020 | 540 GWh |

电站位于**北部**海岸，装有１０台机组。"""


def marked(passage, page=PAGE):
    return [page[start:end] for start, end in SourceText(page).locate(passage)]


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        ("Ada Quill designed it.", ["Ada Quill designed it."]),
        ("the barrage has ten turbines", ["The **barrage** has [ten turbines"]),
        ("It opened in 1987. Ada Quill designed it.", ["It opened\nin 1987. Ada Quill designed it."]),
        ("540 GWh … It opened in 1987", ["It opened\nin 1987", "540 GWh"]),
        ("电站位于北部海岸,装有10台机组。", ["电站位于**北部**海岸，装有１０台机组。"]),
        ("Norvale It opened in 1987.", ["Norvale", "It opened\nin 1987."]),
        ("| Year | Output | Ada Quill designed it.", ["Ada Quill designed it.\n\n| Year | Output"]),
        ("Norvale has a harbour on another page.", []),
        ("It has eleven turbines.", []),
        ("", []),
        ("… !", []),
    ],
)
def test_a_passage_is_found_in_the_raw_page(passage, expected):
    assert marked(passage) == expected


def test_a_repeated_piece_is_the_one_after_the_piece_before():
    page = "Closed. The dam is old. It leaks. Closed."
    assert SourceText(page).locate("The dam is old.\nClosed.") == ((8, 23), (34, 41))


def test_a_short_line_is_not_taken_for_the_same_letters_in_a_menu_or_a_sentence():
    page = "[Price](/p) [Home](/)\n![Price](/a.png) Prices rose.\n- Price\n- $5 or 40%"
    assert SourceText(page).locate("Price") == ((page.rindex("Price"), page.rindex("\n")),)
    assert marked("$5 or 40%", page) == ["$5 or 40%"]


def test_whatever_a_judge_reads_of_a_page_is_found():
    rng = random.Random(0)
    styles = ["{}", "{}", "**{}**", "[{}](https://x.test/p?q=1)", "{}[12]", "_{}_", "Straße{}"]
    for _ in range(100):
        names = iter(f"w{n}x" for n in range(100))
        sentences = [" ".join(rng.choice(styles).format(next(names)) for _ in range(6)) for _ in range(8)]
        page = rng.choice([" ", "\n", "\n\n- "]).join(f"It {sentence} ends." for sentence in sentences)
        for read in (rng.choice(SentenceIndex([page]).sentences), strip_markup(page)):
            found = "".join(marked(read, page))
            assert all((f"w{n}x" in found) == (f"w{n}x" in read) for n in range(48))
