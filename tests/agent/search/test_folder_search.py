import asyncio
import shutil

import pytest

from leadline.agent.errors import InputError
from leadline.agent.search import documents, extract, index
from leadline.agent.search.corpus import CorpusSearch
from support.web import html_page, pdf_of


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "papers"
    (folder / "old notes").mkdir(parents=True)
    (folder / "mill.md").write_text("# The mill\n\nIt grinds barley.")
    (folder / "old notes" / "灯塔 (1).txt").write_text(
        "The lighthouse is thirty metres tall.", encoding="utf-16"
    )
    (folder / "ferry.html").write_text(html_page("Ferry news", "The ferry sails at dawn."))
    (folder / "Tides.PDF").write_bytes(pdf_of("Spring tides reach four metres."))
    return folder


def opened(path):
    return CorpusSearch(path=str(path)).open(None)


def titles(path):
    return [page.title for page in opened(path).pages()]


@pytest.mark.parametrize(
    ("query", "title", "text"),
    [
        ("barley", "The mill", "It grinds barley."),
        ("lighthouse", "灯塔 (1)", "The lighthouse is thirty metres tall."),
        ("dawn", "Ferry news", "The ferry sails at dawn."),
        ("spring", "Tides", "Spring tides reach four metres."),
    ],
)
def test_each_kind_of_document_is_found_and_read(folder, query, title, text):
    search = opened(folder)
    [hit] = asyncio.run(search.search(query, 5))
    assert hit.title == title
    assert text in asyncio.run(search.read(hit.url)).text
    assert not set(hit.url) & set(" ()")


def test_a_second_question_extracts_and_indexes_nothing(folder, monkeypatch):
    identity = opened(folder).identity
    monkeypatch.delattr(documents, "extract_file")
    monkeypatch.delattr(index, "_build")
    assert opened(folder).identity == identity


def test_only_changed_files_are_extracted_again(folder, monkeypatch):
    before = opened(folder).identity
    extracted = []
    monkeypatch.setattr(
        documents,
        "extract_file",
        lambda url, *rest: extracted.append(url) or extract.extract_file(url, *rest),
    )
    (folder / "mill.md").write_text("# The mill\n\nIt grinds rye.")
    (folder / "ferry.html").unlink()
    search = opened(folder)
    assert extracted == ["corpus:///mill.md"]
    assert search.identity != before
    assert [hit.title for hit in asyncio.run(search.search("rye", 5))] == ["The mill"]
    assert asyncio.run(search.search("barley ferry", 5)) == []


def test_a_copy_has_the_same_identity(folder, tmp_path):
    assert opened(shutil.copytree(folder, tmp_path / "copy")).identity == opened(folder).identity


def test_unreadable_files_are_named_and_skipped_every_time(folder, caplog, monkeypatch):
    monkeypatch.setitem(extract.MAX_BYTES, "text", 1000)
    bad = {"torn.pdf": b"%PDF-1.4", "scan.pdf": pdf_of(""), "binary.txt": bytes(99), "slides.pptx": b"PK"}
    bad |= {"empty.md": b"", "empty.html": b"", "huge.md": b"x" * 1001}
    for name, data in bad.items():
        (folder / name).write_bytes(data)
    for _ in range(2):
        caplog.clear()
        assert len(titles(folder)) == 4
        assert [name for name in bad if name not in caplog.text] == []


def test_hidden_files_and_links_that_leave_the_folder_are_not_read(folder, tmp_path, caplog):
    before = titles(folder)
    (folder / ".git").mkdir()
    for secret in (folder / ".secret.md", folder / ".git" / "notes.md", tmp_path / "outside.md"):
        secret.write_text("A secret.")
    links = {
        "out.md": tmp_path / "outside.md",
        "up": tmp_path,
        "in.md": folder / ".secret.md",
        "loop": "loop",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert titles(folder) == before
    assert "out.md" in caplog.text


def test_one_document_can_be_searched(folder):
    assert titles(folder / "Tides.PDF") == ["Tides"]


def test_a_folder_with_no_documents_is_refused(tmp_path):
    with pytest.raises(InputError, match="no document"):
        opened(tmp_path)


FORMS = {
    "forêts barrage": "Les barrages ont noyé la forêt.",
    "foret": "Les barrages ont noyé la forêt.",
    "ciudad": "Los ríos cruzan las ciudades.",
    "ponte": "I ponti della città sono chiusi.",
    "stuwdam": "De stuwdammen zijn niet hoog.",
    "Haus": "Die Häuser sind alt.",
    "talo": "Hän asuu talossa ja on siellä.",
    "baraj": "Barajların yüksekliği değişir.",
    "плотина": "У плотины десять турбин.",
    "φράγμα": "Το ύψος του φράγματος.",
    "किताब": "मेज़ पर किताबें हैं।",
    "مدرسة": "ذَهَبَ إِلَى الْمَدْرَسَةِ",
    "댐": "이 댐은 높다.",
    "さくら": "きれいなさくらがさいた。",
    "ﾀﾜｰ": "東京スカイタワーです。",
    "เขื่อน": "ประเทศไทยมีเขื่อนหลายแห่ง",
}


def test_each_language_finds_its_own_page_among_the_others(folder):
    for number, text in enumerate(set(FORMS.values())):
        (folder / f"{number}.txt").write_text(text, "utf-8")
    search = opened(folder)
    found = {query: [hit.snippet for hit in asyncio.run(search.search(query, 5))] for query in FORMS}
    assert found == {query: [text] for query, text in FORMS.items()}


def test_a_rare_language_is_found_and_does_not_lead_english_searches(folder):
    for number in range(200):
        (folder / f"{number}.txt").write_text(f"The history of computer design is in volume {number}.")
    (folder / "best.txt").write_text("A computer history: the design of the computer.")
    (folder / "de.txt").write_text("Die Kanäle sind in dem Buch: history, computer und design.", "utf-8")
    search = opened(folder)
    assert asyncio.run(search.search("history of computer design", 5))[0].title == "best"
    assert [hit.title for hit in asyncio.run(search.search("Kanal", 5))] == ["de"]


def test_old_mac_line_ends_are_line_ends(folder):
    (folder / "mill.md").write_bytes(b"# The mill\r\rIt grinds barley.")
    assert titles(folder / "mill.md") == ["The mill"]


def test_an_unknown_encoding_is_refused():
    with pytest.raises(ValueError, match="no such encoding"):
        CorpusSearch(encoding="ansi-1")
