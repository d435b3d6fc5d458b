import pytest

from leadline.agent.errors import InputError
from leadline.agent.model.settings import ModelSettings
from leadline.eval.cli.overrides import build_settings

URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize("role", ["planner", "reader", "writer"])
@pytest.mark.parametrize("model", [[], ["model=openai"], ["model=ollama", "model.name=tiny"]])
def test_another_model_on_another_server_starts_from_the_defaults(role, model):
    typed = [f"roles.{role}.{change}" for change in (f"base_url={URL}", "name=big", "limits.pages=7")]
    given = getattr(build_settings([*model, *typed]).roles, role)
    assert given == ModelSettings(name="big", base_url=URL, limits={"pages": 7})


def test_a_server_inherits_only_the_name_of_an_embedded_model():
    settings = build_settings([f"roles.writer.base_url={URL}"])
    assert settings.roles.writer == ModelSettings(name=settings.model.name, base_url=URL)


def test_the_same_model_on_another_server_keeps_its_limits_and_not_its_key():
    model = ["model=ollama", "model.name=tiny", "model.api_key_env=KEY"]
    writer = build_settings([*model, f"roles.writer.base_url={URL}"]).roles.writer
    assert (writer.limits.section_words, writer.context_tokens, writer.api_key_env) == (250, 4096, None)


@pytest.mark.parametrize("key", ["model", "roles.writer", "judge.model"])
def test_an_embedded_preset_is_refused_a_server(key):
    judge = ["judge=llm"] if key == "judge.model" else []
    with pytest.raises(InputError, match="start from"):
        build_settings([*judge, f"{key}=local_small", f"{key}.base_url={URL}"])
