"""The shipped networks against the statistics of independent simulators."""

import pytest
from statistics_of import rate_and_cv

from spikenet.networks import coba, cuba
from spikenet.units import second


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize(("network", "rates", "cvs"), [(coba, (16, 23), (1.65, 1.95)), (cuba, (5, 6.3), (0.65, 0.8))])
def test_rate_and_irregularity(fast, network, rates, cvs, precision):
    result = fast(network.build(), 2, seed=1, precision=precision).run(10 * second, progress=False)
    for realization in (0, 1):
        rate, cv = rate_and_cv(result, "cells", realization=realization)
        assert rates[0] < rate < rates[1]
        assert cvs[0] < cv < cvs[1]
        assert result.spikes("cells", realization).times[-1] > 9995
