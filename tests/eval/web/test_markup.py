import random
import re
from html.parser import HTMLParser

import pytest

from leadline.agent.common.text.markup import strip_markup
from leadline.eval.claims.parser import parse_report
from leadline.eval.judges.spans import SourceText
from leadline.eval.scoring.citations import distinct_claims
from leadline.eval.store.records import CheckedClaim
from leadline.eval.web.highlight import highlight
from leadline.eval.web.markup import as_html, claim_marks
from support.web_app import HOSTILE

SAFE_TAGS = (
    "p h2 h3 h4 ul ol li em strong s a span button code pre br hr blockquote table thead tbody tr th td"
)


class Seen(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.claims, self.signs, self._claim = [], {}, [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, named := dict(attributes)))
        self._claim = int(named.get("data-claim", 0)) if tag == "span" else None
        self.signs += [int(named["data-claim"])] if tag == "button" else []

    def handle_endtag(self, tag):
        self._claim = None

    def handle_data(self, text):
        if self._claim:
            self.claims[self._claim] = self.claims.get(self._claim, "") + text


def marked(report):
    claims = [
        CheckedClaim(
            task_id="t", text=claim.text, urls=(), verdict="partial", start=claim.start, end=claim.end
        )
        for claim in distinct_claims(parse_report(report))
    ]
    return as_html(report, claim_marks(report, claims))


def test_claims_are_marked_across_emphasis_lists_tables_and_chinese():
    seen = Seen(
        marked(
            "**Grey herons nest high up in trees.** They eat `fish` and *frogs* [1].\n\n"
            "- Eggs are 😀 blue in spring [1].\n\n"
            "| Bird | Eggs |\n|---|--:|\n| Heron | 4 [1] |\n\n苍鹭在树上筑巢[1]。"
            "蛋是蓝色的[1]。\n\n"
            "## References\n\n[1] https://example.com/a\n"
        )
    )
    assert list(seen.claims.values()) == [
        "Grey herons nest high up in trees.",
        "They eat fish and frogs [1].",
        "Eggs are 😀 blue in spring [1].",
        "Heron4 [1]",
        "苍鹭在树上筑巢[1]。",
        "蛋是蓝色的[1]。",
    ]
    assert seen.signs == [1, 2, 3, 4, 5, 6]
    tags = [tag for tag, _ in seen.tags]
    assert (tags.count("strong"), tags.count("li"), tags.count("td")) == (1, 1, 2)


@pytest.mark.parametrize(
    ("report", "bold"),
    [
        ("**结论：**苍鹭在树上筑巢[1]。", ["结论："]),
        (
            "它被称为**“长脖老等”**的原因是**耐心**。**注意：**2024年后有变。",
            ["“长脖老等”", "耐心", "注意："],
        ),
        ("苍鹭**（学名）**和**白鹭**，都吃**鱼。**它们在树上筑巢。", ["（学名）", "白鹭", "鱼。"]),
        ("Raise 2**(n) or 3**(m), as in `甲**“乙”**丙`.", []),
    ],
)
def test_emphasis_holds_beside_chinese_punctuation(report, bold):
    for html in (marked(report), as_html(report)):
        text = re.sub(r"<button.*?</button>|&NoBreak;|<(?!/?strong).*?>", "", html)
        assert re.findall("<strong>(.*?)</strong>", text) == bold
        assert re.sub("</?strong>", "**", text).strip() == report.replace("`", "")


def test_every_copy_of_a_repeated_claim_is_marked():
    assert Seen(
        marked(
            "Grey herons nest high up in trees. They eat fish daily.\n\nGrey herons nest high up in trees."
        )
    ).signs == [
        1,
        2,
        1,
    ]


def test_no_mix_of_markup_yields_a_live_tag_or_leaks_a_mark():
    bits = [
        *HOSTILE.split(" "),
        *[
            "**",
            "`",
            "```",
            "\n",
            "\n\n",
            "| a ",
            "|--:|",
            "- ",
            "> ",
            "# ",
            "[1]",
            "[",
            "](",
            ")",
            " ",
            "<",
            "\\",
        ],
        *[
            "Herons nest in tall trees. ",
            "<JaVaScRiPt:x>",
            "[a](data:text/html,x)",
            '[a](http://e.com/"on=1)',
        ],
        *["&#x2e00;1&#x2e01;", "\n[1]: javascript:x\n", "[a](//e.com)", "\n===\n"],
    ]
    rng = random.Random(0)
    for _ in range(400):
        html = marked("".join(rng.choices(bits, k=14)))
        assert not re.search("[0-9a-f]{16}", html)
        for tag, attributes in Seen(html).tags:
            assert tag in SAFE_TAGS.split()
            assert set(attributes) <= {
                "class",
                "data-claim",
                "type",
                "aria-label",
                "href",
                "rel",
                "target",
                "start",
            }
            assert attributes.get("href", "http://").startswith("http://")


@pytest.mark.parametrize(
    ("source", "passage", "marks"),
    [
        ("One is here. Two is here.", "Two is here.", ["Two is here."]),
        ("One is here. Two is here. Three too.", "One is here. Three too.", ["One is here.", "Three too."]),
        (
            "It is **very**\n[old](http://a.b/c) now.",
            "It is very old now.",
            ["It is very\nold now."],
        ),
        (
            "苍鹭在树上筑巢。它吃鱼。蛋是蓝色的。",
            "苍鹭在树上筑巢。 蛋是蓝色的。",
            ["苍鹭在树上筑巢。", "蛋是蓝色的。"],
        ),
        ("One is here.", "Invented words.", []),
        ("One is here.", "", []),
    ],
)
def test_a_passage_is_found_in_its_source(source, passage, marks):
    pieces = highlight(SourceText(source), SourceText(source).locate(passage))
    assert [piece.text for piece in pieces if piece.is_marked] == marks
    assert "".join(piece.text for piece in pieces) == strip_markup(source)


def test_an_excerpt_keeps_the_passage_and_its_surroundings():
    before, mark, after = highlight(
        SourceText("far " * 500 + "near. The passage. next" + " far" * 500), [(2006, 2018)], 30
    )
    assert before.text.startswith("… far") and before.text.endswith("near. ") and len(before.text) < 40
    assert mark.text == "The passage."
    assert after.text.startswith(" next") and after.text.endswith("far …")
