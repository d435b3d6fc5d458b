import pytest

from leadline.agent.errors import InputError
from leadline.agent.search import corpus_file
from leadline.agent.search.base import Page
from leadline.agent.search.corpus_file import CorpusFile


def corpus_of(folder, content, name="corpus.csv"):
    (folder / name).write_text(content, encoding="utf-8")
    return CorpusFile(folder / name)


def test_a_repeated_page_counts_once_and_an_id_serves_as_url(tmp_path):
    pages = corpus_of(tmp_path, "Link,Doc ID,Title,Content\nu,1,T,One.\nu,2,T,One.\n,007,,Two.").pages()
    assert list(pages) == [Page(url="u", title="T", text="One."), Page(url="007", text="Two.")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("url,text\nu,One.\nu,Two.", "row 3: 'u' came earlier with another text"),
        ("url,text\nu, ", "row 2: the page 'u' has no text"),
        ("text\nOne.", "row 2: the page has no url"),
        ("url,text\nu,Far too long.", "row 2: the page has over 10 characters"),
        ("url,text\n", "has no pages"),
    ],
)
def test_a_bad_corpus_is_refused(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(corpus_file, "MAX_PAGE_CHARACTERS", 10)
    with pytest.raises(InputError, match=cause):
        list(corpus_of(tmp_path, content).pages())


@pytest.mark.parametrize(
    "written",
    ["2024-01-31T09:00:00Z", "31/01/2024", "1/31/2024 9:00", "31.01.2024", "January 31, 2024", "45322"],
)
def test_dates_become_iso(tmp_path, written):
    (page,) = corpus_of(tmp_path, f'url,text,date\nu,One.,"{written}"').pages()
    assert page.published == "2024-01-31"


def test_an_ambiguous_date_is_not_guessed(tmp_path, caplog):
    (page,) = corpus_of(tmp_path, "url,text,date\nu,One.,01/02/2024").pages()
    assert page.published is None
    assert "'01/02/2024' in" in caplog.text


def test_the_fingerprint_follows_content_and_not_name(tmp_path):
    first = corpus_of(tmp_path, "url,text\nu,One.").fingerprint
    assert corpus_of(tmp_path, "url,text\nu,One.", "copy.csv").fingerprint == first
    assert corpus_of(tmp_path, "url,text\nu,Two.").fingerprint != first
