"""Where a population's neurons are."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.frozen import Frozen
from ..base.quantities import magnitude, require_unmasked, shown, unit_named

MICROMETER = unit_named("um")


@dataclass(eq=False, repr=False)
class Placement(Frozen):
    """In µm."""

    #: Indexed [neuron, axis]; None if they are drawn, evenly within the box.
    positions: Array | None
    box: Array | None
    #: For each axis, the length after which it wraps round, or infinity.
    periods: Array

    @classmethod
    def of(cls, size: int, positions: Any, box: Any, periodic: Any, what: str) -> Self:
        require_unmasked(periodic, f"periodic of {what}")
        if positions is None and box is None:
            raise InputError(f"{what} needs positions, or a box in which to draw them")
        sides = None if box is None else magnitude(box, MICROMETER, f"the box of {what}").reshape(-1)
        places = None if positions is None else magnitude(positions, MICROMETER, f"the positions of {what}")
        places = places[:, None] if places is not None and places.ndim == 1 else places
        axes = len(sides) if sides is not None else places.shape[-1] if places is not None and places.ndim else 0
        if not 1 <= axes <= 3 or (places is not None and places.shape != (size, axes)):
            raise InputError(
                f"{what} needs positions indexed [{size} neurons, 1 to 3 axes], and a box with as many sides"
            )
        if np.shape(periodic) not in ((), (axes,)) or (sides is None and np.any(periodic)):
            raise InputError(
                f"periodic edges of {what} need a box, and one truth value or {axes}, not {shown(periodic)}"
            )
        if sides is not None and sides.min() <= 0:
            raise InputError(f"the box of {what} must have positive sides, not {shown(box)}")
        return cls(places, sides, np.where(periodic, np.full(axes, np.inf) if sides is None else sides, np.inf))

    def __repr__(self) -> str:
        return f"<Placement in {len(self.periods)} dimension(s)>"
