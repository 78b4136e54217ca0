"""Prints the values of Brian2 that tests/test_events.py holds. Run it with a Python that has Brian2."""

import brian2 as b2
import numpy as np
from brian2 import ms

b2.prefs.codegen.target = "numpy"
np.set_printoptions(precision=12, floatmode="maxprec", suppress=True)

clock = b2.NeuronGroup(2, "dx/dt = (1 + i)/ms : 1", method="euler", name="z_source")
cells = b2.NeuronGroup(
    3,
    "dv/dt = (drive + x - v)/(2*ms) : 1 \n drive : 1 \n level : 1 (shared) \n x : 1 (linked) \n ups : 1 \n armed : 1",
    threshold="v > 2",
    reset="v = 0; armed = 0",
    events={"up": "v > 1 and armed == 0"},
    method="euler",
)
cells.x = b2.linked_var(clock, "x", index=np.array([1, 0, 1]))
cells.run_on_event("up", "ups += v; armed = 1")
cells.run_regularly("level += t/ms; drive = level * i / 10", dt=0.7 * ms)
spikes, ups = b2.SpikeMonitor(cells, "v"), b2.EventMonitor(cells, "up", "v")
rate, drive = b2.PopulationRateMonitor(cells), b2.StateMonitor(cells, "drive", 2, dt=0.7 * ms, order=1)
b2.run(4 * ms)

print(b2.__version__)
for monitor in (spikes, ups):
    print(np.rint(monitor.t / (0.1 * ms)).astype(int).tolist(), monitor.i[:].tolist(), repr(monitor.v[:]))
print(repr(drive.drive[0]), repr(cells.ups[:]), sep="\n")
for window, width in (("gaussian", 0.25 * ms), ("flat", 0.5 * ms), (np.array([1, 2, 5]), None)):
    print(repr(np.asarray(rate.smooth_rate(window, width))[18:26]))
