"""How large a network will be, from its description alone."""

from ...base.errors import CapacityError, InputError
from ...base.memory import require_memory
from ...network.network import Network
from ...network.population import Cells
from ...values.distributions import Distribution


def expected_draws(network: Network, realizations: int) -> float:
    """About how many random numbers it takes to build."""
    populations = network.populations.values()
    drawn = sum(x.size for x in populations for value in x.values.values() if isinstance(value, Distribution))
    synapses = (
        x.expected_count * (realizations if x.differs_by_realization else 1) for x in network.projections.values()
    )
    return drawn * realizations + sum(synapses)


def lowered_bytes(network: Network, realizations: int) -> float:
    """A generous guess at the memory that it takes once it is lowered, apart from its tables."""
    neurons = sum(population.size for population in network.populations.values())
    edges = sum(projection.expected_count for projection in network.edges.values())
    return 2**20 + 64 * (neurons + edges) * realizations  # The first is for its expressions.


def require_capacity(network: Network, realizations: int) -> None:
    """Refuses at once what the host cannot hold. Static synapses are for the back end to judge."""
    populations = network.populations.values()
    if not populations:
        raise InputError("the network has no populations")
    if (neurons := sum(population.size for population in populations)) > 2**30:
        raise CapacityError(f"the network has {neurons:,} neurons; the limit is 2**30")
    plastic = sum(
        x.expected_count * (realizations if x.is_separate or x.has_own_edges else 1) for x in network.plastic.values()
    )
    require_memory(plastic * 64, f"wiring {plastic:,.0f} plastic synapses")
    variables = sum(p.size * (len(p.model.changing) if isinstance(p, Cells) else 1) for p in populations)
    require_memory(variables * realizations * 16, f"the state of {neurons:,} neurons in {realizations:,} realizations")
