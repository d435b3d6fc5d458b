"""What people who know Hydra type."""

from pathlib import Path

import pytest

from leadline.agent.errors import InputError
from leadline.eval.cli.compose.cells import build_cells
from leadline.eval.cli.overrides import build_settings
from support.cli import on, save

EXPERIMENT = """\
# @package _global_
defaults:
  - override /model: openai
  - override /model@roles.writer: anthropic
  - _self_
agent:
  max_rounds: 3
model:
  name: a, b
  extra_body: {user: "it's C:\\\\", stop: [x y, 1]}
repeats: ${agent.max_rounds}
hydra:
  sweep: {dir: "${now:%Y}"}
  sweeper:
    params:
      seed: 1,2
"""


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("hydras", "ours"),
    [
        ("++seed=3", "seed=3"),
        ("~model.temperature", "model.temperature=null"),
        ("+model@roles.writer=anthropic", "roles.writer=anthropic"),
        ("model={temperature:0.5}", "model.temperature=0.5"),
        ('model.extra_body={"provider": {"order": ["a"]}}', "model.extra_body.provider.order=[a]"),
    ],
)
def test_hydras_forms_mean_what_ours_do(hydras, ours):
    chosen = "model=local_small"
    assert build_settings([chosen, hydras]).dump() == build_settings([chosen, ours]).dump()


@pytest.mark.parametrize(
    ("sweep", "names"),
    [
        ("model=glob(local*,exclude=*large)", ["model=local_medium", "model=local_small"]),
        ("roles.writer=glob(openai_*)", ["roles.writer=openai_large", "roles.writer=openai_small"]),
        ("model.name=choice(a, b:7b)", ["model.name=a", "model.name=b:7b"]),
    ],
)
def test_hydras_sweeps(sweep, names):
    assert [cell.name for cell in build_cells([sweep], sweep=True)] == names


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("hydra.run.dir=x", "out=FOLDER"),
        ("hydra/launcher=joblib", "parallel.cells"),
        ("model=glob(none*)", "no values"),
        ("roles.writer=none", "no model config"),
    ],
)
def test_what_cannot_work_is_refused(override, words):
    with pytest.raises(InputError, match=words):
        build_cells([override], sweep=True)


def test_cfg_shows_the_settings(leadline):
    assert leadline("run", "--cfg", "job").out == leadline("run", "--show").out != ""


def test_a_role_or_judge_takes_a_users_model_and_inherits_nothing():
    save("configs/model/ours.yaml", "name: ours\nbase_url: http://127.0.0.1:1/v1\nmax_tokens: 99")
    roles = ["roles.writer.max_tokens=50", "roles.writer=ours"]
    settings = build_settings(["model=openai", *roles, "judge=llm", "judge.model=ours"])
    writer, judge = settings.roles.writer, settings.judge.built.model
    assert (writer.name, writer.max_tokens, judge.max_tokens) == ("ours", 50, 99)
    assert writer.api_key_env is writer.reasoning_effort is None


def test_an_edited_config_and_a_changed_variable_are_read_anew(monkeypatch):
    for name, variable, expected in [
        ("a", "", "a"),
        ("${oc.env:NAME}", "b", "b"),
        ("${oc.env:NAME}", "c", "c"),
    ]:
        save("configs/model/ours.yaml", f"name: {name}\nbase_url: http://127.0.0.1:1/v1")
        monkeypatch.setenv("NAME", variable)
        assert build_settings(["model=ours"]).model.name == expected


@pytest.mark.parametrize(
    ("file", "overrides"),
    [("model/openai", ["model=openai"]), ("model/openai", ["roles.writer=openai"]), ("agent/webweaver", [])],
)
def test_a_config_that_a_shipped_one_would_hide_is_refused(file, overrides):
    save(f"configs/{file}.yaml", "name: ours")
    with pytest.raises(InputError, match="Rename it"):
        build_settings(overrides)


def test_a_key_from_the_environment_is_sent_and_not_stored(leadline, server, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "canary-of-the-gateway")
    save("configs/model/ours.yaml", "headers:\n  X-Gateway: ${oc.env:GATEWAY_KEY}")
    assert leadline("run", *on(server, "model=ours", "dataset.limit=1", "out=run")).code == 0
    assert server.headers[0]["x-gateway"] == "canary-of-the-gateway"
    assert not [file for file in Path("run").iterdir() if b"canary-of" in file.read_bytes()]


def test_a_hydra_experiment_composes_and_its_record_types_the_same():
    save("configs/experiment/ours.yaml", EXPERIMENT)
    first, second = build_cells(["+experiment=ours"], sweep=False)
    settings = second.settings
    assert (first.name, second.name) == ("seed=1", "seed=2")
    assert (settings.model.name, settings.repeats, settings.agent.built.max_rounds) == ("a, b", 3, 3)
    assert settings.model.extra_body == {"user": "it's C:\\", "stop": ["x y", 1]}
    assert settings.roles.writer.api_key_env == "ANTHROPIC_API_KEY"
    assert build_settings(second.overrides).dump() == settings.dump()


@pytest.mark.parametrize("text", ["seed: ${nowhere", "defaults: [other]", "- 1", "defaults: 3"])
def test_a_broken_hydra_experiment_is_named(text):
    save("study.yaml", f"# @package _global_\n{text}")
    with pytest.raises(InputError, match=r"study\.yaml"):
        build_cells(["+experiment=study.yaml"], sweep=False)
