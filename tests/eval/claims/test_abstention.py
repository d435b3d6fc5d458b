import pytest

from leadline.eval.claims.parser import parse_report


@pytest.mark.parametrize(
    "sentence",
    [
        "No evidence was found to answer this question.",
        "未找到可以回答这个问题的证据。",
        "The sources do not say when the barrage opened.",
        "The provided documents don’t contain any information about its cost.",
        "I could not find the opening date.",
        "I couldn't find who built it, or when it opened.",
        "Sorry, I was unable to determine the answer because the sources do not cover it.",
        "I can't answer this question based on the provided context.",
        "I don't know.",
        "The sources do not answer this question.",
        "The search did not return any relevant results.",
        "I could not find data on costs, revenue, or profit in Paris, Texas.",
        "It is unclear from the provided text who built it.",
        "关于造价，未找到相关信息。",
        "I don't have enough information to answer.",
        "Based on the available evidence, the answer cannot be determined.",
        "None of the retrieved sources mention a second barrage.",
        "There is not enough information to answer this question.",
        "There is no information about its cost in the provided sources.",
        "No relevant sources were found.",
        "The opening date is not stated in the sources.",
        "The available evidence is insufficient to answer the question.",
        "It is not possible to determine the cost from the sources.",
        "**No answer was found**",
        "无法确定。",
        "抱歉，根据现有资料，无法确定电站的造价。",
        "提供的资料中没有提到开工日期。",
    ],
)
def test_abstention_is_flagged(sentence):
    report = parse_report(f"# Answer\n\n{sentence}\n")
    assert [claim.abstention for claim in report.claims] == [True]
    assert report.abstains


@pytest.mark.parametrize(
    "sentence",
    [
        "The trial found no evidence of harm [3].",
        "The trial found no evidence of harm.",
        "No evidence of harm was found in the trial.",
        "There is no evidence that vaccines cause autism.",
        "We found no evidence of harm.",
        "The evidence does not indicate a benefit.",
        "I could not find the dam which cost 900 million euros.",
        "I could not find the date, the dam failed.",
        "Police could not find the weapon.",
        "The results do not indicate a benefit.",
        "Renewable sources do not provide baseload power.",
        "The cause of the fire could not be determined.",
        "No information was available to the pilots.",
        "I could not find the date, but the barrage cost 900 million euros.",
        "I could not find the date, but the barrage cost 900 million euros [1].",
        "The sources do not say why; it opened in 1990.",
        "I could not find the date and it cost 900 million euros.",
        "The sources do not mention that the barrage failed in 1990.",
        "I could not find a bigger barrage than Norvale with its ten turbines [1].",
        "未找到开工日期，但电站造价九亿欧元。",
        "试验未发现有害证据[1]。",
        "警方未找到凶器。",
    ],
)
def test_assertion_is_never_an_abstention(sentence):
    report = parse_report(sentence)
    assert [claim.abstention for claim in report.claims] == [False]


def test_only_the_opening_decides_whether_a_report_abstains():
    assert not parse_report("It opened in 1990. The sources do not say who built it.").abstains
    assert not parse_report("I could not find the day, but it opened in 1990.").abstains
    assert parse_report("I'm sorry. I could not find the date. The barrage is in Norvale.").abstains
    assert not parse_report("").abstains
