"""The API reference: a page for each topic, which Sphinx fills from the docstrings."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from pprint import pformat
from textwrap import indent
from types import ModuleType

from sphinx.pycode import ModuleAnalyzer

import spikenet as sn
from spikenet import units
from spikenet.network.wiring import Wiring
from spikenet.values import aliases, plain_aliases
from spikenet.values.distributions import Distribution

from .pages import toctree


def _kinds_of(base: type) -> list[str]:
    return [name for name in sn.__all__ if isinstance(thing := getattr(sn, name), type) and issubclass(thing, base)]


#: Names under `spikenet`. The longer ones are classes that calls return, and that users do not make themselves.
TOPICS = {
    "Networks": [
        "Network",
        "network.population.Selection",
        "network.projection.Projection",
        "network.tissue.Tissue",
        "network.tissue.Region",
    ],
    "Model classes": ["Neuron", "Synapse", "Junction", "load_cell"],
    "Wiring rules": _kinds_of(Wiring),
    "Values and sweeps": [*_kinds_of(Distribution), "Sampled", "PerRealization", "Grid"],
    "Simulations": [
        "Simulation",
        "verify",
        "network.connections.Connections",
        "running.summary.Summary",
        "verification.Verdict",
    ],
    "Results": [
        "Result",
        "recordings.records.Spikes",
        "recordings.records.Trace",
        "recordings.records.Counts",
        "recordings.records.Beats",
        "recordings.failures.Failure",
        "tissue.pacing.Restitution",
        "tissue.tips.Tips",
        "tissue.pictures.Movie",
    ],
    "Errors and warnings": [name for name in sn.__all__ if name.endswith(("Error", "Warning"))],
}
MODULES = [name for name in sn.__all__ if isinstance(getattr(sn, name), ModuleType)]


def _entry(name: str) -> str:
    thing = resolve_name(f"spikenet.{name}")
    if not inspect.isclass(thing):
        return f".. autofunction:: spikenet.{name}\n"
    if issubclass(thing, Exception):
        return f".. autoexception:: spikenet.{name}\n   :show-inheritance:\n"
    is_only_returned = name.rpartition(".")[0] not in (
        "",
        *MODULES,
    )  # Its constructor's parameters are of no use, then.
    return f".. autoclass:: spikenet.{name}{'()' * is_only_returned}\n   :members:\n   :inherited-members:\n"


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


def _constant(name: str, value: object) -> str:
    """Its value, since autodoc would show the docstring of its type."""
    shown = re.sub(r"<Quantity\((.+?), '(.+?)'\)>", r"\1 * \2", pformat(value, width=120)).replace("* 1 /", "/")
    return f".. data:: spikenet.{name}\n\n   .. code-block:: python\n\n{indent(shown, ' ' * 6)}\n"


def _module(name: str) -> str:
    module = getattr(sn, name)
    if module is units:
        body = [_unit_table()]
    else:
        members = {f"{name}.{member}": getattr(module, member) for member in module.__all__}
        body = [_entries([path for path, member in members.items() if callable(member)])]
        body += [_constant(path, member) for path, member in members.items() if not callable(member)]
    return "\n".join([f".. automodule:: spikenet.{name}\n.. currentmodule:: None\n", *body])


def _aliases() -> str:
    """Each with its docstring alone. Autodoc would add the whole union of types that the name is there to spare."""
    plain, others = (ModuleAnalyzer.for_module(x.__name__).find_attr_docs() for x in (plain_aliases, aliases))
    docstrings = plain | others
    entries = [f".. data:: {name}\n\n" + indent("\n".join(lines), "   ") for (_, name), lines in docstrings.items()]
    return "\n".join([f".. automodule:: {aliases.__name__}\n", *entries])


def write(sources: Path) -> None:
    listed = {*MODULES, "__version__"}.union(*TOPICS.values())
    if missing := sorted(set(sn.__all__) - listed):
        raise SystemExit(f"The API reference lacks {', '.join(missing)}: add to TOPICS in {__file__}")
    bodies = {title: _entries(names) for title, names in TOPICS.items()}
    bodies["Kinds of parameters"] = _aliases()
    bodies |= {f"spikenet.{name}": _module(name) for name in MODULES}
    (sources / "api").mkdir()
    pages = {title: "api/" + title.removeprefix("spikenet.").lower().replace(" ", "-") for title in bodies}
    for title, body in bodies.items():
        (sources / f"{pages[title]}.rst").write_text(f"{title}\n{'=' * len(title)}\n\n{body}", encoding="utf-8")
    (sources / "api.md").write_text(
        "# API reference\n\n```{eval-rst}\n.. automodule:: spikenet\n```\n" + toctree(pages.values(), maxdepth="1"),
        encoding="utf-8",
    )
