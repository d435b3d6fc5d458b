import pytest

from leadline.eval import api


def test_a_component_is_chosen_by_its_configs_name():
    settings = api.Settings(agent="react", dataset="regressions", search="corpus", judge="lexical")
    assert (settings.agent.name, settings.judge.built.name) == ("react", "lexical")
    assert settings.dataset.spec["name"] == "regressions"
    with pytest.raises(ValueError, match="no judge preset 'lexicl'; choose from lexical, llm, local"):
        api.Settings(judge="lexicl")
