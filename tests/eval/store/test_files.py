import random

import pytest

from leadline.eval.store.files import RowFile
from leadline.eval.store.records import Result


@pytest.mark.parametrize("last_only", [False, True])
def test_tidying_sorts_stably_and_drops_only_what_it_is_told_to(tmp_path, last_only):
    rng = random.Random(0)
    for number in range(40):
        file = RowFile(tmp_path / f"{number}.jsonl", Result)
        rows = [Result(task_id=rng.choice("0011223"), status="ok", report=str(n)) for n in range(number)]
        file.append(rows)
        with file.path.open("ab") as torn:
            torn.write(b'{"task_id":' * (number % 2))
        file.tidy(lambda row: None if row.task_id == "2" else int(row.task_id), last_only=last_only)
        kept = sorted((row for row in rows if row.task_id != "2"), key=lambda row: row.task_id)
        if last_only:
            kept = list({row.task_id: row for row in kept}.values())
        assert file.path.read_text() == "".join(f"{row.model_dump_json()}\n" for row in kept)


def test_a_task_is_found_however_often_the_file_is_asked_or_changed(tmp_path):
    rng = random.Random(0)
    file, rows = RowFile(tmp_path / "results.jsonl", Result), []
    keys = [(name, n) for name in ("1", "11", "中", 'a","repeat":1,', "b\\", "c\n") for n in (0, 1, 10)]
    for _ in range(4):
        for task_id, repeat in rng.choices(keys, k=9):
            decoy = Result(task_id="1", status="ok").model_dump_json()
            rows.append(Result(task_id=task_id, repeat=repeat, status="ok", report=decoy + str(len(rows))))
        file.append(rows[-9:])
        for key in keys * 3:
            assert file.of(key) == [row for row in rows if row.key == key]
    file.tidy(lambda row: -row.repeat)
    with file.path.open("ab") as torn:
        torn.write(b'{"task_id":"1","repeat":0,"sta')
    for key in keys * 3:
        assert file.of(key) == [row for row in rows if row.key == key]
