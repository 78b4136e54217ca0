"""A tree of plain data as a JSON document, with its arrays beside it."""

import json
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ...base.arrays import Array

#: Its values are None, truth values, numbers, text, arrays, and lists and dicts of these.
Record: TypeAlias = dict[str, Any]

_ARRAY = "$array"  # No variable can have this name.


class Packed(NamedTuple):
    document: str
    arrays: list[Array]


def pack(record: Record) -> Packed:
    arrays: list[Array] = []

    def set_aside(array: Array | np.generic) -> Any:
        if not isinstance(array, np.ndarray) or (not array.ndim and np.isfinite(array)):  # JSON has no infinity.
            return array.item()
        arrays.append(array)
        return {_ARRAY: len(arrays) - 1}

    return Packed(json.dumps(record, default=set_aside, allow_nan=False), arrays)


def unpack(packed: Packed) -> Record:
    return json.loads(packed.document, object_hook=lambda x: packed.arrays[x[_ARRAY]] if _ARRAY in x else x)


def digest_of(record: Record) -> str:
    document, arrays = pack(record)
    hasher = sha256(document.encode())
    for array in arrays:
        plain = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        hasher.update(f"{plain.dtype.str}{plain.shape}".encode())
        hasher.update(plain.reshape(-1).view(np.uint8).data)
    return hasher.hexdigest()


def entries(record: Record, names: str) -> list[Any]:
    """Returns the entries with these names, which must be all that the record has."""
    if odd := record.keys() ^ set(wanted := names.split()):
        name = min(odd)
        raise ValueError(f"the entry {name!r} is {'unknown' if name in record else 'missing'}")
    return [record[name] for name in wanted]
