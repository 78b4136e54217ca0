"""Describes what a simulation runs, where and how."""

from dataclasses import dataclass

from ..backends.engine import Engine
from ..base.memory import size_text


@dataclass(frozen=True, repr=False)
class Summary:
    """What a simulation runs, where and how, as `Simulation.summary` returns it.

    Attributes
    ----------
    network : str
        The numbers of neurons, synapses and realizations, in words.
    device, schedule : str
        As those of the `Simulation`.
    layout : str
        How the schedule spreads the work over the device, in words.
    memory : dict[str, int]
        Bytes on the device, by buffer.
    """

    network: str
    device: str
    schedule: str
    layout: str
    memory: dict[str, int]

    def __repr__(self) -> str:
        lines = [f"network   {self.network}", f"device    {self.device}", f"schedule  {self.schedule}: {self.layout}"]
        if self.memory:
            lines.append(f"memory    {size_text(sum(self.memory.values()))}")
            lines += [f"  {size_text(size):>10}  {name}" for name, size in self.memory.items() if size]
        return "\n".join(lines)


def summary_of(engine: Engine, divisions: int) -> Summary:
    plan = engine.plan
    kinds = {population.code for population in plan.populations if not population.code.is_idle}
    synapses = (
        f"{plan.static_synapses + plan.plastic_synapses:,} event-driven synapses"
        + f" ({plan.plastic_synapses:,} plastic)" * bool(plan.plastic)
    )
    network = (
        f"{plan.elements:,} neurons and junctions of {len(kinds)} kind(s), {synapses}, "
        f"{len(plan.realizations):,} realization(s){f' in one of {divisions} divisions' * (divisions > 1)}, {plan.real}"
    )
    return Summary(network, engine.device_name, engine.schedule, *engine.details())
