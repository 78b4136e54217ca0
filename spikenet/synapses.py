"""Ready-made plastic synapses, written in the same equations that users write. `synapse.definition` shows them.

Amplitudes and bounds are in the weight's unit. A bound that is left out keeps the weight's sign. With neither, the
weight is free.
"""

from typing import Any

from .equations.synapse import Synapse, finite_bound
from .errors import InputError
from .quantities import HERTZ, MILLISECOND, NUMBER, Unit, require_unit
from .units import Hz, ms
from .values import unit_of

__all__ = ["STDP", "InhibitorySTDP", "RewardSTDP", "TripletSTDP", "TsodyksMarkram"]

_PAIR_TRACES = """
    dx/dt = -x / tau_plus : 1
    dy/dt = -y / tau_minus : 1
    """


def _synapse(equations: str, sizes: dict[str, Any], others: dict[str, Any], **events: Any) -> Synapse:
    """The `sizes` cannot be negative."""
    ranges = {name: (unit_of(each, name).attach(0), 1 if name == "U" else None) for name, each in sizes.items()}
    others = {name: finite_bound(each) for name, each in others.items() if each is not None}
    return Synapse(equations, sizes | others, ranges=ranges, **events)


def _sizes(model: str, unit: Unit, **values: Any) -> dict[str, Any]:
    for name, value in values.items():
        require_unit(unit_of(value, f"{name} of {model}"), unit, f"{name} of {model}", value)
    return values


def _amplitudes(model: str, w_min: Any, w_max: Any, **values: Any) -> dict[str, Any]:
    like = next(each for each in (finite_bound(w_max), finite_bound(w_min), *values.values()) if each is not None)
    return _sizes(model, unit_of(like, f"the weight of {model}"), **values)


def STDP(
    *,
    tau_plus: Any = 20 * ms,
    tau_minus: Any = 20 * ms,
    a_plus: Any,
    a_minus: Any,
    w_min: Any = None,
    w_max: Any = None,
    multiplicative: bool = False,
    nearest: bool = False,
) -> Synapse:
    """A target's spike d after an arrival adds a_plus exp(-d/tau_plus); d before, it takes a_minus exp(-d/tau_minus).

    `multiplicative` scales each by the share of the range that is left in its direction. With `nearest`, a spike pairs
    only with the latest one on the other side.
    """
    bounds = [each for each in (w_min, w_max) if each is not None]
    if multiplicative and (not bounds or any(finite_bound(each) is not each for each in bounds)):
        raise InputError("multiplicative STDP needs a finite w_max, or w_min if the weight is negative")
    up, down = (" * (w_max - w) / (w_max - w_min)", " * (w - w_min) / (w_max - w_min)") if multiplicative else ("", "")
    jump = "=" if nearest else "+="
    return _synapse(
        _PAIR_TRACES,
        _sizes("STDP", MILLISECOND, tau_plus=tau_plus, tau_minus=tau_minus)
        | _amplitudes("STDP", w_min, w_max, a_plus=a_plus, a_minus=a_minus),
        {"w_min": w_min, "w_max": w_max},
        on_pre=f"w -= a_minus * y{down}; x {jump} 1",
        on_post=f"w += a_plus * x{up}; y {jump} 1",
    )


def TripletSTDP(
    *,
    tau_plus: Any = 16.8 * ms,
    tau_minus: Any = 33.7 * ms,
    tau_x: Any = 101 * ms,
    tau_y: Any = 125 * ms,
    a2_plus: Any,
    a3_plus: Any,
    a2_minus: Any,
    a3_minus: Any,
    w_min: Any = None,
    w_max: Any = None,
) -> Synapse:
    """Pfister and Gerstner's (2006) rule with all spikes interacting: earlier spikes on a side enlarge its changes."""
    amplitudes = {"a2_plus": a2_plus, "a3_plus": a3_plus, "a2_minus": a2_minus, "a3_minus": a3_minus}
    return _synapse(
        _PAIR_TRACES + "dx_slow/dt = -x_slow / tau_x : 1\ndy_slow/dt = -y_slow / tau_y : 1",
        _sizes("TripletSTDP", MILLISECOND, tau_plus=tau_plus, tau_minus=tau_minus, tau_x=tau_x, tau_y=tau_y)
        | _amplitudes("TripletSTDP", w_min, w_max, **amplitudes),
        {"w_min": w_min, "w_max": w_max},
        on_pre="w -= y * (a2_minus + a3_minus * x_slow); x += 1; x_slow += 1",
        on_post="w += x * (a2_plus + a3_plus * y_slow); y += 1; y_slow += 1",
    )


