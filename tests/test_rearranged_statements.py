"""`rearrange=True` makes statements cheaper. That may cost them rounding, and no more."""

import random
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spikenet as sn
from spikenet.algebra import expr
from spikenet.backends.opencl.codegen.writer import varying_nodes
from spikenet.units import ms, mV

# A gate's step as computer algebra leaves it, in volts and seconds.
RATE = """(-4/(msec*exp(8)*exp(vt/(5*mvolt))*exp(-v/(5*mvolt)) + msec)
    - 0.128*exp(vt/mvolt)**(1/40)/(msec*exp(v/mvolt)**(1/40)))"""
SCHEME = f"""
    level = 0.128*exp(vt/(40*mvolt))*exp(-v/(40*mvolt))/(msec*{RATE})
    new_h = -level + (level + h)*exp(step*{RATE})
    new_v = v + step*(-v/(20*msec) - h/(msec*exprel(v/(4*mvolt)))/10000)
    v = where(t_in_timesteps < stop, new_v, v)
    h = where(t_in_timesteps < stop, new_h, h)
    is_over = new_h > 0.5
"""
SI = {"msec": 1e-3, "mvolt": 1e-3, "vt": -0.063, "step": 1e-4, "stop": 1000}


def _scheme(rearrange):
    net = sn.Network()
    model = sn.Neuron(
        "v : 1\nh : 1\nis_over : boolean\ng : 1\ns : 1", SI, update=SCHEME, threshold="h < 2", rearrange=rearrange
    )
    cells = net.population("cells", 20, model, v=np.linspace(-0.12, 0.05, 20), h=0.4)
    on_pre = "old = a; a = exp(-a/k)/exp(v_post/k) + w; w += old/k/1000; g_post += a/k/k"
    for equations in ("a : 1", "da/dt = -a*a/ms : 1\ns_post = a : 1 (summed)"):
        synapse = sn.Synapse(equations, {"k": 3}, on_pre=on_pre, largest_output=4, rearrange=rearrange)
        net.connect(cells, cells, "g", sn.OneToOne(), weight=0.5, synapse=synapse)
    return net


def _costs(sim):
    code = sim._loaded.engine.plan.populations[0].code
    return Counter(each.op for each in varying_nodes(code.blocks[0].roots)), len(code.state)


@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-4), ("float64", 1e-12)])
def test_a_rearranged_scheme_gives_what_the_written_one_does(reference, precision, error):
    written, quick = reference(_scheme(False), precision="float64"), reference(_scheme(True), precision=precision)
    written.run(2 * ms), quick.run(2 * ms)
    for name in ("v", "h", "is_over", "g", "s"):
        assert_allclose(quick.get("cells", name), written.get("cells", name), rtol=error, err_msg=name)


def test_devices_agree_on_rearranged_statements(device):
    assert sn.verify(_scheme(True), 2 * ms, device=device.handle)


def test_a_rearranged_scheme_costs_what_its_equation_does(reference):
    def costs(model):
        net = sn.Network()
        net.population("cells", 2, model)
        return _costs(reference(net))

    operations, state = costs(sn.Neuron("v : 1\nh : 1\nis_over : boolean", SI, update=SCHEME, rearrange=True))
    equations = """
        dh/dt = (0.128*exp((-63*mV - v)/(40*mV))*(1 - h) - 4*h/(1 + exp((-23*mV - v)/(5*mV))))/ms : 1 (fast)
        dv/dt = -v/(20*ms) - h*0.1*mV/ms/exprel(v/(4*mV)) : mV (fast)
    """
    native, _ = costs(sn.Neuron(equations, method={"h": "exponential_euler", "v": "euler"}, start={"v": -60 * mV}))
    assert operations["div"] == native["div"] == 3
    assert operations["shl"] == native["shl"] == 3  # One for each exponential
    assert operations.total() < 1.15 * native.total()
    assert state == 3


def test_what_statements_round_or_guard_stays_as_written(reference):
    update = "part = x/k; total += 2*part; whole = int(part); is_tie = x/k >= 1; safe = where(y > 0, y/y, 0)"
    equations = "\n".join(f"{name} : 1" for name in ("x", "y", "total", "whole", "is_tie", "safe"))
    net = sn.Network()
    net.population("cells", 200, sn.Neuron(equations, {"k": 1}, update=update, rearrange=True), x="i + 1", k="i + 1")
    sim = reference(net)
    sim.set("cells", "y", 1e-42)
    sim.run(0.1 * ms)
    for name in ("whole", "is_tie", "safe"):
        assert_array_equal(sim.get("cells", name), 1, name)


def _random_text(rng, names, depth):
    """Positive and of moderate size, so that rounding is all that can differ."""
    if not depth:
        return rng.choice([*names, "p", "q", "1.5", "(1/3)"])
    forms = ["{} * {}", "{} / {}", "{} + {}", "exp(-{}/(9 + {}))", "exp({}/(p*90))**(1/7) * {}", "{}/exprel(-{}/q)"]
    forms += ["sqrt(exp({}/-40)) / {}", "where({} > 1.01, {}, p)", "-{} / -{}", "{}**2 / {}", "{}**0.3 * log(2 + {})"]
    return f"({rng.choice(forms).format(*(_random_text(rng, names, rng.randrange(depth)) for _ in range(2)))})"


@pytest.mark.parametrize("seed", range(6))
def test_random_statements_keep_their_values(reference, seed):
    rng, names, lines = random.Random(seed), ["a", "b", "c"], []
    for k in range(40):
        target = rng.choice(["a", "b", "c", f"t{k}", f"t{k}"])
        lines.append(
            f"{target} {rng.choice(['=', '+=']) if target in names else '='} 0.5 + tanh({_random_text(rng, names, 3)})"
        )
        names += [target] * (target not in names)
    lines.append(f"total = {' + '.join(names)}")
    net = sn.Network()
    for rearrange in (False, True):
        equations, update = "a : 1\nb : 1\nc : 1\ntotal : 1", "\n".join(lines)
        model = sn.Neuron(equations, {"p": 0.7, "q": 3}, update=update, rearrange=rearrange)
        net.population(str(rearrange), 5, model, a="0.3 + i/7", b=1.2, c="2 - i/3")
    sim = reference(net, precision="float64")
    sim.run(0.1 * ms)
    assert_allclose(sim.get("True", "total"), sim.get("False", "total"), rtol=1e-12)


@pytest.mark.parametrize("rearrange", [False, True])
@pytest.mark.parametrize("link", ["{0} * {0} / k", "{0} + y/k", "where({0} > y + t_in_timesteps, {0} * k, y)"])
def test_many_temporaries_take_linear_time(reference, link, rearrange):
    def nodes_visited(count):
        chain = (f"t{k + 1} = {link.format(f't{k}')}" for k in range(count))
        update = "\n".join(["t0 = x", *chain, "y = 1", f"x = t{count}"])
        visits, args = [0], expr.Expr.args

        def counted(node):
            visits[0] += 1
            return args.__get__(node)

        with patch.object(expr.Expr, "args", property(counted, args.__set__)):
            net = sn.Network()
            model = sn.Neuron("x : 1\ny : 1", {"k": 1}, update=update, rearrange=rearrange)
            net.population("cells", 1, model)
            reference(net, precision="float64")
        return visits[0]

    assert nodes_visited(200) < 4.4 * nodes_visited(50)
