"""The voltage-based plasticity of Clopath and others (2010), and the cell whose voltages it reads."""

from __future__ import annotations

from typing import Any

from ..base.quantities import MILLISECOND
from ..equations.methods import Method
from ..equations.neuron import Neuron
from ..equations.synapse import Synapse
from ..units import ms, mV, nS, pA, pF
from ..values.aliases import Parameter
from .defaults import with_changes
from .membranes import ranges_of
from .synapse_parameters import built_in, in_unit, in_weight_unit

#: A filtered voltage is remembered at this many intervals, and interpolated between them.
_TAPS = 10
_CELL = """
    v_top = min(v_peak, v_t + 40*delta_t) : mV
    upswing = g_l * delta_t * exp((min(v, v_top) - v_t) / max(delta_t, 1e-9*mV)) : pA
    u = where(plateau > 0, v_clamp, min(v, v_top)) : mV
    dv/dt = (g_l*(e_l - v) + upswing - w + z + i_ext) / c_m : mV (unless refractory)
    dw/dt = (plateau == 0) * (a*(u - e_l) - w) / tau_w : pA
    dz/dt = -z / tau_z : pA
    dv_t/dt = (v_t_rest - v_t) / tau_v_t : mV
    du_plus/dt = (u - u_plus) / tau_plus : mV
    du_minus/dt = (u - u_minus) / tau_minus : mV
    du_slow/dt = (u_minus - u_slow) / tau_slow : mV
    i_ext : pA
    plateau : 1  # the steps that are left of the spike
    ltp : 1
    ltd : 1
    primed : 1  # by how many mV u_plus was above theta_minus
    age : 1  # the steps since the filtered voltages were last remembered
    spacing = max(ceil(round(u_delay / dt) / TAPS), 1) : 1
    place = (round(u_delay / dt) - age) / spacing : 1
    """.replace("TAPS", str(_TAPS))
_LTP = "ltp = primed * max(u - theta_plus, 0*mV) / mV"


def _memory(name: str) -> tuple[list[str], list[str], str]:
    """The variables that remember a filtered voltage, the statements that move them on, and its delayed value."""
    taps = [f"{name}_{k}" for k in range(_TAPS + 1)]
    shifts = [f"{old} = where(age == 0, {new}, {old})" for old, new in zip(taps, [name, *taps], strict=False)]
    return taps, shifts[::-1], " + ".join(f"{tap} * max(1 - abs(place - {k}), 0)" for k, tap in enumerate(taps))


