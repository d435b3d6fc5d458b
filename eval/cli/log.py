"""leadline log"""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leadline.agent.errors import InputError
from leadline.eval.cli.overrides import add_overrides, parse_changes
from leadline.eval.cli.terminal import add_json_flag, show, show_json
from leadline.eval.tracking.backfill import log_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="the folder of a run or sweep")
    add_overrides(parser, "tracking.uri=http://localhost:5000 tracking.traces=100")
    add_json_flag(parser)


def main(arguments: argparse.Namespace) -> int:
    link = log_folder(arguments.path, tracking_changes(arguments.overrides))
    if arguments.json:
        show_json(link.model_dump(exclude={"seal"}))
    else:
        show(f"Logged. To see it: {link.url or f'mlflow ui --backend-store-uri {shlex.quote(link.uri)}'}")
    return 0


def tracking_changes(overrides: Sequence[str]) -> dict[str, Any]:
    changes = parse_changes(overrides)
    tracking = changes.pop("tracking", {})
    if changes or not isinstance(tracking, dict):
        raise InputError("This command takes only tracking.uri, tracking.experiment and tracking.traces.")
    return tracking
