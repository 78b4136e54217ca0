"""PyNN's standard point cells, and the parts from which `PointNeuron` makes others."""

import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from pyNN import errors
from pyNN.standardmodels import cells, receptors

from ..base.arrays import Array
from . import membranes
from .courses import one_if_equal
from .membranes import DELTA, Membrane, Receptor, alpha, beta, exponential
from .standard import UNITS, Untranslated, unavailable, unchanged


def _currents(shape: Callable[..., Receptor]) -> dict[str, Receptor]:
    return {"excitatory": shape("isyn_exc", "tau_syn_E"), "inhibitory": shape("isyn_inh", "tau_syn_I")}


def _conductances(shape: Callable[..., Receptor], reversal: str = "e_rev_E") -> dict[str, Receptor]:
    return {
        "excitatory": shape("gsyn_exc", "tau_syn_E", reversal),
        "inhibitory": shape("gsyn_inh", "tau_syn_I", "e_rev_I"),
    }


class CellType(Untranslated):
    """A cell with a membrane. Its `values` are its parameters by their names in PyNN, with an entry for each cell."""

    membrane = membranes.LEAKY
    receptors: Mapping[str, Receptor]
    units: Mapping[str, str]

    def name_in_model(self, name: str) -> str:
        return name

    def membrane_for(self, values: Mapping[str, Array]) -> Membrane:
        return self.membrane

    def model_values(self, values: Mapping[str, Array]) -> dict[str, tuple[Array, Any]]:
        """Each as numbers and a unit."""
        return {self.name_in_model(name): (one_if_equal(x), UNITS[self.units[name]]) for name, x in values.items()}


class IF_curr_exp(CellType, cells.IF_curr_exp):
    receptors = _currents(exponential)


class IF_curr_alpha(CellType, cells.IF_curr_alpha):
    receptors = _currents(alpha)


class IF_curr_delta(CellType, cells.IF_curr_delta):
    receptors = dict.fromkeys(("excitatory", "inhibitory"), DELTA)


class IF_cond_exp(CellType, cells.IF_cond_exp):
    receptors = _conductances(exponential)


class IF_cond_alpha(CellType, cells.IF_cond_alpha):
    receptors = _conductances(alpha)


class IF_cond_exp_gsfa_grr(CellType, cells.IF_cond_exp_gsfa_grr):
    membrane, receptors = membranes.ADAPTING, _conductances(exponential)


class IF_facets_hardware1(CellType, cells.IF_facets_hardware1):
    membrane, receptors = membranes.HARDWARE, _conductances(exponential, reversal="0*mV")


class EIF_cond_exp_isfa_ista(CellType, cells.EIF_cond_exp_isfa_ista):
    membrane, receptors = membranes.EXPONENTIAL, _conductances(exponential)


class EIF_cond_alpha_isfa_ista(CellType, cells.EIF_cond_alpha_isfa_ista):
    membrane, receptors = membranes.EXPONENTIAL, _conductances(alpha)


class HH_cond_exp(CellType, cells.HH_cond_exp):
    membrane, receptors = membranes.TRAUB, _conductances(exponential)


class Izhikevich(CellType, cells.Izhikevich):
    membrane, receptors = membranes.IZHIKEVICH, IF_curr_delta.receptors


class GIF_cond_exp(CellType, cells.GIF_cond_exp):
    receptors = _conductances(exponential)
    _LISTS = ("tau_eta", "a_eta", "tau_gamma", "a_gamma")

    @staticmethod
    def _terms(values: Mapping[str, Array], kind: str) -> int:
        lengths = {len(each.value) for name in (f"tau_{kind}", f"a_{kind}") for each in values[name]}
        if len(lengths) > 1:
            raise errors.InvalidParameterValueError(f"tau_{kind} and a_{kind} must have one length, in all cells")
        return lengths.pop()

    def membrane_for(self, values: Mapping[str, Array]) -> Membrane:
        return membranes.generalized(self._terms(values, "eta"), self._terms(values, "gamma"))

    def model_values(self, values: Mapping[str, Array]) -> dict[str, tuple[Array, Any]]:
        made = super().model_values({name: x for name, x in values.items() if name not in self._LISTS})
        for name in self._LISTS:
            for k in range(self._terms(values, name.split("_")[1])):
                column = np.array([each.value[k] for each in values[name]], float)
                made[f"{name}_{k}"] = one_if_equal(column), UNITS[self.units[name]]
        return made


