"""A writer's words all reach the report, and only its evidence ids read as citations."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from leadline.agent.common.text.terms import words
from leadline.agent.evidence.bank import Evidence, MemoryBank
from leadline.agent.evidence.report import Part, assemble, split_parts
from leadline.agent.evidence.sanitize import sanitize_markdown
from leadline.eval.claims.parser import parse_report

URLS = {f"ev_{n}": f"https://bank.test/{n}" for n in (1, 2)}
INLINE = [
    *("dose", "The range is", "Marrowby", "剂量为", "12.5 mg", "$5", "x", "(2)", "said", "is", "and", "."),
    *(
        "[5, 10]",
        "[1]",
        "[2]",
        "[1][2]",
        "x[1]",
        "a[0](b)",
        "【1】",
        "［2］",
        "[^1]",
        "[[1]]",
        r"\[1\]",
        "[1-2]",
    ),
    *("[source 1]", "[EV 2030]", "[1†quote]", "[sic]", "[@smith]", r"\cite{smith}", "citeturn0search1"),
    *(
        "https://x.test/a_(b)",
        "<https://x.test/b>",
        "www.x.test",
        "corpus://set/潮汐",
        "[a page](https://x.test/c)",
    ),
    *(
        "[1](https://x.test/d)",
        "![map](https://x.test/e.png)",
        "[notes](docs/notes.md)",
        "`code[1]`",
        "`",
        "``",
    ),
    *("<sup>1</sup>", '<a href="https://x.test/f">here</a>', '<cite id="1">it</cite>', "List<String>"),
    *("<!--", "-->", "</think>", "\\", "[", "]", "**", "$a[1] + b$", "|"),
]
OPENINGS = ["", "", "", "- ", "1. ", "> ", "[1] ", "[1]: ", "[name]: ", "Source 1: ", "Sources: ", "[ev_2] "]
LINES = [
    *(
        "**Sources**",
        "## Sources",
        "### References",
        "References:",
        "参考文献",
        "# A title",
        "- Notes",
        "## Bibliographie",
    ),
    *("```\nrows[1] = 'https://x.test/g'\n```", "| a | b |\n|---|---|\n| [1] | https://x.test/h [ev_1] |"),
]
sentence = st.builds(
    lambda opening, pieces, marker: f"{opening}It {' '.join(pieces)} stays{marker}.",
    st.sampled_from(OPENINGS),
    st.lists(st.sampled_from(INLINE), max_size=5),
    st.sampled_from(["", " [ev_1]", " [ev_1, ev_2]", " (ev_2, in its annex)"]),
)
texts = st.lists(
    st.tuples(sentence | st.sampled_from(LINES), st.sampled_from([" ", "\n", "\n\n"])), min_size=1, max_size=6
).map(lambda blocks: "".join(f"\n{text}\n" if text in LINES else text + gap for text, gap in blocks))


def report_of(parts):
    bank = MemoryBank()
    for url in URLS.values():
        bank.add(Evidence(url, "Page", "", "", "high"))
    return assemble(parts, bank, "en").markdown


def as_section(text):
    return report_of([Part("Findings", sanitize_markdown(text, "Findings", list(URLS)))])


def as_whole(text):
    return report_of(split_parts(text, list(URLS)))


@pytest.mark.parametrize("build", [as_section, as_whole])
@given(text=texts)
@example(text="It is https://x.test/a [ev_1].\n**Sources**\nSee: https://x.test/a")
@settings(max_examples=300, derandomize=True, database=None, deadline=None)
def test_no_word_is_lost_and_only_ids_cite(build, text):
    report = build(text)
    left = iter(words(report.partition("\n## References\n\n[1] [Page]")[0]))
    assert all(word in left for word in words(re.sub(r"ev_\d|</?sup>", "", text))), report  # in order

    parsed = parse_report(report)
    cited = {url for claim in parsed.claims for url in claim.urls}
    assert not parsed.dangling_markers, report
    assert cited == set(parsed.listed_urls) <= {url for key, url in URLS.items() if key in text}, report


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("The range is [5, 10] mg [ev_2].", "The range is `[5, 10]` mg [1]."),
        ("Read x[1] first [ev_1].", "Read `x[1]` first [1]."),
        ("It is at https://x.test/a [ev_1].", "It is at `https://x.test/a` [1]."),
        ("网址是https://x.test/a，见上文[ev_1]。", "网址是`https://x.test/a`，见上文[1]。"),
        ("**Sources**\n\nCoal is the largest [ev_1].", "**Sources**\n\nCoal is the largest [1]."),
        ("It is late (ev_1 says why).", "It is late ([1] says why)."),
        ("Models emit `<think>` first [ev_1].", "Models emit `<think>` first [1]."),
        ("```markdown\nIt is $x[1]$ [ev_1].\n```", "It is $x[1]$ [1]."),
        ("So [ev_1]:\n~~~\nopen", "So [1]:\n~~~\nopen\n~~~"),
    ],
)
def test_what_looks_like_a_citation_is_kept_as_text(written, shown):
    report = as_section(written)
    assert report.startswith(f"## Findings\n\n{shown}\n\n## References")
    assert [len(claim.urls) for claim in parse_report(report).claims] == [1]


def test_a_whole_report_keeps_its_title_and_nesting():
    text = (
        "# Tides\n\nTwice [ev_1].\n\n## Causes\n\n### The moon\n\nIt pulls [ev_1].\n\n## In sum\n\nSo [ev_1]."
    )
    assert as_whole(text).startswith(text.replace("ev_", ""))
