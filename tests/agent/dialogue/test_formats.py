import json

import pytest

from leadline.agent.dialogue.formats import history_messages


@pytest.mark.parametrize("arguments", ["[1]", "null", '"text"', "{broken", [1]])
def test_a_bad_call_goes_back_in_a_form_that_servers_take(arguments):
    call = {"id": "a", "function": {"name": "functions.search<|channel|>", "arguments": arguments}}
    sent = history_messages({"tool_calls": [call]}, [], "Wrong.")[0]["tool_calls"][0]["function"]
    assert sent["name"] == "functions_search__channel__"
    assert list(json.loads(sent["arguments"])) == ["unreadable"]
