"""Declared values and wiring rules as plain data; docs/files.md gives the schema."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from inspect import signature
from typing import Any

import numpy as np
import pint

from ...base.errors import InputError
from ...base.frozen import Frozen
from ...base.quantities import MILLISECOND, Dimension, Unit, inner_unit, shown, split
from ...network import wiring
from ...network.lattice import Lattice
from ...network.pair_expression import PairExpression
from ...network.pairwise import Pairwise
from ...network.placement import MICROMETER
from ...network.projection import SameAs
from ...units import registry
from ...values import distributions
from ...values.per_realization import ByRow, PerRealization
from ...values.sampled import Sampled
from .packing import Record, entries

_DISTRIBUTIONS = {
    "uniform": (distributions.Uniform, "low high"),
    "normal": (distributions.Normal, "mean std"),
    "truncated_normal": (distributions.TruncatedNormal, "mean std low high"),
    "lognormal": (distributions.LogNormal, "mean std"),
    "exponential": (distributions.Exponential, "mean"),
    "gamma": (distributions.Gamma, "shape scale"),
}


def _plain_rules() -> dict[str, tuple[type, str]]:
    """Those of spikenet's own rules whose attributes are just their arguments, with the names of these."""
    rules = (x for x in (*vars(wiring).values(), Pairwise) if isinstance(x, type) and issubclass(x, wiring.Wiring))
    return {rule.kind: (rule, " ".join(signature(rule).parameters)) for rule in rules if "kind" in vars(rule)}


def unit_record(unit: Unit) -> Record:
    powers = [each.as_integer_ratio() for each in unit.dimension.powers]
    return {"name": unit.name, "powers": powers, "size": unit.size.as_integer_ratio()}


def unit_from(record: Record) -> Unit:
    name, powers, size = entries(record, "name powers size")
    return Unit(name, Dimension(tuple(Fraction(*each) for each in powers)), Fraction(*size))


@lru_cache(maxsize=256)
def _unit_text(factors: tuple[tuple[str, Any], ...]) -> str | None:
    """None for a unit that only another registry knows."""
    if not all(name in registry for name, _ in factors):
        return None
    return "*".join(name if power == 1 else f"{name}**{power:.17g}" for name, power in factors)


def _numbers_record(value: Any) -> Record:
    """In the unit in which they were given, since that is the unit in which a parameter is read back."""
    quantity, text = 1 * value if isinstance(value, pint.Unit) else value, ""
    if isinstance(quantity, pint.Quantity):
        if (known := _unit_text(tuple(quantity.unit_items()))) is None:
            return declared_record(*split(quantity, "a value", checked=False))
        quantity, text = quantity.magnitude, known
    return {"kind": "numbers", "values": np.asarray(quantity, np.float64), "unit": text}


def _is_plain(items: Any) -> bool:
    """Whether nested lists hold nothing but numbers."""
    others = (each for each in items if not isinstance(each, int | float | np.number | np.bool_))
    return all(isinstance(each, list | tuple) and _is_plain(each) for each in others)


def value_record(value: Any) -> Any:
    """Text, truth values and None stand for themselves."""
    match value:
        case None | bool() | str():
            return value
        case Mapping():
            return {"kind": "by_name", "values": records_by_name(value)}
        case list() | tuple() if len(value) == 2 or not _is_plain(value):  # A pair may be the ends of a range.
            return {"kind": "list", "values": list(map(value_record, value))}
        case PerRealization():
            return {"kind": "per_realization", "values": value.values, "unit": unit_record(value.unit)}
        case ByRow():
            return {"kind": "per_row", "values": value.values}
        case Sampled():
            values = value.values.swapaxes(0, 1) if value.per_realization else value.values[:, 0]
            return {"kind": "sampled", "values": values, "unit": unit_record(value.unit), "every": value.every}
        case PairExpression():
            of_neurons = {name: unit_record(unit) for name, unit in value.of_neurons.items()}
            head = {"kind": "in_neurons", "units": of_neurons} if of_neurons else {"kind": "in_distance"}
            return head | {"unit": unit_record(value.unit), **_expression_record(value)}
        case distributions.Distribution():
            kind, names = _entry_for(value, _DISTRIBUTIONS)
            return {"kind": kind} | {name: value_record(value.arguments.get(name)) for name in names}
    return _numbers_record(value)


def records_by_name(values: Mapping[str, Any]) -> Record:
    return {str(name): value_record(each) for name, each in values.items()}


