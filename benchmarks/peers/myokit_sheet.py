"""The Noble sheet in Myokit's OpenCL simulation, in float32 with native maths, on the device that spikenet uses.

Powers are written as products, because Myokit would call pow.
"""

from time import perf_counter

import myokit
import numpy as np
from protocol import SETTINGS, serve

MODEL = """
[[model]]
cell.v = -70
cell.m = 0.01
cell.h = 0.8
cell.n = 0.01

[engine]
time = 0 bind time

[cell]
outflow = 0 bind diffusion_current
sodium = (400 * m * m * m * h + 0.14) * (v - 40)
potassium = (1.2 * exp(-(v + 90) / 50) + 0.015 * exp((v + 90) / 60) + 1.2 * n * n * n * n) * (v + 100)
dot(v) = -(sodium + potassium + 0.075 * (v + 60) + outflow) / 12
    label membrane_potential
a = -(v + 48) / 15
b = (v + 8) / 5
c = -(v + 50) / 10
dot(m) = 1.5 * if(abs(a) < 1e-4, 1, a / (exp(a) - 1)) * (1 - m) - 0.6 * if(abs(b) < 1e-4, 1, b / (exp(b) - 1)) * m
dot(h) = 0.17 * exp(-(v + 90) / 20) * (1 - h) - h / (1 + exp(-(v + 42) / 10))
dot(n) = 0.001 * if(abs(c) < 1e-4, 1, c / (exp(c) - 1)) * (1 - n) - 0.002 * exp(-(v + 90) / 80) * n
"""

# Myokit's own way to choose a device would write to the user's settings.
myokit.OpenCL.load_selection_bytes = lambda: (SETTINGS["platform"].encode(), SETTINGS["device"].encode())
side = SETTINGS["side"]
simulation = myokit.SimulationOpenCL(myokit.parse_model(MODEL), ncells=(side, side), native_maths=True)
simulation.set_step_size(0.01)
simulation.set_conductance(1, 1)
start = np.tile([0, 0.01, 0.8, 0.01], (side * side, 1))
start[:, 0] = np.random.default_rng(1).uniform(-85, -60, side * side)
simulation.set_state(start.ravel().tolist())


class Stopwatch(myokit.ProgressReporter):
    """Each run compiles its kernel anew. A reporter is called once that is done."""

    def enter(self, msg: str | None = None) -> None:
        self.began = perf_counter()

    def exit(self) -> None:
        self.seconds = perf_counter() - self.began

    def update(self, progress: float) -> bool:
        return True


def run() -> float:
    stopwatch = Stopwatch()
    simulation.run(SETTINGS["seconds"] * 1000, log=myokit.LOG_NONE, log_interval=1000, progress=stopwatch)
    return stopwatch.seconds


serve(run, lambda: np.mean(simulation.state()[::4]))
