"""What is written for a device: its structs, its operations, the blocks of a Plan, and the names in its comments."""

import re
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest
from pyopencl.tools import match_dtype_to_c_struct

import spikenet as sn
from spikenet import plan
from spikenet.algebra.evaluate import Evaluator
from spikenet.algebra.expr import literal, node, symbol
from spikenet.algebra.operations import OPERATIONS, Operation
from spikenet.backends.opencl import structs
from spikenet.backends.opencl.codegen.names import mark, with_names
from spikenet.backends.opencl.codegen.templates import program
from spikenet.backends.opencl.codegen.writer import Writer
from spikenet.backends.opencl.runtime.engine import OpenCL
from spikenet.backends.reference.engine import Reference
from spikenet.base.arrays import F32, U32
from spikenet.units import ms


def run_once(device, declarations, statements, type):
    source = f"{declarations}\n__kernel void once(__global {structs.C_TYPES[type]} *out) {{ {' '.join(statements)} }}"
    out = device.buffer(1024, "a test")
    device.kernel(program({}, source), "once")(device.queue, (1,), (1,), out)
    return device.read(out, 1024 // type.itemsize, type)


def test_the_device_lays_out_each_struct_as_numpy_does(device):
    chosen = [*structs.OF_STEP, *structs.OF_LEARNING, *(structs.OF_WIRING if device.has_doubles else ())]
    expected = {}
    for struct in chosen:
        name = structs.IN_C[struct][0]
        expected[f"sizeof({name})"] = struct.itemsize
        expected |= {f"__builtin_offsetof({name}, {field})": struct.fields[field][1] for field in struct.names}
    statements = [f"out[{k}] = {question};" for k, question in enumerate(expected)]
    found = run_once(device, structs.declarations(chosen), statements, U32)
    assert dict(zip(expected, found.tolist(), strict=False)) == expected


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")
def test_pyopencl_agrees_on_the_structs_whose_fields_differ_in_size(device):
    """It compiles a probe for each, so the others are left to the test above."""
    for struct in (structs.LAUNCH, structs.HISTORY_LAYOUT):
        matched, _ = match_dtype_to_c_struct(device.handle, structs.IN_C[struct][0], struct, device.context)
        assert (matched.itemsize, matched.fields) == (struct.itemsize, struct.fields)


def test_one_entry_adds_an_operation(device, monkeypatch):
    monkeypatch.setitem(OPERATIONS, "copysign", Operation(np.copysign, "copysign({0}, {1})"))
    expr = node("copysign", F32, (literal(3, F32), symbol("x", F32)))
    writer = Writer({symbol("x", F32): "-2.0f"}, {})
    writer.write(f"out[0] = {writer.value(expr)};")
    assert run_once(device, "", writer.take(), F32)[0] == Evaluator([expr])({"x": -2})[0] == -3


def with_more_blocks(population):
    """Adds blocks that do not commute, on an event of its own, on the spike and at a period, around the reset."""
    if population.name != "blocks":
        return population
    step, reset, *rest = population.code.blocks
    number, high = population.state_names.index("n"), plan.Event("high")
    n, v = plan.state(number, F32), plan.state(population.state_names.index("v"), F32)

    def block(trigger, value):
        return plan.Block(trigger, (plan.Write(number, value),))

    step = replace(step, emits=(*step.emits, plan.Emission(high, v > 0.6)))
    before = block(high, n + v), block(plan.Period(3), n * 0.75)
    after = block(plan.SPIKE, n * 0.5 + v), block(plan.Period(5), n - 1), block(high, n * 1.25)
    return replace(population, code=replace(population.code, blocks=(step, *before, reset, *after, *rest)))


def test_blocks_run_in_their_order_on_events_and_at_periods(kernel, reference, monkeypatch):
    net = sn.Network()
    model = sn.Neuron("dv/dt = 1/ms : 1 \n n : 1", threshold="v > 1", reset="v = 0.125; n += 2")
    net.record(net.population("blocks", 40, model, v=sn.Uniform(0, 1)), "n")
    plain = reference(net, seed=1).run(3 * ms)
    for engine in (OpenCL, Reference):

        def load(self, given, snapshot, load=engine.load):
            load(self, replace(given, populations=tuple(map(with_more_blocks, given.populations))), snapshot)

        monkeypatch.setattr(engine, "load", load)
    expected = reference(net, seed=1).run(3 * ms)
    assert sn.Simulation(net, seed=1, **kernel).run(3 * ms).digest() == expected.digest() != plain.digest()


def named(*populations):
    net = sn.Network()
    for name, variable in populations:
        model = sn.Neuron(
            f"d{variable}/dt = (rest - {variable}) / ms : 1 \n rest : 1 (constant)", threshold=f"{variable} > 1"
        )
        net.population(name, 5, model, rest=np.arange(5))
    return net


def test_the_source_names_variables_and_renaming_costs_no_compile(kernel, monkeypatch):
    first = sn.Simulation(named(("cells", "calcium")), **kernel).source
    monkeypatch.setattr(cl, "Program", None)
    second = sn.Simulation(named(("these", "sodium"), ("those", "potassium")), **kernel).source
    assert re.search(r"case 0:  // cells\n", first) and re.search(r"= new0;  // calcium\n", first)
    assert re.search(r"case 0:  // these \| those\n", second) and "= new0;  // sodium | potassium\n" in second
    assert re.search(r"  // (from )?rest\n", first) and "// <" not in first
    assert re.sub(r"//.*", "", first) == re.sub(r"//.*", "", second)


def test_names_stay_comments(device):
    names = ["a*/b", "/* c", "two\nlines", "back\\", "trigraph??/", "größe 神经", "cr\rx", "  // <state 9>", "$load"]
    populations = [plan.PopulationPlan(name, 1, plan.Code(receivers=k), (name,), (), 0) for k, name in enumerate(names)]
    lines = [f"n++;{mark('code', k)}\nn++;{mark('state', 0)}\n" for k in range(len(names))]
    shown = with_names("".join(lines), [population.code for population in populations], populations)
    assert shown.isascii() and all(f"// {name!a}\n" in shown for name in names)
    assert run_once(device, "", ["uint n = 0;", shown, "out[0] = n;"], U32)[0] == 2 * len(names)
