"""How large a network will be, from its description alone."""

from ...base.errors import CapacityError, InputError
from ...base.memory import require_memory
from ...network.network import Network
from ...network.population import Cells
from ...values.distributions import Distribution
from ..context import BuildContext
from ..wiring.rules import expected_count


def expected_draws(network: Network, realizations: int) -> float:
    drawn = sum(
        each.size
        for each in network.populations.values()
        for value in each.values.values()
        if isinstance(value, Distribution)
    )
    synapses = (expected_count(each) * (1 if each.shared else realizations) for each in network.projections.values())
    return drawn * realizations + sum(synapses)


def require_room(network: Network, context: BuildContext) -> None:
    populations = network.populations.values()
    if not populations:
        raise InputError("the network has no populations")
    if (neurons := sum(each.size for each in populations)) > 2**30:
        raise CapacityError(f"the network has {neurons:,} neurons; the limit is 2**30")
    variables = sum(p.size * (len(p.model.changing) if isinstance(p, Cells) else 1) for p in populations)
    copies, projections = len(context.realizations), network.projections.values()
    counts = {each: expected_count(each) * (copies if each.is_separate else 1) for each in projections}
    learning = sum(counts.pop(each) for each in network.plastic.values())
    require_memory(learning * 64, f"wiring {learning:,.0f} plastic synapses")
    if drawer := context.drawer_for(sum(counts.values())):  # before the time is spent to survey them
        size = sum(count * (8 if each.varies else 2) for each, count in counts.items())
        drawer.require_room(size, f"this network, with {sum(counts.values()):,.0f} synapses,")
    require_memory(variables * copies * 16, f"the state of {neurons:,} neurons in {copies:,} realizations")
