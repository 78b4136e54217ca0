import numpy as np
import pytest
from samples import alone
from scipy import stats

import spikenet as sn
from spikenet.algebra.evaluate import Evaluator
from spikenet.algebra.expr import literal
from spikenet.algebra.random import philox
from spikenet.base.arrays import U32
from spikenet.units import ms


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # The known answers that come with Random123.
        ([0] * 4, [0] * 2, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        ([2**32 - 1] * 4, [2**32 - 1] * 2, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344],
            [0xA4093822, 0x299F31D0],
            [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1],
        ),
    ],
)
def test_philox_gives_the_published_vectors(counter, key, expected):
    words = philox(*(tuple(literal(word, U32) for word in each) for each in (counter, key)))
    assert [int(word) for word in Evaluator(words)({})] == expected


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sn.Uniform(-2, 5), stats.uniform(-2, 7)),
        (sn.Normal(3, 2), stats.norm(3, 2)),
        (sn.TruncatedNormal(1.5, 0.75, low=0.05), stats.truncnorm(-1.45 / 0.75, np.inf, 1.5, 0.75)),
        (sn.TruncatedNormal(0, 1, low=-0.2, high=1), stats.truncnorm(-0.2, 1)),
        (sn.TruncatedNormal(0, 2, low=24), stats.truncnorm(12, np.inf, 0, 2)),
        (sn.TruncatedNormal(0, 1, low=-5, high=-3), stats.truncnorm(-5, -3)),
        (sn.TruncatedNormal(0, 1, low=6, high=6.1), stats.truncnorm(6, 6.1)),
        (sn.LogNormal(3, 4), stats.lognorm(np.sqrt(np.log(25 / 9)), scale=9 / 5)),
        ("rand()", stats.uniform()),
        ("randn() - randn()", stats.norm(0, np.sqrt(2))),
    ],
    ids=lambda value: repr(value) if not hasattr(value, "cdf") else "",
)
def test_start_values_follow_their_distribution(reference, ours, theirs):
    net, cells = alone(sn.Neuron("x : 1"), 20_000, x=ours)
    values = reference(net, 2).get(cells, "x")
    assert stats.kstest(values.ravel(), theirs.cdf).pvalue > 0.001
    assert abs(np.corrcoef(values)[0, 1]) < 0.03
    if not isinstance(ours, str):
        assert ours.bounds[0] <= values.min() and values.max() <= ours.bounds[1]
        assert ours.typical_size <= np.abs(values).mean() * 1.02


def test_draws_in_a_step_are_independent_and_well_distributed(simulate):
    net, cells = alone(sn.Neuron("a : 1 \n b : 1 \n c : 1", update="a = rand(); b = randn(); c = randn()"), 100)
    for name in "abc":
        net.record(cells, name, start=0.1 * ms)
    result = simulate(net, 2).run(20 * ms)
    a, b, c = (result.trace(cells, name).values for name in "abc")
    assert stats.kstest(a.ravel(), stats.uniform.cdf).pvalue > 0.001
    assert stats.kstest(b.ravel(), stats.norm.cdf).pvalue > 0.001
    for one, other in [(a, b), (b, c), (b[0], b[1]), (b[:, 1:], b[:, :-1]), (b[..., 1:], b[..., :-1])]:
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.025
