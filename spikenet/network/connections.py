"""The edges of a projection, as users get them back."""

from dataclasses import dataclass

from ..base.arrays import Array


@dataclass(frozen=True)
class Connections:
    """The edges of a projection, sum or coupling, as `Simulation.connections` returns them.

    Each array is indexed [edge], and `len` gives their number.

    Attributes
    ----------
    pre, post : ndarray
        Each edge's ends, as indices within the source and target selections, as `Edges` takes them.
    pre_ids, post_ids : ndarray
        The same neurons' indices in their populations, as in `Spikes.ids`.
    weight : ndarray
        The weights as they are used, after rounding, in their declared unit. For junctions, the present conductance.
    delay : ndarray
        The delays in ms, after rounding.
    third, third_ids : ndarray or None
        For synapses with a third end, that cell's index within its selection and in its population, or -1 for none.
    """

    pre: Array
    post: Array
    pre_ids: Array
    post_ids: Array
    weight: Array
    delay: Array
    third: Array | None = None
    third_ids: Array | None = None

    def __len__(self) -> int:
        return len(self.pre)