def AdExClopath(*, u_ref_squared: Parameter | None = None, method: Method = None, **parameters: Parameter) -> Neuron:
    """The cell for `synapses.Clopath`, like NEST's `aeif_psc_delta_clopath`.

    It is an adaptive exponential cell with a moving threshold and a depolarizing current after each spike. Its voltage
    `u` is `v`, but stays at `v_clamp` for the length of a spike. `u_plus` and `u_minus` are low-pass filters of `u`.

    Parameters
    ----------
    u_ref_squared : Parameter, optional
        Turns homeostasis on: depression is multiplied by `(u_slow - e_l)**2 / u_ref_squared`, where `u_slow` is the
        mean voltage. It is in a unit like mV².
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. By default each variable takes the best that applies.
    **parameters : Parameter
        New defaults for any of the parameters below.

    Returns
    -------
    Neuron
        Synapses go to `v` (mV), which starts at `e_l`, and a current to `i_ext` (pA). For its synapses it works out
        `ltp`, the product of `u - theta_plus` and the delayed `u_plus - theta_minus`, and `ltd`, the delayed
        `u_minus - theta_minus`. Each difference is in mV, and counts only if it is positive.

    Other Parameters
    ----------------
    c_m : Parameter, default 281 * pF
        Membrane capacitance.
    g_l : Parameter, default 30 * nS
        Leak conductance.
    e_l : Parameter, default -70.6 * mV
        Reversal potential of the leak.
    delta_t : Parameter, default 2 * mV
        Slope factor of the upswing.
    v_t_rest : Parameter, default -50.4 * mV
        Voltage at which the upswing sets in, at rest.
    v_t_max : Parameter, default 30.4 * mV
        The same just after a spike.
    tau_v_t : Parameter, default 50 * ms
        Time constant with which it returns.
    v_peak : Parameter, default 33 * mV
        Voltage at which a spike is counted, unless `v_t + 40*delta_t` is lower.
    v_clamp : Parameter, default 33 * mV
        Voltage during a spike.
    t_clamp : Parameter, default 2 * ms
        Length of a spike.
    v_reset : Parameter, default -60 * mV
        Voltage after a spike.
    t_ref : Parameter, default 0 * ms
        Refractory period after the end of a spike.
    a : Parameter, default 4 * nS
        Subthreshold adaptation.
    b : Parameter, default 80.5 * pA
        What each spike adds to `w`.
    tau_w : Parameter, default 144 * ms
        Time constant of adaptation.
    i_sp : Parameter, default 400 * pA
        The depolarizing current `z` just after a spike.
    tau_z : Parameter, default 40 * ms
        Its time constant.
    tau_plus : Parameter, default 7 * ms
        Time constant of `u_plus`.
    tau_minus : Parameter, default 10 * ms
        Time constant of `u_minus`.
    tau_slow : Parameter, default 500 * ms
        Time constant with which `u_slow` follows `u_minus`.
    theta_plus : Parameter, default -45.3 * mV
        The voltage above which synapses potentiate.
    theta_minus : Parameter, default -70.6 * mV
        The filtered voltage above which synapses change.
    u_delay : Parameter, default 5 * ms
        The age of the filtered voltages that the rule sees. Beyond ten steps, they are interpolated.
    """
    defaults: dict[str, Any] = {"c_m": 281 * pF, "g_l": 30 * nS, "e_l": -70.6 * mV, "delta_t": 2 * mV}
    defaults |= {"v_t_rest": -50.4 * mV, "v_t_max": 30.4 * mV, "tau_v_t": 50 * ms, "v_peak": 33 * mV}
    defaults |= {"v_clamp": 33 * mV, "t_clamp": 2 * ms, "v_reset": -60 * mV, "t_ref": 0 * ms}
    defaults |= {"a": 4 * nS, "b": 80.5 * pA, "tau_w": 144 * ms, "i_sp": 400 * pA, "tau_z": 40 * ms}
    defaults |= {"tau_plus": 7 * ms, "tau_minus": 10 * ms, "tau_slow": 500 * ms, "u_delay": 5 * ms}
    defaults |= {"theta_plus": -45.3 * mV, "theta_minus": -70.6 * mV}
    homeostasis = ""
    if u_ref_squared is not None:
        defaults["u_ref_squared"], parameters["u_ref_squared"] = 1 * mV**2, u_ref_squared
        homeostasis = " * (u_slow - e_l)**2 / u_ref_squared"
    parameters = with_changes("AdExClopath", defaults, parameters)
    (taps, shifts, plus), (other_taps, other_shifts, minus) = _memory("u_plus"), _memory("u_minus")
    update = ["plateau = max(plateau - 1, 0)", "age = where(age + 1 < spacing, age + 1, 0)", *shifts, *other_shifts]
    update += [f"primed = max({plus} - theta_minus, 0*mV) / mV", _LTP]
    update += [f"ltd = max({minus} - theta_minus, 0*mV) / mV{homeostasis}"]
    return Neuron(
        _CELL + "\n    ".join(f"{tap} : mV" for tap in (*taps, *other_taps)),
        parameters,
        threshold="v >= v_top",
        reset=f"v = v_reset; w += b; z = i_sp; v_t = v_t_max; plateau = round(t_clamp / dt); {_LTP}",
        refractory="t_clamp + t_ref",
        method=method,
        update="\n".join(update),
        start=dict.fromkeys(("v", "u_plus", "u_minus", "u_slow", *taps, *other_taps), "e_l") | {"v_t": "v_t_rest"},
        ranges=ranges_of(parameters),
    )


def Clopath(
    *,
    a_ltp: Parameter,
    a_ltd: Parameter,
    tau_x: Parameter = 15 * ms,
    w_min: Parameter | None = None,
    w_max: Parameter | None = None,
) -> Synapse:
    """The voltage-based plasticity of Clopath and others (2010), like NEST's `clopath_synapse`.

    Each arrival takes `a_ltd * ltd` from the weight, and leaves a trace `x` whose integral is 1. On every step, the
    weight grows at the rate `a_ltp * x * ltp`. `ltp` and `ltd` are plain numbers that the target works out from its
    voltage: `models.AdExClopath` has them, and any cell can define them.

    Parameters
    ----------
    a_ltp, a_ltd : Parameter
        The amplitudes of potentiation and of depression, in the weight's unit. NEST's are 8e-5 and 14e-5 mV.
    tau_x : Parameter, default 15 * ms
        The time constant of the trace.
    w_min, w_max : Parameter, optional
        The weight's bounds. One that is left out keeps the weight's sign; with neither, it is free.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 10, sn.models.AdExClopath())
    >>> rule = sn.synapses.Clopath(a_ltp=8e-5 * mV, a_ltd=14e-5 * mV, w_max=3 * mV)
    >>> plastic = net.connect(cells, cells, "v", sn.AllToAll(), weight=0.5 * mV, synapse=rule)
    """
    return built_in(
        """
        dx/dt = -x / tau_x : Hz
        dw/dt = a_ltp * x * ltp_post : weight
        """,
        in_unit("Clopath", MILLISECOND, tau_x=tau_x)
        | in_weight_unit("Clopath", w_min, w_max, a_ltp=a_ltp, a_ltd=a_ltd),
        {"w_min": w_min, "w_max": w_max},
        on_pre="w -= a_ltd * ltd_post; output += w; x += 1 / tau_x",
        method={"w": "euler", "x": "exact"},
    )