def declared_record(value: Any, unit: Unit) -> Any:
    """For a value whose arrays are in inner units."""
    return value_record(inner_unit(unit.dimension).attach(value) if isinstance(value, np.ndarray) else value)


def _expression_record(expression: PairExpression) -> Record:
    parameters = records_by_name(expression.parameters)
    return {"text": expression.text, "parameters": parameters, "tolerance": expression.tolerance}


def _entry_for(value: Any, table: Mapping[str, tuple[type, str]]) -> tuple[str, list[str]]:
    for kind, (made, names) in table.items():
        if isinstance(value, made):
            return kind, names.split()
    raise InputError(f"{shown(value)} cannot be stored: only spikenet's own rules and distributions can")


def value_from(record: Any) -> Any:
    if record is None or isinstance(record, bool | str):
        return record
    match record["kind"]:
        case "numbers":
            _, numbers, unit = entries(record, "kind values unit")
            return registry.Quantity(numbers, unit) if unit else numbers
        case "by_name":
            return values_by_name(entries(record, "kind values")[1])
        case "list":
            return list(map(value_from, entries(record, "kind values")[1]))
        case "per_realization":
            _, values, unit = entries(record, "kind values unit")
            return PerRealization(values)._changed(unit=unit_from(unit))
        case "per_row":
            return ByRow(entries(record, "kind values")[1])
        case "sampled":
            _, values, unit, every = entries(record, "kind values unit every")
            return Sampled(values, MILLISECOND.attach(every), checked=False)._changed(unit=unit_from(unit))
        case "in_distance":
            _, unit, text, parameters, tolerance = entries(record, "kind unit text parameters tolerance")
            return PairExpression(text, unit_from(unit), values_by_name(parameters), "an expression", tolerance)
        case "in_neurons":
            _, units, unit, text, parameters, tolerance = entries(record, "kind units unit text parameters tolerance")
            given, of_neurons = values_by_name(parameters), {name: unit_from(each) for name, each in units.items()}
            return PairExpression(text, unit_from(unit), given, "an expression", tolerance, of_neurons)
        case kind if kind in _DISTRIBUTIONS:
            made, names = _DISTRIBUTIONS[kind]
            return made(*map(value_from, entries(record, f"kind {names}")[1:]))
    raise ValueError(f"unknown kind of value {record['kind']!r}")


def values_by_name(records: Record) -> dict[str, Any]:
    return {name: value_from(each) for name, each in records.items()}


def model_from(record: Record, made: Any) -> Any:
    """No default of the present release may fill a gap."""
    model = made(**values_by_name(record))
    entries(record, " ".join(model.definition))
    return model


def rule_record(rule: wiring.Wiring) -> Record:
    if isinstance(rule, wiring.ByDistance):
        within = rule.within if np.isfinite(rule.within) else None
        return {"kind": "by_distance", "within": within, **_expression_record(rule.probability)}
    if isinstance(rule, Lattice):
        mask = None if rule.mask is None else rule.mask.astype(np.uint8)
        sides = {"shape": rule.shape, "hexagonal": rule.hexagonal, "periodic": rule.periodic}
        return {"kind": "lattice", **sides, "mask": mask, "spacing": rule.spacing}
    if isinstance(rule, SameAs):
        return {"kind": rule.kind, "of": rule.original.name}
    kind, names = _entry_for(rule, _plain_rules())
    arguments = {name: getattr(rule, name) for name in names}
    return {"kind": kind} | {
        name: value_record(x) if isinstance(x, Frozen | Mapping) else x for name, x in arguments.items()
    }


def rule_from(record: Record) -> wiring.Wiring:
    def length(micrometres: Any) -> Any:
        return None if micrometres is None else MICROMETER.attach(micrometres)

    match record["kind"]:
        case "by_distance":
            _, within, text, parameters, tolerance = entries(record, "kind within text parameters tolerance")
            return wiring.ByDistance(text, length(within), values_by_name(parameters), tolerance=tolerance)
        case "lattice":
            _, shape, hexagonal, periodic, mask, spacing = entries(record, "kind shape hexagonal periodic mask spacing")
            return Lattice(shape, hexagonal=hexagonal, periodic=periodic, mask=mask, spacing=length(spacing))
        case kind if kind in _plain_rules():
            made, names = _plain_rules()[kind]
            arguments = zip(names.split(), entries(record, f"kind {names}")[1:], strict=True)
            return made(**{name: value_from(x) if isinstance(x, dict) else x for name, x in arguments})
    raise ValueError(f"unknown kind of wiring {record['kind']!r}")
