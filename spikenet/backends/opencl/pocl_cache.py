"""PoCL compiles through files in its cache. Where it cannot write them, it lists no device or aborts the process."""

import atexit
import os
import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

_LEAST_FREE = 2**24  # bytes


def _has_room(folder: Path) -> bool:
    try:
        existing = next(each for each in (folder, *folder.parents) if each.exists())
        with TemporaryFile(dir=existing, buffering=0) as probe:  # Only writing shows that a quota is used up.
            return probe.write(bytes(2**13)) == 2**13 and shutil.disk_usage(existing).free >= _LEAST_FREE
    except OSError:
        return False


@cache
def make_room() -> None:
    """Gives PoCL a temporary folder if its own is of no use. It reads the variable at the first OpenCL call."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if not _has_room(Path(os.environ.get("POCL_CACHE_DIR") or Path(caches, "pocl", "kcache")).absolute()):
        with suppress(OSError):
            os.environ["POCL_CACHE_DIR"] = folder = mkdtemp(prefix="spikenet-")
            atexit.register(_remove, folder, os.getpid())


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        shutil.rmtree(folder, ignore_errors=True)
