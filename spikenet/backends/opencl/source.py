"""Puts a step kernel's source together. It depends on the Plan's code, and on no value, seed or duration."""

from functools import lru_cache
from math import gcd
from typing import NamedTuple

from ...algebra.expr import BOOL, F32, I32, I64, U32, Type, walk
from ...plan import TIDY_EVERY, Code
from .population_source import CpuKind, GpuKind
from .templates import fill, program
from .tuning import Shape
from .writer import C_TYPES


class Storage(NamedTuple):
    real: Type
    receiver: Type
    #: Whether 16 bits hold any target's index in its population, and any neuron's in the network.
    short_targets: bool
    short_ids: bool


@lru_cache(maxsize=256)
def step_source(kinds: tuple[Code, ...], shape: Shape, storage: Storage) -> str:
    has_totals = any(each.op == "total" for code in kinds for each in walk(code.roots))
    definitions: dict[str, object] = {
        "real": C_TYPES[storage.real],
        "receiver": C_TYPES[storage.receiver],
        "target": "ushort" if storage.short_targets else "uint",
        "RESIDENT": shape.is_resident,
        "SOLE_OWNER": shape.is_resident and not shape.group,
        "WIDE_RECEIVERS": storage.receiver == I64,
        "RING_SPACE": "__local" if shape.local_ring else "__global",
        "LANES": shape.lanes,
        "BATCH": shape.batch,
        "TIDY_EVERY": TIDY_EVERY,
        "GROUP": shape.group,
        "HAS_TOTALS": has_totals,
        "LANE_SPACE": "__local" if shape.group else "__private",
    }
    more, body = _gpu(kinds, shape, storage) if shape.group else _cpu(kinds, shape, storage)
    return program(definitions | more, fill("step"), fill("totals") if has_totals else "", body)


def _cpu(kinds: tuple[Code, ...], shape: Shape, storage: Storage) -> tuple[dict[str, object], str]:
    width, is_single = shape.width, storage.real == F32
    vectors = {"real": storage.real, "receiver": storage.receiver, "int": I32, "uint": U32, "float": F32}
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
    cases = [CpuKind(k, code, storage.real, width).source() for k, code in enumerate(kinds)]
    return definitions, "".join(loose) + fill("cpu_step", populations=cases)


def _gpu(kinds: tuple[Code, ...], shape: Shape, storage: Storage) -> tuple[dict[str, object], str]:
    definitions: dict[str, object] = {
        "neuron_id": "ushort" if storage.short_ids else "uint",
        "IS_COUPLED": any(code.shared for code in kinds),
        "KEEPS_STATE": shape.is_resident and shape.one_round,
        "CAPS_REGISTERS": bool(shape.registers),
        "PER_ITEM": shape.width,
        "RUN": gcd(shape.width, 4),
        "ONE_ROUND": shape.one_round,
        "LOCAL_RING": shape.local_ring,
        "MANY_SPIKES": any(code.fired is not None and code.fired.type != BOOL for code in kinds),
    }
    parts = [GpuKind(k, code, storage.real) for k, code in enumerate(kinds)]
    return definitions, fill(
        "gpu_step",
        registers=sorted({line for part in parts for line in part.declarations}),
        load=[part.load() for part in parts],
        store=[part.store() for part in parts],
        populations=[part.source() for part in parts],
    )
