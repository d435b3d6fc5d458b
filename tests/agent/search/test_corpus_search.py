import asyncio
import json
import os
import subprocess
import sys
from statistics import mean

import pytest

from leadline.agent.errors import InputError, ToolError
from leadline.agent.search import index
from leadline.agent.search.corpus import CorpusSearch

FILLER = "Nothing much happens on a quiet day in the town. " * 40
PAGES = [
    {
        "url": "https://a.test/ferry",
        "title": "Varn",
        "text": f"{FILLER}The ferries carried 4,210 people. {FILLER}",
    },
    {
        "url": "https://a.test/mill",
        "title": "Windmill",
        "text": "It grinds barley.",
        "published": "2024-03-05",
    },
    {"url": "https://a.test/zh", "title": "灯塔", "text": "瓦恩灯塔建于一九零二年，高三十米。"},
    {"url": "https://a.test/menu", "title": "Lighthouse", "text": "[Home](https://a.test/)"},
]


@pytest.fixture(autouse=True)
def indexes(monkeypatch, tmp_path):
    monkeypatch.setenv("LEADLINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "indexes"


def write(path, pages=PAGES):
    path.write_text("".join(json.dumps(page) + "\n" for page in pages))
    return path


def opened(path):
    return CorpusSearch(path=str(path)).open(None)


def urls(search, query, top_k=5):
    return [hit.url for hit in asyncio.run(search.search(query, top_k))]


@pytest.fixture
def search(tmp_path):
    return opened(write(tmp_path / "corpus.jsonl"))


def test_a_page_comes_once_with_its_best_passage(search):
    [hit] = asyncio.run(search.search("ferry in town", 5))
    assert "The ferries carried 4,210 people." in hit.snippet
    assert len(hit.snippet) < 700
    assert asyncio.run(search.read(hit.url)).text == PAGES[0]["text"].strip()


@pytest.mark.parametrize(
    ("query", "page"), [("4210", 0), ("windmills", 1), ("灯塔有多高？", 2), ("lighthouse", 3)]
)
def test_numbers_titles_and_chinese_are_found(search, query, page):
    [hit] = asyncio.run(search.search(query, 5))
    assert (hit.url, hit.published) == (PAGES[page]["url"], PAGES[page].get("published"))


def test_a_query_is_only_words(search):
    assert urls(search, 'title:(-barley AND "x*^') == ["https://a.test/mill"]
    assert urls(search, "barley " + "z" * 100_000, 10**12) == ["https://a.test/mill"]
    assert (
        urls(search, "")
        == urls(search, "the of ?")
        == urls(search, "zebra")
        == urls(search, "barley", 0)
        == []
    )


def test_one_good_passage_lifts_a_long_page_above_many_weak_ones(tmp_path):
    pages = [{"url": f"p{n}", "text": f"A {'spring' if n % 2 else 'tide'}. {FILLER}"} for n in range(30)]
    pages += [{"url": f"q{n}", "text": "Barley."} for n in range(60)]
    pages.append({"url": "book", "text": f"{FILLER * 30}A spring tide is the highest tide."})
    assert urls(opened(write(tmp_path / "tides.jsonl", pages)), "spring tide", 1) == ["book"]


def test_an_unknown_url_is_a_tool_error(search):
    with pytest.raises(ToolError, match="no page"):
        asyncio.run(search.read("https://a.test/"))


def test_ties_keep_the_order_of_the_corpus(tmp_path):
    pages = [{"url": f"p{number}", "text": "The same words."} for number in range(80, 0, -1)]
    assert urls(opened(write(tmp_path / "same.jsonl", pages)), "words", 3) == ["p80", "p79", "p78"]


def test_ties_keep_that_order_in_an_index_of_several_segments(tmp_path):
    with index._writer(tmp_path / "table") as writer:
        for row in range(60):
            writer.add_document(index._document(row, 0, index.Page(url="p", text=""), terms="word"))
            if row % 15 == 0:
                writer.commit()
    table = index._Table(tmp_path / "table")
    assert [match.page for match in table.top(table.any_of("terms", ["word"]), 3)] == [0, 1, 2]


def test_identity_follows_the_content_and_not_the_path(search, tmp_path):
    assert opened(tmp_path).identity == opened(write(tmp_path / "copy.jsonl")).identity == search.identity
    assert opened(write(tmp_path / "less.jsonl", PAGES[:2])).identity != search.identity
    assert (search.remote, search.trust, search.fee_usd) == (False, "high", 0)


def test_a_search_is_a_corpus_and_a_path_comes_first(search, tmp_path):
    assert [page.url for page in CorpusSearch().open(search).pages()] == [page["url"] for page in PAGES]
    other = CorpusSearch(path=str(write(tmp_path / "less.jsonl", PAGES[:1]))).open(search)
    assert urls(other, "barley") == []


@pytest.mark.parametrize("path", [None, "", "missing.jsonl"])
def test_nothing_to_search_names_the_setting(path):
    with pytest.raises(InputError, match=r"search\.path"):
        CorpusSearch(path=path).open(None)


def test_a_bad_page_is_refused_every_time_and_leaves_no_index(tmp_path, indexes):
    path = write(tmp_path / "bad.jsonl", [*PAGES, {"url": "p"}])
    for _ in range(2):
        with pytest.raises(InputError, match="row 5"):
            opened(path)
    assert not [entry for entry in indexes.iterdir() if entry.is_dir()]


def test_two_processes_build_one_index_which_a_third_reuses(tmp_path, monkeypatch):
    path = write(tmp_path / "corpus.jsonl")
    code = f"from leadline.agent.search.corpus import *; CorpusSearch(path={str(path)!r}).open(None)"
    children = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [child.wait() for child in children] == [0, 0]
    monkeypatch.delattr(index, "_build")
    assert urls(opened(path), "barley") == ["https://a.test/mill"]


def test_only_indexes_that_are_long_unused_are_removed(tmp_path, indexes):
    for name in ("old", "new"):
        (indexes / name).mkdir(parents=True)
    os.utime(indexes / "old", (0, 0))
    opened(write(tmp_path / "corpus.jsonl"))
    assert [(indexes / name).exists() for name in ("old", "new")] == [False, True]


def test_gold_pages_of_a_noisy_corpus_are_in_the_top_five(shared_data):
    folder = shared_data / "tasks" / "wildgraph-mathematics"
    search = opened(folder)
    tasks = map(json.loads, (folder / "tasks.jsonl").read_text().splitlines())
    recalls = [mean(url in urls(search, task["question"]) for url in task["sources"]) for task in tasks]
    assert mean(recalls) > 0.6


def test_a_pages_last_fragment_is_shown_with_what_precedes_it(tmp_path):
    text = (
        "The old ferry of Varn sails at dawn from the northern quay. " * 10
        + "It is painted in ochre and deep green."
    )
    corpus = write(tmp_path / "pages.jsonl", [{"url": "https://a.test/", "title": "Varn", "text": text}])
    (hit,) = asyncio.run(CorpusSearch(path=str(corpus)).open(None).search("ochre", 1))
    assert hit.snippet == text
