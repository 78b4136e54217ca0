"""Writes spikes in the SONATA format."""

from typing import Any

import numpy as np

from ...base.errors import InputError
from ...recordings.recordings import Recordings
from ..hdf5.container import AtomicFile, write_errors

_SORTINGS = {"none": 0, "by_id": 1, "by_time": 2}


def to_sonata(result: Recordings, path: Any, realization: int | None, overwrite: bool) -> None:
    import h5py

    if realization is None and len(result.realizations) > 1:
        raise InputError("a SONATA file holds one realization; say which, with realization=")
    result._require_spikes()
    if bad := [name for name in result.spiking if "/" in name or "\0" in name or name == "."]:
        raise InputError(f"SONATA cannot hold a population named {bad[0]!r}: its names are those of HDF5 groups")
    with AtomicFile(path, overwrite=overwrite) as output, write_errors(path):
        output.file.attrs.update(magic=np.uint32(0x0A7A), version=np.array([0, 1], np.uint32))
        for name in result.spiking:
            spikes, group = result.spikes(name, realization), output.file.create_group(f"spikes/{name}")
            group.attrs.create("sorting", 2, dtype=h5py.enum_dtype(_SORTINGS, np.uint8))
            group["node_ids"], group["timestamps"] = spikes.ids.astype(np.uint64), spikes.times
            group["timestamps"].attrs["units"] = "ms"
        output.commit()
