"""Imports run one way: from descriptions, through lowering, to the Plan, which is all that a back end sees."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import spikenet

ROOT = Path(spikenet.__file__).parent
BASE = {"algebra", "recipes", "errors", "memory", "frozen", "levels", "version"}
DESCRIPTIONS = BASE | {"units", "quantities", "clock", "values", "equations", "markup"}
ALLOWED = {
    "algebra": {"algebra"},
    "recipes": {"algebra"},
    "plan": {"algebra", "recipes", "levels", "plan"},
    "equations": DESCRIPTIONS,
    "models": DESCRIPTIONS | {"models"},
    "junctions": DESCRIPTIONS | {"models", "junctions"},
    "synapses": DESCRIPTIONS,
    "network": DESCRIPTIONS | {"network"},
    "lowering": DESCRIPTIONS | {"network", "lowering", "plan"},
    "backends": BASE | {"plan", "backends"},
}


def imports(part):
    files = [*(ROOT / part).rglob("*.py"), *ROOT.glob(f"{part}.py")]
    assert files
    for file in files:
        package = ".".join(file.relative_to(ROOT.parent).parts[:-1])
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}".removeprefix("spikenet.") for alias in node.names)


@pytest.mark.parametrize("part", ALLOWED)
def test_imports_go_one_way(part):
    assert {name.split(".")[0] for name in imports(part)} <= ALLOWED[part]


@pytest.mark.parametrize(("one", "other"), [("reference", "opencl"), ("opencl", "reference")])
def test_back_ends_do_not_import_each_other(one, other):
    assert not [name for name in imports(f"backends/{one}") if name.startswith(f"backends.{other}")]
