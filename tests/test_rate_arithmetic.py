"""Rates are rearranged for speed. That may cost them rounding, and no more."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from samples import alone
from variants import Variant

import spikenet as sn
from spikenet.algebra.expr import call, symbol, walk
from spikenet.algebra.functions import compute
from spikenet.algebra.fused import multiply_add
from spikenet.algebra.random import normal, normal_noise
from spikenet.algebra.streamlining import Streamliner
from spikenet.backends.opencl.codegen.templates import fill
from spikenet.units import ms, mV, second

F32 = np.float32


def rounded_once(a, b, c):
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    guess = F32(float(exact))
    nearby = [np.nextafter(guess, F32(-np.inf)), guess, np.nextafter(guess, F32(np.inf))]
    return min(nearby, key=lambda x: (abs(Fraction(float(x)) - exact), int(x.view(np.uint32)) & 1))


def near_ties():
    rng = np.random.default_rng(1)
    near = rng.integers(1, 300, 600) * 2.0**-23
    addends = np.r_[rng.uniform(1, 2, 300), rng.integers(2**21, 2**23, 300) * 2.0**-149] * rng.choice([-1, 1], 600)
    # Each product falls short of half a unit of the addend's last place, by less than float64 can show in the sum.
    roots = np.repeat([2.0**-12, 2.0**-75], 300)
    ties = (1 + near) * roots, (1 - near) * roots * rng.choice([-1, 1], 600), addends
    return [np.r_[tie, rng.normal(size=300)].astype(F32) for tie in ties]


def test_a_fused_product_is_rounded_once_also_where_float64_lands_on_a_tie():
    a, b, c = near_ties()
    expected = np.array([rounded_once(*each) for each in zip(a, b, c, strict=True)])
    assert ((a.astype(float) * b + c).astype(F32) != expected).sum() > 200
    with np.errstate(all="ignore"):
        assert multiply_add(a, b, c).tobytes() == expected.tobytes()
        assert [multiply_add(*each) for each in zip(a[::9], b[::9], c[::9], strict=True)] == list(expected[::9])
        ends = F32([a[0], np.inf, 3e38, -0.0, np.nan]), F32([b[0], 2, 2, 1, 1]), F32([c[0], 1, -3e38, -0.0, 1])
        assert str(multiply_add(*ends)[1:]) == str(F32([np.inf, 3e38, -0.0, np.nan]))


def test_devices_and_the_emulation_in_integers_fuse_as_the_reference_does(device):
    a, b, c = np.random.default_rng(2).integers(0, 2**32, (3, 100_000), np.uint32).view(F32)
    special = np.meshgrid(*[F32([0, -0.0, 1, -1, 1e-45, -3e38, np.inf, np.nan])] * 3)
    with np.errstate(all="ignore"):
        cancelling = a, b, -(a * b) * (1 + np.arange(len(a), dtype=F32) % 3 * 2**-20)
        inputs = np.hstack([[a, b, c], cancelling, near_ties(), np.reshape(special, (3, -1))])
        expected = multiply_add(*inputs)
    kernel = """__kernel void fuse(__global const float *x, __global float *out) {
        const size_t k = get_global_id(0), n = get_global_size(0);
        out[k] = fma(x[k], x[n + k], x[2 * n + k]); }"""
    for source in [kernel, fill("emulated_fma") + kernel][: 1 + ("llvmpipe" not in device.name)]:
        out = device.buffer(expected.nbytes, "sums")
        device.kernel(source, "fuse")(device.queue, expected.shape, None, device.upload(inputs, "terms"), out)
        found = device.read(out, expected.shape, expected.dtype)
        assert ((found.view(np.uint32) == expected.view(np.uint32)) | np.isnan(found) & np.isnan(expected)).all()


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "exact", "at_zero"),
    [
        ("exp2", lambda x: 2**x, 1),
        ("exp2m1", lambda x: mpmath.powm1(2, x), 0),
        ("exprel2", lambda x: mpmath.powm1(2, x) / x, np.log(2)),
        ("bernoulli2", lambda x: x / mpmath.powm1(2, x), 1 / np.log(2)),
    ],
)
def test_the_exponentials_of_rates_are_within_a_few_units_of_the_last_place(name, exact, at_zero, precision):
    rng = np.random.default_rng(1)
    x = np.r_[rng.uniform(-2, 2, 200), rng.uniform(-110, 110, 100), 1e-9, -1e-15, 1e-30].astype(precision)
    function = call(name, symbol("x", x.dtype))
    with mpmath.workprec(200):
        expected = np.array([float(exact(mpmath.mpf(float(each)))) for each in x])
    assert compute(function, {"x": x}) == pytest.approx(expected, rel=6 * float(np.finfo(precision).eps), abs=0)
    zero, nan = compute(function, {"x": [0, np.nan]})
    assert zero == pytest.approx(at_zero, abs=0, rel=1e-7) and np.isnan(nan)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_so_is_their_logarithm(precision):
    x = np.exp(np.r_[np.linspace(-100, 88, 301), np.linspace(-0.7, 0.7, 300)]).astype(precision)
    function = call("rough_log2", symbol("x", x.dtype))
    expected = np.log2(x.astype(float))
    assert compute(function, {"x": x}) == pytest.approx(expected, rel=6 * float(np.finfo(precision).eps), abs=0)
    assert str(compute(function, {"x": [0, 1, np.inf, -1, np.nan]}).tolist()) == "[-inf, 0.0, inf, nan, nan]"


def test_a_step_with_many_exponentials_and_parameters_has_the_references_bits(device):
    """A GPU's kernel then calls its polynomials, and loads each parameter where it is used."""
    gates = range(22)
    equations = [f"dx{k}/dt = (1/(1 + exp((v - half{k})/({7 + k / 7}*mV))) - x{k}) / tau{k} : 1" for k in gates]
    equations.append(f"dv/dt = ({' + '.join(f'x{k}' for k in gates)})*mV/ms - v/(10*ms) : mV")
    parameters = {f"half{k}": k * mV for k in gates} | {f"tau{k}": 2**k * ms for k in gates}
    net, _ = alone(sn.Neuron("\n".join(equations), parameters, method="rush_larsen"), 5, v=sn.Normal(0 * mV, 9 * mV))
    with (variant := Variant(device, "stepped", not device.is_gpu)).in_force():
        assert (verdict := sn.verify(net, 2 * ms, precision="float64", **variant.options)), str(verdict)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_noise_is_box_and_mullers(precision):
    given = dict(enumerate(np.random.default_rng(1).integers(0, 2**32, (4, 2000), np.uint32)))
    for word in given.values():
        word[:2] = 0, 2**32 - 1
    words, type = tuple(symbol(k, word.dtype) for k, word in given.items()), np.dtype(precision)
    quick, plain = (compute(draw(words, type), given) for draw in (normal_noise, normal))
    assert quick == pytest.approx(plain, rel=0, abs=20 * float(np.finfo(type).eps))


