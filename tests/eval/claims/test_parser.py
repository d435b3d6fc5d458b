import random

import pytest

from leadline.agent.errors import InputError
from leadline.eval.claims.parser import MAX_REPORT_CHARS, parse_report

A, B, C = "https://a.org/1", "https://b.org/2", "https://c.org/3"
LIST = f"\n\n## References\n\n[1] {A}\n[2] {B}\n[3] {C}\n"
FIRST, SECOND = "The dam has ten turbines.", "It opened in 1990."


def read(markdown, references=None):
    return [(claim.text, *claim.urls, *claim.dangling) for claim in parse_report(markdown, references).claims]


@pytest.mark.parametrize(
    "marker",
    [
        *["[1][2]", "[1], [2]", "[1, 2]", "[1;2]", "[1-2]", "[1–2]", "[1]–[2]", "[^1][^2]", "[[1]][[2]]"],
        *[
            "【1】【2】",
            "［１，２］",
            "〔1、2〕",
            "【1†source】【2†L4-L9】",
            r"\[1\]\[2\]",
            "([1], [2])",
            "**[1][2]**",
        ],
        *["[Source 1, Source 2]", "[cite: 1, 2]", "[web:1][web:2]", "[1, p. 5][2]", "(see [1] and [2])"],
        *["<sup>1,2</sup>", "<sup>[1][2]</sup>", "^[1][2]^", "¹,²", "[1](#ref-1)[[2]](#ref-2)"],
        '<sup><a href="#fn1">1</a></sup><sup><a href="#fn2">2</a></sup>',
        '<qwen:cite id="id_1, id_2">A quotation. From the source</qwen:cite>',
        f"[[1]]({A})[2]({B})",
        f"([Dam facts]({A}); [Lee et al., 2020]({B}))",
        f'(Source: [Dam facts]({A}), [News]({B} "Title"))',
        f"[source]({A}) [b.org]({B})",
        f"<{A}> <{B}>",
        f" {A}; {B}",
        f"({A},{B})",
        f"<a href=\"{A}\">[1]</a><a class='x' href='{B}'>2</a>",
    ],
)
@pytest.mark.parametrize("shape", ["{} {}. {}", "{}.{} {}", "{}. {}\n\n{}", "{}.\n{}\n\n{}"])
def test_marker_styles(marker, shape):
    if marker[0] == "¹" or marker.startswith("<qwen"):
        shape = shape.replace("\n{", "{", 1).replace(" {", "{", 1)
    assert read(shape.format(FIRST[:-1], marker, SECOND) + LIST) == [(FIRST, A, B), (SECOND,)]


