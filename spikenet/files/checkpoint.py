"""All that a simulation needs to go on."""

from dataclasses import dataclass
from typing import Any

from ..lowering.moment import Moment
from ..network.network import Network
from ..results.catalog import Sweep
from ..results.collector import Unfinished
from .container import Draft, read_packed, reading, write_errors, write_packed
from .packing import pack, pack_network, unpack, unpack_network


@dataclass(frozen=True)
class Checkpoint:
    network: Network
    seed: int
    precision: str
    #: One for each division.
    moments: list[Moment]
    sweep: Sweep
    unfinished: Unfinished | None

    def save(self, path: Any, device: str, overwrite: bool) -> None:
        run = {"moments": self.moments, "sweep": self.sweep, "unfinished": self.unfinished}
        parts = {"network": pack_network(self.network), "run": pack(run)}
        with Draft(path, "checkpoint", overwrite=overwrite) as draft, write_errors(path):
            draft.file.attrs.update(seed=str(self.seed), precision=self.precision, device=device)
            draft.file.attrs["dt_ms"] = self.network.clock.dt
            for name, packed in parts.items():
                write_packed(draft.file.create_group(name), packed)
            draft.commit()

    @classmethod
    def load(cls, path: Any) -> "Checkpoint":
        with reading(path, "checkpoint") as file, file:
            network, run = unpack_network(read_packed(file["network"])), unpack(read_packed(file["run"]))
            return cls(network, int(file.attrs["seed"]), file.attrs["precision"], **run)
