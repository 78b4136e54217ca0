"""The spike-timing rules that `spikenet.synapses` offers."""

from __future__ import annotations

from typing import Any

from ..base.errors import InputError
from ..base.quantities import HERTZ, MILLISECOND, NUMBER
from ..equations.synapse import Synapse, finite_bound
from ..units import Hz, ms
from ..values.aliases import Parameter
from .synapse_parameters import built_in, in_unit, in_weight_unit

_PAIR_TRACES = """
    dx/dt = -x / tau_plus : 1
    dy/dt = -y / tau_minus : 1
    """


def STDP(
    *,
    tau_plus: Parameter = 20 * ms,
    tau_minus: Parameter = 20 * ms,
    a_plus: Parameter,
    a_minus: Parameter,
    w_min: Parameter | None = None,
    w_max: Parameter | None = None,
    multiplicative: bool = False,
    mu_plus: Parameter | None = None,
    mu_minus: Parameter | None = None,
    nearest: bool = False,
    by_magnitude: bool = False,
    dendritic: bool = False,
) -> Synapse:
    """Spike-timing-dependent plasticity between pairs of spikes.

    A target's spike a time d after an arrival adds `a_plus * exp(-d/tau_plus)` to the weight. One that comes d before
    it takes `a_minus * exp(-d/tau_minus)` away.

    Parameters
    ----------
    tau_plus, tau_minus : Parameter, default 20 * ms
        The time constants of potentiation and of depression.
    a_plus, a_minus : Parameter
        The amplitudes of potentiation and of depression, in the weight's unit. Neither is negative.
    w_min, w_max : Parameter, optional
        The weight's bounds. One that is left out keeps the weight's sign; with neither, it is free.
    multiplicative : bool, default False
        Whether each change is scaled by the share of the range that is left in its direction. It needs finite bounds.
    mu_plus, mu_minus : Parameter, optional
        With `multiplicative`, the powers to which that share is raised for potentiation and for depression, as in
        Gütig and others (2003) and in NEST. By default they are 1.
    nearest : bool, default False
        Whether a spike pairs only with the latest one on the other side, instead of with all.
    by_magnitude : bool, default False
        Whether potentiation makes a weight that cannot be positive more negative, as NEST's does with a negative
        `Wmax`. It needs a bound to tell the sign. By default potentiation always raises the weight.
    dendritic : bool, default False
        Whether the delay lies between the synapse and its target, as in NEST, instead of before the synapse. A source's
        spike then meets the target's spikes one delay late, delivers the weight that it has just changed, and does not
        pair with one that comes at the same instant. It needs a delay of a step or more.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
    >>> stdp = sn.synapses.STDP(a_plus=1 * pA, a_minus=1 * pA, w_max=100 * pA)
    >>> plastic = net.connect(cells[2], cells[1], "i_e", sn.OneToOne(), weight=10 * pA, synapse=stdp)
    >>> sim = sn.Simulation(net)
    >>> result = sim.run(14 * ms)  # The source spikes at 6.4 ms, and the target some 7.5 ms later.
    >>> print(sim.get(plastic, "weight").round(1))
    [[10.7]]
    """
    bounds = [limit for limit in (w_min, w_max) if limit is not None]
    if multiplicative and (not bounds or any(finite_bound(bound) is not bound for bound in bounds)):
        raise InputError("multiplicative STDP needs a finite w_max, or w_min if the weight is negative")
    if by_magnitude and not bounds:
        raise InputError("STDP by_magnitude needs w_max, or w_min if the weight is negative; either can be infinite")
    powers = {name: x for name, x in (("mu_plus", mu_plus), ("mu_minus", mu_minus)) if x is not None}
    if powers and not multiplicative:
        raise InputError("mu_plus and mu_minus of STDP need multiplicative=True")

    def scaling(power: str, room: str, room_if_negative: str) -> str:
        room = f"where(w_max > 0, {room}, {room_if_negative})" if by_magnitude else f"({room})"
        share = f"{room} / (w_max - w_min)"
        share = f"({share})**{power}" if power in powers else share
        return " * where(w_max > 0, 1, -1)" * by_magnitude + f" * {share}" * multiplicative

    up, down = scaling("mu_plus", "w_max - w", "w - w_min"), scaling("mu_minus", "w - w_min", "w_max - w")
    jump = "=" if nearest else "+="
    depress, potentiate = f"w -= a_minus * y{down}", f"w += a_plus * x{up}"
    events: dict[str, Any] = {"on_pre": f"{depress}; x {jump} 1", "on_post": f"{potentiate}; y {jump} 1"}
    if dendritic:
        # The synapse runs one delay behind, so that it can deliver at once. A target's spike potentiates a step early
        # and leaves its trace on time: a source's spike of the same instant falls between the two.
        events = {
            "on_pre": f"{depress}; output += w; x {jump} 1",
            "on_post": {"potentiation": f"{potentiate} * exp(-dt / tau_plus)", "trace": f"y {jump} 1"},
            "delays": {"potentiation": "2*delay - dt", "trace": "2*delay"},
        }
    return built_in(
        _PAIR_TRACES,
        in_unit("STDP", MILLISECOND, tau_plus=tau_plus, tau_minus=tau_minus)
        | in_weight_unit("STDP", w_min, w_max, a_plus=a_plus, a_minus=a_minus)
        | in_unit("STDP", NUMBER, **powers),
        {"w_min": w_min, "w_max": w_max},
        **events,
    )


