"""Translates summed variables."""

from typing import Any, NamedTuple

from ..equations.synapse import Synapse
from ..network.network import Network
from ..network.wiring import Edges
from .blocks import Block, block_for, converted
from .code import Code, Reference, is_time
from .event_driven import EventDriven
from .expressions import built_in_name, is_random
from .parts import Elements, Population, Selection
from .pathways import ends_of
from .program import Program, whole_group
from .writes import summed_into


class Ends(NamedTuple):
    """The changing arrays that a term reads, each at one end of a synapse."""

    sources: list[Reference]
    targets: list[Reference]


def ends_read(program: Program, runner: Any) -> Ends | None:
    """None unless each target can work out its terms from itself and from one other element for each."""
    code, ends = runner.codeobj, Ends([], [])
    if not all(built_in_name(x) and not is_random(x) for x in code.functions):
        return None
    at_target = whole_group(runner.target).name, (runner.template_kwds["_index_var"],)
    for each in code.references(code.named):
        if is_time(each.variable):
            return None
        if each.variable in program.changing:
            (ends.targets if (each.variable.owner.name, each.indices) == at_target else ends.sources).append(each)
    return ends if len({(x.variable.owner.name, x.indices, x.is_scalar) for x in ends.sources}) == 1 else None


class _Edges(Elements):
    """Graded synapses, which have only constants."""

    taken = EventDriven.taken


class _TermBlock(Block):
    """Its temporaries are formulas of the graded synapses."""

    ends: Ends

    def keep(self, text: str, wish: str = "part") -> str:
        return self.part.define(f"_{wish}", f"= 1 * {text} : 1")

    def foreign(self, reference: Reference) -> str:
        name = self.program.population(reference.variable.owner).variable(reference.variable)
        return f"{name}_{'post' if reference in self.ends.targets else 'pre'}"


def _summed_by_targets(program: Program, runner: Any, ends: Ends, target: Population, period: int) -> str:
    """The synapses then need no step of their own for it, nor any element if they have no state."""
    code, edges = runner.codeobj, _Edges("", len(runner.group), program.phases)
    block = _TermBlock(program, Selection(edges), code, period, [x.variable for x in (*ends.sources, *ends.targets)])
    block.ends = ends
    for statement in code.statements:
        block.run(statement)
    total, source = target.define("_sum"), program.population(ends.sources[0].variable.owner)
    equations = f"{edges.equations()}\n{total}_post = {block.name('_synaptic_var')} : 1 (summed)"

    def declare(network: Network, name: str, pre: Any, post: Any, **values: Any) -> None:
        model = Synapse(equations, dict.fromkeys(edges.parameters, 0.0), checked=False, rearrange=True)
        network.connect(source.name, target.name, total, Edges(pre, post), synapse=model, name=name, **values)

    entries = block.selection.entries(ends.sources[0])
    pre = entries._replace(compute=lambda: source.elements_of(entries.compute()))
    values = edges.values | {"pre": pre, "post": ends_of(runner.template_kwds["_index_var"])}
    program.declare("sum", (source.name, target.name, equations), values, declare)
    return total


def _summed_by_synapses(program: Program, runner: Any, target: Population, period: int) -> str:
    block = block_for(program, program.selection(runner.group), runner.codeobj, period)
    for statement in block.code.statements:
        block.run(statement)
    term, source = block.hidden("_term", block.name("_synaptic_var")), program.population(runner.group)
    block.close()
    program.phases.place([(source, term)])
    return summed_into(program, source, term, target, ends_of(runner.template_kwds["_index_var"]))


def add_summed(program: Program, runner: Any, code: Code, period: int) -> None:
    variable, target, population = (
        runner.target_var,
        program.selection(runner.target),
        program.population(runner.target),
    )
    if not len(runner.group):
        total = "0"
    elif ends := ends_read(program, runner):
        total = _summed_by_targets(program, runner, ends, population, period)
    else:
        total = _summed_by_synapses(program, runner, population, period)
    block = Block(program, target, code, period)
    block.current[Reference(variable, () if target.positions is None else (target.positions,))] = converted(
        total, variable.dtype
    )
    block.close()
