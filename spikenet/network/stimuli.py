"""The methods of `Network` that add inputs."""

from __future__ import annotations

from typing import Any

from ..base.errors import InputError
from ..values.aliases import PerNeuron
from .inputs import Clamp, Input, OrnsteinUhlenbeck, PoissonInput, Pulses, Sine
from .parts import Parts, declaration
from .population import Selection
from .regions import for_each_population
from .tissue import Region, Tissue


class Stimuli(Parts):
    """The part of `Network` that drives cells without a source population."""

    @declaration
    def poisson_input(
        self,
        target: Selection | Tissue | Region | str,
        variable: str,
        *,
        rate: PerNeuron,
        weight: PerNeuron,
        sources: int | None = None,
        name: str | None = None,
    ) -> Input:
        """Give each target a Poisson train of its own, whose events each add a weight to a variable.

        Parameters
        ----------
        target : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variable : str
            The variable that receives the weight, such as "g_e".
        rate : PerNeuron
            The mean rate of each train, in a unit like Hz.
        weight : PerNeuron
            In the unit of `variable`.
        sources : int, optional
            Gives each target this many trains, each of which has the `rate` and at most one event in a step. The count
            in a step is then binomial. It takes no longer than one train.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            The input, whose values `Simulation.get` and `set` reach by the names of these parameters.
        """
        targets = self.select(target)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"poisson->{targets}.{variable}")
        return self._add(self.inputs, PoissonInput(name, targets, variable, rate, weight, sources))

    @declaration
    def pulses(
        self,
        target: Selection | Tissue | Region | str,
        variable: str,
        *,
        amplitude: PerNeuron,
        start: PerNeuron,
        width: PerNeuron,
        period: PerNeuron | None = None,
        count: PerNeuron | None = None,
        name: str | None = None,
    ) -> Input:
        """Raise a current or a parameter for `start <= t < start + width`, once or repeatedly.

        The pulses of separate calls add up.

        Parameters
        ----------
        target : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variable : str
            A current such as "i_ext", or any other name that the model itself does not change.
        amplitude : PerNeuron
            By how much it is raised, in its unit. In a tissue, "j_ext" also takes a unit like uA/cm**3.
        start, width : PerNeuron
            When the first pulse begins, and how long each lasts. Both edges are rounded to the nearest step.
        period : PerNeuron, optional
            The time from the start of one pulse to that of the next. By default there is only one.
        count : PerNeuron, optional
            The number of pulses, if there is a period. By default they go on for ever.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            The input, whose values `Simulation.get` and `set` reach by the names of these parameters.

        Examples
        --------
        >>> net = sn.Network()
        >>> cell = net.population("cell", 1, sn.models.LIFExp())
        >>> train = net.pulses(cell, "i_ext", amplitude=5 * nA, start=1 * ms, width=1 * ms, period=5 * ms, count=3)
        >>> net.record_spikes(cell)
        >>> sn.Simulation(net).run(20 * ms).spikes(cell).times
        array([ 1.8,  6.8, 11.8])
        """
        times = {"start": start, "width": width, "period": period}
        return self._add(self.inputs, self._pulses(target, variable, name, "pulses", amplitude, times, count))

    @declaration
    def s1_s2(
        self,
        target: Selection | Tissue | Region | str,
        variable: str,
        *,
        amplitude: PerNeuron,
        start: PerNeuron,
        width: PerNeuron,
        interval: PerNeuron,
        period: PerNeuron | None = None,
        count: PerNeuron | None = None,
        s2_target: Selection | Tissue | Region | str | None = None,
        s2_amplitude: PerNeuron | None = None,
    ) -> tuple[Input, Input]:
        """Add an S1-S2 pacing protocol: a train of S1 pulses, and then one S2 pulse.

        Parameters
        ----------
        target : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variable : str
            A current such as "i_ext", or any other name that the model itself does not change.
        amplitude : PerNeuron
            By how much it is raised, in its unit. In a tissue, "j_ext" also takes a unit like uA/cm**3.
        start, width : PerNeuron
            When the first pulse begins, and how long each lasts. Both edges are rounded to the nearest step.
        interval : PerNeuron
            The time from the start of the last S1 to that of S2.
        period, count : PerNeuron, optional
            The time from one S1 to the next, and their number. Give both, or neither for a single S1.
        s2_target : Selection or Tissue or Region or str, optional
            The cells that get S2. By default, `target`.
        s2_amplitude : PerNeuron, optional
            The amplitude of S2. By default, `amplitude`.

        Returns
        -------
        tuple of Input
            The S1 train and the S2 pulse.
        """
        if (period is None) != (count is None):
            raise InputError("s1_s2 needs both a period and a count for its S1 train, or neither for a single S1")
        times = {"start": start, "width": width, "period": period}

        def add(cells: Selection | str, kind: str, amplitude: Any, count: Any, **times: Any) -> Input:
            return self._add(self.inputs, self._pulses(cells, variable, None, kind, amplitude, times, count))

        with self._all_or_nothing():
            s1 = for_each_population(add, self._target(target), "s1", amplitude, count, **times)
            target = self._target(target if s2_target is None else s2_target)
            amplitude = amplitude if s2_amplitude is None else s2_amplitude
            return s1, for_each_population(add, target, "s2", amplitude, count, **times, interval=interval)

    def _pulses(
        self, target: Selection | Tissue | Region | str, variable: str, name: str | None, kind: str, *values: Any
    ) -> Pulses:
        return Pulses(*self._raised(target, variable, name, kind), *values)

    def _raised(
        self, target: Selection | Tissue | Region | str, variable: str, name: str | None, kind: str
    ) -> tuple[str, Selection, str]:
        """The name, targets and variable of a waveform."""
        targets = self.select(target)
        cells = self._cells(targets)
        variable = cells.known_name(variable)
        if variable in cells.model.changing:
            raise InputError(f"{cells.describe(variable)} is changed by its model; drive a current or a parameter")
        cells.model.method({variable})
        return self._new_name(name, f"{kind}->{targets}.{variable}"), targets, variable

    @declaration
    def sine(
        self,
        target: Selection | Tissue | Region | str,
        variable: str,
        *,
        amplitude: PerNeuron,
        frequency: PerNeuron,
        phase: PerNeuron = 0,
        offset: PerNeuron | None = None,
        start: PerNeuron | None = None,
        stop: PerNeuron | None = None,
        name: str | None = None,
    ) -> Input:
        """Add `offset + amplitude * sin(2*pi*frequency*t + phase)` to a current or a parameter.

        Its value at the start of a step holds for that step.

        Parameters
        ----------
        target : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variable : str
            A current such as "i_ext", or any other name that the model itself does not change.
        amplitude : PerNeuron
            In the unit of `variable`.
        frequency : PerNeuron
            In a unit like Hz.
        phase : PerNeuron, default 0
            The phase at time 0, in radians.
        offset : PerNeuron, optional
            The mean, in the unit of `variable`. By default it is 0.
        start, stop : PerNeuron, optional
            The times at which it begins and ends. By default it is always on.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            The input, whose values `Simulation.get` and `set` reach by the names of these parameters.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 10, sn.models.LIFExp())
        >>> theta = net.sine(cells, "i_ext", amplitude=100 * pA, frequency=8 * Hz, offset=300 * pA)
        """
        head = self._raised(target, variable, name, "sine")
        return self._add(self.inputs, Sine(*head, amplitude, frequency, phase, offset, start, stop))

    @declaration
    def ornstein_uhlenbeck(
        self,
        target: Selection | Tissue | Region | str,
        variable: str,
        *,
        std: PerNeuron,
        tau: PerNeuron,
        mean: PerNeuron | None = None,
        start: PerNeuron | None = None,
        stop: PerNeuron | None = None,
        name: str | None = None,
    ) -> Input:
        """Add coloured Gaussian noise to a current or a parameter: an Ornstein-Uhlenbeck process for each target.

        It is stationary from the start, and has its standard deviation and correlation time at any dt.

        Parameters
        ----------
        target : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variable : str
            A current such as "i_ext", or any other name that the model itself does not change.
        std : PerNeuron
            The standard deviation, in the unit of `variable`.
        tau : PerNeuron
            The correlation time. At 0 each step has an independent value.
        mean : PerNeuron, optional
            In the unit of `variable`. By default it is 0.
        start, stop : PerNeuron, optional
            The times at which it begins and ends. By default it is always on.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            The input, whose values `Simulation.get` and `set` reach by the names of these parameters.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 10, sn.models.LIFExp())
        >>> noise = net.ornstein_uhlenbeck(cells, "i_ext", mean=300 * pA, std=100 * pA, tau=5 * ms)
        """
        head = self._raised(target, variable, name, "noise")
        return self._add(self.inputs, OrnsteinUhlenbeck(*head, mean, std, tau, start, stop))

    @declaration
    def clamp(
        self,
        target: Selection | Tissue | Region | str,
        variable: str,
        value: PerNeuron,
        *,
        start: PerNeuron | None = None,
        stop: PerNeuron | None = None,
        name: str | None = None,
    ) -> Input:
        """Hold a variable at a given value, as a voltage clamp does.

        Parameters
        ----------
        target : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variable : str
            The variable to hold, such as "v".
        value : PerNeuron
            In the unit of `variable`. A `Sampled` value gives a waveform.
        start, stop : PerNeuron, optional
            The times at which the clamp begins and ends. By default it always holds.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            The input, whose values `Simulation.get` and `set` reach by the names of these parameters.
        """
        targets = self.select(target)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"clamp->{targets}.{variable}")
        return self._add(self.inputs, Clamp(name, targets, variable, value, start, stop))
