"""Writes and reads the file of a checkpoint."""

from typing import Any
from warnings import warn

from ...base.errors import FileError, InputError, NumericsWarning
from ...base.version import NUMERICS_VERSION, __version__
from ...lowering.draw_hashes import draw_hashes
from ...running.resuming import Checkpoint
from ..destination import write_errors
from ..migrations.checkpoints import migrated
from ..schema.catalog import sweep_entries, sweep_from, timing_entries, timings_from
from ..schema.network import network_from
from ..schema.packing import Record, entries, pack, unpack
from ..schema.state import division_from, division_record, rows_of, table, unfinished_from, unfinished_record
from ..schema.transport import packed_network
from .container import AtomicFile, read_packed, reading, root_attributes, write_packed

_DRAWS = "part sha256"


def _draws(saved: Checkpoint) -> dict[str, str]:
    first = saved.states[0]
    return draw_hashes(saved.network, saved.seed, int(first.origins[0]), first.weights)


def save_checkpoint(saved: Checkpoint, path: Any, device: str, overwrite: bool) -> None:
    run = {
        "draws": table(_DRAWS, _draws(saved).items()),
        "divisions": list(map(division_record, saved.states)),
        "sweep": sweep_entries(saved.sweep),
        "timings": timing_entries(saved.timings),
        "unfinished": saved.unfinished and unfinished_record(saved.unfinished),
        "leftover": saved.leftover,
        "noise_seed": str(saved.noise_seed),
        "on_failure": saved.on_failure,
    }
    parts = {"network": packed_network(saved.network), "run": pack(run)}
    with AtomicFile(path, "checkpoint", overwrite=overwrite) as output, write_errors(path):
        output.file.attrs.update(seed=str(saved.seed), precision=saved.precision, device=device)
        output.file.attrs.update(dt_ms=saved.network.clock.dt, numerics_version=NUMERICS_VERSION)
        for name, packed in parts.items():
            write_packed(output.file.create_group(name), packed)
        output.commit()


def load_checkpoint(path: Any) -> Checkpoint:
    with reading(path, "checkpoint") as file, file:
        attributes, packed = root_attributes(file), (read_packed(file["network"]), read_packed(file["run"]))
        try:
            is_old = attributes["format_version"] < 3
            described, run = migrated(*packed, attributes["seed"]) if is_old else map(unpack, packed)
            saved = _checkpoint_from(described, run, attributes)
        except InputError as error:
            raise FileError(f"{path} holds a network that spikenet {__version__} refuses: {error}") from error
        draws = None if run["draws"] is None else dict(rows_of(run["draws"], _DRAWS))
    if draws is not None and (differing := draws.items() ^ _draws(saved).items()):
        raise FileError(
            f"{path} cannot go on: spikenet {__version__} draws {min(differing)[0]!r} differently than spikenet "
            f"{attributes['version']} did when it wrote the file, so this would be another network"
        )
    if others := {division.numerics for division in saved.states} - {NUMERICS_VERSION}:
        warn(
            f"{path} was run with numerics version {min(others)}, and goes on from the same network and state with "
            f"version {NUMERICS_VERSION}. Its last bits, and in time its spikes, can differ from the unbroken run.",
            NumericsWarning,
            stacklevel=3,
        )
    return saved


def _checkpoint_from(network: Record, run: Record, attributes: Record) -> Checkpoint:
    _, divisions, sweep, timings, unfinished, leftover, noise_seed, on_failure = entries(
        run, "draws divisions sweep timings unfinished leftover noise_seed on_failure"
    )
    states, unfinished = list(map(division_from, divisions)), unfinished and unfinished_from(unfinished)
    settings = int(attributes["seed"]), int(noise_seed), attributes["precision"], on_failure
    return Checkpoint(
        network_from(network), *settings, states, sweep_from(sweep), timings_from(timings), unfinished, leftover
    )