def test_exponentials_whose_slopes_are_multiples_are_worked_out_once():
    v = symbol("v")
    alike = [-(v + 90) / 80, -(v + 90) / 20, (-42 - v) / 10, 3 - v * 0.05]
    apart = [(v + 90) / 80, -v / 7, -(v + 500) / 20, -symbol("u") / 3]
    rates = [call("exp", exponent) for exponent in alike + apart]
    streamlined = list(map(Streamliner(rates, rates, lambda _: False), rates))
    assert sum(expr.value == "exp2" for expr in walk(streamlined)) == 1 + len(apart)
    given = {"v": np.linspace(-120, 80, 41), "u": 2.0}
    for old, new in zip(rates, streamlined, strict=True):
        assert compute(new, given) == pytest.approx(compute(old, given), rel=1e-13, abs=0)


RATES = {
    "0.3*exp(-(v + 65*mV)/(18*mV))": lambda v: 0.3 * np.exp(-(v + 65) / 18),
    "1/(1 + exp((v + 10*mV)/(0.2*mV)))": lambda v: 1 / (1 + np.exp((v + 10) / 0.2)),
    "exp(-(v/mV + 27)**2/240)": lambda v: np.exp(-((v + 27) ** 2) / 240),
    "0.1*(v/mV + 40)/(1 - exp(-(v/mV + 40)/10))": lambda v: 0.1 * (v + 40) / -np.expm1(-(v + 40) / 10),
    "exp(v/(7*mV))/3 if v < -40*mV else 2/(1/(1 + exp(-v/k)))": (
        lambda v: np.where(v < -40, np.exp(v / 7) / 3, 2 * (1 + np.exp(-v / 9)))
    ),
    "v/none if none > 0*mV else 1": np.ones_like,
    "(v/mV + 100)**1.4": lambda v: (v + 100) ** 1.4,
    "(v/k)**three + (0*v/k)**(three - 3)": lambda v: (v / 9) ** 3 + 1,
    "log((v/mV + 100)/7)": lambda v: np.log((v + 100) / 7),
    "floor((v/mV + 100)/(v/mV + 100))": np.ones_like,
    "exp(v/k)*exp(-(v - 5*mV)/k) - expm1(v/(900*mV))": lambda v: np.exp(5 / 9) - np.expm1(v / 900),
}


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float64", 1e-13)])
def test_rates_keep_their_values(simulate, precision, tolerance):
    equations = "v : mV\n" + "\n".join(f"dx{k}/dt = ({rate})/ms : 1" for k, rate in enumerate(RATES))
    v, model = (
        np.arange(-99.5, 60, 3.0),
        sn.Neuron(equations, {"k": 9 * mV, "none": 0 * mV, "three": 3}, method="euler"),
    )
    net, cells = alone(model, len(v), dt=1 * ms, v=v * mV)
    net.poisson_input(cells, "v", rate=0 / second, weight=1 * mV)  # so that the host cannot work them out
    sim = simulate(net, precision=precision)
    sim.run(1 * ms)
    for k, (rate, expected) in enumerate(RATES.items()):
        assert sim.get(cells, f"x{k}")[0] == pytest.approx(expected(v), rel=tolerance, abs=1e-37), rate


