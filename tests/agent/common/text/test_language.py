import pytest

from leadline.agent.common.text.language import language_of


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The barrage has ten turbines.", "en"),
        ("Rio de Janeiro", "en"),
        ("Ciudad de los Reyes was founded by Francisco de la Cruz.", "en"),
        ("The café serves crème brûlée.", "en"),
        ("Tokyo (東京) is the capital of Japan.", "en"),
        ("1,500", "en"),
        ("诺谷电站装有十台机组。", "zh"),
        ("Steam Deck于2022年发售。", "zh"),
        ("Le barrage de Norvale compte dix turbines.", "other"),
        ("Das Kraftwerk hat zehn Turbinen und ist neu.", "other"),
        ("La presa tiene diez turbinas.", "other"),
        ("Плотина имеет десять турбин.", "other"),
        ("発電所には十基のタービンがある。", "ja"),
        ("발전소에는 열 개의 터빈이 있다.", "other"),
        ("يحتوي السد على عشر توربينات", "other"),
        ("बांध में दस टरबाइन हैं।", "other"),
        ("เขื่อนมีกังหันสิบตัว", "other"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language
