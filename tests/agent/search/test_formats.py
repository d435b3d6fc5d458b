import random
from contextlib import suppress

import pytest

from leadline.agent.search.formats.limits import Unreadable
from leadline.agent.search.formats.markdown import read_as_markdown
from support.documents import docx_of, drawn_pdf_of, package, pptx_of, run_of, xlsx_of
from support.web import pdf_of


@pytest.fixture
def convert(tmp_path):
    def write_and_read(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_as_markdown(tmp_path / name)

    return write_and_read


def test_word_keeps_links_footnotes_markers_and_raised_numbers(convert):
    data = docx_of(
        '<w:pPr><w:outlineLvl w:val="0"/></w:pPr>' + run_of("The dam"),
        f'<w:hyperlink r:id="hyperlink">{run_of("It is high")}</w:hyperlink>'
        '<w:r><w:footnoteReference w:id="1"/></w:r>',
        run_of("It holds 10") + run_of("6", '<w:vertAlign w:val="superscript"/>') + run_of(" litres [2][3]."),
        "[2] https://b.test/_a_",
        footnote="A survey.",
    )
    assert convert("a.docx", data).split("\n\n") == [
        "# The dam",
        "[It is high](https://a.test/)[^1]",
        "It holds 10⁶ litres [2][3].",
        "[2] https://b.test/_a_",
        "[^1]: A survey.",
    ]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.xlsx", xlsx_of(["dam", "height"], ["Orlin", 120])),
        ("a.csv", "dam;height\r\nOrlin;120\r\n"),
        ("a.tsv", "dam\theight\nOrlin\t120\n".encode("utf-16")),
        (
            "a.html",
            "<nav>Home</nav><table><tr><td>dam<td>height<tr><td>Orlin<td>120</table><script>a</script>",
        ),
    ],
    ids=["xlsx", "csv", "tsv", "html"],
)
def test_a_table_is_the_same_in_each_format(convert, name, data):
    assert convert(name, data) == "| dam | height |\n| --- | --- |\n| Orlin | 120 |"


def test_html_keeps_headings_links_and_markers_in_its_declared_encoding(convert):
    html = '<meta charset="latin1"><h2>Cost</h2><p>It is\n£5<sup>1</sup> <a href="https://a.test/a_b">now</a> [2].'
    assert (
        convert("a.html", html.encode("cp1252"))
        == "## Cost\n\nIt is £5<sup>1</sup> [now](https://a.test/a_b) [2]."
    )


def test_a_pdf_gets_its_paragraphs_headings_and_links_back(convert):
    long = "The dam was finished after a long dispute between the provinces of North and"
    head = (20, 20, "Dam report", {})
    first = [head, (20, 60, "The dam", {"size": 16}), (20, 90, long, {}), (20, 102, "South Varn [1].", {})]
    first += [(20, 114, "It is high.", {}), (66, 110, "2", {"size": 7}), (250, 680, "1", {})]
    second = [
        head,
        (20, 60, "[1] Dams. https://a.test/a/very/long/address/that/does/not/fit/on/one-line-of-", {}),
    ]
    second += [
        (20, 72, "text.html", {}),
        (20, 84, "A survey", {"url": "https://b.test/"}),
        (250, 680, "2", {}),
    ]
    assert convert("a.pdf", drawn_pdf_of(first, second)).split("\n\n") == [
        "# The dam",
        f"{long} South Varn [1].",
        "It is high.²",
        "[1] Dams. https://a.test/a/very/long/address/that/does/not/fit/on/one-line-of-text.html",
        "[A survey](https://b.test/)",
    ]


def test_a_pdf_names_its_scans_and_tables(convert, caplog):
    table = [(left, top, "A cell", {}) for top in (60, 80) for left in (20, 200)]
    assert convert("a.pdf", drawn_pdf_of(table, [None])) == "A cell A cell\n\nA cell A cell"
    assert "page 2 has" in caplog.text and "tables" in caplog.text


def repeated_text():
    parts = {
        "xl/sharedStrings.xml": f"<sst><si><t>{'a' * 30_000}</t></si></sst>",
        "xl/worksheets/sheet1.xml": '<c t="s"><v>0</v></c>' * 1000,
    }
    return package("xl/workbook.xml", parts)


@pytest.mark.parametrize(
    ("name", "make", "words"),
    [
        ("bomb.docx", lambda: docx_of("a" * 50_000_000), "bytes when unpacked"),
        ("repeated.xlsx", repeated_text, "10,000,000 characters"),
        ("far.xlsx", lambda: xlsx_of(["a"], XFD1048576="b"), "too large"),
        ("wide.csv", lambda: "," * 3000 + "a\n" * 3000, "cells"),
        ("torn.docx", lambda: docx_of("a")[:200], "damaged"),
        ("text.pptx", lambda: "Only text.", "not what its name says"),
        ("empty.docx", docx_of, "no text"),
        ("scan.pdf", lambda: pdf_of(""), "scan"),
        ("deep.html", lambda: "<div>" * 5000 + "a", "nested"),
        ("old.csv", lambda: "près".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_refusal_names_its_cause(convert, name, make, words):
    with pytest.raises(Unreadable, match=words):
        convert(name, make())


def test_a_damaged_file_is_read_or_refused(convert):
    chance = random.Random(0)
    samples = {"a.docx": docx_of("Text."), "a.pptx": pptx_of("Text."), "a.pdf": pdf_of("Text.", "More.")}
    for name, sample in list(samples.items()) * 100:
        data = bytearray(sample)
        data[chance.randrange(len(data))] = chance.randrange(256)
        with suppress(Unreadable):
            assert convert(name, bytes(data)).encode()
