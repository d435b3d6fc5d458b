"""Drives one of the built-in agents with a plan or actions that the test chooses."""

from leadline.eval import api
from leadline.eval.cli.overrides import build_settings
from leadline.experiments.loopback.script import message, offered
from support.cli import on

QUESTION = "Who designed the Tarnwick Bridge?"
SMALL = ["model.tool_calls=schema", *(f"model.limits.{k}=false" for k in ("cites", "reads"))]


def answer(server, *overrides, question=QUESTION):
    return api.ask(question, build_settings(on(server, *overrides)))


def in_turn(tool, *calls):
    """Answer the requests that offer `tool` with one call each, and then leave them to the script."""
    left = list(calls)
    return lambda request: message(request, [left.pop(0)]) if left and tool in offered(request) else None


def named(answer, kind, name=None):
    return [span for span in answer.spans if span.kind == kind and name in (None, span.name)]


def text_of(request):
    return "\n".join(part.get("content") or "" for part in request["messages"])
