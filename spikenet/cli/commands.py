"""What each command does. Each returns its exit status."""

from argparse import Namespace
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from .. import verification
from ..backends.opencl.device import devices as opencl
from ..base.arrays import Array
from ..base.errors import InputError
from ..base.memory import size_text
from ..base.quantities import MILLISECOND, scalar
from ..io.destination import atomic_path, named_path, writable, write_errors
from ..network.network import Network
from ..network.probes import CountProbe, SpikeProbe
from ..plot.canvas import WIDE
from ..result import Result
from ..running.choice import HOW_TO_GET_A_DEVICE
from ..running.trial import status
from ..simulation import Simulation
from .batch import Batch
from .loading import built_in_names, load_network, typed_value

_FAILURES_SHOWN = 5


def _time(written: str, option: str) -> Any:
    time = typed_value(written, option)
    if scalar(time, MILLISECOND, option) <= 0:
        raise InputError(f"{option} must be positive, not {written}")
    return time


def _batch(options: Namespace) -> Batch | None:
    if options.out is None:
        if options.checkpoint_every or options.resume:
            raise InputError("--checkpoint-every and --resume need --out")
        return None

    return Batch(options.out, options.resume, options.overwrite)


def _settings(options: Namespace) -> dict[str, Any]:
    names = ("realizations", "seed", "device", "precision", "schedule")
    noise_seed = options.seed if options.noise_seed is None else options.noise_seed
    return {name: getattr(options, name) for name in names} | {"noise_seed": noise_seed}


def run(options: Namespace) -> int:
    duration, began = _time(options.duration, "--duration"), perf_counter()
    _require_distinct_files(options)
    figure = _figure_for(Path(options.plot).expanduser()) if options.plot else None
    batch, every = _batch(options), options.checkpoint_every and _time(options.checkpoint_every, "--checkpoint-every")
    with batch.locked() if batch else nullcontext():
        network, settings = load_network(options.network, options.set), _settings(options)
        settings["on_failure"] = options.on_failure
        rate_sources = _record_rates(network, wants_raster=figure is not None)
        if batch and (result := batch.finished(network, settings, duration)):
            print(f"result  {options.out} is finished already")
            _print_failures(result)
            if figure is not None and (options.overwrite or not named_path(options.plot).exists()):
                _plot(result, figure, options)
            return 0
        if figure is not None:
            writable(options.plot, options.overwrite, "--overwrite")
        simulation = batch.simulation(network, settings) if batch else Simulation(network, **settings)
        prepared = perf_counter() - began
        result = batch.run(simulation, duration, every) if batch else simulation.run(duration)
    exactness = "bit-exact" if result.bit_exact else "NOT bit-exact"
    print(f"device  {simulation.device}, {simulation.schedule}, {simulation.precision}, {exactness}")
    for name, probe in rate_sources.items():
        rates = result.rates(name).mean(axis=1) if probe is None else result.counts(probe).rates[:, 0]
        if len(result.survivors):
            print(f"rate    {name}: {_summary(rates[np.isin(result.realizations, result.survivors)])}")
    _print_failures(result)
    print(f"speed   {_speed(result)}; {prepared:.2f} s to prepare")
    if batch:
        print(f"result  {options.out}")
    if figure is not None:
        _plot(result, figure, options)
    return 0


def _print_failures(result: Result) -> None:
    if result.failures:
        print(f"failed  {len(result.failures):,} of {len(result.realizations):,} realizations, which are in no rate")
    for failure in result.failures[:_FAILURES_SHOWN]:
        print(f"        {failure.message}")


def _require_distinct_files(options: Namespace) -> None:
    """Refuses one file for two of the source, --out and --plot, even with --overwrite."""
    source = None if options.network.lower() in built_in_names() else options.network
    given = {"the network's source": source, "--out": options.out, "--plot": options.plot}
    paths = [(name, named_path(path).resolve()) for name, path in given.items() if path]
    for (one, path), (other, same) in combinations(paths, 2):
        if path == same or (path.exists() and same.exists() and path.samefile(same)):
            raise InputError(f"{other} and {one} are the same file, {path}")


def _plot(result: Result, figure: Any, options: Namespace) -> None:
    result.plot_raster(ax=figure.subplots())
    with atomic_path(options.plot, options.overwrite) as temporary, write_errors(options.plot):
        figure.savefig(temporary, dpi=150)
    print(f"raster  {options.plot}")


def _figure_for(path: Path) -> Any:
    """Makes the figure, and checks its file's name before the run, which a mistyped name must not waste."""
    from matplotlib.figure import Figure

    figure = Figure(WIDE, layout="constrained")
    if path.suffix[1:].lower() not in ("png", "pdf", "svg", "jpg", "jpeg", "eps", "tif", "tiff", "webp"):
        raise InputError(f"--plot needs a file name that ends in .png, .pdf, .svg or the like, not {str(path)!r}")
    if not path.parent.is_dir():
        raise InputError(f"--plot: there is no folder {str(path.parent)!r}")
    return figure


def _record_rates(network: Network, wants_raster: bool) -> dict[str, CountProbe | None]:
    """Records a count of each population that spikes. It maps to None if its spikes give the rate already."""
    spiking = [population for population in network.populations.values() if population.can_spike]
    if wants_raster and not any(isinstance(probe, SpikeProbe) for probe in network.probes):
        for population in spiking:
            network.record_spikes(population)
    whole = [probe.neurons for probe in network.probes if isinstance(probe, SpikeProbe) and probe.is_complete]
    names = {neurons.population.name for neurons in whole}
    return {
        population.name: None if population.name in names else network.record_counts(population, pooled=True)
        for population in spiking
    }


def _summary(rates: Array) -> str:
    spread = f" (from {rates.min():.2f} to {rates.max():.2f} in {len(rates)} realizations)" if len(rates) > 1 else ""
    return f"{rates.mean():.2f} Hz{spread}"


def _speed(result: Result) -> str:
    seconds, simulated = result.wall_seconds, (result.stop - result.start) / 1000
    step = f"{seconds / len(result.steps) * 1e6:,.2f} us a step"
    return f"{simulated:g} s simulated in {seconds:.3f} s: {step}, {simulated / seconds:.3g} times real time"


def verify(options: Namespace) -> int:
    duration = _time(options.duration, "--duration")
    verdict = verification.verify(load_network(options.network, options.set), duration, **_settings(options))
    print(verdict)
    return 0 if verdict else 1


def devices(options: Namespace) -> int:

    found = opencl.devices()
    for device in found:
        handle = device.handle
        about = f"{handle.max_compute_units} compute units, {size_text(handle.global_mem_size)}"
        print(f"{'gpu' if device.is_gpu else 'cpu'}  {device.name}: {about}; {status(device)}")
    print("     reference: NumPy, always there, slow")
    if not found:
        print(f"No OpenCL device was found. {HOW_TO_GET_A_DEVICE}")
    return 0
