"""The benchmark networks in Brian2, at its fastest: standalone C++, fast math, and the machine's own instructions.

With the setting "spikenet", the same scripts run on that device of spikenet's.
"""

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
    for group in synapses:
        group.connect(p=80 / SIZE)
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


def cobahh() -> Built:
    """Plain quotients vectorize, unlike exprel. Rates that are constant over dt are not expanded into powers."""
    equations = """
        dv/dt = (10*(-60*mV - v) - g_e*v + g_i*(-80*mV - v) + 20000*m*m*m*h*(50*mV - v)
                 + 6000*n*n*n*n*(-90*mV - v)) / (200*ms) : volt
        u = v/mV + 63 : 1
        alpha_m = 0.32*(13 - u)/(exp((13 - u)/4) - 1) : 1 (constant over dt)
        beta_m = 0.28*(u - 40)/(exp((u - 40)/5) - 1) : 1 (constant over dt)
        alpha_h = 0.128*exp((17 - u)/18) : 1 (constant over dt)
        beta_h = 4/(1 + exp((40 - u)/5)) : 1 (constant over dt)
        alpha_n = 0.032*(15 - u)/(exp((15 - u)/5) - 1) : 1 (constant over dt)
        beta_n = 0.5*exp((10 - u)/40) : 1 (constant over dt)
        dm/dt = (alpha_m*(1 - m) - beta_m*m) / ms : 1
        dh/dt = (alpha_h*(1 - h) - beta_h*h) / ms : 1
        dn/dt = (alpha_n*(1 - n) - beta_n*n) / ms : 1
        dg_e/dt = -g_e / (5*ms) : 1
        dg_i/dt = -g_i / (10*ms) : 1"""
    cells = b2.NeuronGroup(SIZE, equations, threshold="v > -20*mV", refractory=3 * ms, method="exponential_euler")
    cells.v, cells.g_e, cells.g_i = "-65*mV + 5*mV*randn()", "40 + 15*randn()", "200 + 120*randn()"
    return sparse_network(cells, "g_e += 6", "g_i += 67")


def noble_sheet() -> Built:
    """Linked variables reach the neighbours faster than summed synapses do, and plain quotients vectorize."""
    b2.defaultclock.dt, side = 0.01 * ms, SETTINGS["side"]
    equations = """
        dv/dt = (gap - (400*m*m*m*h + 0.14)*(v - 40) - (g_k1 + 1.2*n*n*n*n)*(v + 100) - 0.075*(v + 60)) / (12*ms) : 1
        g_k1 = 1.2*exp(-(v + 90)/50) + 0.015*exp((v + 90)/60) : 1
        a = -(v + 48)/15 : 1
        b = (v + 8)/5 : 1
        c = -(v + 50)/10 : 1
        dm/dt = (1.5*(a + 1e-9)/(exp(a) - 1 + 1e-9)*(1 - m) - 0.6*(b + 1e-9)/(exp(b) - 1 + 1e-9)*m) / ms : 1
        dh/dt = (0.17*exp(-(v + 90)/20)*(1 - h) - h/(1 + exp(-(v + 42)/10))) / ms : 1
        dn/dt = (0.001*(c + 1e-9)/(exp(c) - 1 + 1e-9)*(1 - n) - 0.002*exp(-(v + 90)/80)*n) / ms : 1
        gap = left + right + up + down - 4*v : 1 (constant over dt)
        left : 1 (linked)
        right : 1 (linked)
        up : 1 (linked)
        down : 1 (linked)"""
    cells = b2.NeuronGroup(side * side, equations, method="euler")
    x, y = np.divmod(np.arange(side * side), side)
    for name, dx, dy in (("left", -1, 0), ("right", 1, 0), ("up", 0, 1), ("down", 0, -1)):
        index = np.clip(x + dx, 0, side - 1) * side + np.clip(y + dy, 0, side - 1)
        setattr(cells, name, b2.linked_var(cells, "v", index=index))
    cells.v, cells.m, cells.h, cells.n = "-85 + 25*rand()", 0.01, 0.8, 0.01
    return b2.Network(cells), lambda: np.mean(cells.v[:])


