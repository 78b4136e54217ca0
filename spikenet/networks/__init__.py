"""Published networks. Each module has a `build(...)` that returns a Network: `from spikenet.networks import coba`."""

from pathlib import Path

# A wheel holds the modules in this folder. A checkout has them in networks/, beside pyproject.toml.
_checkout = Path(__file__).parents[2]
if (_checkout / "pyproject.toml").exists():
    __path__.append(str(_checkout / "networks"))
