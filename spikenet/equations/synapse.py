"""A model of plastic synapses, as the user declares it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import isinf
from typing import Any, TypeAlias

import numpy as np

from ..base.errors import EquationError, InputError, UnknownNameError, suggestion
from ..base.frozen import Frozen, detached
from ..base.quantities import MILLISECOND, require_unit
from ..values import unit_of
from ..values.aliases import Bounds, Parameter, Parameters, StartValues
from . import text
from .display import model_html
from .methods import Method
from .pathway_delays import derived_delays
from .ranges import Ranges
from .system import STATEMENT, defined_name
from .tolerance import TOLERANCE

EVENTS = ("on_pre", "on_post", "on_modulator")
#: The label of statements that run at a period, and the parameters that hold that period and their first time.
REGULARLY, EVERY, FIRST_AT = "regularly", "every", "first_at"
WEIGHT, OUTPUT, LEARNING, LARGEST = "w", "output", "learning", "largest_output"
LARGEST_GAIN = "largest_gain"
BOUNDS = ("w_min", "w_max")
#: In inner units. It stands for infinity, and leaves float32 room for arithmetic.
NO_BOUND = 1e30
BEFORE_RESET, AFTER_RESET = READS = ("before_reset", "after_reset")
#: Statements: some text, or that of several pathways by their names.
Statements: TypeAlias = str | Mapping[str, str] | None


def largest_of(output: str) -> str:
    """The parameter that says the most that one spike can deliver to an output, such as `g_nmda_post`."""
    return f"largest_{output}"


def event_of(label: str) -> str:
    """A pathway's label is its event, followed by its name if the event has several."""
    return label.partition(" ")[0]


def pathway_name(label: str) -> str:
    return label.partition(" ")[2] or label.removeprefix("on_")


def _labelled(events: Mapping[str, Statements]) -> dict[str, str]:
    """In the order in which they run: event by event, and within one by name."""
    labelled: dict[str, str] = {}
    for event, given in events.items():
        if not isinstance(given, Mapping):
            labelled[event] = given or ""
            continue
        if event == "on_modulator" or not all(isinstance(name, str) and name.isidentifier() for name in given):
            raise InputError(
                f"{event} takes statements or, but for on_modulator, a dict of them by the pathways' names"
            )
        labelled |= {event: ""} | {f"{event} {name}": given[name] for name in sorted(given)}
    names = [pathway_name(label) for label, statements in labelled.items() if statements]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two pathways are named {twice!r}")
    return labelled


