"""Every public call says what it is and what it takes, and its examples run."""

import doctest
import inspect
import pydoc
import re
from functools import cached_property

import numpy as np
import pytest
from matplotlib import pyplot

import spikenet as sn
from spikenet.network.connections import Connections
from spikenet.network.population import Cells
from spikenet.network.projection import Projection
from spikenet.recordings.records import Counts, Spikes, Trace
from spikenet.running.summary import Summary
from spikenet.tissue.pictures import Movie
from spikenet.verification import Verdict

#: Users get these from a call, and never make one.
RETURNED = (Connections, Counts, Movie, Spikes, Summary, Trace, Verdict, sn.analysis.Course, sn.analysis.Spectrum)
DESCRIPTIONS = (sn.Network, sn.Neuron, sn.Synapse, sn.Junction, sn.FixedInDegree, Cells, Projection)
UNITS = {name: getattr(sn.units, name) for name in ("Hz", "ms", "mV", "nA", "nS", "pA", "um")}


def members(name, thing):
    yield name, thing
    if inspect.ismodule(thing):
        for each in getattr(thing, "__all__", ()):
            if callable(member := getattr(thing, each)) or inspect.ismodule(member):
                yield from members(f"{name}.{each}", member)
    elif inspect.isclass(thing):
        own = {each for base in thing.__mro__ if base.__module__.startswith("spikenet") for each in vars(base)}
        for each in sorted(own.intersection(dir(thing)) - set(dir(dict) if issubclass(thing, dict) else ())):
            member = getattr(thing, each)
            if each[0] != "_" and (inspect.isroutine(member) or isinstance(member, property | cached_property)):
                yield f"{name}.{each}", member


PUBLIC = dict(members("sn", sn)) | {name: x for each in RETURNED for name, x in members(each.__name__, each)}
EXAMPLES = [name for name, thing in PUBLIC.items() if ">>>" in (thing.__doc__ or "")]


def section(thing, title):
    """The unindented lines under a heading."""
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(thing), re.MULTILINE | re.DOTALL)
    return re.findall(r"^(\S.*)\n    \S", found[1], re.MULTILINE) if found else []


def parameters(thing):
    if inspect.isclass(thing):
        is_made_by_users = thing not in (*RETURNED, sn.Result) and inspect.isfunction(thing.__init__)
        return parameters(thing.__init__) if is_made_by_users else set()
    is_call = inspect.isfunction(thing) or inspect.ismethod(thing)
    return set(inspect.signature(thing).parameters) - {"self"} if is_call else set()


def faults(thing):
    # A method may inherit its docstring, but a class may not. A dataclass without one is given its signature.
    text = thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)
    if not (text or "").partition("\n")[0].endswith("."):
        return ["no docstring that begins with a sentence"]
    listed = {name.strip("* ") for line in section(thing, "Parameters") for name in line.split(" : ")[0].split(",")}
    found = [f"{name} is not documented" for name in sorted(parameters(thing) - listed)]
    found += [f"{name} is no parameter" for name in sorted(listed - parameters(thing))]
    if getattr(thing, "__annotations__", {}).get("return") not in (None, "None") and not section(thing, "Returns"):
        found.append("what it returns is not documented")
    return found


def test_every_public_call_is_documented():
    assert {"sn.Network.record", "sn.Result.load", "sn.Simulation.t", "sn.plot.raster", "Trace.unit"} <= set(PUBLIC)
    assert not {name: found for name, thing in PUBLIC.items() if (found := faults(thing))}


def test_gaps_in_a_docstring_are_found():
    def scale(value, factor) -> float:
        """Scale a value.

        Parameters
        ----------
        value, offset : float
            Numbers.
        """

    assert faults(lambda: None) == ["no docstring that begins with a sentence"]
    assert faults(scale) == ["factor is not documented", "offset is no parameter", "what it returns is not documented"]


@pytest.mark.parametrize("name", sorted(set(sn.models.__all__) - {"Poisson"}))
def test_a_model_lists_its_true_defaults(name):
    model = getattr(sn.models, name)
    lines = (line.split(" : Parameter, default ") for line in section(model, "Other Parameters"))
    listed = {each: sn.units.registry.Quantity(default) for each, default in lines}
    assert listed == model().definition["parameters"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_gives_what_it_shows(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for call in (sn.Simulation.__init__, sn.Simulation.load):
        monkeypatch.setitem(inspect.unwrap(call).__kwdefaults__, "device", "reference")
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {"np": np, "sn": sn, **UNITS}, name, None, 0)
    report = []
    outcome = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    pyplot.close("all")
    assert outcome.attempted and not outcome.failed, "".join(report)


def test_help_shows_parameters_and_no_internals():
    assert list(inspect.signature(sn.Uniform).parameters) == ["low", "high"]
    assert not inspect.signature(sn.AllToAll).parameters.keys() & {"arguments", "keywords", "args", "kwargs"}
    for thing in (sn.Result, sn.Simulation, sn.Normal, sn.PerRealization, sn.Grid, Trace, *DESCRIPTIONS):
        shown = pydoc.render_doc(thing, renderer=pydoc.plaintext)
        assert not re.search(
            r"\b(draw\(|taken\(|unit_object|noun\b|known_name|resolved\(|listed_count|registers)|:meta private:", shown
        ), thing
