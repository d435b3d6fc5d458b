"""Task files as ragas, promptfoo, MLflow, Inspect AI, SQuAD and TriviaQA save them."""

import json
import shlex
from pathlib import Path

import openpyxl
import pytest

from leadline.agent.errors import InputError
from leadline.eval.data.task_file import load_tasks
from support.cli import rows

REPORTED = {row["name"]: row for row in rows(Path(__file__).parents[2] / "fixtures" / "task_files.jsonl")}
ADA = {"answers": ["Ada Quill"]}
# What each file's task holds, its completion, and words of its warning.
RIGHT = dict.fromkeys(REPORTED, (ADA, 1, "")) | {
    "tasks_ragas_sentence.csv": (
        {"key_points": ["The diaries of Varn were written by Ada Quill, a lock keeper."]},
        0,
        "scored as key_points",
    ),
    "tasks_p2.csv": ({"answers": ["Ada Quill", "A. Quill"]}, 1, ""),
    "tasks_trivia.jsonl": ({"answers": ["Ada Quill", "A. Quill"]}, 1, ""),
    "tasks_promptfoo_n.csv": (
        {"rubric": ["The report says: Bo Renn", "The report says: diaries"]},
        None,
        "needs judge=llm",
    ),
    "tasks_multiline.csv": ({"answers": ["The author is: 1. Bo Renn and the diaries"]}, 0, "as one answer"),
    "tasks_m3.csv": ({"key_points": ["Steps: Open the valve. Press start."]}, 0, "as one answer"),
    "tasks_gsm.jsonl": ({"answers": ["9"]}, 0, ""),
    "tasks_ragas_new.csv": (ADA, 1, "not scored: 'reference_contexts'"),
}
GOLD = {"answers", "key_points", "rubric", "sources", "answerable", "turns"}


@pytest.mark.parametrize("name", REPORTED)
def test_reported_files(leadline, name):
    for file, content in REPORTED[name]["input"].items():
        Path(file).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    outcome = leadline(*shlex.split(REPORTED[name]["command"])[1:], "out=run", "--json")
    gold, completion, warning = RIGHT[name]
    assert outcome.code == 0, outcome.err
    assert {key: value for key, value in rows("run/tasks.jsonl")[0].items() if key in GOLD} == gold
    assert outcome.json["metrics"]["task_completion"]["value"] == completion
    assert warning in " ".join(outcome.err.split())


@pytest.fixture
def load(tmp_path):
    def load_file(suffix, content):
        path = tmp_path / f"t.{suffix}"
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return load_tasks(path)

    return load_file


def promptfoo(*assertions, **more):
    return [{"vars": {"question": "Who?", "name": "Ada Quill"}, "assert": list(assertions), **more}]


def check(kind, value=None, **more):
    return {"type": kind, "value": value, **more}


