"""Puts a step kernel's source together. It depends on the Plan's code, and on no name, value, seed or duration.

Each type and switch is explained at the top of the first .cl file that uses it.
"""

from functools import lru_cache
from math import gcd

from ....base.arrays import F32, I32, I64, U32, U64, Type
from ....plan import Code, all_nodes
from .. import structs
from ..shape import CALENDAR_HEAD, LOOK_AHEAD, PLASTIC_COST, QUANTA, KernelShape, Storage
from ..structs import C_TYPES
from .cpu_neurons import cpu_case
from .gpu_neurons import GpuCase
from .lane_sums import GpuSums
from .plastic_cases import PlasticCase, learning_source
from .reads import counts_spikes, scalar_longs
from .templates import fill, program
from .writer import has_stride

_Definitions = dict[str, object]


def kernels_ahead(codes: tuple[Code, ...], shape: KernelShape) -> list[str]:
    """The names of the kernels that must be launched ahead of each step, in their order."""
    adds_up = not shape.is_resident and not shape.can_persist and _has_totals(codes)
    learns = not shape.learns_within and any(code.is_event_driven for code in codes)
    has_sums = bool(shape.group) and not shape.is_resident and any(code.lane_sums for code in codes)
    return ["add_up_totals"] * adds_up + ["add_up_lanes"] * has_sums + ["learn_ahead"] * learns


@lru_cache(maxsize=256)
def _has_totals(codes: tuple[Code, ...]) -> bool:
    return any(expr.op == "total" for code in codes for expr in all_nodes(code.roots))


