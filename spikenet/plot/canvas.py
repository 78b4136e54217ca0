"""What all plots share: making axes, merging styles, and escaping users' text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..base.errors import InputError
from ..base.quantities import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDE, SQUARE = (9, 5), (6, 4.5)


def axes(ax: Any, size: tuple[float, float] = SQUARE) -> Axes:
    from matplotlib.axes import Axes

    if ax is None:
        from matplotlib import pyplot

        return pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one of Matplotlib's Axes, not {shown(ax)}")
    return ax


def styled(defaults: dict[str, Any], style: dict[str, Any]) -> dict[str, Any]:
    """Merges the user's style into the defaults. Short names are spelled out, or `lw` would clash with `linewidth`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return defaults | normalize_kwargs(style, Line2D)


def plain(text: object) -> str:
    """Escapes dollar signs, between which Matplotlib would read a formula."""
    return str(text).replace("$", r"\$")


def with_unit(name: str, unit: object) -> str:
    return plain(name if str(unit) in ("1", "no unit") else f"{name} ({unit})")


def legend(ax: Axes, handles: list[Any], labels: list[str], title: str | None = None) -> None:
    """Puts a legend beside the axes, where it hides nothing. Looking for a free corner would be slow."""
    if 1 < len(handles) <= 10:
        ax.legend(
            handles, list(map(plain, labels)), title=title, loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