def stdp(pre: b2.Group, post: b2.Group, on_pre: str, on_post: str, **options: object) -> b2.Synapses:
    equations = """
        w : 1
        dx/dt = -x / (20*ms) : 1 (event-driven)
        dy/dt = -y / (20*ms) : 1 (event-driven)"""
    return b2.Synapses(pre, post, equations, on_pre=f"{on_pre}; x += 1", on_post=f"{on_post}; y += 1", **options)


def song() -> Built:
    equations = """
        dv/dt = ((-70*mV - v) + g_e*(0*mV - v) + g_i*(-70*mV - v)) / (20*ms) : volt
        dg_e/dt = -g_e / (5*ms) : 1
        dg_i/dt = -g_i / (5*ms) : 1"""
    neuron = b2.NeuronGroup(1, equations, threshold="v > -54*mV", reset="v = -60*mV", method="euler")
    neuron.v = -60 * mV
    if SETTINGS["draw_each_step"]:
        inputs = b2.PoissonGroup(1000, 20 * b2.Hz)
    else:
        waiting = {"threshold": "wait < 0", "reset": "wait -= log(rand())", "method": "euler"}
        inputs = b2.NeuronGroup(1000, "dwait/dt = -20/second : 1", **waiting)
        inputs.wait = "-log(rand())"
    synapses = stdp(inputs, neuron, "g_e += w; w = clip(w - 7.875e-5*y, 0, 0.015)", "w = clip(w + 7.5e-5*x, 0, 0.015)")
    synapses.connect()
    synapses.w = 0.015
    return with_spikes(neuron, inputs, synapses, b2.PoissonInput(neuron, "g_i", 200, 10 * b2.Hz, 0.05))


def brunel(is_plastic: bool = False) -> Built:
    equations = "dv/dt = -v / (20*ms) : volt (unless refractory)"
    cells = b2.NeuronGroup(
        SIZE, equations, threshold="v >= 20*mV", reset="v = 10*mV", refractory=2 * ms, method="exact"
    )
    excitatory, inhibitory = cells[:10_000], cells[10_000:]
    synapses = [
        b2.Synapses(excitatory, inhibitory if is_plastic else cells, on_pre="v += 0.1*mV", delay=1.5 * ms),
        b2.Synapses(inhibitory, cells, on_pre="v -= 0.5*mV", delay=1.5 * ms),
    ]
    if is_plastic:
        rule = ("v += w*mV; w = clip(w - 0.01*y*w, 0, 0.2)", "w = clip(w + 0.01*x*(0.2 - w), 0, 0.2)")
        synapses.append(stdp(excitatory, excitatory, *rule, delay=1.5 * ms))
    for group in synapses:
        group.connect(p=0.1)
    if is_plastic:
        synapses[-1].w = 0.1
    if SETTINGS.get("has_poisson_input"):
        return with_spikes(cells, *synapses, b2.PoissonInput(cells, "v", 1000, 20 * b2.Hz, 0.1 * mV))
    cells.run_regularly("v += 0.1*mV*poisson(2)", when="synapses")  # 20 kHz; PoissonInput's binomials take longer.
    return with_spikes(cells, *synapses)


def brunel_stdp() -> Built:
    return brunel(is_plastic=True)


def nmda() -> Built:
    equations = """
        dv/dt = (-49*mV - v - (g_ampa + g_nmda/(1 + exp(-0.062*v/mV)/3.57))*v + g_i*(-80*mV - v)) / (20*ms)
            : volt (unless refractory)
        dg_ampa/dt = -g_ampa / (2*ms) : 1
        dg_i/dt = -g_i / (10*ms) : 1
        g_nmda : 1"""
    cells = lif(equations, "euler")
    cells.v = "-60*mV + 10*mV*rand()"
    model = f"""
        ds/dt = -s/tau + 0.5/ms*x*(1 - s) : 1 (clock-driven)
        dx/dt = -x / (2*ms) : 1 (clock-driven)
        g_nmda_post = 0.1*w*s : 1 (summed)
        w : 1 (constant)
        tau : second (constant{"" if SETTINGS["is_diverse"] else ", shared"})"""
    glutamate = b2.Synapses(cells[:3200], cells, model, on_pre="g_ampa += w; x += 1", delay=0.5 * ms, method="euler")
    glutamate.connect(p=1e6 / 3200 / 4000)
    glutamate.w, glutamate.tau = "0.01 + 0.02*rand()", "(80 + 40*rand())*ms" if SETTINGS["is_diverse"] else 100 * ms
    gaba = b2.Synapses(cells[3200:], cells, on_pre="g_i += 0.1")
    gaba.connect(p=0.08)
    return with_spikes(cells, glutamate, gaba)