@lru_cache(maxsize=256)
def step_source(
    codes: tuple[Code, ...],
    shape: KernelShape,
    real: Type,
    receiver: Type,
    storage: Storage,
    short_ids: bool,
    projections: int,
    histories: int,
) -> str:
    """The last two count the plastic projections, and the populations that they listen to."""
    width, ahead = 1 if shape.group else shape.width, kernels_ahead(codes, shape)
    plastic = [PlasticCase(k, code, real, width) for k, code in enumerate(codes) if code.is_event_driven]
    definitions: _Definitions = {
        "real": C_TYPES[real],
        "receiver": C_TYPES[receiver],
        "IS_GPU": bool(shape.group),
        "LOCAL_SIZE": max(shape.group, 1),
        "CAPS_REGISTERS": bool(shape.registers),
        "HAS_PTX": shape.has_ptx,
        "RESIDENT": shape.is_resident,
        "OWNS_TARGETS": shape.owns_targets,
        "INSTALMENTS": shape.instalments,
        "HAS_MATRICES": storage.has_matrices,
        "HAS_LISTS": storage.has_lists,
        "IN_MATRIX": structs.IN_MATRIX,
        "CAN_PERSIST": shape.can_persist,
        "IS_COUPLED": any(code.shared or code.lane_sums for code in codes),
        "HAS_RECEIVERS": any(code.receivers for code in codes),
        "RING_SPACE": "__local" if shape.local_ring else "__global",
        "LANES": shape.lanes,
        "SWEEPS_SYNAPSES": storage.is_swept,
        "SWEEPS_INDIVIDUAL": storage.sweeps_individual,
        "QUANTA": QUANTA,
        "PLASTIC_COST": PLASTIC_COST,
        "NOT_FINITE": structs.NOT_FINITE,
        "ABANDONED": structs.ABANDONED,
        "HAS_TOTALS": _has_totals(codes),
        "HAS_LANE_SUMS": any(code.lane_sums for code in codes),
        "ADDS_UP_AHEAD": "add_up_totals" in ahead,
        "LANE_SPACE": "__local" if shape.group else "__private",
        "LEARNS": bool(plastic),
        "LEARNS_AHEAD": "learn_ahead" in ahead,
        "PROJECTIONS": projections,
        "HISTORIES": histories,
        "SCALAR_LONGS": max((scalar_longs(case.code) for case in plastic), default=0),
        "LOCAL_HEADER": shape.local_header,
        "HEADER_SPACE": "__local" if shape.local_header else "__global",
        "CREW": max(shape.group // shape.crews, 1),
        "HAS_CALENDARS": shape.has_calendars,
        "CALENDAR_HEAD": CALENDAR_HEAD,
        "LOOK_AHEAD": LOOK_AHEAD,
    }
    of_banks, step = _step(storage)
    of_device, kernel = (
        _gpu(codes, shape, real, receiver, short_ids) if shape.group else _cpu(codes, shape, real, receiver)
    )
    windows, learning = "" if shape.is_resident else fill("windows"), learning_source(plastic) if plastic else ""
    return program(definitions | of_banks | of_device, step, windows, fill("totals"), learning, kernel)


def _step(storage: Storage) -> tuple[_Definitions, str]:
    """step.cl, for the banks in which the synapses lie."""
    uniform = [f"uniform{k}" for k in range(storage.uniform_banks)]
    individual = [f"individual{k}" for k in range(storage.individual_banks)]
    types = dict.fromkeys(uniform, "target_index") | dict.fromkeys(individual, "synapse_word")
    target, word = "ushort" if storage.target_index.itemsize == 2 else "uint", C_TYPES[storage.synapse_word]
    definitions: _Definitions = {
        "target_index": target,
        "target_index4": f"{target}4",
        "synapse_word": word,
        "synapse_word4": f"{word}4",
        "synapse_word8": f"{word}8",
        "BANK_PARAMETERS": ", ".join(f"__global const {type} *restrict {name}" for name, type in types.items()),
        "BANKS": ", ".join(types),
    }

    def chosen(names: list[str]) -> str:
        return "".join(f"bank == {k} ? ctx->{name} : " for k, name in enumerate(names[:-1])) + f"ctx->{names[-1]}"

    return definitions, fill(
        "step",
        structs=structs.declarations(structs.OF_STEP),
        bank_fields=[f"__global const {type} *{name};" for name, type in types.items()],
        uniform_bank=chosen(uniform),
        individual_bank=chosen(individual),
    )


def _cpu(codes: tuple[Code, ...], shape: KernelShape, real: Type, receiver: Type) -> tuple[_Definitions, str]:
    width, is_single = shape.width, real == F32
    vectors = {"real": real, "receiver": receiver, "int": I32, "uint": U32, "long": I64, "ulong": U64, "float": F32}
    definitions: _Definitions = {f"{name}W": f"{C_TYPES[type]}{width}" for name, type in vectors.items()}
    definitions |= {
        "WIDTH": width,
        "LANE_NUMBERS": f"(uint{width})({', '.join(map(str, range(width)))})",
        "TERM_NUMBERS": f"as_int{width}(LANE_NUMBERS)",
        "real4": f"{C_TYPES[real]}4",
        "TO_REALS": f"convert_{C_TYPES[real]}{width}",
        "FOR_WIDTH(name)": f"name##{width}",
        "HAS_LONG_SUMS": receiver.itemsize == 8,
        "REAL_MASK": "" if is_single else f"convert_long{width}",
        "INT_MASK": "" if is_single else f"convert_int{width}",
    }
    # Neighbours, and the rows of a table that changes in time, start anywhere.
    read_whole = {
        expr.type
        for code in codes
        for expr in all_nodes(code.roots)
        if expr.op in ("own", "adjacent", "adjacent_peer", "near") or has_stride(expr)
    }
    unaligned = sorted(
        f"typedef {C_TYPES[type]}{width} unaligned_{C_TYPES[type]}W __attribute__((aligned({type.itemsize})));"
        for type in read_whole
    )
    cases = [
        cpu_case(k, code, real, width, shape.in_stages) for k, code in enumerate(codes) if not code.is_event_driven
    ]
    kernel = fill("cpu_resident" if shape.is_resident else "cpu_stepped", populations=cases)
    return definitions, fill("cpu_common", unaligned_types=unaligned) + "\n" + kernel


def _gpu(
    codes: tuple[Code, ...], shape: KernelShape, real: Type, receiver: Type, short_ids: bool
) -> tuple[_Definitions, str]:
    run = gcd(shape.width, 4)
    elements = {name: name for name in C_TYPES.values()} | {"receiver": C_TYPES[receiver]}
    definitions: _Definitions = {f"{name}_run": f"{type}{run if run > 1 else ''}" for name, type in elements.items()}
    definitions |= {
        "neuron_id": "ushort" if short_ids else "uint",
        "KEEPS_STATE": shape.can_persist or (shape.is_resident and shape.one_round),
        "SPREADS_TILES": shape.spreads_tiles,
        "receiver4": f"{C_TYPES[receiver]}4",
        "TO_RECEIVER4": f"convert_{C_TYPES[receiver]}4",
        "INSTALMENT_STEPS": shape.instalment_steps,
        "MOST_PUT_OFF": shape.most_put_off,
        "FETCHES_ROWS": shape.fetches_rows,
        "HAS_BOXES": shape.has_boxes,
        "LIST_STEPS": shape.list_steps,
        "PER_ITEM": shape.width,
        "RUN": run,
        "ONE_ROUND": shape.one_round,
        "LOCAL_RING": shape.local_ring,
        "MANY_SPIKES": any(map(counts_spikes, codes)),
    }
    cases = [GpuCase(k, code, real) for k, code in enumerate(codes) if not code.is_event_driven]
    kernel = fill(
        "gpu_resident" if shape.is_resident else "gpu_stepped",
        registers=sorted({line for case in cases for line in case.declarations}),
        load=[case.load() for case in cases],
        store=[case.store() for case in cases],
        populations=[case.source() for case in cases],
    )
    exchange = "" if shape.is_resident else fill("gpu_exchange")
    sums = [GpuSums(k, code, real).source() for k, code in enumerate(codes) if code.lane_sums]
    subroutines = sorted({definition for case in cases for definition in case.subroutines})
    return definitions, "\n".join(
        [*subroutines, fill("gpu_common"), fill("gpu_delivery"), fill("gpu_lane_sums", sums=sums), exchange, kernel]
    )
