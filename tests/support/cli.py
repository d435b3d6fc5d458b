"""Calls the command line as a user would, in this process for speed or in another to kill it."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

LEADLINE = [sys.executable, "-m", "leadline.eval.cli.main"]


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def rows(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def save(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def write_rows(path, values):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values), "utf-8")
    return path


def on(server, *overrides):
    """Overrides for a quick run on the loopback model, with no judge model and no MLflow."""
    model = ["model=api", f"model.base_url={server.url}", "model.name=scripted"]
    return [*model, "judge=lexical", "tracking.enabled=false", *overrides]
