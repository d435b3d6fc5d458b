"""leadline prompts"""

import argparse
import shlex
from pathlib import Path

from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.agent.methods.templates import check_name
from leadline.agent.prompts import PROMPTS, SUFFIX
from leadline.eval.cli.terminal import print_status, show_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="such as writer/system; without any, all")
    parser.add_argument("--to", type=Path, metavar="DIR", help="copy them there; an existing file is kept")


def main(arguments: argparse.Namespace) -> int:
    files = [name.removesuffix(SUFFIX) + SUFFIX for name in arguments.names]
    for file in files:
        check_name(file)
    if arguments.to:
        _copy(files or list(PROMPTS.templates), arguments.to.expanduser())
    else:
        show_text("\n".join([PROMPTS.templates[file] for file in files] or PROMPTS.templates).rstrip())
    return 0


def _copy(files: list[str], folder: Path) -> None:
    try:
        new = [file for file in files if not (folder / file).exists()]
        for file in new:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(PROMPTS.templates[file], "utf-8")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be written: {error.strerror}.") from None
    kept = f", and kept {len(files) - len(new)} already there" if len(new) < len(files) else ""
    setting = shlex.quote(f"prompts.path={folder}")
    print_status(f"Copied {pluralize(len(new), 'template')}{kept}. To use them: leadline run {setting}")
