"""Experiments, and what typed overrides do to their cells."""

import pytest

from leadline.agent.errors import InputError
from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.compose.experiment import EXPERIMENTS
from support.cli import save


@pytest.mark.parametrize("study", sorted(EXPERIMENTS.rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_experiment_composes(study):
    data = ["dataset.path=x"] * any(words in study.read_text() for words in ("[dataset=file", "path: ???"))
    name = study.relative_to(EXPERIMENTS).with_suffix("").as_posix()
    cells = build_cells([f"+experiment={name}", *data], sweep=False)
    assert len({repr(cell.settings.dump()) for cell in cells}) == len(cells) > 1
    if study.parent.name == "hosted":
        assert all(cell.settings.budget_usd and not cell.settings.model.weights for cell in cells)


def test_a_value_that_an_experiment_leaves_open_is_asked_for():
    with pytest.raises(InputError, match=r"dataset\.path is needed"):
        build_cells(["+experiment=agents"], sweep=False)


@pytest.mark.parametrize(
    "command",
    [
        "+experiment=tiers model=openai",
        "+experiment=tiers model=openai,anthropic",
        "+experiment=tiers model=local_small",
        "+experiment=tiers roles.writer=openai",
        "+experiment=hosted/tiers dataset.path=x model.name=other",
        "+experiment=react dataset.path=x agent=react agent.max_steps=2",
        "+experiment=webweaver dataset.path=x agent=webweaver agent={self_check:true}",
        "+experiment=parallelism parallel={calls:2}",
        "+experiment=agents dataset.path=x agent._target_=leadline.agent.methods.todo.Todo",
        "model=openai,openai_small model.name=other",
    ],
)
def test_an_override_that_makes_cells_identical_is_refused(command):
    with pytest.raises(InputError, match="would be identical"):
        build_cells(command.split(), sweep=True)


@pytest.mark.parametrize(
    ("command", "first"),
    [
        ("+experiment=tiers model.name=x", "model=local_small model.name=x"),
        ("+experiment=tiers roles.planner=openai", "model=local_small roles.planner=openai"),
        ("+experiment=ablations model=openai", "dataset=starter model=openai"),
        ("+experiment=robustness agent=todo", "faults.fail_rate=0"),
        ("+experiment=tiers model.temperature=0.5 dataset.limit=2", "135M"),
    ],
)
def test_cells_keep_their_labels_unless_an_override_makes_them_untrue(command, first):
    assert build_cells(command.split(), sweep=False)[0].name == first


def test_a_swept_model_that_is_overruled_says_so(tmp_path):
    save(tmp_path / "study.yaml", "overrides: ['model=openai,anthropic']")
    cells = build_cells([f"+experiment={tmp_path}/study.yaml", "model.name=x"], sweep=False)
    assert cells[0].name == "model=openai model.name=x"


@pytest.mark.parametrize(
    "command",
    [
        "seed=range(100000000000)",
        "seed=shuffle(range(100000000000))",
        "seed=range(100000000000,0,-1)",
        "model.temperature=range(0,1,1e-12)",
        "seed=range(1000) repeats=range(1,1000) parallel.calls=range(1,1000)",
        "+experiment=tiers seed=range(251)",
    ],
)
def test_a_huge_sweep_is_counted_and_never_listed(command):
    with pytest.raises(InputError, match="over 1,000 cells"):
        build_cells(command.split(), sweep=True)


@pytest.mark.parametrize("numbers", ["0,nan", "nan,3", "0,3,nan", "0,inf", "-inf,0", "0,3,inf"])
def test_a_range_needs_finite_numbers(numbers):
    with pytest.raises(InputError, match="finite numbers"):
        build_cells([f"seed=range({numbers})"], sweep=True)
