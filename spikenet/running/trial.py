"""Earns "bit-exact": runs a small network through a family of real kernels, and compares it with the reference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256
from math import gcd
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..backends.engine import Engine, Fault
from ..backends.opencl.codegen.reads import counts_spikes, has_stacked_inputs, takes_substeps
from ..backends.opencl.dense import matrices_of
from ..backends.opencl.device.devices import Device
from ..backends.opencl.device.limits import Limits
from ..backends.opencl.memory.edge_lister import DeviceEdgeLister
from ..backends.opencl.memory.layout import with_local_ring
from ..backends.opencl.runtime import tuning
from ..backends.opencl.runtime.engine import OpenCL
from ..backends.opencl.shape import WARP, KernelShape, Shape
from ..backends.reference.engine import Reference
from ..backends.sampling import Sampling
from ..backends.storage import StoredPlan
from ..base.arrays import F32, I32, I64, Array, Type
from ..base.errors import DeviceError
from ..base.version import __version__
from ..equations.neuron import Neuron
from ..equations.synapse import WEIGHT
from ..lowering.build import build
from ..lowering.code.stacks import MOST_UNSTACKED
from ..lowering.context import BuildContext
from ..lowering.lowered_network import LoweredNetwork
from ..models.junctions.simple import Ohmic
from ..models.synapses import STDP
from ..network.lattice import Lattice
from ..network.network import Network
from ..network.wiring import AllToAll, ByDistance, Edges, FixedInDegree, FixedProbability
from ..plan import Normalization
from ..units import Hz, ms, mV, nS, pA, um
from ..values.distributions import Normal, Uniform

_LEGS = (5, 19)  # steps; the second starts with input on its way, and passes the flushing of subnormals
_CELL = """
dv/dt = (30*mV - v + (i_syn + i_gap + i_sum)/(10*nS)) / (2*ms) + 3*mV*xi/sqrt(ms) : mV (unless refractory)
di_syn/dt = -i_syn / ms : pA
i_gap : pA
i_sum : pA
"""
#: It takes sub-steps by default, whose number differs from neuron to neuron and from step to step.
_NONLINEAR = "du/dt = (u - u**3/3 + v/(5*mV)) / (0.1*ms) : 1"


class Family(NamedTuple):
    """What kernels have in common, apart from their models and sizes."""

    real: Type
    receiver_type: Type
    kernel: KernelShape
    is_persistent: bool = False
    learns: bool = False
    is_coupled: bool = False
    #: Some neuron can spike several times in a step.
    many_spikes: bool = False
    has_substeps: bool = False
    has_lane_sums: bool = False
    has_matrices: bool = False
    #: The device draws wiring and values.
    draws: bool = False
    #: It searches by distance, and evaluates expressions for weights and delays.
    reads_pairs: bool = False
    stacks_inputs: bool = False
    takes_notes: bool = False

    @classmethod
    def of(cls, plan: StoredPlan, shape: Shape, draws: bool, reads_pairs: bool = False) -> "Family":
        kernel = shape.kernel
        if kernel.group:
            # Small groups, so that the few neurons of a trial take several of them, or several rounds.
            group = 4 * WARP if kernel.is_resident and kernel.one_round else 2 * WARP
            lanes, width = 4 if kernel.owns_targets else WARP, gcd(kernel.width, 4)
            kernel = replace(kernel, width=width, group=group, lanes=lanes, local_ring=bool(kernel.local_ring))
            kernel = replace(kernel, list_steps=min(kernel.list_steps, 2), crews=min(kernel.crews, 2))
            if kernel.instalments > 1:
                kernel = replace(kernel, instalments=3, instalment_steps=1, most_put_off=2)
        many_spikes = any(counts_spikes(each.code) for each in plan.populations)
        has_substeps = any(takes_substeps(each.code) for each in plan.populations)
        has_lane_sums = any(each.code.lane_sums for each in plan.populations)
        has_matrices = bool(matrices_of(plan, kernel))
        features = (bool(plan.plastic), plan.is_coupled, many_spikes, has_substeps, has_lane_sums, has_matrices, draws)
        stacks = any(has_stacked_inputs(each.code) for each in plan.populations)
        others = (reads_pairs, stacks, bool(plan.notes))
        return cls(plan.real, plan.receiver_type, kernel, shape.is_persistent, *features, *others)


def _network(family: Family) -> Network:
    net, size = Network(), 45 * (family.kernel.width if family.kernel.group else 2)
    equations, methods = _CELL + (_NONLINEAR if family.has_substeps else ""), {"v": "euler", "i_syn": "euler"}
    model = Neuron(equations, threshold="v > 15*mV", reset="v = 0*mV", refractory=0.3 * ms, method=methods)
    cells = net.population("cells", size, model, v=Normal(8 * mV, 4 * mV))
    senders = net.poisson_source("noise", 7, 6000 * Hz) if family.many_spikes else cells
    numbers = np.arange(3 * size)
    # In float64, only exact weights with few bits fit short sums.
    is_coarse, delay = family.real != F32 and family.receiver_type == I32, Uniform(0.2 * ms, 0.5 * ms)
    connect = partial(net.connect, exact=is_coarse)
    coarse = (np.arange(size * size).reshape(size, size) * 7 % 19 - 8) * pA
    weight: Any = coarse if is_coarse else Uniform(-9 * pA, 11 * pA)
    connect(cells, cells, "i_syn", FixedProbability(0.2), weight=weight, delay=delay, name="individual")
    connect(
        senders,
        cells,
        "v",
        Edges(numbers % len(senders), numbers // 3),
        weight=(0.25 if is_coarse else 0.3) * mV,
        delay=0.3 * ms,
        name="uniform",
    )
    if family.has_matrices:
        weight = coarse / 8 if is_coarse else Uniform(-1 * pA, 1 * pA)
        connect(cells, cells, "i_syn", AllToAll(), weight=weight, delay=0.2 * ms, name="dense")
    if family.reads_pairs:
        net.place(cells, box=[100, 100] * um, periodic=True)
        near = ByDistance("exp(-d / (40*um))", within=30 * um)
        weight = 2 * pA if is_coarse else "dx * pA/um"
        connect(cells, cells, "i_syn", near, weight=weight, delay="0.2*ms + d * 0.01*ms/um", name="near")
    if family.learns:
        rule = STDP(a_plus=0.5 * pA, a_minus=0.4 * pA, w_max=8 * pA)
        wiring, weight = FixedProbability(3 / size), Uniform(2 * pA, 6 * pA)
        delay = delay if family.kernel.has_calendars else 0.2 * ms
        net.connect(
            cells, cells, "i_syn", wiring, weight=weight, delay=delay, synapse=rule, shared=False, name="plastic"
        )
    if family.is_coupled:
        net.couple(cells, Lattice((size // 5, 5)), Ohmic(0.5 * nS))
        net.sum(cells, "i_syn", cells, "i_sum", AllToAll(), weight=0.002, name="total")
        net.sum(cells, "i_syn", cells, "i_sum", FixedInDegree(3), weight=0.1, name="gathered")
    if family.has_lane_sums:
        net.sum(cells, "i_syn", cells, "i_sum", FixedInDegree(75), weight=Uniform(-0.01, 0.01), name="in lanes")
    for k in range((MOST_UNSTACKED + 1) * family.stacks_inputs):
        net.clamp(cells[k::7], "i_syn", k * pA, start=0.2 * k * ms, stop=(0.2 * k + 0.3) * ms)
    for population in net.populations.values():
        net.record_spikes(population)
    net.record(cells[1::2], "v", every=0.2 * ms, mean=True)
    net.record_counts(cells)
    if family.takes_notes:
        net.record_beats(cells, 50, threshold=12 * mV, repolarized=11 * mV)
    return net


class _AllOnDevice(Sampling):
    """Lets the device draw however little there is to draw."""

    def _repays(self, draws: float) -> bool:
        return True


def _lowered(network: Network, real: Type, sampling: Sampling) -> LoweredNetwork:
    context = BuildContext(network.clock, real, 1, np.arange(2, dtype=np.uint32))
    return build(network, context.drawing_with(sampling))


class _OnTrial(OpenCL):
    """Runs the family's kernel, whichever would suit the trial's own network."""

    def __init__(self, device: Device, family: Family) -> None:
        sampling = _AllOnDevice(partial(DeviceEdgeLister, device)) if family.draws else Sampling()
        super().__init__(device, "auto", lambda *_: False, sampling)
        self._family = family

    def _shape(self, plan: StoredPlan, limits: Limits) -> Shape:
        kernel = self._family.kernel
        if kernel.group > limits.max_work_group_size:
            group = limits.max_work_group_size // WARP * WARP
            kernel = replace(kernel, group=group, one_round=not kernel.is_resident, list_steps=1, crews=1)
        window = 1 if plan.plastic and not kernel.learns_within else plan.shortest_lag or 1
        shape = (
            Shape(kernel, window=min(window, kernel.list_steps))
            if kernel.is_resident
            else Shape(kernel, 3, window, self._family.is_persistent)
        )
        return with_local_ring(plan, shape) if kernel.local_ring else shape


def _outcome(engine: Engine, network: Network, family: Family) -> Iterator[Array]:
    """All that is recorded, whatever the chunks, and all state at the end."""
    lowered, engine.narrowest_sums = _lowered(network, family.real, engine.sampling), family.receiver_type
    plan = lowered.plan
    engine.load(plan, lowered.start())
    chunks = [chunk for steps in _LEGS for chunk in engine.run(steps, lambda: False)]
    for row in range(len(plan.realizations)):
        spikes = [each.first_step * plan.log_ids + each.of_row(row) for chunk in chunks for each in chunk.events]
        yield np.sort(np.concatenate([np.empty(0, np.uint32), *spikes]))
        noted = [x.values[x.span_of(row), 0] for chunk in chunks for x in chunk.events if x.values is not None]
        yield np.sort(np.concatenate([np.empty(0, plan.real), *noted]))
    yield np.concatenate([chunk.traces[0] for chunk in chunks], axis=1)
    yield np.sum([chunk.counts[0].sum(axis=1, dtype=I64) for chunk in chunks], axis=0)
    for number, contacts in plan.plastic.items():
        values = ((11, contacts.target_count), (0, 1), (8, 1), (2**16, 1))
        arrays = (np.full((len(plan.realizations), length), value, plan.real) for value, length in values)
        weight = plan.populations[number].state_names.index(WEIGHT)
        engine.normalize(number, Normalization(weight, None, *arrays))
    snapshot = engine.snapshot()
    yield from (values for state in snapshot.state for values in state.values())
    yield from (*snapshot.pending.values(), *snapshot.spike_history.values())


def _equals_reference(device: Device, family: Family) -> bool:
    network = _network(family).frozen()
    expected, found = (_outcome(engine, network, family) for engine in (Reference(), _OnTrial(device, family)))
    try:
        return all(a.tobytes() == b.tobytes() for a, b in zip(expected, found, strict=True))
    except Fault:
        return False


@cache
def _sources_hash() -> str:
    """Of the kernels, of the code that writes and launches them, and of this trial."""
    here = Path(__file__)
    files = [*here.parents[1].glob("kernels/*.cl"), *here.parents[1].glob("backends/opencl/**/*.py"), here]
    return sha256(b"".join([__version__.encode(), *(each.read_bytes() for each in sorted(files))])).hexdigest()


def _verdict(device: Device, family: Family) -> bool:
    return device.passes((_sources_hash(), family), partial(_equals_reference, device, family))


def status(device: Device) -> str:
    """In a few words, from the trial of the kernel that a small network gets."""
    import pyopencl as cl

    try:
        if not device.rounds_exactly(F32):
            return "runs, but does not round as IEEE 754 says"
        engine = Reference()
        lowered = _lowered(_network(Family(F32, I32, KernelShape(True, 1))).frozen(), F32, engine.sampling)
        engine.load(lowered.plan, lowered.start())
        plan = engine.plan
        family = Family.of(plan, tuning.choose_shape(plan, Limits(device.handle), "resident"), draws=False)
        return "bit-exact" if _verdict(device, family) else "runs, but its kernels differ from the reference"
    except (DeviceError, cl.Error) as error:
        return f"unusable: {str(error).splitlines()[0]}"


def passes_trial(device: Device, family: Family) -> bool:
    """A trial that cannot be held earns nothing, and is not remembered."""
    import pyopencl as cl

    try:
        return _verdict(device, family)
    except (DeviceError, cl.Error):
        return False