def InhibitorySTDP(
    *, eta: Any, target_rate: Any = 3 * Hz, tau: Any = 20 * ms, w_min: Any = None, w_max: Any = None
) -> Synapse:
    """The rule of Vogels and others (2011), which steers the target to `target_rate`.

    Spikes that are close in either order strengthen the synapse, and every arrival weakens it. If the weight cannot be
    positive, as for an inhibitory current, stronger means more negative.
    """
    if w_min is None and w_max is None:
        raise InputError("InhibitorySTDP needs w_max, or w_min if the weight is negative; either can be infinite")
    return _synapse(
        """
        dx/dt = -x / tau : 1
        dy/dt = -y / tau : 1
        step = where(w_max > 0, eta, -eta) : weight
        """,
        _sizes("InhibitorySTDP", MILLISECOND, tau=tau)
        | _sizes("InhibitorySTDP", HERTZ, target_rate=target_rate)
        | _amplitudes("InhibitorySTDP", w_min, w_max, eta=eta),
        {"w_min": w_min, "w_max": w_max},
        on_pre="w += step * (y - 2 * target_rate * tau); x += 1",
        on_post="w += step * x; y += 1",
    )


def RewardSTDP(
    *,
    tau_plus: Any = 20 * ms,
    tau_minus: Any = 20 * ms,
    tau_c: Any = 1000 * ms,
    tau_d: Any = 200 * ms,
    a_plus: Any,
    a_minus: Any,
    reward: Any = 1,
    baseline: Any = 0 * Hz,
    w_min: Any = None,
    w_max: Any = None,
) -> Synapse:
    """After Izhikevich (2007): STDP marks an eligibility `c`, which dopamine `d` turns into a change of weight.

    Each spike of the modulator releases dopamine whose integral is `reward`; a negative one punishes.
    """
    times = {"tau_plus": tau_plus, "tau_minus": tau_minus, "tau_c": tau_c, "tau_d": tau_d}
    return _synapse(
        _PAIR_TRACES
        + """dc/dt = -c / tau_c : weight
        dd/dt = -d / tau_d : Hz
        dw/dt = c * (d - baseline) : weight
        """,
        _sizes("RewardSTDP", MILLISECOND, **times)
        | _amplitudes("RewardSTDP", w_min, w_max, a_plus=a_plus, a_minus=a_minus),
        {"w_min": w_min, "w_max": w_max, "reward": reward, "baseline": baseline},
        on_pre="c -= a_minus * y; x += 1",
        on_post="c += a_plus * x; y += 1",
        on_modulator="d += reward / tau_d",
    )


def TsodyksMarkram(*, U: Any = 0.5, tau_rec: Any = 800 * ms, tau_fac: Any = 0 * ms) -> Synapse:
    """Short-term depression and facilitation: a spike delivers `w * u * x`, and uses up that share `u` of `x`."""
    return _synapse(
        """
        du/dt = -u / max(tau_fac, dt/1000) : 1
        dx/dt = (1 - x) / max(tau_rec, dt/1000) : 1
        """,
        _sizes("TsodyksMarkram", NUMBER, U=U) | _sizes("TsodyksMarkram", MILLISECOND, tau_rec=tau_rec, tau_fac=tau_fac),
        {},
        on_pre="u = U + where(tau_fac > 0*ms, u * (1 - U), 0); output += w * u * x; x -= u * x",
        start={"x": 1},
    )
