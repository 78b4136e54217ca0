"""Refuses what cannot fit, before anything is allocated."""

from .errors import CapacityError


def size_text(size: float) -> str:
    scale, unit = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return f"{size / scale:,.1f} {unit}"


def require_memory(size: float, what: str, advice: str = "") -> None:
    if size <= 2**26:
        return
    import psutil

    if size > (available := psutil.virtual_memory().available):
        raise CapacityError(f"{what} needs {size_text(size)} of memory, but {size_text(available)} is free. {advice}")
