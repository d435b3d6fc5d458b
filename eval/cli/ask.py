"""leadline ask"""

import argparse
from pathlib import Path

from leadline.agent.common.wording import pluralize
from leadline.agent.runtime.trace import Event, Wait
from leadline.eval import api
from leadline.eval.cli.overrides import add_overrides, build_settings
from leadline.eval.cli.terminal import add_json_flag, print_status, printable, show_json, show_text
from leadline.eval.runs.batch import Observer

_LONG_WAIT_S = 3
_SUBJECTS = ("query", "expression", "instruction", "title", "section")


class _Steps(Observer):
    def event(self, event: Event) -> None:
        span = event.span
        if span.kind == "step" and span.role != "judge" and span.name not in ("retrieve", "terminate"):
            subject = next(filter(None, map(span.detail.get, _SUBJECTS)), None)
            print_status(f"{span.name}: {subject}" if subject else span.name, style="dim")
        elif span.name == "search_cache" and span.detail["cache_hits"]:
            print_status(f"from the search cache: {span.detail['matched']}", style="dim")

    def waiting(self, wait: Wait) -> None:
        if wait.retry_in_s >= _LONG_WAIT_S:
            print_status(f"Trying again in {wait.retry_in_s:.0f} s. {wait.error}", style="dim")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION")
    add_overrides(parser, "search.path=docs/ or search=tavily")
    parser.add_argument(
        "--conversation",
        type=Path,
        metavar="FILE",
        help="keep the conversation in FILE, for follow-up questions",
    )
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    answer = api.ask(
        arguments.question,
        build_settings(arguments.overrides),
        conversation=arguments.conversation,
        observer=_Steps(),
    )
    paid = answer.paid
    if arguments.json:
        usage = {"paid_calls": paid.calls, "paid_tokens": paid.tokens, "spent_usd": paid.usd}
        show_json({"report": answer.report, "stop": answer.stop, "usage": usage})
    else:
        show_text(printable(answer.report).rstrip())
    spent = f", ${paid.usd:.4f}" if paid.usd else ""
    early = "" if answer.stop == "finished" else f" It ended early: {answer.stop}."
    print_status(
        f"{pluralize(paid.calls, 'model call')}, {paid.tokens + paid.estimated_tokens:,} tokens{spent}.{early}",
        style="dim",
    )
    return 0
