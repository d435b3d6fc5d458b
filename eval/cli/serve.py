"""leadline serve"""

import argparse
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from leadline.agent.errors import InputError
from leadline.eval.cli.compose.configs import CONFIGS, USER_CONFIGS
from leadline.eval.cli.overrides import add_overrides, build_settings
from leadline.eval.cli.terminal import print_status, show_text
from leadline.eval.runs.launch import RUNS
from leadline.eval.runs.run import Cell
from leadline.eval.web.app import Server
from leadline.eval.web.guard import RequestGuard, is_loopback
from leadline.eval.web.labels import LabelFile
from leadline.eval.web.live.choices import Choices
from leadline.eval.web.live.jobs import JobRegistry
from leadline.eval.web.pages import Site
from leadline.eval.web.run_index import RunIndex

_TOKEN = "LEADLINE_TOKEN"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_overrides(parser, "model=openai search.path=docs/, for research that starts in the browser")
    parser.add_argument("--runs", type=Path, default=RUNS, metavar="DIR", help="the folder of runs (runs)")
    parser.add_argument("--port", type=int, default=8765, metavar="N", help="8765, or 0 for any free port")
    parser.add_argument(
        "--host", default="127.0.0.1", help=f"beyond loopback it needs a token: {_TOKEN}, or else a new one"
    )
    parser.add_argument(
        "--labels", type=Path, metavar="FILE", help="where your verdicts go (DIR/labels.jsonl)"
    )
    parser.add_argument(
        "--regressions", type=Path, metavar="SET", help="the regression set (DIR/regressions)"
    )


def main(arguments: argparse.Namespace) -> int:
    given = os.environ.get(_TOKEN, "")
    token = given or ("" if is_loopback(arguments.host) else secrets.token_urlsafe(24))
    server = server_for(arguments, token)
    # Not through `print_status`, which would mask the token.
    show_text(f"{server.url}/?token={f'${_TOKEN}' if given else quote(token)}" if token else server.url)
    print_status(f"Showing the runs in {arguments.runs}. Ctrl-C stops the server.", style="dim")
    with suppress(KeyboardInterrupt):
        server.serve_until_stopped()
    return 0


def server_for(arguments: argparse.Namespace, token: str) -> Server:
    runs = arguments.runs.expanduser()
    if runs.exists() and not runs.is_dir():
        raise InputError(f"{runs} is a file. Give --runs the folder that holds your runs.")
    run_index = RunIndex(runs)
    registry = JobRegistry(run_index, Choices(arguments.overrides, _compose, (CONFIGS, USER_CONFIGS)))
    if problem := registry.setup.problem:
        print_status(f"Research will fail with these settings. {problem}", style="yellow")
    labels = LabelFile((arguments.labels or runs / "labels.jsonl").expanduser())
    site = Site(run_index, registry, labels, (arguments.regressions or runs / "regressions").expanduser())
    return Server(site, RequestGuard(arguments.host, token), arguments.port)


def _compose(overrides: Sequence[str]) -> Cell:
    return Cell(build_settings(overrides), overrides=overrides)
