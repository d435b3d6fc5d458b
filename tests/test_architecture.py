"""Imports run one way."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def importers(module):
    found = set()
    for path in [*ROOT.glob("agent/**/*.py"), *ROOT.glob("eval/**/*.py")]:
        text = path.read_text("utf-8")
        for node in ast.walk(ast.parse(text)) if module in text else ():
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            if any(f"{name}.".startswith(f"{module}.") for name in names):
                found.add(path.relative_to(ROOT).as_posix())
    return found


@pytest.mark.parametrize(
    ("module", "home"),
    [
        ("leadline.eval", "eval/"),
        ("leadline.eval.cli", ("eval/cli/", "eval/web/")),
        ("hydra", "eval/cli/composing/"),
        ("mlflow", "eval/tracking/"),
        ("openai", "agent/model/endpoint.py"),
    ],
)
def test_a_module_is_imported_only_where_it_belongs(module, home):
    found = importers(module)
    assert found
    assert [path for path in found if not path.startswith(home)] == []
