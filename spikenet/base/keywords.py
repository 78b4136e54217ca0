"""Answers a keyword that a call does not take. For one of Brian's, the answer says what to write instead."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

from .errors import UnknownNameError, suggestion

_Function = TypeVar("_Function", bound=Callable[..., Any])

_EVERY = "Write every= instead."
_ONE_STEP = "All share the time step of sn.Network(dt)."
_FIXED_ORDER = "The order within a step is fixed; leave it out."
_NO_NAMESPACE = "Give the values to the model, as its parameters=."
_SELECT = "Give a selection, such as cells[:10], to record only some neurons."
_RECORDING = {"record": _SELECT, "name": "A recording has no name; a result finds it by its neurons."}

#: For each call, what stands for Brian's keywords. Those that share an answer are separated by spaces.
_INSTEAD = {
    "Neuron": {
        "model": "Write equations= instead.",
        "N name": "Give the name and the size to net.population(name, size, model).",
        "dt clock": _ONE_STEP,
    },
    "Synapse": {
        "model": "Write equations= instead.",
        "pre post": "Write on_pre= and on_post= instead.",
        "on_event": "Connect from a net.event_source, whose spikes are the events, and write on_pre=.",
        "delay": "Give the delay to net.connect. For one that follows from that, write delays=.",
        "source target name": "Give that to net.connect(pre, post, variable, wiring, synapse=..., name=...).",
        "multisynaptic_index": "List the pairs in sn.Edges, and give connect a parameter with a value for each.",
        "dt clock": _ONE_STEP,
    },
    "population": {
        "N model name": "Write net.population(name, size, model), without keywords.",
        "threshold reset refractory method events": "That belongs to the model: give it to sn.Neuron.",
        "dt clock": _ONE_STEP,
    },
    "connect": {
        "p": "Give sn.FixedProbability(p) as the wiring, or sn.Pairwise(p=...) for an expression.",
        "condition": "Give sn.Pairwise(condition) as the wiring.",
        "i j": 'Give sn.Edges(i, j) as the wiring, or a condition such as "j == i".',
        "n": "For several synapses between two neurons, list the pair several times in sn.Edges.",
        "skip_if_invalid": 'A condition such as "j == i + 1" skips by itself what lies outside.',
        "model on_pre on_post method": "That belongs to the synapse: give synapse=sn.Synapse(...).",
        "on_event": "Connect from a net.event_source.",
        "source target": "Write pre= and post= instead.",
        "w": "Write weight= instead.",
        "dt clock": _ONE_STEP,
    },
    "poisson_source": {"rates": "Write rate= instead.", "N": "Write size= instead."},
    "poisson_input": {"N": "Multiply the rate by it.", "target_var": "Write variable= instead."},
    "spike_source": {
        "indices": "Write ids= instead.",
        "N": "Write size= instead.",
        "period": "List the times of all repeats, or add them between runs with sim.inject.",
        "sorted": "The spikes can come in any order; leave it out.",
    },
    "run_regularly": {"dt clock": _EVERY, "code": "Write statements= instead."},
    "record": {**_RECORDING, "dt clock": _EVERY, "variables": "Call record once for each variable or expression."},
    "record_spikes": {**_RECORDING, "record": f"{_SELECT} To count spikes only, call record_counts."},
    "record_counts": {**_RECORDING, "dt clock": _EVERY},
    "Sampled": {"dt": _EVERY},
    "Simulation": {"dt": _ONE_STEP},
    "run": {"report report_period": "Write progress=True instead.", "profile": "The result has wall_seconds."},
}
_IN_ANY_CALL = {"when order": _FIXED_ORDER, "namespace": _NO_NAMESPACE}


@contextmanager
def keywords_answered(call: str, function: Callable[..., Any], keywords: Mapping[str, Any]) -> Iterator[None]:
    """Replaces the error that a wrong keyword causes while `function`, which users know as `call`, is called."""
    try:
        yield
    except (TypeError, UnknownNameError) as error:
        parameters = signature(function).parameters.values()
        known = [x.name for x in parameters if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY) and x.name != "self"]
        takes_any = any(x.kind == x.VAR_KEYWORD for x in parameters)
        answers = _IN_ANY_CALL | _INSTEAD.get(call, {})
        instead = {keyword: answer for alike, answer in answers.items() for keyword in alike.split()}
        for keyword in (keyword for keyword in keywords if keyword not in known):
            # Where a call takes a model's values as keywords, the model may well have one of this name.
            is_refused = isinstance(error, TypeError) or repr(keyword) in str(error).partition(". ")[0]
            if not takes_any or (keyword in instead and is_refused):
                answer = instead.get(keyword) or suggestion(keyword, known)
                raise UnknownNameError(f"{call} takes no {keyword}=. {answer}") from None
        raise


def answers_keywords(method: _Function) -> _Function:
    """Gives a method, or the `__init__` of a class, these answers."""
    call = method.__qualname__.removesuffix(".__init__").rpartition(".")[2]

    @wraps(method)
    def answering(*arguments: Any, **keywords: Any) -> Any:
        if not keywords:
            return method(*arguments)
        with keywords_answered(call, method, keywords):
            return method(*arguments, **keywords)

    return cast(_Function, answering)
