"""Claude signs its thinking over the tools and messages before it, and refuses it after any of them change."""

import pytest

from leadline.agent.common.records import digest
from leadline.experiments.loopback.script import Script, message
from support.faults import error, recorded
from support.methods import answer

FAULTS = {
    "none": lambda _: None,
    "repair": lambda request: message(request, [("no_such_tool", {})]),
    "overflow": lambda _: recorded("context_overflow"),
}


def sign(request, position):
    return digest(request.get("tools"), request["messages"][:position])


def list_thinking(request):
    messages = enumerate(request["messages"])
    return [(at, block) for at, each in messages for block in each.get("reasoning_details", [])]


def serve(server, fault, model):
    """Think before each reply. The fault meets the second turn of a conversation, once."""
    faults = [FAULTS[fault]]

    def intercept(request):
        signed = [(at, block) for at, block in list_thinking(request) if "anthropic" in block["format"]]
        if any(block["signature"] != sign(request, at) for at, block in signed):
            return error(400, "Invalid `signature` in `thinking` block.")
        is_later = any(each["role"] == "tool" for each in request["messages"])
        reply = (is_later and faults and faults.pop()(request)) or server.script.reply(request)
        thinking = {"type": "reasoning.text", "format": model, "signature": sign(request, None)}
        return reply | {"reasoning_details": [thinking]} if isinstance(reply, dict) else reply

    server.script, server.intercept = Script(terminates=False), intercept


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("agent", [["agent=react", "agent.max_steps=4"], ["agent.retrieve=always"]], ids=str)
def test_no_request_carries_thinking_that_was_signed_over_another_history(server, agent, fault):
    serve(server, fault, "anthropic-claude-v1")
    assert "[1]" in answer(server, *agent).report
    assert any(map(list_thinking, server.requests))


def test_a_schema_changes_the_system_prompt_so_thinking_stays_out(server):
    serve(server, "none", "anthropic-claude-v1")
    assert "[1]" in answer(server, "agent=react", "agent.max_steps=4", "model.tool_calls=schema").report


@pytest.mark.parametrize("fault", FAULTS)
def test_other_models_always_get_theirs_back(server, fault):
    serve(server, fault, "google-gemini-v1")
    answer(server, "agent=react", "agent.max_steps=4")
    replies = [each for request in server.requests for each in request["messages"] if "tool_calls" in each]
    assert replies and all("reasoning_details" in each for each in replies)
