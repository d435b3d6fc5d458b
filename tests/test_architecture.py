"""Imports run one way."""

import ast
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@cache
def imports():
    """Every file's imports in full, also those inside functions and those made only for types."""
    found = {}
    for path in [*ROOT.glob("agent/**/*.py"), *ROOT.glob("eval/**/*.py")]:
        names = found[path.relative_to(ROOT).as_posix()] = []
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                names += [f"{node.module}.{alias.name}" for alias in node.names]
    return found


def importers(module):
    return [path for path, names in imports().items() if any(f"{n}.".startswith(f"{module}.") for n in names)]


def test_no_packages_import_each_other_in_a_circle():
    """A package is a folder or a lone module directly under agent/ or eval/."""
    graph = TopologicalSorter()
    for path, names in imports().items():
        package = ".".join(path.removesuffix(".py").split("/")[:2])
        used = {".".join(name.split(".")[1:3]) for name in names if name.startswith("leadline.")}
        graph.add(package, *used - {package})
    order = list(graph.static_order())  # a CycleError names the circle
    assert order.index("agent.runtime") < order.index("eval.runs") < order.index("eval.cli")


@pytest.mark.parametrize(
    ("module", "home"),
    [
        ("leadline.eval", "eval/"),
        ("leadline.eval.cli", ("eval/cli/", "eval/web/")),
        ("hydra", "eval/cli/compose/"),
        ("mlflow", "eval/tracking/"),
        ("openai", "agent/model/endpoint.py"),
    ],
)
def test_a_module_is_imported_only_where_it_belongs(module, home):
    found = importers(module)
    assert found
    assert [path for path in found if not path.startswith(home)] == []
