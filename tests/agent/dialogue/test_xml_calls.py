import pytest

from leadline.agent.dialogue.actions import Action, Tool, find_calls_in_text, validate_call


class Find(Action):
    name = "find"
    query: str
    pages: list[int] = []  # noqa: RUF012
    top_k: int = 5


def read(text):
    tools = [Tool(Find)]
    return [validate_call(call, tools, ()) for call in find_calls_in_text(text, tools)]


QWEN = "<function=find>\n<parameter=query>\n{}\n</parameter>\n<parameter=pages>\n[1, 2]\n</parameter>\n</function>"
FORMS = [
    f"I will look.\n<tool_call>\n{QWEN}\n</tool_call>",
    QWEN.replace("</parameter>", ""),
    "<tool_call>find<arg_key>query</arg_key><arg_value>{}</arg_value>"
    "<arg_key>pages</arg_key>\n<arg_value>[1, 2]</arg_value></tool_call>",
    '<minimax:tool_call><invoke name="find"><parameter name="query">{}</parameter>'
    '<parameter name="pages">[1, 2]</parameter></invoke></minimax:tool_call>',
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("query", ["007", "a < b & <c>\nd", '{"name": "other", "arguments": {}}'])
def test_each_form_gives_its_calls_with_their_text_unchanged(form, query):
    assert read(form.format(query) * 2) == [Find(query=query, pages=[1, 2])] * 2


def test_json_and_xml_inside_each_other():
    assert read('<function=find>{"query": "a", "top_k": 2}</function>') == [Find(query="a", top_k=2)]
    quoted = "<function=other></function>"
    assert read(f'{{"name": "find", "arguments": {{"query": "{quoted}"}}}}') == [Find(query=quoted)]


def test_a_call_that_is_cut_off_is_not_made():
    assert read("<tool_call>\n<function=find>\n<parameter=query>\nhalf a qu") == []
