"""A sheet in Myokit's OpenCL simulation, with native maths in float32, on the device that spikenet uses.

The cell is Noble's under Euler, or that of a CellML file under Rush-Larsen. Powers are written as products, because
Myokit would call pow.
"""

from functools import reduce
from time import perf_counter

import myokit
import myokit.formats
import myokit.lib.guess
import numpy as np
from protocol import SETTINGS, serve

NOBLE = """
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


def with_products(expr: myokit.Expression) -> myokit.Expression:
    for power in expr.walk(myokit.Power):
        if power[1].is_constant() and power[1].eval() in range(2, 9):
            return with_products(expr.clone({power: reduce(myokit.Multiply, [power[0]] * int(power[1].eval()))}))
    return expr


def imported(path: str) -> myokit.Model:
    """With the diffusion current in the place of the stimulus."""
    model = myokit.formats.importer("cellml").model(path)
    voltage, stimulus = myokit.lib.guess.membrane_potential(model), myokit.lib.guess.stimulus_current(model)
    if voltage.label() is None:
        voltage.set_label("membrane_potential")
    stimulus.set_rhs(0)
    stimulus.set_binding("diffusion_current")
    model.validate(remove_unused_variables=True)
    whole = model.add_component("whole")  # Components may not read each other in a circle.
    for number, variable in enumerate(list(model.variables())):
        variable.parent().move_variable(variable, whole, f"variable{number}")
    for variable in model.variables(deep=True):
        variable.set_rhs(with_products(variable.rhs()))
    return model


# Myokit's own way to choose a device would write to the user's settings.
myokit.OpenCL.load_selection_bytes = lambda: (SETTINGS["platform"].encode(), SETTINGS["device"].encode())
side, path, is_single = SETTINGS["side"], SETTINGS.get("path"), SETTINGS["precision"] == "float32"
model = imported(path) if path else myokit.parse_model(NOBLE)
precision = myokit.SINGLE_PRECISION if is_single else myokit.DOUBLE_PRECISION
simulation = myokit.SimulationOpenCL(
    model, None, (side, side), precision=precision, native_maths=is_single, rl=bool(path)
)
simulation.set_step_size(SETTINGS["dt"])
simulation.set_conductance(1, 1)
start, voltage = np.tile(model.initial_values(True), (side * side, 1)), model.label("membrane_potential").index()
start[:, voltage] = np.random.default_rng(1).uniform(-85, -60, side * side)
simulation.set_state(start.ravel().tolist())


class Stopwatch(myokit.ProgressReporter):
    """Each run compiles its kernel anew. A reporter is called once that is done."""

    def enter(self, msg: str | None = None) -> None:
        self.began = perf_counter()

    def exit(self) -> None:
        self.seconds = perf_counter() - self.began

    def update(self, progress: float) -> bool:
        return True


def timed(milliseconds: float) -> float:
    stopwatch = Stopwatch()
    simulation.run(milliseconds, log=myokit.LOG_NONE, log_interval=1000, progress=stopwatch)
    return stopwatch.seconds


# Each run ends by making a Python list of all state, which on a GPU takes as long as a thousand steps.
ending = min(timed(SETTINGS["dt"]) for _ in range(2))
serve(
    lambda: timed(SETTINGS["seconds"] * 1000 + SETTINGS["dt"]) - ending,
    lambda: np.mean(simulation.state()[voltage :: model.count_states()]),
)
