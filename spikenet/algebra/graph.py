"""Which variables depend on which."""

from collections.abc import Iterable, Mapping


def upstream(reads: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
    """For each key, the keys that it reads, directly or through others. It is among them only if it lies on a loop."""
    found = {name: set(read) & reads.keys() for name, read in reads.items()}
    for via in found:
        for sources in found.values():
            if via in sources:
                sources |= found[via]
    return found