@pytest.mark.parametrize(
    "listing",
    [
        f"**Sources:**\n1. [Dam]({A})\n2. [News]({B}) (background)",
        f"参考文献：\n[1] {A} - 标题\n[2] 标题：{B}。",
        f"## 7. Works Cited\n\n- [1] Lee. *Dams*. {A}.\n- **[2]** News ({B})",
        f"References\n---\n[1]. {A}\n\n[2]. <{B}>",
        f"[1] [7] a.org\n\n{A}\n\n[2] {B}\n\n{B}",
        f"---\n1. Dam, 2020. {A}\n2. News, {B}",
        f"[^1]: Lee, *Dams*,\n    {A}\n[^2]: [News]({B})",
        f'[1]: {A} "Dam"\n[2]: <{B}>',
        f"Sources: [1] {A}, [2] News {B}",
        f"## Sources\n### Papers\n1. Dam\n   - URL: {A}\n### News\n2. News\n{B}",
        f"## Sources\n1. {A}\n1. {B}",
        f"## Sources\nThese were read:\n\n(1) {A}\n(2) {B}",
        f"## References\n| # | Title | URL |\n|---|---|---|\n| 1 | Dam | {A} |\n| [2] | News | {B} |",
        f'<h2>References</h2>\n<ol>\n<li><a href="{A}">Dam</a></li>\n<li><a href="{B}">News</a></li>\n</ol>',
        f"## References\n```\n[1] {A}\n[2] {B}\n```",
        f"## Where this comes from\n\n【1】{A}\n【2】{B}",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_reference_list_styles(listing, newline):
    markdown = f"{FIRST}[1] {SECOND}[2]\n\n{listing}\n\nThe tide turns twice a day [1].".replace(
        "\n", newline
    )
    assert read(markdown) == [(FIRST, A), (SECOND, B), ("The tide turns twice a day.", A)]
    assert parse_report(markdown).listed_urls == (A, B)


@pytest.mark.parametrize(
    "url",
    [
        "corpus://set/Prime number (2)",
        "file:///C:\\a_b\\_c d.txt",
        "https://a.org/中文?a=1&amp;b=%20#x",
        "s3://a/<b>)",
    ],
)
def test_our_own_reports_keep_urls_exactly(url):
    written = url.replace("\\", "\\\\").replace("<", "\\<").replace(">", "\\>")
    title = rf"\[2\] See {B} \*now\* \\"
    report = parse_report(
        f"电站有十台机组[1]。\n\n## 参考文献\n\n[1] [{title}](<{written}>)\n\n[2] [B](<{B}>)\n"
    )
    assert [(claim.text, claim.urls) for claim in report.claims] == [("电站有十台机组。", (url,))]
    assert report.uncited_references == (B,)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (
            "It is a missile (https://a.org/Grom_(missile)).",
            [("It is a missile.", "https://a.org/Grom_(missile)")],
        ),
        (
            "It is [a missile](https://a.org/G_(m)#:~:text=a,b).",
            [("It is a missile.", "https://a.org/G_(m)#:~:text=a,b")],
        ),
        (f"电站很大（{A}）。它很旧{B}，也很贵。", [("电站很大。", A), ("它很旧，也很贵。", B)]),
        ("电站很大 https://a.org/wiki/电站。", [("电站很大。", "https://a.org/wiki/电站")]),
        (
            f"It has [ten turbines][dam] and [gates][].\n\n[Dam]: {A}\n[gates]: {B}",
            [("It has ten turbines and gates.", A, B)],
        ),
        (f"It is old.[^note] It leaks.[^gone]\n\n[^note]: {A}", [("It is old.", A), ("It leaks.", "gone")]),
        (f"[Lee (2020)]({A}) found ten turbines.", [("Lee (2020) found ten turbines.", A)]),
        (f"{FIRST} [Dam News]({A}) {SECOND}", [(FIRST, A), (SECOND,)]),
        (f"{FIRST} Source: [Dam News]({A})", [(FIRST, A)]),
        (
            f"It is old (Lee et al., 2020; Wu, 2019).\n\n"
            f"# References\n- Lee, A. (2020). D. {A}\n- Wu, B. (2019). {B}",
            [("It is old.", A, B)],
        ),
        (
            f'<cite index="1">{FIRST} {SECOND}</cite> It leaks.{LIST}',
            [(FIRST, A), (SECOND, A), ("It leaks.",)],
        ),
        (
            f"It is old (1). It has (2) gates and (3) locks.{LIST}",
            [("It is old.", A), ("It has (2) gates and (3) locks.",)],
        ),
        (
            f"It is old.¹ It covers 3 km² and 10³ homes.{LIST}",
            [("It is old.", A), ("It covers 3 km² and 10³ homes.",)],
        ),
        (
            f"It is old.1 It is well known 2, as v2.3 is 1.2 m.3{LIST}",
            [("It is old.", A), ("It is well known, as v2.3 is 1.2 m.", B, C)],
        ),
        (
            f"{SECOND}1 See Fig.2 and more than 3, at 2:1 odds.{LIST}",
            [(SECOND, A), ("See Fig.2 and more than 3, at 2:1 odds.",)],
        ),
        (
            f"电站很大 1。机组数量为2。3个闸门很旧2。{LIST}",
            [("电站很大。", A), ("机组数量为2。",), ("3个闸门很旧。", B)],
        ),
        (f"It is in the U.S. [1] Profits fell.{LIST}", [("It is in the U.S.", A), ("Profits fell.",)]),
        (
            f"It is in D.C. [1]. Take vitamin C [2]. de Gaulle did.{LIST}",
            [("It is in D.C.", A), ("Take vitamin C.", B), ("de Gaulle did.",)],
        ),
        (f"[{FIRST} It is old]({A}). {SECOND}", [(FIRST, A), ("It is old.", A), (SECOND,)]),
        ("It is old [1][2].\n\n[1] Lee, Dams.\n[2] Wu, Lakes.", [("It is old.", "1", "2")]),
        (f"It is old (Source 1).\n\nSource 1: {A}", [("It is old.", A)]),
        (f"It is old[a] (www.b.org).\n\n[a]: {A}", [("It is old.", A, "https://www.b.org")]),
        (
            f"It is old.{LIST}\n- It leaks.\n\nSee [a map]({C}).",
            [("It is old.",), ("It leaks.",), ("See a map.", C)],
        ),
        (f"It is old.\n\n- **A guide to dams**\n  {A}", [("It is old.",)]),
        ("The total is:\n\n**About 70 gates**\n\nIt is old.", [("About 70 gates",), ("It is old.",)]),
        (f"It is old [1]-[3].{LIST}", [("It is old.", A, B, C)]),
        (f"It is old [2-4].{LIST}", [("It is old.", B, C, "4")]),
        (
            f"It is old [1].\n\nSources:\n[1] {A}\n\n# Two\nIt leaks [1].\n\nSources:\n[1] {B}",
            [("It is old.", A), ("It leaks.", B)],
        ),
        (f"It costs $5 [1] or US$6 [2].{LIST}", [("It costs $5 or US$6.", A, B)]),
        (f"It is old [1](and it leaks).{LIST}", [("It is old (and it leaks).", A)]),
    ],
)
def test_other_citations(markdown, expected):
    assert read(markdown) == expected


