"""Where a file may be written, and how it gets there: whole or not at all, and never over another unasked."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from typing import Any

from ..base.errors import FileError, InputError, SpikenetError
from ..base.memory import size_text
from ..base.quantities import shown

#: Says whether the file at a path may be replaced, or says it outright.
Overwrite = bool | Callable[[Path], bool]


class DiskFull(FileError):
    """The disk has no space for more, and all that was written so far is sound."""

    _reason: str | None = None

    def followed_by(self, outcome: str) -> "DiskFull":
        """Returns an error with the same reason, which ends by telling this outcome of the run."""
        reason = self._reason or str(self)
        made = DiskFull(f"{reason}. {outcome}")
        made._reason = reason
        return made


def named_path(given: Any) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected a file's name, not {shown(given)}")
    return Path(given).expanduser()


def _may_replace(path: Path, overwrite: Overwrite) -> bool:
    return overwrite(path) if callable(overwrite) else overwrite


def checked_overwrite(given: Any) -> bool:
    """Refuses anything but True and False, since text such as "no" would count as true."""
    if given not in (True, False):
        raise InputError(f"overwrite must be True or False, not {shown(given)}")
    return bool(given)


def writable(given: Any, overwrite: Overwrite, option: str = "overwrite=True") -> Path:
    """Checks that a file can be written, before any work. `option` is how the user asks to replace one."""
    path, overwrite = named_path(given).resolve(), overwrite if callable(overwrite) else checked_overwrite(overwrite)
    if not path.parent.is_dir():
        raise FileError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise FileError(f"cannot write {path}: it is a folder or a device")
    if path.exists() and not _may_replace(path, overwrite):
        raise FileError(f"{path} already exists; choose another name, or replace it with {option}")
    if not os.access(path.parent, os.W_OK):
        raise FileError(f"cannot write {path}: there is no permission to write in {path.parent}")
    return path


def require_disk(path: Path, size: float, beside: float = 0) -> None:
    """Checks that the disk has space for a file of `size` bytes, and for other files `beside` it."""
    disk, needs = shutil.disk_usage(path.parent), f"cannot write {path}: it needs at least"
    if disk.total and size + beside > disk.free:  # Some network file systems give no sizes.
        raise DiskFull(f"{needs} {size_text(size + beside)} of disk, but {size_text(disk.free)} is free")
    if sys.platform != "win32":
        import resource

        if 0 <= (limit := resource.getrlimit(resource.RLIMIT_FSIZE)[0]) < size:
            reason = os.strerror(errno.EFBIG)
            raise DiskFull(f"{needs} {size_text(size)}, but files are limited to {size_text(limit)} ({reason})")


@contextmanager
def write_errors(path: Any) -> Iterator[None]:
    try:
        yield
    except SpikenetError:
        raise
    except (OSError, RuntimeError) as error:
        reason = os.strerror(number) if (number := getattr(error, "errno", None)) else error
        raise FileError(f"cannot write {path}: {reason}. Any earlier file of that name is unchanged.") from error


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f"{path.name[:50]}.{token_hex(4)}{ending}")


def temporary_for(path: Path) -> Path:
    return _beside(path, ".partial")


def _claim(finished: Path, path: Path) -> None:
    """Renames a file, but raises FileExistsError where a plain rename would replace another."""
    try:
        path.hardlink_to(finished)
    except FileExistsError:
        raise
    except OSError:  # FAT and some network file systems have no links.
        path.touch(exist_ok=False)
        finished.replace(path)
    else:
        finished.unlink()


def publish(finished: Path, path: Path, overwrite: Overwrite) -> None:
    """Gives a finished file its name. If another has taken that meanwhile, both are kept."""
    try:
        _claim(finished, path)
    except FileExistsError:
        if not _may_replace(path, overwrite):
            kept = finished.rename(_beside(path, path.suffix))
            raise FileError(f"{path} appeared meanwhile, and was left alone; what was written is in {kept}") from None
        finished.chmod(path.stat().st_mode)
        finished.replace(path)


@contextmanager
def atomic_path(given: Any, overwrite: bool) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, for a library to write to, and renames it at the end."""
    path = writable(given, overwrite)
    temporary = _beside(path, f".partial{named_path(given).suffix}")
    try:
        yield temporary
        with write_errors(path):
            publish(temporary, path, overwrite)
    finally:
        temporary.unlink(missing_ok=True)
