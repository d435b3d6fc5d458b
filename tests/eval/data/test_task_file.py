import pytest

from leadline.agent.errors import InputError
from leadline.eval.data.task import MinedFailure, Task
from leadline.eval.data.task_file import MAX_QUESTION_CHARACTERS, load_tasks, write_tasks


@pytest.fixture
def load(tmp_path):
    def load_csv(content):
        (tmp_path / "t.csv").write_text(content, encoding="utf-8")
        return load_tasks(tmp_path / "t.csv")

    return load_csv


def test_a_spreadsheet_of_tasks(load):
    (task,) = load(
        "ID,Prompt,Answer,Answer 2,Key Point 1,Source,Tag,Lang\n"
        '007,Where?,"Paris, France|Paris",NA,It is there.,"https://a.example/1,2, https://b.example",geo,ＥＮ-GB'
    )
    assert task == Task(
        id="007",
        question="Where?",
        answers=("Paris, France", "Paris", "NA"),
        key_points=("It is there.",),
        sources=("https://a.example/1,2", "https://b.example"),
        tags=("geo",),
    )


def test_ids_survive_reordering_and_language_is_detected(load):
    tasks = load("question\nWhy?\n大桥有多长？\n橋の長さはどれくらいですか")
    assert [task.language for task in tasks] == ["en", "zh", "ja"]
    assert load("question\nNew?\nWhy?")[1].id == tasks[0].id


@pytest.mark.parametrize("content", ["question,answerable\nWhy?,No", "question,is_impossible\nWhy?,TRUE"])
def test_a_question_with_no_answer(load, content):
    assert not load(content)[0].answerable


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,question\n1,a\n2, ", "row 3: the question is empty"),
        ("id,question\n1,a\n1,b", "row 3: duplicate task: the id '1' is also in row 2"),
        ("question\na\na", "duplicate task: this question"),
        ("question\n", "has no tasks"),
        pytest.param("question\n" + "a" * (MAX_QUESTION_CHARACTERS + 1), "the limit is 50,000", id="long"),
        ("question,anwser\na,b", "'anwser' looks like gold data.*'answers'"),
        ("question,answer,keypionts\na,b,c", "'keypionts' looks like gold data.*'key_points'"),
        ("question,Model solution\na,b", "'Model solution' looks like gold data"),
        ("question,target,ground_truth\na,b,c", "could each be the answers"),
        ("question,failure\na,b", "failure is not as"),
    ],
)
def test_bad_tasks_are_refused(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_columns_that_are_not_gold_are_left_alone(load, caplog):
    tasks = load("question,answer,answer_type,source,resources,_solution\na,b,c,wiki,d,e\nf,,c,wiki,d,e")
    assert [(task.answers, task.sources) for task in tasks] == [(("b",), ()), ((), ())]
    assert not caplog.text


def test_a_set_without_criteria_names_what_was_not_read(load, caplog):
    load("question,Antwort,_mine\na,b,c")
    assert "Not read: 'Antwort'." in caplog.text


def test_written_tasks_read_back_the_same(tmp_path):
    tasks = (
        Task(id="1", question="大桥", answers=("a|b", "[1]"), turns=("x\ny",), answerable=False),
        Task(id="2", question="Why?", failure=MinedFailure(type="loop", step=0)),
        Task(id="3", question="Why?"),
    )
    write_tasks(tmp_path / "t.jsonl", tasks)
    assert load_tasks(tmp_path / "t.jsonl") == tasks
    text = (tmp_path / "t.jsonl").read_text(encoding="utf-8")
    assert "大桥" in text
    assert text.endswith('\n{"id":"3","question":"Why?"}\n')


def test_a_rubric_is_read_and_only_a_task_that_has_one_changes_its_fingerprint(load):
    plain, graded = load(
        "id,question,Rubric,Rubric 2\na,Why?,,\nb,Why?,Is brief.|Names a source.,Is polite.\n"
    )
    assert graded.rubric == ("Is brief.", "Names a source.", "Is polite.")
    assert plain.fingerprint == "219d81eb62b21912fee5d53b400b7157"  # as in the first release
    assert graded.model_copy(update={"id": "a"}).fingerprint != plain.fingerprint
