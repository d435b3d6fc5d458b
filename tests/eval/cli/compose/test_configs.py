"""The shipped config files, and how users' files and classes combine with them."""

import pkgutil
from pathlib import Path

import pytest
import yaml
from pydantic_core import to_jsonable_python

from leadline.agent.errors import InputError
from leadline.agent.model.settings import ModelSettings
from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.compose.configs import CONFIGS
from leadline.eval.cli.overrides import build_settings
from leadline.eval.config.component import is_built_in
from leadline.eval.config.flat import flatten
from leadline.eval.config.settings import Settings
from leadline.eval.runs.resume import _find_risks
from support.cli import save

FILES = sorted(file.relative_to(CONFIGS).with_suffix("").as_posix() for file in CONFIGS.glob("*/*.yaml"))
ADDRESS = "http://127.0.0.1:1/v1"
NEEDED = {"name": "x", "base_url": ADDRESS, "url": ADDRESS, "path": "x", "command": "true", "model": "openai"}
OWN_CLASSES = """
from typing import Any
from leadline.agent.methods.webweaver.agent import WebWeaver

class Plain:
    def __init__(self, **given):
        self.given = given

    async def research(self, question, session): ...

class Careful(WebWeaver):
    self_check: bool = True
    helper: Any = None
"""


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    save("own_classes.py", OWN_CLASSES)


@pytest.mark.parametrize("file", FILES)
def test_every_config_builds(file):
    group, name = file.split("/")
    text = (CONFIGS / f"{file}.yaml").read_text()
    prefix = f"scorers.{name}" if group == "scorers" else group
    keys = [line.partition("#")[0].strip() for line in text.splitlines()]
    given = [f"{prefix}.{key}={value}" for key, value in NEEDED.items() if f"{key}: ???" in keys]
    assert build_settings([f"{group}={name}", *given]).dump()[group]
    assert text.startswith("# ")


@pytest.mark.parametrize("file", ["config", *FILES])
def test_a_config_shows_the_defaults_of_its_class(file):
    shown = yaml.safe_load((CONFIGS / f"{file}.yaml").read_text())
    if file == "config":
        owner = Settings
        del shown["defaults"]
        assert shown["tracking"].pop("enabled")
    elif file == "model/api":
        owner = ModelSettings
    elif file.startswith("model/") or "defaults" in shown:  # a variant states what differs
        assert "_target_" not in shown
        return
    else:
        shown = shown[Path(file).name] if file.startswith("scorers/") else shown
        owner = pkgutil.resolve_name(shown.pop("_target_"))
        assert shown or not owner.model_fields
    fields = {name: owner.model_fields[name].default for name, value in shown.items() if value != "???"}
    defaults = flatten(to_jsonable_python(fields))
    assert [
        item for item in flatten(shown).items() if item[1] != "???" and item not in defaults.items()
    ] == []


@pytest.mark.parametrize("group", ["agent", "dataset", "search", "judge"])
def test_an_own_class_gets_only_what_the_user_set(group):
    settings = build_settings([f"{group}._target_=own_classes.Plain", f"{group}.limit=null"])
    assert getattr(settings, group).built.given == {"limit": None}


def test_an_own_config_that_extends_a_shipped_one_keeps_the_defaults_of_its_class():
    save("configs/agent/a.yaml", "defaults: [webweaver, _self_]\n_target_: own_classes.Careful")
    save(
        "configs/agent/b.yaml", "defaults: [webweaver, _self_]\n_target_: own_classes.Plain\nstop_early: true"
    )
    assert build_settings(["agent=a"]).agent.built.self_check
    assert not build_settings(["agent=a", "agent.self_check=false"]).agent.built.self_check
    assert build_settings(["agent=b"]).agent.built.given == {"stop_early": True}


def test_a_shown_default_does_not_count_as_set():
    assert build_settings(["agent=todo", "agent.max_subtasks=2"]).agent.built.model_fields_set == {
        "max_subtasks"
    }
    with pytest.raises(InputError, match="min_subtasks"):
        build_settings(["agent=todo", "agent.max_subtasks=2", "agent.min_subtasks=3"])