@pytest.mark.parametrize("method", ["euler", "rk2"])
def test_rearranging_rates_breaks_no_tie_and_leaves_no_domain(reference, method):
    rates = {
        "sign(x*x - y*y)": 0,
        "int(10*x >= tenfold) + int(10*x - tenfold >= 0)": 2,
        "floor(square**1.5) - square*sqrt(square)": 0,
        "sqrt(x*x - y*y) + sqrt(3*(x**2 + y**2 - 2*x*y)) + (x*x - y*y)**1.5": 0,
        "sqrt(p*p - q*q)": 0,
        "tiny/(2*tiny) if tiny > 0 else 7": 0.5,
    }
    x = np.array([0.1, 0.3, 0.7, 0.9])
    start = {"x": x, "y": x, "p": x, "q": x, "tenfold": [1, 3, 7, 9], "square": [4, 25, 49, 100], "tiny": 2.0**-135}
    equations = [f"{name} : 1" for name in start if name not in "pq"] + [f"d{name}/dt = 0.1/ms : 1" for name in "pq"]
    equations += [f"dz{k}/dt = ({rate})/ms : 1" for k, rate in enumerate(rates)]
    reset = "\n".join(f"{name} = 0" for name in start)  # so that the host cannot work them out
    net, cells = alone(
        sn.Neuron("\n".join(equations), threshold="p > 9", reset=reset, method=method), 4, dt=1 * ms, **start
    )
    sim = reference(net)
    sim.run(1 * ms)
    assert {rate: set(sim.get(cells, f"z{k}")[0].tolist()) for k, rate in enumerate(rates)} == {
        rate: {value} for rate, value in rates.items()
    }


def test_a_gate_that_moves_less_than_its_last_place_in_a_step_keeps_its_pace(fast):
    equations = """
        dv/dt = (-60*mV - v + 0*mV*x) / (5*ms) : mV
        dx/dt = (1/(1 + exp(-(v + 60*mV)/(5*mV))) - x) / tau : 1"""
    tau = np.array([0.001, 3, 300, 30_000])
    net, cells = alone(sn.Neuron(equations, {"tau": 1 * ms}), 4, dt=0.01 * ms, v=-60 * mV, x=0.51, tau=tau * second)
    sim = fast(net)
    sim.run(1 * second)
    assert sim.get(cells, "x")[0] == pytest.approx(0.5 + 0.01 * np.exp(-1 / tau), abs=4e-6)
    assert 0.51 - sim.get(cells, "x")[0, 2:] == pytest.approx(0.01 * -np.expm1(-1 / tau[2:]), abs=2e-7)
