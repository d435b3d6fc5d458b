import pytest

from leadline.agent.errors import InputError
from leadline.eval.claims.context import Context
from leadline.eval.judges.base import context_of
from leadline.eval.runs.calibration.labels import read_labels
from support.cli import rows, write_rows


def content(labels):
    return [(row.claim, row.evidence, row.label) for row in labels.rows]


@pytest.mark.parametrize(
    ("published", "name", "rows", "skipped"),
    [
        ("wice/data/entailment_retrieval/claim/dev.jsonl", "wice", 10, 0),
        ("ExpertQA/data/lfqa/rand_val.jsonl", "expertqa", 24, 10),
        ("CiteCheck/dataset/dev.jsonl", "citecheck", 10, 0),
    ],
)
def test_published_layouts_read_as_our_rows(shared_data, published, name, rows, skipped):
    labels = read_labels(shared_data / "upstream" / published)
    assert content(labels) == content(read_labels(shared_data / "support" / f"{name}-dev.jsonl"))[:rows]
    assert labels.skipped == skipped


def test_a_spreadsheet_keeps_its_evidence_whole(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text('Statement,Evidence,Label\nA.,"x | y\nz",Not supported\nB.,"[""p"", ""q""]",TRUE\n')
    assert content(read_labels(path)) == [
        ("A.", ("x | y\nz",), "unsupported"),
        ("B.", ("p", "q"), "supported"),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"claim": "A.", "evidence": "B.", "label": "maybe"}', "row 1: the label is 'maybe'"),
        ('{"claim": "A.", "evidence": "B.", "label": -1}', "the label is '-1'"),
        ('{"claim": "A.", "label": 1}', "has no evidence"),
        ('{"claim": " ", "evidence": "B.", "label": 1}', "the claim is empty"),
        ('{"answers": {"a": 1}}', "neither text nor ExpertQA"),
        ("", "no labelled claim"),
    ],
)
def test_bad_rows_name_their_cause(tmp_path, row, message):
    path = tmp_path / "labels.jsonl"
    path.write_text(row)
    with pytest.raises(InputError, match=message):
        read_labels(path)


def test_a_claim_has_the_context_of_its_row(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text(
        "question,heading,before,claim,evidence,label\nWhen?,Dam,It is old.,It leaks.,No.,false\n"
    )
    assert context_of(read_labels(path).rows[0].claim) == Context("When?", "Dam", "It is old.")


def test_answers_and_key_points_calibrate_a_judge(leadline):
    asked = {"question": "When did it open?", "response": "It opened in 1987.", "kind": "plain"}
    write_rows(
        "labels.jsonl",
        [
            asked | {"answers": ["1987.0"], "correct": True},
            asked | {"answers": ["1988", "1989"], "correct": False},
            asked | {"key_point": "It opened in 1987.", "correct": False},
            asked | {"rubric": "Is brief.", "correct": True},
        ],
    )
    found = leadline("calibrate", "labels.jsonl", "judge=lexical", "--out=out", "--json").json
    assert [found[name] for name in ("n", "unscored", "sensitivity", "specificity")] == [3, 1, 1, 0.5]
    first = rows("out/calibration-verdicts.jsonl")[0]
    assert (first["answers"], first["verdict"], first["passage"]) == (
        ["1987.0"],
        "supported",
        "It opened in 1987.",
    )