def TripletSTDP(
    *,
    tau_plus: Parameter = 16.8 * ms,
    tau_minus: Parameter = 33.7 * ms,
    tau_x: Parameter = 101 * ms,
    tau_y: Parameter = 125 * ms,
    a2_plus: Parameter,
    a3_plus: Parameter,
    a2_minus: Parameter,
    a3_minus: Parameter,
    w_min: Parameter | None = None,
    w_max: Parameter | None = None,
) -> Synapse:
    """The triplet rule of Pfister and Gerstner (2006), with all spikes interacting.

    It is STDP in which earlier spikes on one side enlarge the changes that this side's spikes make.

    Parameters
    ----------
    tau_plus, tau_minus : Parameter, optional
        The time constants of potentiation and of depression.
    tau_x, tau_y : Parameter, optional
        The time constants with which earlier spikes of the source, and of the target, count.
    a2_plus, a3_plus, a2_minus, a3_minus : Parameter
        The amplitudes of potentiation (plus) and depression (minus) by pairs (2) and triplets (3), in the weight's
        unit. None is negative.
    w_min, w_max : Parameter, optional
        The weight's bounds. One that is left out keeps the weight's sign; with neither, it is free.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`.
    """
    amplitudes = {"a2_plus": a2_plus, "a3_plus": a3_plus, "a2_minus": a2_minus, "a3_minus": a3_minus}
    return built_in(
        _PAIR_TRACES + "dx_slow/dt = -x_slow / tau_x : 1\ndy_slow/dt = -y_slow / tau_y : 1",
        in_unit("TripletSTDP", MILLISECOND, tau_plus=tau_plus, tau_minus=tau_minus, tau_x=tau_x, tau_y=tau_y)
        | in_weight_unit("TripletSTDP", w_min, w_max, **amplitudes),
        {"w_min": w_min, "w_max": w_max},
        on_pre="w -= y * (a2_minus + a3_minus * x_slow); x += 1; x_slow += 1",
        on_post="w += x * (a2_plus + a3_plus * y_slow); y += 1; y_slow += 1",
    )


def InhibitorySTDP(
    *,
    eta: Parameter,
    target_rate: Parameter = 3 * Hz,
    tau: Parameter = 20 * ms,
    w_min: Parameter | None = None,
    w_max: Parameter | None = None,
) -> Synapse:
    """The inhibitory plasticity of Vogels and others (2011), which steers the target's rate to a set value.

    Spikes that are close in either order strengthen the synapse, and every arrival weakens it. If the weight cannot be
    positive, as for an inhibitory current, stronger means more negative.

    Parameters
    ----------
    eta : Parameter
        The learning rate, in the weight's unit. It is not negative.
    target_rate : Parameter, default 3 * Hz
        The rate to which the target is steered.
    tau : Parameter, default 20 * ms
        The time constant within which two spikes count as close.
    w_min, w_max : Parameter, optional
        The weight's bounds. At least one is needed to tell its sign, and it can be infinite.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`.
    """
    if w_min is None and w_max is None:
        raise InputError("InhibitorySTDP needs w_max, or w_min if the weight is negative; either can be infinite")
    return built_in(
        """
        dx/dt = -x / tau : 1
        dy/dt = -y / tau : 1
        step = where(w_max > 0, eta, -eta) : weight
        """,
        in_unit("InhibitorySTDP", MILLISECOND, tau=tau)
        | in_unit("InhibitorySTDP", HERTZ, target_rate=target_rate)
        | in_weight_unit("InhibitorySTDP", w_min, w_max, eta=eta),
        {"w_min": w_min, "w_max": w_max},
        on_pre="w += step * (y - 2 * target_rate * tau); x += 1",
        on_post="w += step * x; y += 1",
    )


def RewardSTDP(
    *,
    tau_plus: Parameter = 20 * ms,
    tau_minus: Parameter = 20 * ms,
    tau_c: Parameter = 1000 * ms,
    tau_d: Parameter = 200 * ms,
    a_plus: Parameter,
    a_minus: Parameter,
    reward: Parameter = 1,
    baseline: Parameter = 0 * Hz,
    w_min: Parameter | None = None,
    w_max: Parameter | None = None,
) -> Synapse:
    """Reward-modulated STDP, after Izhikevich (2007).

    STDP marks an eligibility `c`, which dopamine `d` turns into a change of weight: `dw/dt = c * (d - baseline)`. The
    `modulator` of `Network.connect` releases the dopamine.

    Parameters
    ----------
    tau_plus, tau_minus : Parameter, default 20 * ms
        The time constants of potentiation and of depression.
    tau_c, tau_d : Parameter, optional
        The time constants with which the eligibility and the dopamine decay.
    a_plus, a_minus : Parameter
        What a pair of spikes adds to the eligibility or takes from it, at most, in the weight's unit.
    reward : Parameter, default 1
        The integral of the dopamine that one spike of the modulator releases, without a unit. A negative one punishes.
    baseline : Parameter, default 0 * Hz
        The level of dopamine at which weights do not change, in a unit like Hz.
    w_min, w_max : Parameter, optional
        The weight's bounds. One that is left out keeps the weight's sign; with neither, it is free.

    Returns
    -------
    Synapse
        The model, for the `synapse` of `Network.connect`.
    """
    times = {"tau_plus": tau_plus, "tau_minus": tau_minus, "tau_c": tau_c, "tau_d": tau_d}
    return built_in(
        _PAIR_TRACES
        + """dc/dt = -c / tau_c : weight
        dd/dt = -d / tau_d : Hz
        dw/dt = c * (d - baseline) : weight
        """,
        in_unit("RewardSTDP", MILLISECOND, **times)
        | in_weight_unit("RewardSTDP", w_min, w_max, a_plus=a_plus, a_minus=a_minus),
        {"w_min": w_min, "w_max": w_max, "reward": reward, "baseline": baseline},
        on_pre="c -= a_minus * y; x += 1",
        on_post="c += a_plus * x; y += 1",
        on_modulator="d += reward / tau_d",
    )