class Synapse(Frozen):
    """A model of plastic synapses, written in the language of `Neuron`, for the `synapse` of `Network.connect`.

    Each synapse has a weight `w`. Its statements can read the two neurons' variables, as `v_pre` and `v_post`. The
    manual's page "Plasticity" gives the details.

    Parameters
    ----------
    equations : str, default ""
        As for `Neuron`. They are solved exactly between spikes where that is possible, and are otherwise integrated on
        every step. A formula such as `g_post = w*s : nS (summed)` makes a neuron's variable a sum over its synapses.
    parameters : Parameters, optional
        Default values, which also fix each parameter's unit.
    on_pre : str or dict, optional
        Statements that run when a spike arrives. It delivers `w` first, unless they say what and when with
        `output += ...`. They can change the neurons' variables too. A dict names several pathways, for which `connect`
        takes a delay each.
    on_post : str or dict, optional
        Statements that run when the target spikes, or those of several pathways.
    on_modulator : str, optional
        Statements that run for each spike of the projection's modulator.
    delays : dict, optional
        For some pathways other than the first of `on_pre`, a delay as an expression in `dt` and `delay`, which is that
        of the first. `connect` can give them others.
    regularly : str, optional
        Statements that run at the times `first_at`, `first_at + every`, ..., after those for any spikes of that step.
        If they change a neuron, the synapses advance on every step.
    every, first_at : Parameter, optional
        Their period, a multiple of dt, and their first time, by default 0. Those that are given become parameters, each
        with one value for all synapses.
    method : str or dict, optional
        An integrator's name, or a dict of them by variable. Naming one has the equations integrated on every step,
        unless it is "euler" for the variables that the target drives and "exact" for the others.
    w_min, w_max : Parameter, optional
        The bounds to which `w` is clipped. One that is left out keeps the weight's sign; with neither, it is free.
    largest_output : Parameter, optional
        The most that one spike can deliver, which sets the resolution of what it does. By default it follows from the
        bounds or the weights.
    start : StartValues, optional
        Start values of variables, other than 0.
    ranges : Bounds, optional
        The lowest and highest values of some parameters. They hold however a parameter is given, drawn or set.
    reads : str, optional
        Whether statements see a neuron that has just spiked "before_reset" or "after_reset". It must be given where the
        two differ.
    tolerance : float, optional
        Times and lengths that differ by less than this many ms or µm count as equal.
    checked : bool, default True
        With False, variables and parameters may be infinite or NaN, as given and during a run, and nothing tests them.
        The weight must still be finite, and so must what a spike delivers.
    rearrange : bool, default False
        Whether statements are rearranged for speed, as differential equations are. That changes them by rounding alone.

    Attributes
    ----------
    definition : dict
        All that was given. The bounds, `largest_output`, `every` and `first_at` are among its "parameters".

    Examples
    --------
    >>> sn.Synapse(
    ...     "dx/dt = -x / tau : 1",
    ...     {"tau": 15 * ms, "eta": 0.01 * nS},
    ...     on_pre="x += 1",
    ...     on_post="w += eta * x",
    ...     w_max=2 * nS,
    ... )
    Synapse(w, x; on_pre, on_post)
    """

    _internal = "derived_delays mentions resolved defined statements times assigns_weight"
    _caches = ("_bound",)

    def __init__(
        self,
        equations: str = "",
        parameters: Parameters | None = None,
        *,
        on_pre: Statements = None,
        on_post: Statements = None,
        on_modulator: str | None = None,
        delays: Mapping[str, str] | None = None,
        regularly: str | None = None,
        every: Parameter | None = None,
        first_at: Parameter | None = None,
        method: Method = None,
        w_min: Parameter | None = None,
        w_max: Parameter | None = None,
        largest_output: Parameter | None = None,
        start: StartValues | None = None,
        ranges: Bounds | None = None,
        reads: str | None = None,
        tolerance: float = TOLERANCE,
        checked: bool = True,
        rearrange: bool = False,
    ) -> None:
        if not isinstance(parameters, Mapping | None):
            raise InputError(f"parameters must be a dict of names and values, not {parameters!r}")
        limits = {"w_min": finite_bound(w_min), "w_max": finite_bound(w_max), LARGEST: largest_output}
        limits |= {EVERY: every, FIRST_AT: first_at}
        given = detached({**(parameters or {}), **{name: x for name, x in limits.items() if x is not None}})
        events = detached(dict(zip(EVENTS, (on_pre, on_post, on_modulator), strict=True)))
        # All that was given.
        self.definition: dict[str, Any] = {"equations": equations, "parameters": given, **events, REGULARLY: regularly}
        if EVERY not in given if regularly else (every is not None or first_at is not None):
            raise InputError("statements at a period need both regularly= and every=, as in every=10*ms")
        self.defined = [name for each in text.definitions(equations) if (name := defined_name(each))]
        self.statements = {label: list(text.statements(each, label)) for label, each in _labelled(events).items()}
        # The parameters that say when the statements at a period run.
        self.times = [name for name in (EVERY, FIRST_AT) if regularly and name in given]
        for name in self.times:
            require_unit(unit_of(given[name], name), MILLISECOND, name, given[name])
        if regularly:
            self.statements[REGULARLY] = list(text.statements(regularly, REGULARLY))
        targets = (STATEMENT.fullmatch(each.text) for block in self.statements.values() for each in block)
        self.assigns_weight = any(found and found["target"] == WEIGHT for found in targets)
        if "weight" in (*self.defined, *given):
            raise EquationError(f"a synapse's weight is declared as {WEIGHT!r}, and 'weight' is another name for that")
        if reads not in (None, *READS):
            raise UnknownNameError(f"reads cannot be {reads!r}. {suggestion(reads, READS)}")
        self.definition |= detached({"start": start, "ranges": ranges, "tolerance": tolerance, "reads": reads})
        self.definition |= {"checked": bool(checked), "rearrange": bool(rearrange)}
        self.definition["method"] = detached(method)
        self.definition["delays"] = detached(delays)
        labels = [label for label, block in self.statements.items() if block and event_of(label) in EVENTS[:2]]
        further = labels[1:] if labels and event_of(labels[0]) == "on_pre" else labels
        self.derived_delays = derived_delays(delays, [pathway_name(label) for label in further])
        self.reads = reads
        Ranges(ranges, given)
        texts = (*text.definitions(equations), *(each for block in self.statements.values() for each in block))
        self._words = {word for each in texts for word in re.findall(r"\w+", each.text)}
        # What it has become between pairs of populations.
        self._bound: dict[Any, Any] = {}

    def mentions(self, name: str) -> bool:
        return name in self._words

    def resolved(self) -> dict[str, Any]:
        """The constructor's keywords with every default written out."""
        return self.definition | {"reads": self.reads or AFTER_RESET}

    def _repr_html_(self) -> str:
        return model_html(repr(self), self.definition)

    def __repr__(self) -> str:
        events = [label for label, statements in self.statements.items() if statements]
        return f"Synapse({', '.join(dict.fromkeys([WEIGHT, *self.defined]))}; {', '.join(events) or 'no statements'})"


def finite_bound(bound: Any) -> Any:
    """Infinity as the bound that stands for none."""
    size = getattr(bound, "magnitude", bound)
    if not isinstance(size, float) or not isinf(size):
        return bound
    unit = unit_of(getattr(bound, "units", 1), "a bound of a synapse")
    return unit.attach(unit.from_inner(np.copysign(NO_BOUND, size)))
