"""What Brian's objects read and write, and which of them may run earlier than Brian has them."""

from collections.abc import Sequence
from typing import Any

from brian2 import BrianObject
from brian2.core.variables import ArrayVariable


def is_operation(each: Any) -> bool:
    """Whether it runs Python, as a `NetworkOperation` does."""
    return type(each).run is not BrianObject.run


def _begins_refractoriness(each: Any) -> bool:
    return each.codeobj.template == "threshold" and each.template_kwds["_uses_refractory"]


def written_by(each: Any) -> set[ArrayVariable]:
    code = each.codeobj
    if code.template == "summed_variable":
        return {each.target_var}
    if _begins_refractoriness(each):
        return {code.variables["not_refractory"], code.variables["lastspike"]}
    return {reference.variable for reference in code.written}


def _read_by(each: Any) -> set[ArrayVariable]:
    code = each.codeobj
    conditions = filter(None, (code.condition(x.target) for x in code.statements))
    return {x.variable for x in (*code.references(code.named), *conditions)}


def _commutes(reset: Any, other: Any, held_by: ArrayVariable | None) -> bool:
    """`held_by` is false in the neurons that are reset, so what is written only where it is true spares them."""
    if is_operation(other):
        return False
    code, changed = other.codeobj, written_by(reset)
    written = written_by(other)
    if code.written and code.template not in ("summed_variable", "threshold"):
        conditions = {x.target: code.condition(x.target) for x in code.statements}
        unheld = [name for name, x in conditions.items() if x is None or x.variable is not held_by]
        written = {x.variable for x in code.references(unheld)}
    return changed.isdisjoint(_read_by(other)) and written.isdisjoint({*changed, *_read_by(reset), held_by})


def with_early_resets(objects: Sequence[Any]) -> list[Any]:
    """Moves each reset to just after its threshold, if that changes nothing. No flag need then outlast a step."""
    ordered: list[Any] = []
    thresholds = {}
    for each in objects:
        place, template = len(ordered), None if is_operation(each) else each.codeobj.template
        if template == "threshold":
            thresholds[each.group.name, each.event] = each
        elif template == "reset" and (threshold := thresholds.get((each.group.name, each.event))) is not None:
            code, after = each.codeobj, next(k for k, x in enumerate(ordered, 1) if x is threshold)
            is_local = all(
                x.variable.constant
                or x.variable.read_only
                or (x.variable.owner.name == each.group.name and not x.indices)
                for x in (*code.written, *code.references(code.named))
            )
            held_by = threshold.codeobj.variables["not_refractory"] if _begins_refractoriness(threshold) else None
            if is_local and all(_commutes(each, other, held_by) for other in ordered[after:]):
                place = after
        ordered.insert(place, each)
    return ordered
