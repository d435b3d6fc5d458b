"""leadline doctor"""

import argparse

from leadline.eval import api
from leadline.eval.cli.overrides import add_overrides, build_settings
from leadline.eval.cli.terminal import add_json_flag, show, show_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser, "model=openai search=tavily")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    checks = api.doctor(build_settings(arguments.overrides))
    healthy = all(check.ok for check in checks)
    if arguments.json:
        show_json({"ok": healthy, "checks": checks})
    else:
        show(*(f"{'ok  ' if check.ok else 'FAIL'} {check.name}: {check.detail}" for check in checks))
    return 0 if healthy else 1
