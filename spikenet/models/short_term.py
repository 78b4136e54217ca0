"""Synapses that depress and facilitate."""

from __future__ import annotations

import numpy as np

from ..base.errors import InputError
from ..base.quantities import MILLISECOND, NUMBER, whole_number
from ..equations.synapse import Synapse
from ..units import ms
from ..values import Varying
from ..values.aliases import Parameter
from ..values.per_realization import PerRealization
from .synapse_parameters import built_in, in_unit

_FACILITATION = "u = U + where(tau_fac > 0*ms, u * (1 - U), 0)"
_MOST_SITES = 128  # Each has statements of its own.


def TsodyksMarkram(*, U: Parameter = 0.5, tau_rec: Parameter = 800 * ms, tau_fac: Parameter = 0 * ms) -> Synapse:
    """Short-term depression and facilitation, after Tsodyks and Markram.

    A spike delivers `w * u * x`, and uses up the share `u` of the resources `x`, which start at 1.

    Parameters
    ----------
    U : Parameter, default 0.5
        The share that a first spike uses, from 0 to 1.
    tau_rec : Parameter, default 800 * ms
        The time constant with which the resources recover. At 0 there is no depression.
    tau_fac : Parameter, default 0 * ms
        The time constant with which facilitation fades. At 0 there is none.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`.
    """
    return built_in(
        """
        du/dt = -u / max(tau_fac, dt/1000) : 1
        dx/dt = (1 - x) / max(tau_rec, dt/1000) : 1
        """,
        in_unit("TsodyksMarkram", NUMBER, U=U)
        | in_unit("TsodyksMarkram", MILLISECOND, tau_rec=tau_rec, tau_fac=tau_fac),
        {},
        {"U": 1},
        on_pre=f"{_FACILITATION}; output += w * u * x; x -= u * x",
        start={"x": 1},
    )


def QuantalRelease(
    *,
    n: Parameter = 1,
    U: Parameter = 0.5,
    tau_rec: Parameter = 800 * ms,
    tau_fac: Parameter = 0 * ms,
    most_sites: int | None = None,
) -> Synapse:
    """Random release from a few sites, with depression and facilitation, like NEST's `quantal_stp_synapse`.

    At a spike, each of the `a` sites that are ready releases with the probability `u`, and delivers `w`. It is ready
    again after a random time. On average this is `TsodyksMarkram` with `n` times the weight.

    Parameters
    ----------
    n : Parameter, default 1
        The number of release sites, which are all ready at the start. A fraction is rounded to the nearest.
    U : Parameter, default 0.5
        The probability of release at a first spike, from 0 to 1.
    tau_rec : Parameter, default 800 * ms
        The mean time for which a site is empty. At 0 there is no depression.
    tau_fac : Parameter, default 0 * ms
        The time constant with which facilitation fades. At 0 there is none.
    most_sites : int, optional
        The largest `n` that can be given, drawn or set, up to 128. A spike takes time in proportion to it. By default
        it is the largest of this `n`.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`. Its variable `a` is as the last spike left it.

    Examples
    --------
    >>> sn.synapses.QuantalRelease(n=5, U=0.2, tau_fac=500 * ms)
    Synapse(w, u, still_empty, a, largest_gain; on_pre)
    """
    numbers = in_unit("QuantalRelease", NUMBER, n=n, U=U)
    if most_sites is None:
        if isinstance(n, Varying) and not isinstance(n, PerRealization):
            raise InputError("QuantalRelease needs most_sites if n is drawn: the largest that n can be")
        most_sites = int(np.ceil(np.max(n.values if isinstance(n, PerRealization) else np.asarray(n), initial=1)))
    sites = range(whole_number(most_sites, "the number of sites of QuantalRelease", 1, _MOST_SITES))
    # One number decides for a site both whether it is ready and whether it releases.
    each_site = [
        f"chance = ({k + 0.5} < n) * where({k + 0.5} < a, 1, 1 - still_empty); luck = rand()\n"
        "ready += luck < chance; released += luck < chance * u"
        for k in sites
    ]
    outcome = "output += w * released; a = ready - released; still_empty = 1"
    return built_in(
        f"""
        du/dt = -u / max(tau_fac, dt/1000) : 1
        dstill_empty/dt = -still_empty / max(tau_rec, dt/1000) : 1
        a : 1
        largest_gain = {len(sites)} : 1
        """,
        numbers | in_unit("QuantalRelease", MILLISECOND, tau_rec=tau_rec, tau_fac=tau_fac),
        {},
        {"U": 1, "n": len(sites)},
        on_pre="\n".join([_FACILITATION, "ready = 0; released = 0", *each_site, outcome]),
        start={"a": "round(n)", "still_empty": 1},
    )
