"""Puts a step kernel's source together. It depends on the Plan's code, and on no value, seed or duration."""

from functools import lru_cache
from math import gcd

from ....algebra.expr import walk
from ....base.arrays import F32, I32, I64, U32, Type
from ....plan import FLUSH_EVERY, Code
from ..memory.synapse_index import LOOK_AHEAD
from ..memory.synapse_tables import Storage
from ..runtime.pacing import QUANTA
from ..runtime.tuning import PLASTIC_COST
from ..shape import KernelShape
from .plastic_source import PlasticKind, learning_source
from .population_source import CpuKind, GpuKind
from .reads import counts_spikes, single_longs
from .templates import fill, program
from .writer import C_TYPES


def _banks(storage: Storage) -> dict[str, object]:
    kinds = {"UNIFORM": ("target", storage.uniform_banks), "INDIVIDUAL": ("half_pair", storage.individual_banks)}
    names = {kind: [f"{kind.lower()}{k}" for k in range(count)] for kind, (_, count) in kinds.items()}
    definitions: dict[str, object] = {
        "target": "ushort" if storage.target.itemsize == 2 else "uint",
        "half_pair": C_TYPES[storage.half_pair],
        "BANKS": ", ".join(name for each in names.values() for name in each),
        "BANK_ARGUMENTS(alone)": ", ".join(
            f"__global const {kinds[kind][0]} *alone {x}" for kind in kinds for x in names[kind]
        ),
    }
    for kind, (*others, last) in names.items():
        definitions[f"{kind}_BANK(k)"] = (
            f"({''.join(f'(k) == {k} ? {name} : ' for k, name in enumerate(others))}{last})"
        )
    return definitions


@lru_cache(maxsize=256)
def step_source(
    kinds: tuple[Code, ...],
    shape: KernelShape,
    real: Type,
    receiver: Type,
    storage: Storage,
    short_ids: bool,
    listeners: tuple[int, int],
) -> str:
    """`listeners` counts the plastic projections, and the populations that they listen to."""
    has_totals = any(each.op == "total" for code in kinds for each in walk(code.roots))
    plastic = [
        PlasticKind(k, code, real, 1 if shape.group else shape.width)
        for k, code in enumerate(kinds)
        if code.is_event_driven
    ]
    definitions: dict[str, object] = {
        "real": C_TYPES[real],
        "receiver": C_TYPES[receiver],
        "HAS_RECEIVERS": any(code.receivers for code in kinds),
        "RESIDENT": shape.is_resident,
        "OWNS_TARGETS": shape.owns_targets,
        "CAN_PERSIST": shape.can_persist,
        "HAS_PTX": shape.has_ptx,
        "WIDE_RECEIVERS": receiver == I64,
        "RING_SPACE": "__local" if shape.local_ring else "__global",
        "SWEEPS_SYNAPSES": storage.is_swept,
        "SWEEPS_INDIVIDUAL": storage.sweeps_individual,
        "LANES": shape.lanes,
        "FLUSH_EVERY": FLUSH_EVERY,
        "QUANTA": QUANTA,
        "PLASTIC_COST": PLASTIC_COST,
        "GROUP": shape.group,
        "HAS_TOTALS": has_totals,
        "LEARNS": bool(plastic),
        "PROJECTIONS": listeners[0],
        "MEMORIES": listeners[1],
        "SINGLE_LONGS": max((single_longs(each.code) for each in plastic), default=0),
        "LOCAL_BRIEFING": shape.local_briefing,
        "LEARNS_WITHIN": shape.learns_within,
        "LOOK_AHEAD": LOOK_AHEAD,
        "LANE_SPACE": "__local" if shape.group else "__private",
    }
    more, body = _gpu(kinds, shape, real, short_ids) if shape.group else _cpu(kinds, shape, real, receiver)
    shared = ["step", *(["windows"] * (not shape.is_resident)), *(["totals"] * has_totals)]
    return program(
        definitions | _banks(storage) | more, *map(fill, shared), learning_source(plastic) if plastic else "", body
    )


def _cpu(kinds: tuple[Code, ...], shape: KernelShape, real: Type, receiver: Type) -> tuple[dict[str, object], str]:
    width, is_single = shape.width, real == F32
    vectors = {"real": real, "receiver": receiver, "int": I32, "uint": U32, "float": F32}
    definitions: dict[str, object] = {f"{name}W": f"{C_TYPES[type]}{width}" for name, type in vectors.items()}
    definitions |= {
        "WIDTH": width,
        "LANE_NUMBERS": f"(uint{width})({', '.join(map(str, range(width)))})",
        "REAL_MASK": "" if is_single else f"convert_long{width}",
        "INT_MASK": "" if is_single else f"convert_int{width}",
    }
    # Neighbours, and the rows of a table that changes in time, start anywhere.
    read_whole = {each.type for code in kinds for each in walk(code.roots) if each.op in ("own", "near")}
    loose = sorted(
        f"typedef {C_TYPES[type]}{width} loose_{C_TYPES[type]}W __attribute__((aligned({type.itemsize})));\n"
        for type in read_whole
    )
    cases = [CpuKind(k, code, real, width).source() for k, code in enumerate(kinds) if not code.is_event_driven]
    return definitions, "".join(loose) + fill("cpu_step", populations=cases)


def _gpu(kinds: tuple[Code, ...], shape: KernelShape, real: Type, short_ids: bool) -> tuple[dict[str, object], str]:
    definitions: dict[str, object] = {
        "neuron_id": "ushort" if short_ids else "uint",
        "IS_COUPLED": any(code.shared for code in kinds),
        "KEEPS_STATE": shape.can_persist or (shape.is_resident and shape.one_round),
        "SPREADS_TILES": shape.spreads_tiles,
        "CAPS_REGISTERS": bool(shape.registers),
        "PER_ITEM": shape.width,
        "RUN": gcd(shape.width, 4),
        "ONE_ROUND": shape.one_round,
        "LOCAL_RING": shape.local_ring,
        "MANY_SPIKES": any(map(counts_spikes, kinds)),
    }
    parts = [GpuKind(k, code, real) for k, code in enumerate(kinds) if not code.is_event_driven]
    return definitions, fill("gpu_common") + fill(
        "gpu_resident" if shape.is_resident else "gpu_stepped",
        registers=sorted({line for part in parts for line in part.declarations}),
        load=[part.load() for part in parts],
        store=[part.store() for part in parts],
        populations=[part.source() for part in parts],
    )