USER = {"role": "user", "content": "Who?"}
SPAN = {"text": "Ada Quill", "answer_start": 0}
LAYOUTS = {
    "ragas, old": ("csv", "question,answer,contexts,ground_truth\nWho?,Bo,['x'],Ada Quill", ADA),
    "ragas, older": ("json", [{"question": "Who?", "answer": "Bo", "ground_truths": ["Ada Quill"]}], ADA),
    "ragas, mixed": ("csv", "question,answer,contexts,reference\nWho?,Bo,['x'],Ada Quill", ADA),
    "ragas, by column": (
        "json",
        {"question": ["Who?"], "contexts": [["x"]], "ground_truth": ["Ada Quill"]},
        ADA,
    ),
    "ragas, no gold": ("json", {"user_input": "Who?", "response": "Bo", "retrieved_contexts": ["x"]}, {}),
    "ragas, turns": (
        "json",
        {"user_input": [{"type": "human", "content": "Hi"}, {"type": "ai", "content": "Yes"}, USER]},
        {"turns": ["Hi"]},
    ),
    "ragas, scale": (
        "json",
        {"user_input": "Who?", "rubrics": {"score1_description": "Wrong.", "score5_description": "Right."}},
        {"rubric": ["Right."]},
    ),
    "pandas": ("json", {"question": {"0": "Who?"}, "answer": {"0": "Ada Quill"}}, ADA),
    "under a key": ("json", {"questions": [{"question": "Who?", "answer": "Ada Quill"}]}, ADA),
    "a cited reference": ("csv", "question,answer,reference\nWho?,Ada Quill,page 3", ADA),
    "set aside": ("csv", "question,_answer\nWho?,Bo", {}),
    "mlflow": (
        "json",
        {
            "inputs": {"messages": [USER]},
            "outputs": "Bo",
            "tags": {"team": "a"},
            "expectations": {
                "expected_facts": ["Ada wrote it."],
                "guidelines": ["Is brief."],
                "expected_retrieved_context": [{"doc_uri": "a.pdf", "content": "x"}],
            },
        },
        {"key_points": ["Ada wrote it."], "rubric": ["Is brief."], "sources": ["a.pdf"]},
    ),
    "mlflow, csv": ("csv", "inputs,expectations\n{'query': 'Who?'},{'expected_response': 'Ada Quill'}", ADA),
    "mlflow, flat": ("csv", "inputs.question,expectations.expected_response\nWho?,Ada Quill", ADA),
    "mlflow 2": ("json", {"request": {"messages": [USER]}, "expected_response": "Ada Quill"}, ADA),
    "mlflow 2, qa": ("csv", "inputs,ground_truth\nWho?,Ada Quill", ADA),
    "inspect": (
        "json",
        {
            "input": [
                {"role": "system", "content": "Hi"},
                USER | {"content": [{"type": "text", "text": "Who?"}]},
            ],
            "target": "Ada Quill",
            "metadata": {"answer": "x"},
        },
        ADA,
    ),
    "squad 1": (
        "json",
        {
            "version": "1.1",
            "data": [{"paragraphs": [{"qas": [{"question": "Who?", "answers": [SPAN, SPAN]}]}]}],
        },
        ADA,
    ),
    "squad 2": (
        "jsonl",
        {
            "paragraphs": [
                {
                    "qas": [
                        {
                            "question": "Who?",
                            "answers": [],
                            "plausible_answers": [SPAN],
                            "is_impossible": True,
                        }
                    ]
                }
            ]
        },
        {"answerable": False},
    ),
    "squad 2, flat": (
        "jsonl",
        {"question": "Who?", "answers": {"text": [], "answer_start": []}},
        {"answerable": False},
    ),
    "squad, csv": (
        "csv",
        "question,answers\nWho?,\"{'text': array(['Ada Quill'], dtype=object), 'answer_start': array([0])}\"",
        ADA,
    ),
    "triviaqa": (
        "json",
        {
            "Data": [
                {
                    "Question": "Who?",
                    "QuestionSource": "http://a.example",
                    "Answer": {"Aliases": ["Ada"], "Value": "Ada Quill"},
                }
            ]
        },
        {"answers": ["Ada Quill", "Ada"]},
    ),
    "promptfoo, config": (
        "yaml",
        {
            "providers": [{"id": "a"}],
            "defaultTest": {"assert": [check("llm-rubric", "Is brief."), check("latency")]},
            "tests": promptfoo(check("equals", "{{ name }}")),
        },
        ADA | {"rubric": ["Is brief."]},
    ),
    "promptfoo, all": (
        "yaml",
        promptfoo(
            {"type": "assert-set", "assert": [check("contains-all", ["a", "b"]), check("not-icontains", "c")]}
        ),
        {"rubric": ["The report says: a", "The report says: b", 'The report does not say "c".']},
    ),
    "promptfoo, options": (
        "yaml",
        promptfoo(check("equals", "Ada Quill"), options={"provider": "a", "prefix": "b"}),
        ADA,
    ),
    "ragas, none found": (
        "csv",
        "question,ground_truth\nWho?,The answer to given question is not present in context",
        {"answerable": False},
    ),
    "promptfoo, refusal": ("csv", "question,__expected\nWho?,is-refusal", {"answerable": False}),
    "promptfoo, plain": ("csv", "question,__expected,__description\nWho?,Ada Quill,x", ADA),
    "promptfoo, similar": ("csv", "question,expected\nWho?,similar(0.8):Ada Quill", ADA),
    "promptfoo, a colon": ("csv", "question,__expected\nWho?,Varn: A Life", {"answers": ["Varn: A Life"]}),
    "a line each": (
        "csv",
        'question,answers\nWho?,"Ada Quill\nA. Quill"',
        {"answers": ["Ada Quill", "A. Quill"]},
    ),
    "steps": ("csv", 'question,answers\nWho?,"1. Ada\n2. Bo"', {"answers": ["1. Ada 2. Bo"]}),
    "a bar": ("csv", "question,answer\nWho?,P(A|B)", {"answers": ["P(A|B)"]}),
    "a name": (
        "csv",
        "question,answer\nWho?,Martin Luther King Jr.",
        {"answers": ["Martin Luther King Jr."]},
    ),
    "prose": (
        "csv",
        "question,answer\nWho?,Yes. Ada Quill wrote them. She kept the lock.",
        {"key_points": ["Yes. Ada Quill wrote them.", "She kept the lock."]},
    ),
    "a title": ("csv", "Questions;\nby the team;\nquestion;reference\nWho?;Ada Quill", ADA),
    "two headers": ("csv", "Questions,Answers\nprompt,target\nWho?,Ada Quill", ADA),
}


