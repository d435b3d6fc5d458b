import json
from collections import Counter

import pytest

from leadline.agent.errors import InputError
from leadline.eval.data.benchmarks import DeepResearchBench, WildGraphBench
from leadline.eval.data.hub import HubDataset
from leadline.eval.data.local import FileDataset
from leadline.eval.data.task import Task


def put(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows))


def test_a_clone_of_deep_research_bench(tmp_path):
    with pytest.raises(InputError, match="copy of DeepResearch Bench"):
        DeepResearchBench(path=tmp_path).load(0)
    put(
        tmp_path / "data/prompt_data/query.jsonl",
        {"id": 1, "topic": "Law", "language": "en", "prompt": "Why?"},
    )
    assert DeepResearchBench(path=tmp_path).load(0).tasks == (Task(id="1", question="Why?", tags=("Law",)),)


def test_the_published_deep_research_bench(shared_data):
    tasks = DeepResearchBench(path=shared_data / "drb" / "query.jsonl").load(0).tasks
    assert Counter(task.language for task in tasks) == {"en": 50, "zh": 50}
    assert len({task.tags for task in tasks}) == 22


def test_the_published_wildgraph_equals_its_reshaped_copy(shared_data):
    ours = WildGraphBench(path=shared_data / "upstream" / "WildGraphBench").load(0)
    theirs = FileDataset(path=shared_data / "tasks" / "wildgraph-mathematics").load(0)
    assert ours.tasks == theirs.tasks
    pages = {page.url: page for page in ours.corpus.pages()}
    copies = list(theirs.corpus.pages())
    assert len(pages) == len(copies) == 49
    whole = [copy for copy in copies if "REDACTED" not in copy.text]
    assert whole and all(pages[copy.url] == copy for copy in whole)


def test_wildgraph_keeps_a_task_whose_page_is_missing(tmp_path, caplog):
    question = {
        "question": "Why?",
        "question_type": ["multi_fact"],
        "answer": "So.",
        "ref_urls": ["old", "b"],
    }
    put(tmp_path / "QA/art/questions.jsonl", question)
    put(tmp_path / "QA/law/questions.jsonl", question)
    topic = tmp_path / "corpus/art/Paint"
    references = [{"title": "A", "url": "a", "archive_url": "old"}, *({"title": "B", "url": u} for u in "bc")]
    put(topic / "references.jsonl", *references)
    put(topic / "Paint.txt", "# A", "The article.")
    put(topic / "reference_pages/A.txt", "# A", "One.")
    put(topic / "reference_pages/B.txt", "# B", "Two.")
    found = WildGraphBench(path=tmp_path, domain="art").load(0)
    assert [(task.sources, task.tags) for task in found.tasks] == [(("a",), ("multi-fact", "source-missing"))]
    assert {page.url: page.text for page in found.corpus.pages()} == {
        "a": "One.",
        "corpus://wildgraph/Paint/B": "Two.",
    }
    assert "1 of 1 task of" in caplog.text
    with pytest.raises(InputError, match="'art', 'law'"):
        WildGraphBench(path=tmp_path).load(0)
    with pytest.raises(InputError, match="reference_pages"):
        WildGraphBench(path=tmp_path, domain="law").load(0)


@pytest.fixture
def hub_folder(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    rows = {
        "key": ["007"],
        "ask": ["Why?"],
        "gold": [{"text": ["a", "b"]}],
        "kind": ["hard"],
        "page": ["So."],
    }
    table = datasets.Dataset.from_dict(rows).class_encode_column("kind")
    table.to_parquet(tmp_path / "set" / "test.parquet")
    table.to_parquet(tmp_path / "set" / "train.parquet")
    table.save_to_disk(tmp_path / "saved")
    return tmp_path


@pytest.mark.parametrize(("folder", "split"), [("set", "test"), ("saved", None)])
def test_a_hub_set_with_a_column_map_and_a_corpus(hub_folder, folder, split):
    source = {"path": str(hub_folder / folder), "split": split}
    columns = {"id": "key", "question": "ask", "answers": "gold.text", "tags": "kind", "sources": "key"}
    found = HubDataset(
        **source, columns=columns, corpus=source | {"columns": {"url": "key", "text": "page"}}
    ).load(0)
    assert found.tasks == (
        Task(id="007", question="Why?", answers=("a", "b"), tags=("hard",), sources=("007",)),
    )
    assert [(page.url, page.text) for page in found.corpus.pages()] == [("007", "So.")]


def test_hub_mistakes_name_the_choices(hub_folder):
    for settings, cause in [
        ({}, "the splits 'train', 'test'"),
        ({"split": "dev"}, "cannot be loaded.*dev"),
        ({"split": "test"}, "has no question.*dataset.columns"),
        ({"split": "test", "columns": {"question": "q"}}, "no column 'q'. It has 'key'"),
        ({"split": "test", "columns": {"ask": "question"}}, "no field 'ask'"),
    ]:
        with pytest.raises(InputError, match=cause):
            HubDataset(path=str(hub_folder / "set"), **settings).load(0)
