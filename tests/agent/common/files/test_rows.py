import csv
import json
import re
from datetime import datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.errors import InputError

COLUMNS = Columns({"id": (), "question": ("prompt", "query"), "key_points": ()}, required=("question",))
SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".yaml", ".xlsx", ".parquet")


def save(path, rows):
    if path.suffix == ".xlsx":
        return save_sheets(path, Sheet=[list(rows[0]), *(list(row.values()) for row in rows)])
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
        return path
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        elif path.suffix == ".json":
            json.dump(rows, file, indent=1)
        elif path.suffix == ".yaml":
            yaml.safe_dump(rows, file)
        else:
            writer = csv.DictWriter(file, list(rows[0]), delimiter="," if path.suffix == ".csv" else "\t")
            writer.writeheader()
            writer.writerows(rows)
    return path


def save_sheets(path, formats=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(path)
    return path


def read(path):
    return [(row.text("id"), row.text("question")) for row in read_rows(path, COLUMNS)]


def written(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_values_stay_as_typed(tmp_path, suffix):
    typed = [
        "007",
        "NA",
        "no",
        "null",
        "1.10",
        "2024-01-02",
        "1e3",
        '桥, "a";\tb\nc\u2028d',
        "${oc.env:HOME}",
    ]
    path = save(tmp_path / f"t{suffix}", [{"ID": text, " Prompt ": text} for text in typed])
    assert read(path) == [(text, text) for text in typed]


@pytest.mark.parametrize("text", ["007", "no", "1.10", "2024-01-02", "12:30", "0x1F"])
def test_unquoted_yaml_stays_as_typed(tmp_path, text):
    assert read(written(tmp_path, "t.yml", f"- id: {text}\n  question: {text}")) == [(text, text)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.CSV", "\ufeffid,question\r\n1.10,Why?\r\n"),
        ("t.csv", "id,question\r1.10,Why?\r"),
        ("t.csv", "Questions\nPrompt\n\nid;Query\n;\n1.10;Why?\n\n"),
        ("t.csv", "sep=|\nid|question\n1.10|Why?"),
        ("t.csv", ',id, question,\n0,1.10, "Why?",\n,id, question,\n'),
        ("t.csv", "```csv\nid,question\n1.10,Why?\n```"),
        ("t.csv", "id,query,question\n1.10,keywords,Why?"),
        ("t.tsv", "id,question\n1.10,Why?"),
        ("t.jsonl", '\ufeff// note\r\n\r\n{"id": 1.10, "question": "Why?", "x": NaN},\r\n{}'),
        ("t.jsonl", '[\n{"id": 1.10, "question": "Why?"}\n]'),
        ("t.jsonl", '{\n "id": 1.10,\n "question": "Why?"\n}\n'),
        ("t.json", '{"id": 1.10, "question": "Why?"}\n{}\n'),
        ("t.json", '{"authors": [{"name": "A"}], "data": [{"id": 1.10, "question": "Why?"}]}'),
        ("t.json", '```json\n{"1.10": {"question": "Why?"}}\n```'),
        ("t.yaml", "---\ntasks:\n  - {id: 1.10, question: 'Why?'}\n---\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    assert read(written(tmp_path, name, content)) == [("1.10", "Why?")]


def test_a_tsv_cell_may_open_with_a_quotation(tmp_path):
    path = written(tmp_path, "t.tsv", 'id\tquestion\n1\t"Hamlet" is by whom?\n')
    assert read(path) == [("1", '"Hamlet" is by whom?')]


def test_a_row_knows_its_place_and_other_columns(tmp_path):
    path = written(tmp_path, "t.csv", "Title\n\nquestion,Key Points,Notes\n\nWhy?,a|b,mine\n")
    (row,) = read_rows(path, COLUMNS)
    assert (row.where, row.texts("key_points"), row.others) == (
        f"{path}, row 5",
        ("a", "b"),
        {"Notes": "mine"},
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "prompt,Query\na,b", "'prompt', 'Query' could each be the question"),
        ("t.csv", "question,question\na,b", "could each be the question"),
        ("t.csv", "id,frage\n1,a", "has no question: it has 'id', 'frage'"),
        ("t.csv", "question\nWho, and why?", "row 2 has 2 cells"),
        ("t.csv", 'question\na\n"b\nc\n', "stray quote after line 2"),
        ("t.tsv", 'question\na\n"b\nc\n', "stray quote after line 2"),
        ("t.csv", "question\ncafé".encode("cp1252"), "not UTF-8"),
        ("t.tsv", "question\na".encode("utf-16"), "not UTF-8"),
        ("t.jsonl", '{"question": "a"}\n{"id": 2}', "row 2 has no question"),
        ("t.jsonl", '{"question": "a"}\n{"quest', "row 2 is not valid JSON"),
        ("t.jsonl", '{"question": ["a"]}', "question holds a list"),
        ("t.jsonl", '"a"', "row 1 is not a row"),
        ("t.json", '[\n{"question": "a"},\n,]', "line 3 is not valid JSON"),
        ("t.json", '[{"question": "a"},]', "line 1 is not valid JSON"),
        ("t.json", '{"dev": [{"question": "a"}], "test": [{"question": "b"}]}', "'dev', 'test'"),
        pytest.param("t.json", "[" * 100_000, "nested too deeply", id="deep-json"),
        pytest.param("t.yaml", "- " * 5_000, "nest", id="deep-yaml"),
        ("t.yaml", "question: a\nquestion: b", "'question' is given twice"),
        ("t.yaml", "- question: !!python/name:os.getcwd ''", "not valid YAML"),
        ("t.xlsx", "question\na", "not an Excel workbook"),
        ("t.parquet", "question\na", "not a Parquet file"),
        ("t.docx", "", "not a file of rows"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{re.escape(name)}.*{re.escape(cause)}"):
        read(written(tmp_path, name, content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="gone does not exist"):
        read(tmp_path / "gone")


def test_excel_cells_read_as_shown(tmp_path):
    rows = [
        ["Title"],
        [],
        [None, "id", "question"],
        [None, 7, 1.1, "a note"],
        [None, 0.15, datetime(2024, 1, 2)],
    ]
    formats = [("B4", "000"), ("C4", "0.00"), ("B5", "0%")]
    path = save_sheets(tmp_path / "t.xlsx", formats, Notes=[["Read me"]], Tasks=rows)
    assert read(path) == [("007", "1.10"), ("15%", "2024-01-02")]


def test_excel_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="'Dev', 'Test'"):
        read(save_sheets(tmp_path / "t.xlsx", Dev=[["question"], ["a"]], Test=[["prompt"], ["b"]]))
    with pytest.raises(InputError, match="row 2: question is the spreadsheet error #REF!"):
        read(save_sheets(tmp_path / "t.xlsx", Dev=[["question"], ["#REF!"]]))


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        (["a | b", 7, None], ("a | b", "7")),
        ('["a, b", 1.10]', ("a, b", "1.10")),
        ("['a', \"b's\"]", ("a", "b's")),
        ("['a'\n 'b']", ("a", "b")),
        ("- a | b\r\n- c\n", ("a | b", "c")),
        ("a | b", ("a", "b")),
        ("Paris, France; 1,000", ("Paris, France; 1,000",)),
        ("[sic]", ("[sic]",)),
        (0, ("0",)),
        (False, ("false",)),
        (float("nan"), ()),
        (" ", ()),
    ],
)
def test_a_cell_as_a_list(cell, items):
    assert InputRow({"x": cell}, {}, "here").texts("x") == items


def test_flags_numbers_and_broken_characters():
    row = InputRow({"a": "FALSE", "b": 1, "c": "", "d": "maybe", "e": "x\ud83d\xa0y"}, {}, "here")
    assert [row.flag(name, default=True) for name in "abc"] == [False, True, True]
    assert (row.number("b"), row.number("c"), row.text("e")) == (1, None, "x? y")
    with pytest.raises(InputError, match="here: d is 'maybe'"):
        row.flag("d", default=True)
    with pytest.raises(InputError, match="Write a number"):
        row.number("d")


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a桥,;|\t\n\"'\\#: ").map(lambda text: f"<{text}>"), min_size=1, max_size=4))
def test_any_text_comes_back(tmp_path_factory, texts):
    rows = [{"id": text, "question": text} for text in texts]
    for suffix in SUFFIXES[:5]:
        assert read(save(tmp_path_factory.getbasetemp() / f"any{suffix}", rows)) == [(t, t) for t in texts]
