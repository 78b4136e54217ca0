"""Compiled kernels and verdicts on disk. An entry that cannot be read or written only costs the time to make it."""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

TROUBLES = (OSError, RuntimeError)  # The second says that there is no home.


def folder() -> Path:
    return user_cache_path("spikenet").expanduser()


def _path(key: object) -> Path:
    return folder() / sha256(repr(key).encode()).hexdigest()[:40]


def fetch(key: object) -> bytes | None:
    """What was stored under the key, if it is still whole. A driver may crash on a damaged binary."""
    with suppress(*TROUBLES):
        entry = _path(key).read_bytes()
        checksum, content = entry[:32], entry[32:]
        if sha256(content).digest() == checksum:
            return content
    return None


def store(key: object, content: bytes) -> None:
    """An entry appears by renaming, so processes need no lock, and a killed one leaves none."""
    with suppress(*TROUBLES):
        path = _path(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{uuid4().hex}")
        try:
            draft.write_bytes(sha256(content).digest() + content)
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
