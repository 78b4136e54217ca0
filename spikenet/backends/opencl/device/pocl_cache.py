"""Keeps PoCL from its own cache, where a damaged entry or a full disk aborts the process. disk_cache.py serves it."""

import os
import shutil
from contextlib import suppress
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from tempfile import NamedTemporaryFile, gettempdir
from uuid import uuid4

from . import disk_cache

_LEAST_FREE = 2**24  # bytes


def _is_usable(folder: Path) -> bool:
    """PoCL writes libraries there, and loads them."""
    folder.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=folder, buffering=0) as probe:  # Only writing shows that a quota is used up.
        os.chmod(probe.name, 0o700)
        has_room = probe.write(bytes(2**13)) == 2**13 and shutil.disk_usage(folder).free >= _LEAST_FREE
        return has_room and os.access(probe.name, os.X_OK)


@cache
def redirect() -> None:
    """Names a folder for this process alone. PoCL reads the name, and makes the folder, at the first OpenCL call."""
    # A stored binary holds each kernel for groups of any size. Without this, every process would compile it again.
    os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")
    for parent in (gettempdir, disk_cache.folder):
        with suppress(*disk_cache.TROUBLES):
            if _is_usable(Path(parent())):
                os.environ["POCL_CACHE_DIR"] = folder = os.path.join(parent(), f"spikenet-pocl-{uuid4().hex}")
                # Unlike atexit's, this runs when a worker process ends too, and not in a fork of this one.
                Finalize(None, shutil.rmtree, (folder, True), exitpriority=0)
                return
