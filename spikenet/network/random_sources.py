"""The methods of `Network` that add gamma, correlated and pulse-packet sources."""

from __future__ import annotations

from ..base.clock import Clock
from ..base.errors import InputError
from ..values.aliases import PerNeuron
from .parts import Parts, declaration
from .population import Cells, CorrelatedSource
from .source_models import FOR_EVER, gamma_process, pulse_packets


class RandomSources(Parts):
    """The part of `Network` that adds random spike trains other than independent Poisson ones."""

    clock: Clock

    @declaration
    def gamma_source(self, name: str, size: int, rate: PerNeuron, *, order: PerNeuron) -> Cells:
        """Add a population whose neurons spike independently, at intervals that have a gamma distribution.

        The trains are stationary from the start. If the rate changes, they run faster or slower and stay as regular.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        size : int
            The number of neurons.
        rate : PerNeuron
            Each neuron's mean rate, in a unit like Hz.
        order : PerNeuron
            The distribution's shape, any number from 0.01 up. The intervals' coefficient of variation is
            `1/sqrt(order)`, so 1 gives a Poisson train.

        Returns
        -------
        Cells
            The population, whose `rate` and `order` can be set. A second spike within a step is put off to the next.

        Examples
        --------
        >>> regular = sn.Network().gamma_source("regular", 100, 20 * Hz, order=4)
        """
        values = {"rate": rate, "order": order}
        return self._add(self.populations, Cells(self._new_name(name), size, self.clock, gamma_process(), values))

    @declaration
    def correlated_source(self, name: str, size: int, rate: PerNeuron, *, correlation: PerNeuron) -> CorrelatedSource:
        """Add a population of Poisson trains that share spikes: the multiple interaction process (MIP).

        Each neuron copies each spike of one hidden train with the probability `correlation`. That train has the rate
        `rate / correlation`, and is what NEST's `mip_generator` calls `rate`.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        size : int
            The number of neurons.
        rate : PerNeuron
            Each neuron's mean rate, in a unit like Hz.
        correlation : PerNeuron
            The correlation coefficient of any two neurons' spike counts, from 0 for independent trains to 1 for equal
            ones. Where their values differ, the slower hidden train is a part of the faster one.

        Returns
        -------
        CorrelatedSource
            The population, whose `rate` and `correlation` can be set. A neuron can spike several times in a step.

        Examples
        --------
        >>> assembly = sn.Network().correlated_source("assembly", 100, 10 * Hz, correlation=0.2)
        """
        return self._add(self.populations, CorrelatedSource(self._new_name(name), size, self.clock, rate, correlation))

    @declaration
    def pulse_packet_source(
        self,
        name: str,
        size: int,
        time: PerNeuron,
        *,
        spread: PerNeuron,
        period: PerNeuron | None = None,
        count: PerNeuron | None = None,
        activity: PerNeuron | None = None,
    ) -> Cells:
        """Add a population that fires in volleys, in which each neuron spikes once at a normally distributed time.

        Times are drawn anew for each neuron, packet and realization, and rounded to the nearest step. A spike is left
        out if it would come before the start of the run, or before its neuron's spike of the packet before.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        size : int
            The number of neurons.
        time : PerNeuron
            The centre of the first packet. Set it to a later time between runs, and the packets come again.
        spread : PerNeuron
            The standard deviation of the spike times around the centre.
        period : PerNeuron, optional
            The time from one packet to the next. By default there is only one.
        count : PerNeuron, optional
            The number of packets, if there is a period. By default they go on for ever.
        activity : PerNeuron, optional
            The number of spikes in a packet, which come from the first neurons. By default it is `size`.

        Returns
        -------
        Cells
            The population, whose values `Simulation.get` and `set` reach by the names of these parameters.

        Examples
        --------
        >>> net = sn.Network()
        >>> volley = net.pulse_packet_source("volley", 50, 10 * ms, spread=1 * ms, period=20 * ms, count=2)
        >>> net.record_spikes(volley)
        >>> len(sn.Simulation(net).run(60 * ms).spikes(volley).times)
        100
        """
        if period is None and count is not None:
            raise InputError(f"source {name!r} has a count, so it needs a period")
        values = {"time": time, "spread": spread, "activity": size if activity is None else activity}
        if period is not None:
            values |= {"period": period, "count": FOR_EVER if count is None else count}
        return self._add(self.populations, Cells(self._new_name(name), size, self.clock, pulse_packets(), values))
