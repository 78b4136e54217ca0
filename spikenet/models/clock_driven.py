"""Calcium-based plasticity and saturating NMDA receptors, which both advance on every step."""

from __future__ import annotations

import numpy as np

from ..base.errors import InputError
from ..base.quantities import HERTZ, MILLISECOND, NUMBER, require_not_negative, scalar
from ..equations.synapse import Synapse
from ..units import ms, second
from ..values.aliases import Parameter, Time
from .synapse_parameters import built_in, in_unit


def GraupnerBrunel(
    *,
    tau_ca: Parameter = 20 * ms,
    c_pre: Parameter = 1,
    c_post: Parameter = 2,
    calcium_delay: Time = 13.7 * ms,
    theta_d: Parameter = 1,
    theta_p: Parameter = 1.3,
    gamma_d: Parameter = 200,
    gamma_p: Parameter = 321.808,
    sigma: Parameter = 2.8284,
    tau: Parameter = 150 * second,
    rho_star: Parameter = 0.5,
    down: Parameter = 0.2,
) -> Synapse:
    """The calcium-based plasticity of Graupner and Brunel (2012). The defaults give their classical STDP curve.

    Spikes on both sides raise the calcium `c`. Above `theta_d` it depresses the efficacy `rho`, and above `theta_p` it
    potentiates it too. Without calcium, `rho` drifts to 0 (down) or 1 (up). It starts at 0, unless `connect` is given
    another `rho`. The weight `w` stays as it is: a spike delivers all of it when up, and `down * w` when down.

    Parameters
    ----------
    tau_ca : Parameter, default 20 * ms
        The time constant of calcium.
    c_pre, c_post : Parameter, optional
        What a spike of the source, and one of the target, adds to the calcium.
    calcium_delay : Time, default 13.7 * ms
        The time from a spike's arrival to its calcium. To sweep it, give `connect` the whole delay of each pathway, as
        in `delay={"arrival": ..., "calcium": ...}`.
    theta_d, theta_p : Parameter, optional
        The thresholds of depression and of potentiation.
    gamma_d, gamma_p : Parameter, optional
        The rates of depression and of potentiation, times `tau`.
    sigma : Parameter, default 2.8284
        The amplitude of the noise that each of the two brings with it.
    tau : Parameter, default 150 * second
        The time constant of `rho`.
    rho_star : Parameter, default 0.5
        The unstable efficacy that parts down from up.
    down : Parameter, default 0.2
        The strength of the down state over that of the up state: 1/b in the paper.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`. It is clock-driven, and `learning=False` holds `rho`.
    """
    what = "calcium_delay of GraupnerBrunel"
    require_not_negative(lag := np.asarray(scalar(calcium_delay, MILLISECOND, what)), MILLISECOND, what)
    numbers = {"c_pre": c_pre, "c_post": c_post, "theta_d": theta_d, "theta_p": theta_p, "sigma": sigma}
    numbers |= {"gamma_d": gamma_d, "gamma_p": gamma_p, "rho_star": rho_star, "down": down}
    return built_in(
        """
        dc/dt = -c / tau_ca : 1
        depressing = c > theta_d : 1
        potentiating = c > theta_p : 1
        drift = gamma_p * (1 - rho) * potentiating - gamma_d * rho * depressing - rho * (1 - rho) * (rho_star - rho) : 1
        drho/dt = (learning != 0) * (drift / tau + sigma * sqrt((depressing + potentiating) / tau) * xi) : 1
        """,
        in_unit("GraupnerBrunel", MILLISECOND, tau_ca=tau_ca, tau=tau) | in_unit("GraupnerBrunel", NUMBER, **numbers),
        {},
        {"rho_star": 1, "down": 1},
        on_pre={"arrival": "output += w * (down + (1 - down) * clip(rho, 0, 1))", "calcium": "c += c_pre"},
        on_post="c += c_post",
        delays={"calcium": f"delay + {float(lag)!r}*ms"},
        method={"c": "exact", "rho": "euler"},
    )


def NMDA(
    variable: str = "g_nmda",
    *,
    tau_rise: Parameter = 2 * ms,
    tau_decay: Parameter = 100 * ms,
    alpha: Parameter = 0.5 / ms,
) -> Synapse:
    """An NMDA synapse that saturates, as in Wang (1999) and in NEST's `iaf_bw_2001_exact`.

    Each spike adds 1 to `x`, which opens the share `s` of the channels at the rate `alpha * x * (1 - s)`. The target's
    conductance is the sum of `w * s`. The block by magnesium depends on the voltage alone, so it belongs in the cell.

    Parameters
    ----------
    variable : str, default "g_nmda"
        The targets' plain variable that holds the sum. Give `connect` the same.
    tau_rise, tau_decay : Parameter, optional
        The time constants of `x` and of `s`.
    alpha : Parameter, default 0.5 / ms
        The rate at which channels open.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`. It is clock-driven.

    Examples
    --------
    >>> cell = sn.models.LIFConductance().extended('''
    ...     g_nmda : nS
    ...     i_ext = -g_nmda * v / (1 + exp(-0.062*v/mV) / 3.57) : pA
    ... ''')
    >>> net = sn.Network()
    >>> cells = net.population("cells", 10, cell)
    >>> slow = net.connect(cells, cells, "g_nmda", sn.AllToAll(), weight=0.2 * nS, synapse=sn.synapses.NMDA())
    """
    if not isinstance(variable, str) or not variable.isidentifier():
        raise InputError(f"NMDA needs the name of a variable of its targets, not {variable!r}")
    return built_in(
        f"""
        dx/dt = -x / tau_rise : 1
        ds/dt = -s / tau_decay + alpha * x * (1 - s) : 1
        {variable}_post = w * s : weight (summed)
        """,
        in_unit("NMDA", MILLISECOND, tau_rise=tau_rise, tau_decay=tau_decay) | in_unit("NMDA", HERTZ, alpha=alpha),
        {},
        on_pre="x += 1",
    )