def clopath() -> Built:
    """The trace lies in the sources, and the filtered voltages are remembered without interpolation."""
    inputs = b2.NeuronGroup(
        500,
        "dwait/dt = -rate : 1 \n dx/dt = -x / (15*ms) : Hz \n centre : 1 (shared) \n rate : Hz",
        threshold="wait < 0",
        reset="wait -= log(rand()); x += 1/(15*ms)",
        method="euler",
    )
    inputs.wait = "-log(rand())"
    move = "centre = (floor(rand()*10) + 0.5)*50; rate = 30*Hz * exp(-((i - centre + 750) % 500 - 250)**2 / 200)"
    inputs.run_regularly(move, dt=100 * ms)
    taps = {name: [f"{name}_{k}" for k in range(10)] for name in ("u_plus", "u_minus")}
    equations = """
        u = int(not_refractory)*clip(v, -inf*mV, 33*mV) + int(not not_refractory)*33*mV : volt (constant over dt)
        dv/dt = (30*(-70.6*mV - v) + 60*mV*exp((v - v_t)/(2*mV)) - a + z) / (281*ms) : volt (unless refractory)
        da/dt = (4*(u + 70.6*mV) - a) / (144*ms) : volt (unless refractory)
        dz/dt = -z / (40*ms) : volt
        dv_t/dt = (-50.4*mV - v_t) / (50*ms) : volt
        du_plus/dt = (u - u_plus) / (7*ms) : volt
        du_minus/dt = (u - u_minus) / (10*ms) : volt
        du_slow/dt = (u_minus - u_slow) / second : volt
        dx/dt = -x / (15*ms) : Hz
        ltp = clip(u_plus_9/mV + 70.6, 0, inf) * clip(u/mV + 45.3, 0, inf) : 1 (constant over dt)
        ltd = clip(u_minus_9/mV + 70.6, 0, inf) * (u_slow/mV + 70.6)**2 / 140 : 1 (constant over dt)
        """ + "\n".join(f"{tap} : volt" for own in taps.values() for tap in own)
    reset = "v = -60*mV; a += 80.5*mV; z = 400*mV; v_t = 30.4*mV; x += 1/(15*ms)"
    cells = b2.NeuronGroup(
        SIZE, equations, threshold="v > -10.4*mV + (v_t + 50.4*mV)/2", reset=reset, refractory=2 * ms, method="euler"
    )
    for name in ("v", "u_slow", *taps, *taps["u_plus"], *taps["u_minus"]):
        setattr(cells, name, -70.6 * mV)
    cells.v_t = -50.4 * mV
    shifts = [f"{old} = {new}" for name, own in taps.items() for old, new in zip(own, [name, *own], strict=False)]
    cells.run_regularly("\n".join(shifts[::-1]), dt=0.5 * ms)
    adex = """
        dv/dt = (30*(-70.6*mV - v) + 60*mV*exp((v + 50.4*mV)/(2*mV)) - a) / (281*ms) : volt
        da/dt = (4*(v + 70.6*mV) - a) / (144*ms) : volt"""
    inhibitory = b2.NeuronGroup(
        3 * SIZE // 10, adex, threshold="v > -35*mV", reset="v = -70.6*mV; a += 80.5*mV", method="euler"
    )
    inhibitory.v = -70.6 * mV

    def plastic(sources: b2.Group, top: float, weight: str, condition: str | None, **options: object) -> b2.Synapses:
        on_pre = f"w = clip(w - 14e-4*ltd_post, 0, {top}); v_post += w*mV"
        group = b2.Synapses(sources, cells, "w : 1", on_pre=on_pre, **options)
        group.connect(condition)
        group.w = weight
        group.run_regularly(f"w = clip(w + 8e-4*dt*x_pre*ltp_post, 0, {top})")
        return group

    learning = [
        plastic(inputs, 9, "1.5 + 4.5*rand()", None),
        plastic(cells, 22.5 / SIZE, f"{7.5 / SIZE}", "i != j", delay=ms),
    ]
    drive = b2.Synapses(inputs, inhibitory, "w : volt (constant)", on_pre="v += w")
    drive.connect()
    drive.w = "1.5*mV*rand()"
    excite = b2.Synapses(cells, inhibitory, on_pre="v += 3*mV", delay=ms)
    excite.connect(i="k for k in sample(N_pre, size=8)")
    inhibit = b2.Synapses(inhibitory, cells, on_pre="v -= 3*mV", delay=ms)
    inhibit.connect(i="k for k in sample(N_pre, size=2)")
    return with_spikes(cells, inputs, inhibitory, *learning, drive, excite, inhibit)


