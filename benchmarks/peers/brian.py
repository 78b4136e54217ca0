"""The benchmark networks in Brian2, at its fastest: standalone C++, fast math, and the machine's own instructions."""

from collections.abc import Callable

import brian2 as b2
import numpy as np
from brian2 import ms, mV, second
from protocol import SETTINGS, serve

Built = tuple[b2.Network, Callable[[], float]]
SIZE = SETTINGS.get("size", 4000)


def with_spikes(cells: b2.NeuronGroup, *others: b2.BrianObject) -> Built:
    monitor = b2.SpikeMonitor(cells)
    return b2.Network(cells, monitor, *others), lambda: len(monitor.i[:]) / len(cells) / SETTINGS["seconds"]


def sparse_network(cells: b2.NeuronGroup, excite: str, inhibit: str) -> Built:
    excitatory = SIZE * 4 // 5
    synapses = [
        b2.Synapses(cells[:excitatory], cells, on_pre=excite),
        b2.Synapses(cells[excitatory:], cells, on_pre=inhibit),
    ]
    for each in synapses:
        each.connect(p=80 / SIZE)
    return with_spikes(cells, *synapses)


def lif(equations: str, method: str) -> b2.NeuronGroup:
    return b2.NeuronGroup(
        SIZE, equations, threshold="v >= -50*mV", reset="v = -60*mV", refractory=5 * ms, method=method
    )


def coba() -> Built:
    equations = """
        dv/dt = ((-60*mV - v) + g_e*(0*mV - v) + g_i*(-80*mV - v)) / (20*ms) : volt (unless refractory)
        dg_e/dt = -g_e / (5*ms) : 1
        dg_i/dt = -g_i / (10*ms) : 1"""
    cells = lif(equations, "euler")
    cells.v, cells.g_e, cells.g_i = "-65*mV + 5*mV*randn()", "4 + 1.5*randn()", "20 + 12*randn()"
    return sparse_network(cells, "g_e += 0.6", "g_i += 6.7")


def cuba() -> Built:
    equations = """
        dv/dt = (-49*mV - v + s_e + s_i) / (20*ms) : volt (unless refractory)
        ds_e/dt = -s_e / (5*ms) : volt
        ds_i/dt = -s_i / (10*ms) : volt"""
    cells = lif(equations, "exact")
    cells.v = "-60*mV + 10*mV*rand()"
    return sparse_network(cells, "s_e += 1.62*mV", "s_i -= 9*mV")


def main() -> None:
    b2.BrianLogger.log_level_error()
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.default_float_dtype = np.dtype(SETTINGS["precision"]).type
    flags = "-w -O3 -ffast-math -march=native -mprefer-vector-width=512 -std=c++11"
    b2.prefs.codegen.cpp.extra_compile_args_gcc = flags.split()
    b2.prefs.devices.cpp_standalone.openmp_threads = SETTINGS.get("threads", 0)
    b2.seed(1)
    network, check = globals()[SETTINGS["network"]]()
    network.run(SETTINGS["seconds"] * second, namespace={"mV": mV})
    b2.device.build(directory=SETTINGS["folder"], run=False)

    def run() -> float:
        b2.device.run(with_output=False)
        return b2.device._last_run_time

    serve(run, check)


main()
