"""Opens and writes HDF5 files: whole or not at all, and with a clear error for any other kind of file."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from ...base.errors import FileError, SpikenetError
from ...base.version import __version__
from ..destination import DiskFull, Overwrite, checked_overwrite, named_path, publish, temporary_for, writable
from ..destination import write_errors as write_errors
from ..schema.packing import Packed

FORMAT_VERSION = 3
_OPENERS = {"spikenet result": "Result.load", "spikenet checkpoint": "Simulation.load"}
# HDF5 has no checksum on text of variable length, and one flipped bit there can hang it. So the root's attributes are
# read from this copy, whose length is fixed.
_CHECKED_COPY = "attributes"
_CACHE_BYTES = 2**20  # for each dataset


def root_attributes(file: Any) -> dict[str, Any]:
    return json.loads(file.attrs[_CHECKED_COPY]) if _CHECKED_COPY in file.attrs else _plain(file.attrs)


def _plain(attributes: Any) -> dict[str, Any]:
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in attributes.items()}


def _is_checkpoint(path: Path) -> bool:
    import h5py

    # Through a stream, HDF5 takes no lock.
    with suppress(OSError, RuntimeError, LookupError, ValueError), path.open("rb") as stream, h5py.File(stream) as file:
        return str(root_attributes(file).get("format")) == "spikenet checkpoint"
    return False


def checkpoint_overwrite(overwrite: bool) -> Overwrite:
    """Returns the rule for replacing a file by a checkpoint: an earlier checkpoint always may be."""
    return checked_overwrite(overwrite) or _is_checkpoint


class _DeferredErrorStream:
    """A file that holds its first error back. HDF5 cannot close a file once a write to it has failed."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.error: OSError | None = None
        #: The size that HDF5 last asked for. What lies beyond it is reserved, and is given back at the end.
        self.size = 0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.error:
                rest = rest[self._stream.write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int) -> int:
        self.size = size
        return size

    def reserve(self, more: int) -> None:
        """Reserves disk space by writing zeros, since a file that is merely made longer takes none."""
        missing = self.size + more - self._stream.seek(0, os.SEEK_END)
        while missing > 0:
            missing -= self._stream.write(bytes(min(missing, 2**18)))

    def finish(self) -> None:
        self._stream.truncate(self.size)
        os.fsync(self._stream.fileno())
        self._stream.close()


class AtomicFile:
    """An HDF5 file that gets the name `path` only once it is whole and on the disk."""

    def __init__(self, path: Any, kind: str | None = None, *, overwrite: bool = False) -> None:
        """Opens a temporary file. `kind` is "result" or "checkpoint", or None for another program's format."""
        import h5py

        self._kind, self._overwrite = kind, checkpoint_overwrite(overwrite) if kind == "checkpoint" else overwrite
        self.path = writable(path, self._overwrite)
        self._temporary = temporary_for(self.path)
        with write_errors(self.path):
            self._stream = _DeferredErrorStream(self._temporary.open("x+b", buffering=0))
            self.file = h5py.File(self._stream, "w", libver=("v110", "v110"), rdcc_nbytes=_CACHE_BYTES)
            if kind:
                self.file.attrs.update(format=f"spikenet {kind}", format_version=FORMAT_VERSION, version=__version__)

    def check(self) -> None:
        if self._stream.error:
            with write_errors(self.path):
                raise self._stream.error

    def reserve(self, size: int) -> None:
        """Takes space on the disk ahead of HDF5, which could not recover from running out of it."""
        with write_errors(self.path):
            self.file.flush()
        self.check()
        try:
            self._stream.reserve(size)
        except OSError as error:
            raise DiskFull(f"cannot write {self.path}: {error.strerror}") from error

    def commit(self) -> None:
        self.check()
        with write_errors(self.path):
            if self._kind:
                self.file.attrs[_CHECKED_COPY] = np.bytes_(json.dumps(_plain(self.file.attrs)))
            self.file.close()
            self.check()
            self._stream.finish()
            publish(self._temporary, self.path, self._overwrite)

    def __enter__(self) -> "AtomicFile":
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError, RuntimeError):
            self.file.close()
        self._stream.close()
        self._temporary.unlink(missing_ok=True)


@contextmanager
def read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except SpikenetError:
        raise
    except PermissionError as error:
        raise FileError(f"there is no permission to read {path}") from error
    except (OSError, RuntimeError, LookupError, TypeError, ValueError, AttributeError) as error:
        number = getattr(error, "errno", None)
        if number == errno.EAGAIN or "already open for write" in str(error):
            raise FileError(f"{path} is locked: another program has it open for writing. Close it there.") from error
        if "unable to lock" in str(error).lower():
            advice = "If its file system has no locks, set HDF5_USE_FILE_LOCKING=FALSE."
            raise FileError(f"{path} cannot be locked for reading. {advice}") from error
        if number and number not in (errno.EINVAL, errno.EOVERFLOW):  # Those two come of an address that is wrong.
            raise FileError(f"cannot read {path}: {os.strerror(number)}") from error
        raise FileError(f"{path} is truncated or damaged: {error}") from error


def _require_kind(file: Any, path: Path, kind: str) -> None:
    attributes = root_attributes(file)
    if (found := str(attributes.get("format"))) != f"spikenet {kind}":
        hint = f"it is a {found}, which {_OPENERS[found]} opens" if found in _OPENERS else "another program wrote it"
        raise FileError(f"{path} is not a spikenet {kind}: {hint}")
    if (version := file.attrs["format_version"]) > FORMAT_VERSION:
        raise FileError(
            f"{path} has format version {version}, from spikenet {attributes['version']}; "
            f"this is spikenet {__version__}, which reads up to {FORMAT_VERSION}. Upgrade it."
        )


@contextmanager
def reading(given: Any, kind: str) -> Iterator[Any]:
    """Opens a file of this kind. Unless reading fails, it stays open until it is closed or no longer used."""
    import h5py

    path = named_path(given)
    with read_errors(path):
        if not path.is_file():
            raise FileError(f"there is no file {path}")
        if not h5py.is_hdf5(path):
            raise FileError(f"{path} is not a spikenet {kind}: it is not an HDF5 file")
        file = h5py.File(path, "r", rdcc_nbytes=_CACHE_BYTES)
        try:
            _require_kind(file, path, kind)
            yield file
        except BaseException:
            file.close()
            raise


def _checksum(packed: Packed) -> int:
    total = crc32(packed.document.encode())
    for array in packed.arrays:
        total = crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, total)
    return total


def write_packed(group: Any, packed: Packed) -> None:
    import h5py

    text = packed.document.encode()
    group["document"] = np.array(text, h5py.string_dtype(length=len(text)))
    for number, array in enumerate(packed.arrays):
        group[f"arrays/{number}"] = array
    group.attrs["crc32"] = _checksum(packed)


def read_packed(group: Any) -> Packed:
    count = len(group["arrays"]) if "arrays" in group else 0
    packed = Packed(group["document"].asstr()[()], [group[f"arrays/{number}"][...] for number in range(count)])
    if group.file.attrs["format_version"] >= 3 and group.attrs["crc32"] != _checksum(packed):
        raise ValueError(f"the checksum of {group.name} is wrong")
    return packed