def reversal() -> Built:
    """Each spike takes the voltage a share of the way to a reversal potential."""
    cells = lif("dv/dt = (-49*mV - v) / (20*ms) : volt (unless refractory)", "exact")
    cells.v = "-60*mV + 10*mV*rand()"
    return sparse_network(cells, "v += 0.002*(0*mV - v)", "v += 0.05*(-80*mV - v)")


def learning_network(**options: object) -> tuple[b2.Synapses, Built]:
    """CUBA with STDP on its excitatory synapses."""
    equations = """
        dv/dt = (-49*mV - v + s_e + s_i) / (20*ms) : volt (unless refractory)
        ds_e/dt = -s_e / (5*ms) : volt
        ds_i/dt = -s_i / (10*ms) : volt"""
    cells = lif(equations, "exact")
    cells.v = "-60*mV + 10*mV*rand()"
    rule = "s_e += w*mV; w = clip(w - 0.01*y, 0, 3)", "w = clip(w + 0.01*x, 0, 3)"
    plastic = stdp(cells[: SIZE * 4 // 5], cells, *rule, **options)
    inhibitory = b2.Synapses(cells[SIZE * 4 // 5 :], cells, on_pre="s_i -= 9*mV")
    for group in (plastic, inhibitory):
        group.connect(p=80 / SIZE)
    plastic.w = 1.62
    return plastic, with_spikes(cells, plastic, inhibitory)


def cuba_stdp() -> Built:
    return learning_network()[1]


def weight_decay() -> Built:
    plastic, built = learning_network()
    plastic.run_regularly("w *= 0.9999", dt=10 * ms)
    return built


def dendritic_delay() -> Built:
    return learning_network(delay={"post": 1 * ms})[1]


def use_fastest_form(precision: str) -> None:
    b2.BrianLogger.log_level_error()
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.default_float_dtype = np.dtype(precision).type
    flags = "-w -O3 -ffast-math -march=native -mprefer-vector-width=512 -std=c++11"
    if precision == "float32":  # Or each literal would widen its expression to float64.
        flags += " -fsingle-precision-constant"
    b2.prefs.codegen.cpp.extra_compile_args_gcc = flags.split()
    b2.prefs.codegen.cpp.extra_link_args = ["-ffast-math"]  # It flushes subnormal numbers, as spikenet does.
    b2.prefs.devices.cpp_standalone.openmp_threads = SETTINGS.get("threads", 0)
    b2.seed(1)


def on_spikenet(device: str) -> None:
    import spikenet.brian  # noqa: F401

    b2.set_device("spikenet", on=device)
    b2.prefs.core.default_float_dtype = np.dtype(SETTINGS["precision"]).type
    b2.seed(1)
    network, check = globals()[SETTINGS["network"]]()
    runs = 0
    if SETTINGS.get("restores"):
        network.store()

    def run() -> float:
        nonlocal runs
        if runs and SETTINGS.get("restores"):
            network.restore()
            runs = 0
        network.run(SETTINGS["seconds"] * second, namespace={"mV": mV})
        runs += 1
        return b2.device._last_run_time

    serve(run, lambda: check() / runs)


def main() -> None:
    if "spikenet" in SETTINGS:
        on_spikenet(SETTINGS["spikenet"])
        return
    use_fastest_form(SETTINGS["precision"])
    network, check = globals()[SETTINGS["network"]]()
    network.run(SETTINGS["seconds"] * second, namespace={"mV": mV})
    b2.device.build(directory=SETTINGS["folder"], run=False)

    def run() -> float:
        b2.device.run(with_output=False)
        return b2.device._last_run_time

    serve(run, check)


if __name__ == "__main__":
    main()
