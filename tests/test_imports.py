"""What `import spikenet` loads, and that no import gets round the layers which `lint-imports` checks."""

import ast
from pathlib import Path

from variants import python

import spikenet as sn


def is_own(node):
    if isinstance(node, ast.ImportFrom):
        return node.level > 0 or node.module.partition(".")[0] == "spikenet"
    return isinstance(node, ast.Import) and any(alias.name.partition(".")[0] == "spikenet" for alias in node.names)


def hidden_imports(source):
    """The lines that import spikenet from within a function, a class or a condition."""
    tree = ast.parse(source)
    return sorted(node.lineno for node in ast.walk(tree) if is_own(node) and node not in tree.body)


def test_own_modules_are_imported_only_at_the_top():
    paths = list(Path(sn.__file__).parent.rglob("*.py"))
    assert paths and not {path: lines for path in paths if (lines := hidden_imports(path.read_text("utf-8")))}


def test_hidden_imports_are_found():
    source = "from . import a\nif TYPE_CHECKING:\n from .b import c\ndef f():\n import h5py\n import spikenet.io"
    assert hidden_imports(source) == [3, 6]


def test_importing_loads_no_slow_or_optional_library():
    loaded = set(python("import sys, spikenet.cli; print(*sys.modules)").stdout.split())
    slow = {"IPython", "distributed", "h5py", "matplotlib", "neo", "pandas", "pynwb", "pyopencl", "tqdm", "xarray"}
    assert "spikenet.backends.opencl" in loaded and not slow & loaded


def test_importing_leaves_the_collector_on():
    assert python("import gc, spikenet; print(gc.isenabled())").stdout.split() == ["True"]
