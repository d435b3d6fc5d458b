"""`leadline`: picks the command, and turns expected errors into a sentence and an exit code."""

import argparse
import atexit
import difflib
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from leadline.agent.errors import LeadlineError

# Each is a module of this package with `add_arguments` and `main`. Only the one that is called is imported.
COMMANDS = {
    "run": "Run an agent over a task set, score it and log it to MLflow",
    "ask": "Research one question and print the report",
    "resume": "Finish an interrupted run or sweep",
    "score": "Score a run again, or any agent's reports",
    "compare": "Compare runs, or the cells of a sweep",
    "gate": "Test a candidate run against a baseline for regressions",
    "promote": "Make a run a baseline",
    "prompts": "List the shipped prompt templates, or copy them to edit",
    "mine": "Turn failures into a task set",
    "calibrate": "Measure a judge against human labels",
    "correct": "Correct a run's citation accuracy with labels on a random sample",
    "export": "Write a run for other tools",
    "log": "Log a run or sweep to MLflow",
    "history": "Plot each metric over commits, from MLflow",
    "serve": "Start the web app",
    "doctor": "Check keys, endpoints, models and search",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    name = _command_in(arguments)
    for variable in ("HF_HUB_DISABLE_TELEMETRY", "MLFLOW_DISABLE_TELEMETRY"):
        os.environ.setdefault(variable, "true")
    gc.set_threshold(50_000, 20)  # at the default, imports and calls in flight are scanned again and again
    atexit.register(gc.freeze)  # or Python searches all that was imported for garbage on its way out
    if name != "gate" and not any(argument.partition("=")[0] == "--against" for argument in arguments):
        return _run_command(name, arguments[1:], failure_code=1)
    try:  # here 1 means a regression, so no failure may exit with it
        return _run_command(name, arguments[1:], failure_code=2)
    except SystemExit as error:  # Rich exits with 1 when its reader has left
        if error.code != 1:
            raise
    except BaseException:
        with suppress(OSError):
            traceback.print_exc()
    return 2


def _run_command(name: str, arguments: Sequence[str], failure_code: int) -> int:
    from leadline.eval.cli import terminal

    terminal.write_utf8()
    terminal.show_warnings()
    try:
        parsed = parse_arguments(name, arguments)
        with terminal.reserve_stdout():
            return int(import_module(f"leadline.eval.cli.{name}").main(parsed))
    except LeadlineError as error:
        terminal.print_status(f"leadline: {error}", style="red")
        return max(error.exit_code, failure_code)
    except KeyboardInterrupt:
        terminal.print_status("Interrupted.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader, such as `head`, has left
    return failure_code


def parse_arguments(name: str, arguments: Sequence[str]) -> argparse.Namespace:
    from leadline.eval.cli.terminal import refuse

    parser = argparse.ArgumentParser(f"leadline {name}", description=f"{COMMANDS[name]}.", allow_abbrev=False)
    parser.error = refuse  # type: ignore[method-assign]
    import_module(f"leadline.eval.cli.{name}").add_arguments(parser)
    parsed, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        option = unknown[0].partition("=")[0]  # what follows may be a key
        hint = ". Settings take no dashes: write KEY=VALUE, such as out=DIR" if "overrides" in parsed else ""
        refuse(
            f"there is no option {option}{hint}"
            if option.startswith("-")
            else f"unexpected argument {option}"
        )
    return parsed


def _command_in(arguments: Sequence[str]) -> str:
    parser = _overview()
    if not arguments:
        parser.exit(2, parser.format_help())
    name = arguments[0]
    if name not in COMMANDS and not name.startswith("-"):
        close = difflib.get_close_matches(name, COMMANDS, 1)
        advice = f"Did you mean {close[0]}?" if close else "See leadline --help."
        parser.exit(2, f"leadline: There is no command {name.partition('=')[0]!r}. {advice}\n")
    return str(parser.parse_args([name]).command)


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "leadline",
        usage="leadline COMMAND [ARGUMENTS]",
        description="A research agent, and the harness that measures it.\n\ncommands:\n"
        + "\n".join(f"  {name:<10} {summary}" for name, summary in COMMANDS.items()),
        epilog="`leadline COMMAND --help` says more. To start: leadline run",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version

        print(version("leadline"))
        parser.exit()


if __name__ == "__main__":
    sys.exit(main())