@pytest.mark.parametrize(
    "sentence",
    [
        "Read array[0], x[1] and my_list[2] first.",
        "The [2024] ruling on teh [sic] dam ran [2019-2021] for [1,000] days [95% CI].",
        "It lies in [0, 1] or in the range [1, 3] at [1.5, 2.5].",
        r"Then $a[1] + b_2$ and \(c[2]\) hold.",
        "Version 2.1 costs 3.2 million, 2*3 < 7 > 1, in snake_case_names.",
    ],
)
def test_what_is_not_a_marker(sentence):
    assert read(sentence + LIST) == [(sentence,)]


def test_structure_is_not_a_claim():
    markdown = (
        "---\ntitle: Dams\n---\n# Title [1]\n\nUnderlined name\n===\n\n**Key findings of the study**\n\n"
        "Main points:\n\n```python\nx = rows[1]\n\n# Sources\n```\n\n$$\na[1]\n$$\n\n<!-- a\nnote -->\n\n"
        f"![A chart]({C})\n\nRun `rows[2]` on the *old* dam &amp; weir [1].\n\n    rows[3] = 1\n\n***\n\n"
        "> It was built\n> by hand [2].\n\n1. **Size**: ten turbines\n    - Two are idle [3]\n"
    )
    assert read(markdown + LIST) == [
        ("Run rows[2] on the old dam & weir.", A),
        ("It was built by hand.", B),
        ("Size: ten turbines",),
        ("Two are idle", C),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "| Dam | Cost | Source |\n|:--|--:|---|\n| **Norvale** | 9 \\| 10 [2] | [1] |",
        f"Dam | Cost | Source\n--- | --- | ---\nNorvale | 9 \\| 10 [2] | [Dam facts]({A})",
        "<table>\n<tr><th>Dam</th><th>Cost</th></tr>\n"
        "<tr>\n<td>Norvale</td>\n<td>9 | 10 [2][1]</td>\n</tr></table>",
    ],
)
def test_table_row_is_a_readable_claim(table):
    assert read(table + LIST) == [("Dam: Norvale; Cost: 9 | 10", B, A)]


