"""Translates summed variables."""

from typing import Any

from .blocks import Block, block_for, converted
from .code import Code, Reference
from .pathways import ends_of
from .program import Program
from .writes import summed_into


def add_summed(program: Program, runner: Any, code: Code, period: int) -> None:
    synapses, variable, total = runner.group, runner.target_var, "0"
    target = program.selection(runner.target)
    if len(synapses):
        block = block_for(program, program.selection(synapses), code, period)
        for statement in code.statements:
            block.run(statement)
        term = block.hidden("_term", block.name("_synaptic_var"))
        block.close()
        source, indices = program.population(synapses), runner.template_kwds["_index_var"]
        total = summed_into(program, source, term, program.population(runner.target), ends_of(indices))
        program.phases.place([(source, term)])
    block = Block(program, target, code, period)
    block.current[Reference(variable, () if target.positions is None else (target.positions,))] = converted(
        total, variable.dtype
    )
    block.close()
