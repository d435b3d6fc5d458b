from urllib.parse import urlsplit

import pytest

from leadline.agent.common.text.terms import terms
from leadline.agent.errors import InputError
from leadline.eval.cli.overrides import build_settings
from leadline.eval.data.local import BundledDataset, FileDataset


def configured(name, **settings):
    overrides = [f"dataset.{key}={value}" for key, value in settings.items()]
    return build_settings([f"dataset={name}", *overrides]).dataset.built


def ids(dataset, seed=0):
    return [task.id for task in dataset.load(seed).tasks]


@pytest.mark.parametrize("name", ["file", "drb", "wildgraph", "hub"])
def test_configs_with_a_path_build(name):
    assert str(configured(name, path="mine", limit=3).path) == "mine"


def test_a_sample_is_seeded_nested_and_in_file_order():
    whole, small, large = (ids(BundledDataset(limit=limit)) for limit in (None, 5, 12))
    assert (len(small), len(large)) == (5, 12)
    assert set(small) < set(large)
    assert large == [name for name in whole if name in large]
    assert ids(BundledDataset(limit=5), seed=1) != small
    assert ids(BundledDataset(limit=999)) == whole


def test_tags_choose_before_the_limit():
    assert len(ids(BundledDataset(tags=["No-Answer", "two-hop"]))) == 5
    assert len(ids(BundledDataset(tags="no-answer", limit=3))) == 3
    with pytest.raises(InputError, match=r"the tag 'twohop'.*'two-hop'"):
        ids(BundledDataset(tags=["summary", "twohop"]))


def test_a_folder_brings_its_corpus(tmp_path):
    with pytest.raises(InputError, match="holds no tasks"):
        ids(FileDataset(path=tmp_path))
    (tmp_path / "Tasks.csv").write_text("id,question,sources\n1,Why?,u")
    assert FileDataset(path=tmp_path).load(0).corpus is None
    (tmp_path / "corpus.yaml").write_text("- {url: u, text: Because.}")
    for path in (tmp_path, tmp_path / "Tasks.csv"):
        assert [page.text for page in FileDataset(path=path).load(0).corpus.pages()] == ["Because."]
    (tmp_path / "corpus.yaml").write_text("- {url: v, text: Because.}")
    with pytest.raises(InputError, match="source 'u', which is not in the corpus"):
        ids(FileDataset(path=tmp_path))
    (tmp_path / "tasks.jsonl").touch()
    with pytest.raises(InputError, match="Keep one of them"):
        ids(FileDataset(path=tmp_path))


def test_an_unknown_bundled_set_lists_the_known():
    with pytest.raises(InputError, match="'starter'"):
        ids(BundledDataset(name="../configs"))


@pytest.mark.parametrize(("name", "size"), [("starter", 20), ("starter_extended", 60), ("starter_memory", 8)])
def test_starter_gold_is_in_its_sources(name, size):
    found = configured(name).load(0)
    assert (found.name, len({task.id for task in found.tasks})) == (name, size)
    texts = {page.url: page.text for page in found.corpus.pages()}
    for task in found.tasks:
        gold = " ".join(texts[url] for url in task.sources)
        assert task.answerable == bool(task.sources) == bool(task.answers or task.key_points), task.id
        if task.answers:
            assert task.answers[0] in gold, task.id
        asked = " ".join([task.question, *task.turns]).lower()
        assert not any(answer.lower() in asked for answer in task.answers), task.id
        for point in task.key_points:
            assert set(terms(point)) <= set(terms(gold)), point


def test_starter_pages_are_dated_and_on_reserved_domains():
    for page in BundledDataset().load(0).corpus.pages():
        assert urlsplit(page.url).hostname.endswith((".example.com", ".example.org", ".example.net"))
        assert page.published
        assert 100 <= len(page.text.split()) <= 250


def test_old_turns_are_beyond_the_last_six():
    tasks = configured("starter_memory", tags=["old-turn"]).load(0).tasks
    assert sorted(len(task.turns) for task in tasks) == [8, 9, 9]