def test_section_about_sources_is_prose():
    markdown = f"## Sources\n\n- Cars emit most of it [1].\n- Ships emit the rest [2].{LIST}"
    assert read(markdown) == [("Cars emit most of it.", A), ("Ships emit the rest.", B)]


def test_numbered_claims_with_urls_are_not_a_reference_list():
    assert read(f"1. It is old {A}\n2. It leaks {B}") == [("It is old", A), ("It leaks", B)]


def test_report_wrapped_in_a_fence_is_read():
    assert read(f"```markdown\n# Dam\n\n{FIRST}[1]{LIST}```") == [(FIRST, A)]


def test_references_given_apart_may_count_from_zero():
    assert read("It is old [0]. It leaks [0, 1][2].", {"0": A, "[1]": B}) == [
        ("It is old.", A),
        ("It leaks.", A, B, "2"),
    ]
    assert read("It is old. [0] shows why. Lee et al. [1] agree.", {"0": A, "1": B}) == [
        ("It is old.",),
        ("shows why.", A),
        ("Lee et al. agree.", B),
    ]


def test_offsets_prose_and_cleaned_text():
    markdown = (
        f"# Dam\n\n- It has [ten]({B}) **big** gates [1]. It is old.[2] It is old.[2]\n\n`x`y z w{LIST}"
    )
    report = parse_report(markdown)
    assert [markdown[claim.start : claim.end] for claim in report.claims[:3]] == [
        f"It has [ten]({B}) **big** gates [1].",
        "It is old.[2]",
        "It is old.[2]",
    ]
    assert report.prose == "It has ten big gates. It is old. It is old.\nxy z w"
    assert report.cleaned == "# Dam\n\n- It has ten **big** gates. It is old. It is old.\n\n`x`y z w"


@pytest.mark.parametrize("opening", ["Paris", "**Paris**", "**Answer: Paris**", "## Answer\nParis"])
def test_a_bare_answer_opens_the_prose(opening):
    assert "Paris" in parse_report(f"{opening}\n\nThe city lies on the Seine.").prose.split("\n")[0]


def test_report_past_the_limit_is_refused():
    with pytest.raises(InputError, match="limit is 2,000,000"):
        parse_report("a" * (MAX_REPORT_CHARS + 1))


def test_generated_reports_give_back_their_claims():
    rng = random.Random(0)
    texts = [FIRST, SECOND, "Dr. Lee paid $3.5 million.", "Is it safe?", "电站每年发电1.5太瓦时。"]
    styles = [
        "[{n}]",
        "[^{n}]",
        "【{n}】",
        "<sup>[{n}]</sup>",
        "[[{n}]]({url})",
        "([A title]({url}))",
        "<{url}>",
    ]
    for _ in range(300):
        markdown, expected = "", []
        for text in rng.choices(texts, k=6):
            cited = rng.sample([(1, A), (2, B), (3, C)], rng.randrange(3))
            markers = "".join(rng.choice(styles).format(n=n, url=url) for n, url in cited)
            markdown += rng.choice([text + markers, text[:-1] + markers + text[-1]])
            markdown += rng.choice([" ", "\n", "\n\n", "\n- ", "\n\n> ", "\n\n## A title\n"])
            expected.append((text, *(url for _, url in cited)))
        assert read(markdown + LIST) == expected, markdown


def test_each_afterword_of_a_paragraph_cites_the_sentence_before_it():
    report = f"{FIRST} Source: [1]. Source: [2]. {SECOND} Source: [3]{LIST}"
    assert read(report) == [(FIRST, A, B), (SECOND, C)]


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_an_abbreviation_that_ends_like_a_word_ends_no_claim(line_break):
    claims = ["Its maker is Acme Corp. Europe, says Prof. Li.", "It is waterproof.", "Tests agree."]
    assert read(line_break.join(["# Dam", " ".join(claims)])) == [(claim,) for claim in claims]
