"""The cell models behind gamma and pulse-packet sources."""

from ..equations.neuron import Neuron
from ..units import Hz, ms

#: More packets than any run has steps for.
FOR_EVER = 1e18
_LONG_AGO = "-1e30*ms"


def _gamma_formulas(tries: int = 5) -> str:
    """`draw` is gamma distributed with the shape `order + 1`, by the method of Marsaglia and Tsang (2000).

    Each try succeeds 19 times in 20 or more, so fewer than one draw in a million is left with the value `typical`.
    """
    lines, draw = ["typical = order + 2/3 : 1"], "1"
    for k in range(tries):
        lines += [
            f"z{k} = randn() : 1",
            f"cube{k} = max(1 + z{k} / sqrt(9*typical), 1e-9)**3 : 1",
            f"fits{k} = log(rand()) < z{k}**2 / 2 + typical * (1 - cube{k} + log(cube{k})) : 1",
        ]
        draw = f"where(fits{k} > 0, cube{k}, {draw})"
    return "\n".join([*lines, f"draw = typical * {draw} : 1"])


def gamma_process() -> Neuron:
    """`wait` is the time to the next spike, in mean intervals. It starts as in a train that has always run."""
    return Neuron(
        "dwait/dt = -rate : 1\n" + _gamma_formulas(),
        {"rate": 0 * Hz, "order": 1},
        threshold="wait < 0",
        reset="wait += draw * rand()**(1 / order) / order",
        method="euler",
        start={"wait": "draw * rand() / order"},
        ranges={"rate": (0 * Hz, None), "order": (0.01, None)},
    )


def pulse_packets() -> Neuron:
    """`last` is the centre of the last packet that a neuron is done with, and `jitter` its place in the next one."""
    return Neuron(
        """
        last : ms
        jitter : 1
        number = where(last < time - dt/2, 0, round((last - time) / max(period, dt)) + 1) : 1
        centre = time + number * period : ms
        due = where(number < count, centre + spread * jitter, 1e30*ms) : ms
        """,
        {"time": 0 * ms, "spread": 0 * ms, "period": 0 * ms, "count": 1, "activity": 1},
        update="""
        missed = due < t - dt/2 or (i + 0.5 >= activity and due < t + 1.5*dt)
        last = where(missed, centre, last)
        jitter = where(missed, randn(), jitter)
        """,
        threshold="i + 0.5 < activity and due < t + dt/2",
        reset="last = centre; jitter = randn()",
        start={"last": _LONG_AGO, "jitter": "randn()"},
        ranges=dict.fromkeys(("time", "spread", "period"), (0 * ms, None))
        | dict.fromkeys(("count", "activity"), (0, None)),
    )
