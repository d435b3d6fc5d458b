"""The check counts that come with the public reports."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from leadline.eval.claims.lines import LineKind, read_lines
from leadline.eval.claims.parser import parse_report


def articles(shared_data, name):
    lines = (shared_data / "reports" / f"{name}.jsonl").read_text(encoding="utf-8").split("\n")
    return [row.get("article") or row["report"] for row in map(json.loads, filter(None, lines))]


def pairs(report):
    return sum(len(claim.urls) for claim in report.claims)


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("claude-3-7-sonnet", [16, 12, 21, 18, 13]),
        ("open-deep-research", [12, 14, 15, 56, 18]),  # the third has 16 entries, two of them for one URL
        ("openai-deep-research", [34, 12, 19]),
        ("gemini-deep-research", [39, 58]),
        ("numbered-links", [15, 14, 9]),  # the first has 12 web links and three `doi:` links
    ],
)
def test_listed_sources(shared_data, name, listed):
    reports = [parse_report(article) for article in articles(shared_data, name)]
    assert [len(report.listed_urls) for report in reports] == listed
    for report in reports:
        assert report.dangling_markers == 0
        assert len(report.uncited_references) < len(report.listed_urls) / 2
        assert not re.search(r"https?://|\[\d+\]", report.prose + report.cleaned)


@pytest.mark.parametrize(
    ("name", "cited", "listed"),
    [
        ("onyx", [97, 76, 180], [0, 0, 0]),  # five of the first's 102 links repeat within a sentence
        ("bare-urls", [32, 20, 37, 41, 48], [0, 0, 0, 0, 0]),
        (
            "gpt-researcher",
            [17, 23, 19, 31],
            [17, 13, 6, 8],
        ),  # 34, 36, 25 and 31 links; the last list is bare
    ],
)
def test_inline_sources(shared_data, name, cited, listed):
    reports = [parse_report(article) for article in articles(shared_data, name)]
    assert [pairs(report) for report in reports] == cited
    assert [len(report.listed_urls) for report in reports] == listed


@pytest.mark.parametrize(("number", "tags", "entries"), [(1, 95, 92), (3, 129, 88), (4, 203, 67)])
def test_webweaver_tags(shared_data, number, tags, entries):
    article = (shared_data / "reports" / "webweaver" / f"{number}.md").read_text(encoding="utf-8")
    report = parse_report(article)
    assert sum(article.count("<qwen:cite ", c.start, c.end) for c in report.claims if c.urls) == tags
    assert pairs(report) == len(re.findall(r"id_\d+", " ".join(re.findall('cite id="(.*?)"', article))))
    assert (len(report.listed_urls), report.dangling_markers) == (entries, 0)


def test_storm_keeps_its_list_apart(shared_data):
    folder = shared_data / "reports" / "storm"
    numbers = json.loads((folder / "url_to_info.json").read_bytes())["url_to_unified_index"]
    article = (folder / "storm_gen_article_polished.txt").read_text(encoding="utf-8")
    report = parse_report(article, {str(number): url for url, number in numbers.items()})
    assert (pairs(report), len(report.listed_urls), report.uncited_references) == (68, 12, ())


def test_scholarqa_counts_from_zero(shared_data):
    reports = [
        parse_report(row["output"], {str(n): f"corpus://papers/{n}" for n in range(len(row["ctxs"]))})
        for row in json.loads((shared_data / "scholarqa" / "human_answers.json").read_bytes())
    ]
    dangling = sum(report.dangling_markers for report in reports)
    in_ranges, repeated_in_a_sentence, dangling_in_ranges = 18, 15, 2
    assert sum(map(pairs, reports)) + dangling == 757 + in_ranges - repeated_in_a_sentence
    assert dangling == 8 + dangling_in_ranges


@pytest.mark.parametrize("name", ["gpt-researcher", "open-deep-research", "gemini-deep-research"])
def test_headings_and_rows_agree_with_markdown_it(shared_data, name):
    for article in articles(shared_data, name):
        tokens = [token.type for token in MarkdownIt().enable("table").disable("inline").parse(article)]
        kinds = [line.kind for line in read_lines(article)]
        assert kinds.count(LineKind.HEADING) == tokens.count("heading_open")
        assert kinds.count(LineKind.TABLE_HEAD) + kinds.count(LineKind.TABLE_ROW) == tokens.count("tr_open")
