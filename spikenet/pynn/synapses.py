"""PyNN's standard synapses. Their `values` are their parameters, each one number or an entry for each synapse."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pyNN.standardmodels import synapses

from ..equations.synapse import Synapse
from ..models.short_term import QuantalRelease
from ..models.synapses import STDP
from ..units import ms
from .simulator import Values, state
from .standard import Untranslated, unavailable, unchanged

#: Among the values: the time constant of the receptor, as it was when the synapses were made.
RECEPTOR_DECAY = "tau_psc"


class SynapseType(Untranslated):
    learns = False
    #: Those that `Projection.initialize` takes.
    variables: tuple[str, ...] = ()

    def _get_minimum_delay(self) -> float:
        return state.min_delay

    def model_for(self, values: Mapping[str, Any], unit: Any) -> Synapse | None:
        """`unit` is that of the weight."""
        return None

    def model_values(self, values: Mapping[str, Any], unit: Any) -> Values:
        """Those of the model, without the weight and the delay."""
        return {}


class StaticSynapse(SynapseType, synapses.StaticSynapse):
    pass


class ElectricalSynapse(SynapseType, synapses.ElectricalSynapse):
    pass


class SimpleStochasticSynapse(SynapseType, synapses.SimpleStochasticSynapse):
    def model_for(self, values: Mapping[str, Any], unit: Any) -> Synapse:
        return Synapse("", {"p": 1}, on_pre="output += w * (rand() < p)", ranges={"p": (0, 1)})

    def model_values(self, values: Mapping[str, Any], unit: Any) -> Values:
        return {"p": (values["p"], 1)}


def _release(values: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {"U": (values["U"], 1), "tau_rec": (values["tau_rec"], ms), "tau_fac": (values["tau_facil"], ms)}


class TsodyksMarkramSynapse(SynapseType, synapses.TsodyksMarkramSynapse):
    """Short-term plasticity with three pools, as in NEST: resources recover only once the receptor has let them go."""

    variables = ("u",)

    def model_for(self, values: Mapping[str, Any], unit: Any) -> Synapse:
        times = dict.fromkeys(("tau_rec", "tau_fac", "tau_psc"), 0 * ms)
        return Synapse(
            """
            du/dt = -u / max(tau_fac, dt/1000) : 1
            dactive/dt = -active / max(tau_psc, dt/1e6) : 1
            dinactive/dt = active / max(tau_psc, dt/1e6) - inactive / max(tau_rec, dt/1e6) : 1
            """,
            {"U": 1} | times,
            on_pre="""
            u = U + where(tau_fac > 0*ms, u * (1 - U), 0)
            released = u * (1 - active - inactive)
            output += w * released
            active += released
            """,
            ranges={"U": (0, 1)} | dict.fromkeys(times, (0 * ms, None)),
        )

    def model_values(self, values: Mapping[str, Any], unit: Any) -> Values:
        start = {"u": (values["u"], 1)} if "u" in values else {}
        return _release(values) | {"tau_psc": (values[RECEPTOR_DECAY], ms)} | start


class StochasticTsodyksMarkramSynapse(SynapseType, synapses.StochasticTsodyksMarkramSynapse):
    def model_for(self, values: Mapping[str, Any], unit: Any) -> Synapse:
        return QuantalRelease()

    def model_values(self, values: Mapping[str, Any], unit: Any) -> Values:
        return _release(values)


class MultiQuantalSynapse(SynapseType, synapses.MultiQuantalSynapse):
    """Quantal release from `n` sites. As in NEST, `a` of them start full, and the first spike releases with `u`."""

    variables = ("a", "u")

    def model_for(self, values: Mapping[str, Any], unit: Any) -> Synapse:
        return QuantalRelease(most_sites=int(np.max(values["n"], initial=1)))

    def model_values(self, values: Mapping[str, Any], unit: Any) -> Values:
        if np.any(values.get("u", values["U"]) != values["U"]):
            raise NotImplementedError("the initial u of a MultiQuantalSynapse is its U")
        return _release(values) | {name: (values[name], 1) for name in ("n", "a") if name in values}


class WeightDependence(Untranslated):
    #: The powers of the room that is left, which scales potentiation and depression. None leaves them to the values.
    powers: tuple[float, float] | None


class AdditiveWeightDependence(WeightDependence, synapses.AdditiveWeightDependence):
    powers = (0, 0)


class MultiplicativeWeightDependence(WeightDependence, synapses.MultiplicativeWeightDependence):
    powers = (1, 1)


class AdditivePotentiationMultiplicativeDepression(
    WeightDependence, synapses.AdditivePotentiationMultiplicativeDepression
):
    powers = (0, 1)


class GutigWeightDependence(WeightDependence, synapses.GutigWeightDependence):
    powers = None


class SpikePairRule(Untranslated, synapses.SpikePairRule):
    pass


Vogels2011Rule = unavailable("Vogels2011Rule", "NEST's back end has none to follow; see sn.synapses.InhibitorySTDP")


class STDPMechanism(SynapseType, synapses.STDPMechanism):
    """Spike-timing-dependent plasticity over all pairs. A negative `w_max` is for negative weights, as in NEST."""

    learns = True

    def _build_translations(self) -> None:
        if self.voltage_dependence is not None:
            raise NotImplementedError("spikenet's STDPMechanism takes no voltage_dependence")
        if not isinstance(self.timing_dependence, SpikePairRule) or not isinstance(
            self.weight_dependence, WeightDependence
        ):
            raise NotImplementedError("STDPMechanism needs the SpikePairRule and a weight dependence of spikenet.pynn")
        if self.dendritic_delay_fraction not in (0, 1):
            raise NotImplementedError("dendritic_delay_fraction must be 1, as in NEST, or 0")
        self.translations = unchanged(self.get_parameter_names())

    def _powers(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        return self.weight_dependence.powers or (values["mu_plus"], values["mu_minus"])

    def model_for(self, values: Mapping[str, Any], unit: Any) -> Synapse:
        powers, given = self.weight_dependence.powers, self.model_values(values, unit)
        options: dict[str, Any] = {} if powers in ((0, 0), (1, 1)) else {"mu_plus": 1, "mu_minus": 1}
        return STDP(
            a_plus=0 * unit,
            a_minus=0 * unit,
            w_min=given["w_min"][0] * unit,
            w_max=given["w_max"][0] * unit,
            multiplicative=powers != (0, 0),
            by_magnitude=bool(given["w_min"][0] < 0),
            dendritic=self.dendritic_delay_fraction == 1,
            **options,
        )

    def model_values(self, values: Mapping[str, Any], unit: Any) -> Values:
        if np.any(values["dendritic_delay_fraction"] != self.dendritic_delay_fraction):
            raise NotImplementedError("dendritic_delay_fraction stays as the STDPMechanism has it")
        if np.ndim(values["w_min"]) or np.ndim(values["w_max"]):
            raise NotImplementedError("w_min and w_max must each be one value for a projection")
        low, high = np.minimum(values["w_min"], values["w_max"]), np.maximum(values["w_min"], values["w_max"])
        made = {"w_min": (low, unit), "w_max": (high, unit)}
        for side, power in zip(("plus", "minus"), self._powers(values), strict=True):
            # An additive change is a share of the strongest weight, and any other a share of the range.
            scale = np.where(power == 0, np.maximum(abs(low), abs(high)), high - low)
            made |= {f"a_{side}": (values[f"A_{side}"] * scale, unit), f"tau_{side}": (values[f"tau_{side}"], ms)}
            if self.weight_dependence.powers not in ((0, 0), (1, 1)):
                made[f"mu_{side}"] = power, 1
        return made
