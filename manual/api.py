"""The API reference: a page for each topic, which Sphinx fills from the docstrings."""

import inspect
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

import spikenet as sn
from spikenet import units

from .pages import toctree

#: Names under `spikenet`. The longer ones are classes that calls return, and that users do not make themselves.
TOPICS = {
    "Networks": [
        "Network",
        "network.population.Selection",
        "network.projection.Projection",
        "network.plastic.PlasticProjection",
    ],
    "Model classes": ["Neuron", "Synapse", "Junction"],
    "Wiring rules": [
        "AllToAll",
        "OneToOne",
        "FixedProbability",
        "FixedInDegree",
        "FixedOutDegree",
        "FixedTotal",
        "ByDistance",
        "Edges",
        "Lattice",
    ],
    "Values and sweeps": ["Uniform", "Normal", "TruncatedNormal", "LogNormal", "Sampled", "PerRealization", "Grid"],
    "Simulations": [
        "Simulation",
        "verify",
        "network.projection.Connections",
        "running.summary.Summary",
        "running.verify.Verdict",
    ],
    "Results": [
        "Result",
        "results.records.Spikes",
        "results.records.Trace",
        "results.records.Counts",
        "tissue.pictures.Movie",
    ],
    "Errors and warnings": [name for name in sn.__all__ if name.endswith(("Error", "Warning"))],
}
MODULES = [name for name in sn.__all__ if isinstance(getattr(sn, name), ModuleType)]


def _entry(name: str) -> str:
    thing = resolve_name(f"spikenet.{name}")
    if not inspect.isclass(thing):
        return f".. auto{'function' if inspect.isfunction(thing) else 'data'}:: spikenet.{name}\n"
    if issubclass(thing, Exception):
        return f".. autoexception:: spikenet.{name}\n   :show-inheritance:\n"
    return f".. autoclass:: spikenet.{name}\n   :members:\n   :inherited-members: tuple\n"


def _entries(names: list[str]) -> str:
    """A table of the names with their first sentences, then each in full."""
    table = "".join(f"   ~spikenet.{name}\n" for name in names)
    return "\n".join([f".. autosummary::\n   :signatures: none\n\n{table}", *map(_entry, names)])


def _unit_table() -> str:
    names: dict[object, list[str]] = {}
    for name, unit in vars(units).items():
        if isinstance(unit, units.registry.Unit):
            names.setdefault(unit.dimensionality, []).append(f"``{name}``")
    return "".join(f"- {', '.join(alike)}\n" for alike in names.values())


def _module(name: str) -> str:
    module = getattr(sn, name)
    body = _unit_table() if module is units else _entries([f"{name}.{member}" for member in module.__all__])
    return f".. automodule:: spikenet.{name}\n.. currentmodule:: None\n\n{body}"


def write(sources: Path) -> None:
    listed = {*MODULES, "__version__"}.union(*TOPICS.values())
    if missing := sorted(set(sn.__all__) - listed):
        raise SystemExit(f"The API reference lacks {', '.join(missing)}: add to TOPICS in {__file__}")
    bodies = {title: _entries(names) for title, names in TOPICS.items()}
    bodies |= {f"spikenet.{name}": _module(name) for name in MODULES}
    (sources / "api").mkdir()
    pages = {title: "api/" + title.removeprefix("spikenet.").lower().replace(" ", "-") for title in bodies}
    for title, body in bodies.items():
        (sources / f"{pages[title]}.rst").write_text(f"{title}\n{'=' * len(title)}\n\n{body}", encoding="utf-8")
    (sources / "api.md").write_text(
        "# API reference\n\n```{eval-rst}\n.. automodule:: spikenet\n```\n" + toctree(pages.values(), maxdepth="1"),
        encoding="utf-8",
    )