def test_an_own_global_config_wins_over_config_yaml():
    save("configs/scorers/twice.yaml", "# @package _global_\nrepeats: 2")
    assert build_settings(["scorers=[twice]"]).repeats == 2


@pytest.mark.parametrize("name", ["other", "法律, it's", "${oc.env:HOME}", r"\${seed} \\"])
def test_interpolation_sees_overrides_and_leaves_them_text(name):
    save(
        "configs/agent/ours.yaml",
        "_target_: own_classes.Plain\nsame: ${model.name}\nlonger: ${.same}/${seed}/${parallel.calls}",
    )
    settings = build_settings(["agent=ours", f"model.name={name}", "seed=7"])
    assert settings.model.name == name
    assert settings.agent.built.given == {"same": name, "longer": f"{name}/7/16"}


def test_an_experiment_interpolates_configs_and_overrides_and_records_the_result():
    save(
        "study.yaml",
        "# @package _global_\nrepeats: ${agent.min_citations}\nout: ${roles.writer.name}-${seed}",
    )
    cells = build_cells(["+experiment=study.yaml", "seed=1,2", "roles.writer=openai"], sweep=True)
    assert [(cell.settings.repeats, cell.settings.out.name) for cell in cells] == [
        (2, "gpt-6.2-sol-1"),
        (2, "gpt-6.2-sol-2"),
    ]
    assert build_settings(cells[1].overrides).dump() == cells[1].settings.dump()


def test_an_interpolation_that_leads_nowhere_is_named():
    save("study.yaml", "# @package _global_\nseed: ${nowhere}")
    with pytest.raises(InputError, match=r"(?s)nowhere.*seed"):
        build_settings(["+experiment=study.yaml"])


def test_an_override_inside_an_interpolated_mapping_changes_only_the_copy():
    save("configs/judge/same.yaml", "defaults: [llm, _self_]\nmodel: ${model}")
    settings = build_settings(["model=openai", "judge=same", "judge.model.max_tokens=9", "model.name=m"])
    judge = settings.judge.built.model
    assert (judge.name, judge.max_tokens, settings.model.max_tokens) == ("m", 9, 32768)


@pytest.mark.parametrize("model", ["ours", "{preset: ours}"])
def test_an_own_judge_names_an_own_model(model):
    save("configs/model/ours.yaml", "defaults: [openai, _self_]\nname: ours")
    save("configs/judge/ours.yaml", f"defaults: [llm, _self_]\nmodel: {model}")
    assert build_settings(["judge=ours"]).judge.built.model.name == "ours"
    assert build_settings(["judge=ours", "judge.model=deepseek"]).judge.built.model.name == "deepseek-flash"


def test_a_nested_target_is_built_and_built_again_from_the_stored_settings():
    save(
        "configs/agent/ours.yaml",
        "_target_: own_classes.Careful\nhelper:\n  _target_: own_classes.Plain\n"
        "  parts: [{_target_: fractions.Fraction, numerator: 3}]\n"
        "  make: {_target_: builtins.dict, _partial_: true, a: 1}",
    )
    first = build_settings(["agent=ours", "agent.helper.text=${seed}"])
    for settings in (first, Settings.parse(first.dump())):
        given = settings.agent.built.helper.given
        assert (given["parts"], given["make"](), given["text"]) == ([3], {"a": 1}, "${seed}")
    assert build_settings(["agent=ours", "agent._recursive_=false"]).agent.built.helper["_target_"]
    with pytest.raises(InputError, match=r"agent\.helper: .*cannot be imported"):
        build_settings(["agent=ours", "agent.helper._target_=nowhere.Helper"])


@pytest.mark.parametrize(
    "change",
    [
        {"limit": {"_target_": "own_classes.Plain"}},
        {"tags": [{"a": {"_target_": "own_classes.Plain"}}]},
        {"_target_": "leadline.eval.config.component.Path"},
    ],
)
def test_a_strangers_run_cannot_hide_a_target_in_a_built_in(change):
    dataset = Settings().dump()["dataset"]
    assert is_built_in(dataset) and not is_built_in(dataset | change)
    assert not list(_find_risks({"dataset": dataset})) and list(_find_risks({"dataset": dataset | change}))
