"""The parts of a summed term that read only the synapse's source, such as `tanh(x_pre)`.

Each source works these out once and stores them, so that its synapses need not. The operations and their precision are
those of the synapse's own code, so this changes no bit.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from ... import plan
from ...algebra.expr import Expr, substitute, symbol, symbols, walk
from ...algebra.linear import constant_nodes
from ...base.arrays import BOOL
from ...base.state_names import source_term_of
from ...network.population import Cells
from ...network.projection import End, Projection
from ...network.synapses import SynapseValues
from ..values.fields import Field
from .binder import Binder

#: With fewer synapses for each neuron of the sources' population, storing a term does not repay.
_FEWEST_SYNAPSES = 4


class SourceTerm(NamedTuple):
    """An expression in the synapse's names, and for each of those the source's own name."""

    expr: Expr
    reads: Mapping[str, str]

    def value(self, where: Callable[[str], Field | plan.Link], binder: Binder, state: Mapping[str, Expr]) -> Expr:
        """`where` gives each of the source's values as its edges find it: a constant, or the name of some `state`."""
        current = {
            ("source term", key): state[found.state_name]
            if isinstance(found := where(name), plan.Link)
            else binder.remembered(("source term", name), partial(binder.read, found, binder.real))
            for key, name in self.reads.items()
        }
        # The source may have a parameter whose name is one of the synapse's.
        return binder.bind(substitute(self.expr, {name[1]: symbol(name) for name in current}), current)

    def sampling(self, where: Callable[[str], Field | plan.Link], binder: Binder, size: int) -> plan.PopulationPlan:
        """Code that only evaluates it, on the stored state."""
        links = (found for name in self.reads.values() if isinstance(found := where(name), plan.Link))
        state = {link.state_name: plan.state(k, binder.real) for k, link in enumerate(links)}
        samples, tables = (self.value(where, binder, state),), tuple(binder.tables)
        code = plan.Code(state=(binder.real,) * len(state), tables=tuple(x.dtype for x in tables), samples=samples)
        return plan.PopulationPlan("", size, code, tuple(state), tables, 0)


def source_terms(projection: Projection) -> dict[str, SourceTerm]:
    """The largest such parts of what it sums in its targets, by the names under which the sources store them."""
    values, sources = projection.state, projection.pre.population
    if not isinstance(values, SynapseValues) or (values.delays_signals and projection.may_be_delayed):
        return {}
    if not isinstance(sources, Cells) or 0 < projection.expected_count < _FEWEST_SYNAPSES * sources.size:
        return {}
    of_source = {key: read.name for key, read in projection.reads.items() if read.end == End.PRE}
    found: list[Expr] = []
    for output in (x.variable for x in projection.outputs if x.is_summed and x.variable.end == End.POST):
        term = values.model.summed[End.POST.key(output.name)]
        parts = {x for x in constant_nodes(term, of_source.__contains__) if x.args and x.type != BOOL and symbols(x)}
        found += [x for x in walk([term], parts) if x in parts]
    return {
        source_term_of(projection.name, k): SourceTerm(expr, {key: of_source[key] for key in symbols(expr)})
        for k, expr in enumerate(dict.fromkeys(found))
    }
