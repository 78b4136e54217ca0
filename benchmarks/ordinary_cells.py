"""The cell models of the ordinary networks, in text that spikenet and Brian2 both read.

Voltages are plain numbers of mV. Every model takes a `drive` in mV/ms, and an `input` that stands for its synapses.
"""

from dataclasses import dataclass

#: The rates, in Hz, for which each model lists the drive.
RATES = (2, 5, 15, 50)
#: The strength of white noise and of Poisson input, in mV/sqrt(ms), and the spread of constant drives, in mV/ms.
FLUCTUATION, DRIVE_SPREAD = 0.9, 0.2


@dataclass(frozen=True)
class Synapses:
    equations: str
    input: str
    #: The variables that excitation and inhibition reach, each with the weight that moves v by about 1 mV.
    excitation: tuple[str, float]
    inhibition: tuple[str, float]


DELTA = Synapses("", "0", ("v", 1), ("v", -1))
_DECAYS = "dg_e/dt = -g_e / (5*ms) : 1 \n dg_i/dt = -g_i / (10*ms) : 1"
CURRENTS = Synapses(_DECAYS, "g_e + g_i", ("g_e", 1 / 5), ("g_i", -1 / 10))
CONDUCTANCES = Synapses(_DECAYS, "g_i*(-80 - v) - g_e*v", ("g_e", 1 / 5 / 55), ("g_i", 1 / 10 / 25))


@dataclass(frozen=True)
class Model:
    equations: str
    synapses: Synapses
    threshold: str
    reset: str | None
    refractory_ms: float
    methods: tuple[str, ...]
    #: The range from which each variable starts.
    start: dict[str, tuple[float, float]]
    #: The drives at which unconnected cells fire at `RATES`, without and with fluctuations.
    steady_drives: tuple[float, ...]
    noisy_drives: tuple[float, ...]
    #: The arithmetic of one Euler step, with 10 for an exponential and 5 for a division, and the words of state.
    operations: int
    words: int


def _leaky(synapses: Synapses, methods: tuple[str, ...], operations: int, words: int) -> Model:
    equations = "dv/dt = ((-70 - v)/20 + drive + {input}) / ms : 1 (unless refractory)"
    drives = (0.72, 0.8, 0.97, 1.37), (0.64, 0.73, 0.89, 1.32)
    return Model(equations, synapses, "v > -50", "v = -60", 2, methods, {"v": (-62, -50)}, *drives, operations, words)


MODELS = {
    "delta LIF": _leaky(DELTA, ("exact",), 12, 2),
    "current LIF": _leaky(CURRENTS, ("exact", "euler"), 20, 4),
    "conductance LIF": _leaky(CONDUCTANCES, ("euler", "euler", "rk2"), 25, 4),
    "Izhikevich": Model(
        """dv/dt = (0.04*v*v + 5*v + 140 - u + drive + {input}) / ms : 1
        du/dt = 0.02*(0.2*v - u) / ms : 1""",
        DELTA,
        "v >= 30",
        "v = -65; u += 8",
        0,
        ("euler", "euler", "rk2"),
        {"v": (-70, -55), "u": (-14, -6)},
        (3.6, 3.91, 6.5, 21.5),
        (3.09, 3.54, 6.5, 21.5),
        20,
        2,
    ),
    "AdEx": Model(
        """dv/dt = ((-70.6 - v + 2*exp((v + 50.4)/2) - a)/9.4 + drive + {input}) / ms : 1
        da/dt = (0.13*(v + 70.6) - a) / (144*ms) : 1""",
        CONDUCTANCES,
        "v > -40",
        "v = -70.6; a += 2.7",
        0,
        ("euler",),
        {"v": (-70, -50), "a": (2, 6)},
        (2.12, 2.32, 2.75, 4.5),
        (2.01, 2.19, 2.67, 4.5),
        45,
        4,
    ),
    # Plain quotients vectorize in Brian2. The tiny terms keep them from being 0/0.
    "HH": Model(
        """dv/dt = ((-60 - v)/20 + 100*m*m*m*h*(50 - v) + 30*n*n*n*n*(-90 - v) + drive + {input}) / ms : 1
        alpha_m = 0.32*(abs(v + 50) + 1e-3)/(abs(exp((-50 - v)/4) - 1) + 2.5e-4) : 1 (constant over dt)
        beta_m = 0.28*(abs(v + 23) + 1e-3)/(abs(exp((v + 23)/5) - 1) + 2e-4) : 1 (constant over dt)
        alpha_h = 0.128*exp((-46 - v)/18) : 1 (constant over dt)
        beta_h = 4/(1 + exp((-23 - v)/5)) : 1 (constant over dt)
        alpha_n = 0.032*(abs(v + 48) + 1e-3)/(abs(exp((-48 - v)/5) - 1) + 2e-4) : 1 (constant over dt)
        beta_n = 0.5*exp((-53 - v)/40) : 1 (constant over dt)
        dm/dt = (alpha_m*(1 - m) - beta_m*m) / ms : 1
        dh/dt = (alpha_h*(1 - h) - beta_h*h) / ms : 1
        dn/dt = (alpha_n*(1 - n) - beta_n*n) / ms : 1""",
        CONDUCTANCES,
        "v > -20",
        None,
        3,
        ("exponential_euler",),
        {"v": (-75, -62), "m": (0, 0.01), "h": (0.9, 1), "n": (0, 0.1)},
        (-0.35, -0.22, 0.08, 1.3),
        (-0.32, -0.21, 0.04, 1.3),
        220,
        7,
    ),
}