class LIF(Untranslated, cells.LIF):
    membrane = membranes.LEAKY


class AdExp(Untranslated, cells.AdExp):
    membrane = membranes.EXPONENTIAL


class Response(Untranslated):
    """A receptor of a `PointNeuron`."""

    shape: ClassVar[Callable[..., Receptor]]
    #: Its variable, and then the parameters that `shape` takes.
    names: ClassVar[tuple[str, ...]]

    @property
    def recordable(self) -> list[str]:
        return [self.names[0]]


class CurrExpPostSynapticResponse(Response, receptors.CurrExpPostSynapticResponse):
    shape, names = staticmethod(exponential), ("isyn", "tau_syn")


class CondExpPostSynapticResponse(Response, receptors.CondExpPostSynapticResponse):
    shape, names = staticmethod(exponential), ("gsyn", "tau_syn", "e_syn")


class CondAlphaPostSynapticResponse(Response, receptors.CondAlphaPostSynapticResponse):
    shape, names = staticmethod(alpha), ("gsyn", "tau_syn", "e_syn")


class CondBetaPostSynapticResponse(Response, receptors.CondBetaPostSynapticResponse):
    shape, names = staticmethod(beta), ("gsyn", "tau_rise", "tau_decay", "e_syn")


class PointNeuron(CellType, cells.PointNeuron):
    """`LIF` or `AdExp` with named receptors. Their parameters and variables have names such as "AMPA.tau_syn"."""

    def __init__(self, neuron: Any, **post_synaptic_receptors: Any) -> None:
        responses = post_synaptic_receptors
        if not isinstance(neuron, LIF | AdExp) or not all(isinstance(x, Response) for x in responses.values()):
            raise NotImplementedError("a PointNeuron takes the LIF or AdExp and the responses of spikenet.pynn")
        super().__init__(neuron, **responses)
        self.membrane, self.receptors = neuron.membrane, {}
        own = dict(neuron.parameter_space.items())
        for label, response in responses.items():
            self.receptors[label] = response.shape(*(self.name_in_model(f"{label}.{x}") for x in response.names))
            own |= {f"{label}.{name}": response.parameter_space[name] for name in response.names[1:]}
        self.default_parameters, self.translations = dict.fromkeys(own, 0.0), unchanged(own)
        self.parameter_space = type(neuron.parameter_space)(own, self.get_schema(), component=type(self))

    @property
    def units(self) -> dict[str, str]:  # type: ignore[override]
        of_receptors = {name: "ms" if ".tau_" in name else "mV" for name in self.default_parameters if "." in name}
        return cells.PointNeuron.units.fget(self) | of_receptors

    def name_in_model(self, name: str) -> str:
        return re.sub(r"\W", "_", "_of_".join(reversed(name.rsplit(".", 1))))

    def get_parameter_names(self) -> list[str]:
        return list(self.default_parameters)

    def has_parameter(self, name: str) -> bool:
        return name in self.default_parameters

    def computed_parameters_include(self, parameter_names: Any) -> bool:
        return False

    def translate(self, parameters: Any, copy: bool = True) -> Any:
        return parameters


ExpPSR, AlphaPSR, BetaPSR = CondExpPostSynapticResponse, CondAlphaPostSynapticResponse, CondBetaPostSynapticResponse
MultiCompartmentNeuron = unavailable("MultiCompartmentNeuron", "its cells have one compartment")
