"""The neurons behind a PyNN population: their values on the host, and their part of the network."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from pyNN import errors

from ..base.arrays import Array
from ..network.network import Network
from ..simulation import Simulation
from ..units import Hz, ms
from .cells import CellType, IF_curr_alpha, IF_curr_exp
from .courses import Course, constant, next_steps, succession, times_of
from .distances import Layout
from .membranes import Receptor, cell_model, substeps
from .noise import NoiseLayer
from .simulator import Declaration, Part, state
from .sources import RandomSource, SpikeSourceArray, SpikeSourcePoisson
from .standard import UNITS


def chosen(indices: Array) -> Array | slice:
    """A slice where one will do, since spikenet needs no table for it."""
    is_range = len(indices) and (np.diff(indices) == 1).all()
    return slice(int(indices[0]), int(indices[-1]) + 1) if is_range else indices


def _are_alike(values: Mapping[str, Array]) -> bool:
    return "tau_syn_E" not in values or np.array_equal(values["tau_syn_E"], values["tau_syn_I"])


class Group(Part):
    def __init__(self, name: str, celltype: Any, size: int, values: dict[str, Array]) -> None:
        self.name, self.celltype, self.size = name, celltype, size
        self._check(values)
        #: The parameters by their names in PyNN, with an entry for each cell.
        self.values = values
        #: How many sets of synapses carry its spikes, and for each cell whether these are recorded.
        self.listeners, self.is_recorded = 0, np.zeros(size, bool)
        #: The variables' initial values, and what gives them anew for each segment.
        self.start: dict[str, Array] = {}
        self.draw_start: Callable[[], dict[str, Array]] = dict
        #: Where its cells lie, once a wiring rule needs to know.
        self.layout: Layout | None = None

    def set(self, indices: Array, changes: Mapping[str, Array]) -> None:
        self.require_current(self.name)
        values = self.values | {name: self.values[name].copy() for name in changes}
        for name, new in changes.items():
            values[name][indices] = new
        self._check(values)
        self._change(values)
        self.values = values

    def _check(self, values: Mapping[str, Array]) -> None:
        self.celltype.check(values)

    def _change(self, values: Mapping[str, Array]) -> None:
        """Pass new values on to the simulation."""

    def initialize(self, variable: str, indices: Array, values: Array) -> None:
        raise errors.NonExistentParameterError(variable, type(self.celltype).__name__, [])

    def selection(self, net: Network, indices: Array) -> Any:
        return net.populations[self.name][chosen(indices)]


class Neurons(Group):
    celltype: CellType

    def __init__(self, name: str, celltype: Any, size: int, values: dict[str, Array]) -> None:
        #: Whether some weight has the sign of the other receptor, which makes no difference while the two are alike.
        self.mixes_signs = False
        #: Whether it is the target of native random wiring, and whether its two currents are one in the simulation.
        self.has_native_wiring = self._is_merged = False
        super().__init__(name, celltype, size, values)
        self.is_coupled = False
        self._noises: list[NoiseLayer] = []

    def _check(self, values: Mapping[str, Array]) -> None:
        self.celltype.membrane_for(values)
        if self.mixes_signs:
            self.require_alike_receptors(values)

    def require_alike_receptors(self, values: Mapping[str, Array]) -> None:
        if not _are_alike(values):
            raise errors.ConnectionError(
                f"some weights onto {self.name!r} have the other receptor's sign, and tau_syn_E is not tau_syn_I. "
                "Give negative weights a projection of their own, with receptor_type='inhibitory'"
            )

    def _merges(self, declaration: Declaration) -> bool:
        """Two currents that decay alike are one. A large network is far faster with half the input to hold."""
        if not declaration.is_standalone and state.holding(self.name):
            return self._is_merged
        has_currents = isinstance(self.celltype, IF_curr_exp | IF_curr_alpha)
        return self.has_native_wiring and has_currents and _are_alike(self.values)

    def receptors(self, declaration: Declaration) -> Mapping[str, Receptor]:
        own = self.celltype.receptors
        return dict.fromkeys(own, own["excitatory"]) if self._merges(declaration) else own

    def _require_apart(self, what: str) -> None:
        if self._is_merged:
            raise NotImplementedError(
                f"{self.name!r} has native wiring and began with equal tau_syn_E and tau_syn_I, so its two currents "
                f"are one; {what} before the first run, or after reset()"
            )

    def _change(self, values: Mapping[str, Array]) -> None:
        if not state.holding(self.name):
            return
        if not _are_alike(values):
            self._require_apart("make these differ")
        old, new = self.celltype.model_values(self.values), self.celltype.model_values(values)
        if old.keys() != new.keys():
            raise NotImplementedError(f"the number of spike-triggered terms of {self.name!r} can change only at time 0")
        state.change(self.name, old, new)
        state.has_grown |= self._substeps(values) != self._substeps(self.values)

    def _substeps(self, values: Mapping[str, Array]) -> int:
        celltype = self.celltype
        named = {celltype.name_in_model(name): x for name, x in values.items()}
        return substeps(celltype.membrane_for(values), celltype.receptors.values(), named, state.dt)

    def initialize(self, variable: str, indices: Array, values: Array) -> None:
        self.require_current(self.name)
        if variable not in (known := self.celltype.default_initial_values):  # type: ignore[attr-defined]
            raise errors.NonExistentParameterError(variable, type(self.celltype).__name__, list(known))
        if simulation := state.holding(self.name):
            if variable.startswith("isyn"):
                self._require_apart(f"initialize {variable}")
            cells = self.selection(simulation.network, indices)
            simulation.set(cells, self.celltype.name_in_model(variable), values * UNITS[self.celltype.units[variable]])
        self.start.setdefault(variable, np.zeros(self.size))[indices] = values

    def restart(self) -> None:
        self.start = self.draw_start()

    def noise_layer(self, indices: Array) -> NoiseLayer:
        """One in which these cells have no current yet."""
        if not any(layer.has_room(indices) for layer in self._noises):
            self._noises.append(NoiseLayer(self.name, self.size, len(self._noises)))
        return next(layer for layer in self._noises if layer.has_room(indices))

    def declare(self, declaration: Declaration) -> None:
        celltype = self.celltype
        parameters = celltype.model_values(self.values)
        for layer in self._noises:
            parameters |= layer.cell_values()
        units = {name: unit for name, (_, unit) in parameters.items()}
        membrane = celltype.membrane_for(self.values)
        receptors, start = dict.fromkeys(self.receptors(declaration).values()), dict(self.start)
        noises = {layer.draw: layer.size for layer in self._noises}
        if (count := self._substeps(self.values)) > 1:
            membrane = replace(membrane, options={**membrane.options, "max_step": state.dt / count * ms})
        model = cell_model(membrane, receptors, units, noises, self.is_coupled)
        if is_merged := self._merges(declaration):
            start["isyn_exc"] = start["isyn_exc"] + start.pop("isyn_inh")
        if not declaration.is_standalone:
            self._is_merged = is_merged
        values = parameters | CellType.model_values(celltype, start)
        declaration.net.population(self.name, self.size, model, **{k: x * unit for k, (x, unit) in values.items()})
        for layer in self._noises:
            layer.declare(declaration)


class ListedSpikes(Group):
    """Each run gets only its own spikes, because those that the simulation holds cannot be taken back."""

    def __init__(self, name: str, celltype: Any, size: int, values: dict[str, Array]) -> None:
        super().__init__(name, celltype, size, values)
        self.restart()

    def restart(self) -> None:
        #: The last step whose spikes have been handed over, and those spikes as cells, steps and times.
        self._sent = -1
        self.sent: list[tuple[Array, ...]] = []
        #: The cells whose spikes were handed over for that last step.
        self._last_cells = np.zeros(0, np.int64)

    def _change(self, values: Mapping[str, Array]) -> None:
        vars(self).pop("_spikes", None)

    @cached_property
    def _spikes(self) -> tuple[Array, ...]:
        """As in NEST, a spike between two steps is sent at the later one."""
        trains = [each.value for each in self.values["spike_times"]]
        cells, times = np.repeat(np.arange(self.size), [len(x) for x in trains]), np.concatenate(trains).astype(float)
        order = np.argsort(times, kind="stable")
        return cells[order], next_steps(times[order], state.dt), times[order]

    def declare(self, declaration: Declaration) -> None:
        cells, steps, _ = (each[: None if declaration.is_standalone else 0] for each in self._spikes)
        declaration.net.spike_source(self.name, self.size, cells, steps * state.dt * ms)

    def before_run(self, simulation: Simulation, stop: int) -> None:
        first = max(self._sent, state.step)
        due = slice(*np.searchsorted(self._spikes[1], [first, stop + 1]))
        cells, steps, times = (each[due] for each in self._spikes)
        # A spike that has been set for this very time is sent too, unless its cell has just had one.
        is_new = (steps > first) | ((times > state.t - 1e-9) & ~np.isin(cells, self._last_cells))
        if stop > self._sent:
            self._sent, self._last_cells = stop, cells[steps == stop]
        if is_new.any():
            simulation.inject(self.name, cells[is_new], steps[is_new] * state.dt * ms)
        if (kept := is_new & self.is_recorded[cells]).any():
            # A time such as 3 * 0.1 is a last bit past its step, and so would lie outside a segment that ends there.
            within = np.clip(times[kept], state.t, times_of(steps[kept], state.dt))
            self.sent.append((cells[kept], steps[kept], within))


class RandomSpikes(Group):
    celltype: RandomSource

    def _change(self, values: Mapping[str, Array]) -> None:
        for name, course in self.celltype.courses(values, state.dt).items():
            state.follow(self.name, name, course)

    def declare(self, declaration: Declaration) -> None:
        courses = self.celltype.courses(self.values, state.dt).items()
        values = {name: declaration.following(self.name, name, course) for name, course in courses}
        self.celltype.declare(declaration.net, self.name, self.values, **values)


class PoissonSpikes(RandomSpikes):
    """Poisson trains that each reach one target, and nothing else, are drawn by those targets: as `poisson_input`.

    That is much faster than sending their spikes. If they are later needed as spikes after all, the input gives
    what was on its way, and then nothing more.
    """

    def __init__(self, name: str, celltype: Any, size: int, values: dict[str, Array]) -> None:
        super().__init__(name, celltype, size, values)
        #: Says whether its synapses are static, one to one and of one delay, and not yet changed in this segment.
        self.can_be_input: Callable[[], bool] = lambda: False
        self.restart()

    def restart(self) -> None:
        #: While it is an input: that input's name, its lag in steps, and the rates that it takes on at some steps.
        self._input: tuple[str, int] | None = None
        self._rates: list[tuple[int, Course]] = []

    def is_input(self, declaration: Declaration) -> bool:
        is_free = declaration.is_standalone or not state.holding(self.name)
        return is_free and self.listeners == 1 and not self.is_recorded.any() and self.can_be_input()

    def _rate(self, values: Mapping[str, Array]) -> Course:
        return self.celltype.courses(values, state.dt)["rate"]

    def _then(self, rate: Course, lag: int) -> Course:
        """What arrives, if the sources have this rate from now on."""
        past = sum(step <= state.step for step, _ in self._rates)
        self._rates = [*self._rates[max(past - 1, 0) :], (state.step + lag, rate.delayed(lag))]
        return succession(self._rates)

    def input_rate(self, declaration: Declaration, name: str, lag: int) -> Any:
        """The rate to declare for the input, which gets its events `lag` steps after the sources would draw them."""
        if declaration.is_standalone:
            return declaration.following(name, "rate", self._rate(self.values).delayed(lag))
        if not state.holding(name):
            self._input, self._rates = (name, lag), [(0, constant(np.zeros(1), Hz))]
            self._then(self._rate(self.values), lag)
        elif self._input and not self.is_input(declaration):
            self._then(constant(np.zeros(1), Hz), self._input[1])
            self._input = None
        return declaration.following(name, "rate", succession(self._rates))

    def _change(self, values: Mapping[str, Array]) -> None:
        super()._change(values)
        if self._input:
            state.follow(self._input[0], "rate", self._then(self._rate(values), self._input[1]))

    def declare(self, declaration: Declaration) -> None:
        if not self.is_input(declaration):
            super().declare(declaration)


def group_for(name: str, celltype: Any, size: int, values: dict[str, Array]) -> Group:
    kinds = {
        CellType: Neurons,
        SpikeSourceArray: ListedSpikes,
        SpikeSourcePoisson: PoissonSpikes,
        RandomSource: RandomSpikes,
    }
    for base, kind in kinds.items():
        if isinstance(celltype, base):
            return kind(name, celltype, size, values)
    raise NotImplementedError(f"spikenet cannot run {type(celltype).__name__}; take the cell types from spikenet.pynn")
