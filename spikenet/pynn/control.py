"""Setting up, running and ending a simulation."""

import warnings
from typing import Any

from pyNN import common
from pyNN.common.control import DEFAULT_MAX_DELAY, DEFAULT_MIN_DELAY, DEFAULT_TIMESTEP
from pyNN.recording import get_io

from ..base.errors import InputError
from ..base.quantities import whole_number
from ..network.network import Network
from . import simulator
from .simulator import state

_OPTIONS = ("device", "precision", "schedule", "progress")
#: NEST's and NEURON's options that change no result.
_WITHOUT_EFFECT = ("threads", "verbosity", "t_flush", "recording_precision", "quit_on_end", "debug", "label")


def setup(timestep: float = DEFAULT_TIMESTEP, min_delay: Any = DEFAULT_MIN_DELAY, **extra_params: Any) -> int:
    """Begin a new simulation, and forget all that was made before.

    Parameters
    ----------
    timestep : float, default 0.1
        The time step in ms.
    min_delay : float or str, default "auto"
        The delay in ms of synapses that are given none. By default it is the shortest so far, or else the time step.
    **extra_params
        `device`, `schedule` and `precision` are those of `spikenet.Simulation`, but `precision` is "float64" by
        default. `progress` is that of `Simulation.run`. `rng_seed` seeds the sources, the noise and `NativeRNG`, and
        is 42 by default. `max_delay` is what `get_max_delay` returns.

    Returns
    -------
    int
        The MPI rank, which is 0.

    Examples
    --------
    >>> import spikenet.pynn as sim
    >>> sim.setup(timestep=0.1, device="reference", precision="float32", rng_seed=1)
    0
    """
    common.setup(timestep, min_delay, **extra_params)
    if not timestep > 0:
        raise InputError(f"timestep must be positive, not {timestep!r}")
    seed = whole_number(extra_params.pop("rng_seed", 42), "rng_seed", 0, 2**128)
    max_delay, stamps = extra_params.pop("max_delay", DEFAULT_MAX_DELAY), extra_params.pop("spike_precision", None)
    if stamps == "off_grid":
        warnings.warn("spikenet's cells spike on the grid of time steps, despite spike_precision", stacklevel=2)
    if others := [name for name in extra_params if name not in (*_OPTIONS, *_WITHOUT_EFFECT)]:
        warnings.warn(f"spikenet ignores {', '.join(others)}; it takes rng_seed, {', '.join(_OPTIONS)}", stacklevel=2)
    options = {name: value for name, value in extra_params.items() if name in _OPTIONS}
    state.clear(float(timestep), min_delay, max_delay, seed, stamps != "on_grid", options)
    return state.mpi_rank


def end(compatible_output: bool = True) -> None:
    """Write the recordings that were given a file. Data and weights can be read until the next `setup`."""
    for population, variables, filename in state.write_on_end:
        population.write_data(get_io(filename), variables)
    state.write_on_end = []


def get_network() -> Network:
    """Return what the script has described as a spikenet network, for sweeps, checkpoints and Dask.

    Returns
    -------
    Network
        A new network that starts at time 0, with the present parameters, weights and recordings. Its parts are named
        by their labels. With the seed `rng_seed` and the same precision it gives what a first `run` does.

    Examples
    --------
    >>> import spikenet.pynn as sim
    >>> _ = sim.setup()
    >>> sim.Population(2, sim.IF_curr_exp(i_offset=[0.0, 1.0]), label="cells").record("spikes")
    >>> sn.Simulation(sim.get_network(), realizations=2).run(100 * ms).rates("cells")
    array([[ 0., 30.],
           [ 0., 30.]])
    """
    return state.declaration(is_standalone=True).net


run, run_until = common.build_run(simulator)
run_for = run
reset = common.build_reset(simulator)
get_current_time, get_time_step, get_min_delay, get_max_delay, num_processes, rank = common.build_state_queries(
    simulator
)
