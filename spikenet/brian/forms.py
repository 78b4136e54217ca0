"""Chooses what each `Synapses` object becomes.

| Its pathways | Form | Cost follows |
| Add a constant of the synapse, times what the target knows | Static synapses | Spikes |
| Change the synapses, which nothing else uses but at a period, and add to the target | A `Synapse` model | Spikes |
| Leave all synapses of a source and delay alike | A population with an element for each such axon | Sources |
| Anything else | A population with an element for each synapse | Synapses |
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from brian2 import SpikeGeneratorGroup

from .code import Code, Reference
from .expressions import built_in_name, is_random
from .program import Program, whole_group


def event_driven_runners(program: Program, runners: Sequence[Any], static: Collection[str]) -> list[list[Any]]:
    """For each `Synapses` object that can have a model: its pathways that are not static, and any code at a period."""
    pathways, periodic, in_use = defaultdict(list), dict[str, list[Any]](), set[str]()
    for position, runner in enumerate(runners):
        code, own = runner.codeobj, None
        if code.template == "synapses" and runner.name not in static:
            pathways[own := runner.synapses.name].append(runner)
            if not _takes_spikes_directly(runner, runners[:position]):
                in_use.add(own)
        elif code.template == "statemonitor" and _records_plain_variables(runner):
            own = runner.source.name
        elif _is_periodic(program, runner) and runner.group.name not in periodic:
            periodic[own := runner.group.name] = [runner]
        elif code.template != "synapses":
            in_use.add((runner.source if code.template == "statemonitor" else runner.group).name)
        used = [each.variable for each in (*code.written, *code.references(code.named))]
        used += [runner.target_var] if code.template == "summed_variable" else []
        in_use |= {each.owner.name for each in used if each in program.changing} - {own}
    found = [(own, periodic.get(name, [])) for name, own in pathways.items() if name not in in_use]
    return [[*own, *regular] for own, regular in found if _fit_a_model(program, own, regular)]


def _is_periodic(program: Program, runner: Any) -> bool:
    if runner.codeobj.template != "stateupdate" or program.clocks.listed(runner.clock) is not None:
        return False
    # Equations that advance on every tick are as fast in a population.
    return program.clocks.period(runner.clock) > 1 or runner is not getattr(runner.group, "state_updater", None)


def _records_plain_variables(monitor: Any) -> bool:
    references = [monitor.codeobj.reference(f"_source_{name}") for name in monitor.record_variables]
    return all(x and x == Reference(x.variable) and x.variable.owner.name == monitor.source.name for x in references)


def _takes_spikes_directly(pathway: Any, earlier: Sequence[Any]) -> bool:
    """Whether the source's own population has sent the pathway's spikes by then, so that it needs no relay."""
    source = whole_group(pathway.source)
    sender = source if isinstance(source, SpikeGeneratorGroup) else getattr(source, "thresholder", {}).get("spike")
    return pathway.event == "spike" and sender is not None and any(each.name == sender.name for each in earlier)


def _fit_a_model(program: Program, pathways: Sequence[Any], periodic: Sequence[Any]) -> bool:
    synapses, kinds = pathways[0].synapses, [each.prepost for each in pathways]
    source, target = whole_group(synapses.source), whole_group(synapses.target)
    if not len(synapses) or kinds not in (["pre"], ["post"], ["pre", "post"]):
        return False
    if any("_synaptic_pre" in each.variables for each in (source, target)):
        return False
    if isinstance(target, SpikeGeneratorGroup) or (isinstance(source, SpikeGeneratorGroup) and "pre" not in kinds):
        return False
    own, of_source = (synapses.name, (), False), (source.name, (synapses.variables["_synaptic_pre"],), False)
    of_target = target.name, (synapses.variables["_synaptic_post"],), False
    readable = [own, of_source, of_target, (source.name, (), True), (target.name, (), True)]

    def place(reference: Reference) -> tuple[Any, ...]:
        return reference.variable.owner.name, reference.indices, reference.is_scalar

    def fits(code: Code, is_pre: bool) -> bool:
        drawn = {name for each in code.statements if each.is_scalar for name in each.names}
        return (
            all(place(x) in readable for x in code.references(code.named) if x.variable in program.changing)
            and all(
                place(x) == own or (is_pre and place(x) == of_target and code.only_adds_to(x)) for x in code.written
            )
            and all(map(built_in_name, code.functions))
            and not any(is_random(code.variables.get(name)) for name in drawn)
        )

    # A model's `on_post` cannot be given back the spikes that were on their way, after a run or an operation.
    queues = [each.queue for each in pathways if each.prepost == "post"]
    if any(len(queue.arrivals()[0]) or (queue.longest and program.stops) for queue in queues):
        return False
    return all(fits(x.codeobj, x.prepost == "pre") for x in pathways) and all(fits(x.codeobj, False) for x in periodic)
