import mpmath
import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.algebra.expr import call, symbol
from spikenet.algebra.functions import FUNCTIONS, TRANSCENDENTAL, compute
from spikenet.units import ms

PRECISIONS = ["float32", "float64"]
EXACT = {
    "exprel": lambda x: mpmath.expm1(x) / x,
    "bernoulli": lambda x: x / mpmath.expm1(x),
    "log2": lambda x: mpmath.log(x, 2),
    "arcsin": mpmath.asin,
    "arccos": mpmath.acos,
    "arctan": mpmath.atan,
    "pow": mpmath.power,
}
SPECIAL = [0.0, -0.0, 1, -1, 0.5, 2, -3, np.inf, -np.inf, np.nan, 1e-42, 1e30, -1e30, 88.3, 89.2, -800, 710.2]


def ours(name, *args):
    return compute(call(name, *(symbol(k, arg.dtype) for k, arg in enumerate(args))), dict(enumerate(args)))


def arguments(name, count=400):
    rng = np.random.default_rng(1)

    def spread(low, high, signs=(1,)):
        return np.exp(rng.uniform(np.log(low), np.log(high), count)) * rng.choice(signs, count)

    if name == "pow":
        return np.r_[spread(1e-3, 1e3), spread(0.5, 2)], np.r_[rng.uniform(-10, 10, count), rng.uniform(-99, 99, count)]
    if name in ("log", "log2", "log10"):
        return (np.r_[spread(1e-42, 1e38), spread(0.5, 2)],)
    if name in ("arcsin", "arccos", "log1p"):
        return (np.r_[spread(1e-10, 1, (1, -1)), rng.uniform(-1, 1, count)],)
    if name in ("sin", "cos", "tan", "arctan"):
        return (np.r_[spread(1e-10, 1e5, (1, -1)), rng.uniform(-4, 4, count), np.arange(1, 99) * np.pi / 2],)
    return (np.r_[spread(1e-10, 86, (1, -1)), rng.uniform(-2, 2, count)],)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", [*TRANSCENDENTAL, "pow"])
def test_error_in_units_of_the_last_place(name, precision):
    args = [each.astype(precision) for each in arguments(name)]
    exact = EXACT.get(name) or getattr(mpmath, name)
    with mpmath.workprec(130):
        for got, *point in zip(ours(name, *args), *args, strict=True):
            true = exact(*(mpmath.mpf(float(x)) for x in point))
            ulp = float(np.spacing(np.abs(got)))
            assert abs(float(got) - true) <= (3 if name in ("tan", "tanh") else 2) * ulp, point


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", sorted(set(TRANSCENDENTAL) - {"exprel", "bernoulli"}))
def test_limits_overflow_and_nan(name, precision):
    x = np.array(SPECIAL, precision)
    if name in ("sin", "cos", "tan"):
        x = x[np.abs(x) != x.dtype.type(1e30)]
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ours(name, x), getattr(np, name)(x), rtol=1e-6, atol=1e-37)


def test_powers_of_special_values():
    x, y = (
        each.ravel() for each in np.meshgrid([0, 1, -1, 0.5, -2, 3, np.inf, np.nan], [0, 1, 2, 3, -1, -2, 0.5, 1e30])
    )
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(ours("pow", x, y), x**y, rtol=1e-15)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_logarithms_of_whole_powers_are_whole(precision):
    assert ours("log10", (10.0 ** np.arange(10)).astype(precision)).tolist() == list(range(10))
    assert ours("log2", (2.0 ** np.arange(-30, 30)).astype(precision)).tolist() == list(range(-30, 30))


@pytest.mark.parametrize("name", ["min", "max"])
def test_min_and_max_pass_nan_on(name):
    assert np.isnan(ours(name, np.array([np.nan, 1]), np.array([1, np.nan]))).all()


def test_rounding_functions_and_remainder():
    x = np.array([-2.5, -0.75, 0, 0.5, 1.5, 7.25])
    for name, expected in {
        "floor": np.floor,
        "ceil": np.ceil,
        "round": np.rint,
        "int": np.trunc,
        "sign": np.sign,
    }.items():
        np.testing.assert_array_equal(ours(name, x), expected(x))
    np.testing.assert_array_equal(ours("mod", x, np.full(6, 2.0)), x % 2)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_every_function_has_the_same_bits_on_a_device(device, reference, precision):
    x = np.r_[arguments("exp")[0], arguments("sin")[0], arguments("log")[0], [0, -0.0, 1, -1, 89.2, -800, 710.2]]
    net, cells = alone(sn.Neuron("x : 1 \n y : 1"), len(x), x=x, y=np.roll(x, 801))
    extra = {"pow": ", y", "min": ", y", "max": ", y", "mod": ", y", "clip": ", -1, y"}
    for name in FUNCTIONS:
        net.record(cells, f"{name}(x{extra.get(name, '')})")
    net.poisson_input(cells, "x", rate=0 / ms, weight=1)  # makes x a state, so that the device does the work
    on_device = sn.Simulation(net, device=device.handle, precision=precision)
    assert on_device.run(0.1 * ms).digest() == reference(net, precision=precision).run(0.1 * ms).digest()
