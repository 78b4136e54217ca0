"""PyNN's procedural interface."""

from typing import Any

from pyNN import common
from pyNN.connectors import FixedProbabilityConnector
from pyNN.standardmodels import StandardCellType

from . import cells, simulator, sources
from .populations import Population
from .projections import Projection
from .synapses import StaticSynapse

create = common.build_create(Population)
connect = common.build_connect(Projection, FixedProbabilityConnector, StaticSynapse)
record = common.build_record(simulator)
set = common.set


def record_v(source: Any, filename: str) -> None:
    """Record the voltage of some cells to a file."""
    record(["v"], source, filename)


def record_gsyn(source: Any, filename: str) -> None:
    """Record the synaptic conductances of some cells to a file."""
    record(["gsyn_exc", "gsyn_inh"], source, filename)


def list_standard_models() -> list[str]:
    """Return the names of the standard cell types and spike sources that spikenet runs."""
    found = (vars(cells) | vars(sources)).items()
    return [name for name, thing in found if isinstance(thing, type) and issubclass(thing, StandardCellType)]