@pytest.mark.parametrize(("suffix", "content", "gold"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(load, suffix, content, gold):
    (task,) = load(suffix, content)
    assert (task.question, task.model_dump(mode="json", include=GOLD, exclude_defaults=True)) == (
        "Who?",
        gold,
    )


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("json", {"input": "Who?", "choices": ["Bo", "Ada"], "target": "(b)"}),
        ("json", {"input": "Who?", "choices": ["A. Bo", "B. Ada"], "target": "B. Ada"}),
        ("json", {"input": "Who?", "options": {"A": "Bo", "B": "Ada"}, "answer": "Ada"}),
        (
            "json",
            {"input": "Who?", "choices": {"text": ["Bo", "Ada"], "label": ["A", "B"]}, "answerKey": "B"},
        ),
        ("json", {"input": "Who?", "choices": ["Bo", "Ada"], "label": 2}),
        ("csv", 'input,choices,target\nWho?,"Bo,Ada",B'),
        ("json", {"question": "Who?\nA. Bo\nB. Ada", "answer": "B"}),
        ("csv", "question,answer\nWho? (A) Bo (B) Ada,(B)"),
        ("csv", "question,A,B,C,answer\nWho?,Bo,Ada,,B"),
        ("csv", "question,Option 1,Option 2,Correct\nWho?,Bo,Ada,2"),
    ],
)
def test_choices_are_shown_and_the_gold_is_their_text(load, suffix, content):
    (task,) = load(suffix, content)
    assert task.question.endswith("\n(A) Bo\n(B) Ada")
    assert task.answers == ("Ada",)


def test_the_whole_file_decides_what_a_number_means(load):
    tasks = load("csv", "question,choices,answer\na,1|2|4,1\nb,x|y,0")
    assert [task.answers for task in tasks] == [("2",), ("x",)]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("csv", "question,choices,answer\na,x|y,1", "could be an index from 0 or an index from 1"),
        ("csv", "question,choices,answer\na,x|y,C", "'C' names none of its choices"),
        ("csv", "question,choices,answer\na,x|y,A|B", "several choices"),
        ("csv", "question,__expected\na,regex: A.*", "'regex' cannot be honoured"),
        ("csv", "question,__expected2\na,is-json", "'is-json' cannot be honoured"),
        ("csv", "question,__expected\na,file://check.py", "file://check.py"),
        ("csv", "question,expected\na,python: len(output) > 3", "'python' cannot be honoured"),
        ("yaml", promptfoo(check("equals", "{{ other }}")), "other"),
        ("yaml", promptfoo(check("equals", "a", transform="x")), "with a transform"),
        ("yaml", promptfoo(check("equals", "a"), check("equals", "b"), threshold=0.5), "threshold"),
        ("yaml", promptfoo(check("equals", "a"), options={"transform": "x"}), "options.transform"),
        ("yaml", promptfoo({"$ref": "#/a"}), "needs its type"),
        ("yaml", [{"vars": {"topic": "a"}}], "no question: it has 'vars.topic'"),
        (
            "json",
            {"inputs": {"query": "a"}, "expectations": {"city": "b"}},
            "'expectations.city' looks like gold",
        ),
        ("json", {"question": "a", "answer": {"city": "b"}}, "has the keys 'city'"),
        ("json", {"question": "a", "answer": {"value": "<unk>", "aliases": []}}, "test split"),
        ("json", {"input": [{"role": "user", "content": [{"type": "image", "image": "a"}]}]}, "image"),
        ("csv", "Questions,\nFrage,Antwort\na,b", "'Questions' above it may be a title"),
    ],
)
def test_gold_that_cannot_be_honoured_is_refused(load, suffix, content, cause):
    with pytest.raises(InputError, match=cause):
        load(suffix, content)


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("question,answer,contexts\na,b,c", "rename it '_answer'"),
        (
            "question,answers\na,Ada Quill wrote the diaries.\nb,It was Bo Renn.",
            "row 2 and 1 more row: answers",
        ),
        ("question,answer,expected_tools\na,b,c", "not scored: 'expected_tools'"),
    ],
)
def test_a_doubtful_reading_is_named(load, caplog, content, warning):
    load("csv", content)
    assert warning in caplog.text


def test_a_title_above_the_header_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Questions"], [], ["question", "__expected"], ["Who?", "Ada Quill"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert [(task.question, task.answers) for task in load_tasks(tmp_path / "t.xlsx")] == [
        ("Who?", ("Ada Quill",))
    ]
