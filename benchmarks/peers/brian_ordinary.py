"""Compiles the Brian2 twin of an ordinary network, and lists the files in which it will leave its counts of spikes."""

import json
from pathlib import Path
from typing import Any

import brian2 as b2
from brian import use_fastest_form
from brian2 import ms
from protocol import SETTINGS

DRAW = SETTINGS["draw"]


def value(bounds: list[float], unit: str = "1") -> str:
    low, high = bounds
    return f"({low} + {high - low}*rand()) * {unit}"


def population(k: int, size: int, drive: list[float], traced: int) -> tuple[b2.NeuronGroup, list[b2.BrianObject]]:
    """The cells, and their monitors, of which the first counts spikes."""
    is_constant = DRAW["input"] == "constant"
    cells = b2.NeuronGroup(
        size,
        DRAW["equations"],
        threshold=DRAW["threshold"],
        reset=DRAW["reset"],
        refractory=DRAW["refractory"] * ms if DRAW["refractory"] else False,
        method=DRAW["method"],
        namespace={} if is_constant else {"drive": drive[0]},
        name=f"cells_{k}",
    )
    for name, (low, high) in (DRAW["start"] | ({"drive": drive} if is_constant else {})).items():
        setattr(cells, name, b2.np.random.uniform(low, high, size))
    if DRAW["poisson"]:  # PoissonInput's binomials take longer.
        variable, rate, weight = DRAW["poisson"]
        cells.run_regularly(f"{variable} += {weight}*poisson({rate * SETTINGS['dt'] / 1000})", when="synapses")
    monitors = [b2.SpikeMonitor(cells, record=DRAW["recording"] == "spikes")]
    return cells, monitors + ([b2.StateMonitor(cells, "v", record=range(traced))] if traced else [])


def synapse_model(kind: str, variable: str, weight: list[float]) -> dict[str, str]:
    """What is the same for all synapses is written as a number."""
    own, w = ("", str(weight[0])) if weight[0] == weight[1] else ("w : 1 (constant)", "w")
    if kind == "STDP":
        top = sum(weight)
        return {
            "model": "w : 1 \n dx/dt = -x / (20*ms) : 1 (event-driven) \n dy/dt = -y / (20*ms) : 1 (event-driven)",
            "on_pre": f"{variable}_post += w; w = clip(w - {0.0105 * top}*y, 0, {top}); x += 1",
            "on_post": f"w = clip(w + {0.01 * top}*x, 0, {top}); y += 1",
        }
    if kind == "short-term":
        release, recovery, facilitation = DRAW["short_term"]
        return {
            "model": f"""{own}
                df/dt = -f / ({facilitation}*ms) : 1 (event-driven)
                dused/dt = -used / ({recovery}*ms) : 1 (event-driven)""",
            "on_pre": f"f += {release}*(1 - f); {variable}_post += {w}*f*(1 - used); used += f*(1 - used)",
        }
    return {"model": own, "on_pre": f"{variable}_post += {w}"}


def projection(groups: list[b2.NeuronGroup], drawn: dict[str, Any]) -> b2.Synapses:
    weight, (shortest, longest) = drawn["weight"], drawn["delay"]
    synapses = b2.Synapses(
        groups[drawn["source"]][slice(*drawn["cells"])],
        groups[drawn["target"]],
        delay=shortest * ms if 0 < shortest == longest else None,
        **synapse_model(drawn["kind"], drawn["variable"], weight),
    )
    synapses.connect(p=drawn["probability"])
    if "w" in synapses.variables:
        synapses.w = value(weight)
    if shortest < longest:
        synapses.delay = value(drawn["delay"], "ms")
    return synapses


def main() -> None:
    use_fastest_form("float32")
    b2.np.random.seed(1)
    b2.defaultclock.dt = SETTINGS["dt"] * ms
    groups, monitors = zip(*(population(k, **drawn) for k, drawn in enumerate(DRAW["populations"])), strict=True)
    network = b2.Network(groups, monitors, [projection(groups, drawn) for drawn in DRAW["projections"]])
    network.run(SETTINGS["steps"] * b2.defaultclock.dt, namespace={})
    b2.device.build(directory=SETTINGS["folder"], run=False, with_output=False)
    files = [b2.device.get_array_filename(own[0].variables["count"]) for own in monitors]
    Path(SETTINGS["folder"], "counts.json").write_text(json.dumps(files))


main()
