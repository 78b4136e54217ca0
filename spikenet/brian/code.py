"""What one of Brian's objects does in a step: its already integrated statements, and the arrays that they name."""

import ast
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from brian2 import Clock
from brian2.codegen.generators.base import CodeGenerator
from brian2.core.functions import Function
from brian2.core.variables import ArrayVariable

#: The templates that Brian runs at once, on the host: for reading, assigning and connecting.
HOST_TEMPLATES = ("group_", "synapses_create_")


class Reference(NamedTuple):
    """An array as some elements see it: each reads `variable[first[second[element]]]`, for these `indices`."""

    variable: ArrayVariable
    indices: tuple[ArrayVariable, ...] = ()
    #: Whether all elements read what the first does.
    is_scalar: bool = False


@dataclass(frozen=True)
class Statement:
    target: str
    #: Empty for a plain assignment, "+" for "+=", and so on.
    operator: str
    value: ast.expr
    dtype: Any = np.float64
    #: Whether it runs once for all elements.
    is_scalar: bool = False

    @cached_property
    def names(self) -> set[str]:
        """All that its right side names, functions too."""
        return {each.id for each in ast.walk(self.value) if isinstance(each, ast.Name)}

    @property
    def reads(self) -> set[str]:
        return self.names | {self.target} if self.operator else self.names

    @property
    def adds(self) -> bool:
        return self.operator in ("+", "-")


def is_time(variable: ArrayVariable) -> bool:
    """Whether it is a clock's, and moves on with that."""
    return isinstance(variable.owner, Clock) and variable.name != "dt"


def parsed(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


class _StatementReader(CodeGenerator):
    """Has Brian check and simplify the code as for any target, and stops short of writing it out."""

    def translate_statement_sequence(self, scalar: Mapping[Any, Any], vector: Mapping[Any, Any]) -> list[Statement]:
        statements = [each for block in scalar for each in (*scalar[block], *vector[block])]
        self.array_read_write(statements)  # It refuses what may not write to a shared variable.
        return [Statement(x.var, x.op.strip(":="), parsed(str(x.expr)), x.dtype, x.scalar) for x in statements]


class Code:
    """Stands in for one of Brian's code objects."""

    def __init__(self, owner: Any, name: str, template: str, variables: Mapping[str, Any], indices: Any) -> None:
        self.name, self.template, self.variables, self._indices = name, template, variables, indices
        self.owner = owner
        self.statements: Sequence[Statement] = ()
        #: For the names that are written only while a neuron is not refractory, the name that says so.
        self.conditions: dict[str, str] = {}
        #: Runs it once with NumPy, for `StateMonitor.record_single_timestep`.
        self.on_host: Any = None

    def read(self, abstract_code: Any, dtype: Any, codeobj_class: Any, unconditional: Any) -> None:
        template = getattr(codeobj_class.templater, self.template)
        reader = _StatementReader(
            self.variables,
            self._indices,
            self.owner,
            template.iterate_all,
            codeobj_class,
            self.name,
            self.template,
            override_conditional_write=unconditional,
            allows_scalar_write=template.allows_scalar_write,
        )
        self.statements = reader.translate(abstract_code, dtype)
        self.conditions = reader.get_conditional_write_vars()

    def without(self, targets: Collection[str]) -> "Code":
        """Without the statements that assign these."""
        rest = copy(self)
        rest.statements = [each for each in self.statements if each.target not in targets]
        return rest

    def reference(self, name: str) -> Reference | None:
        """None for a temporary, a constant or a function."""
        variable = self.variables.get(name)
        if not isinstance(variable, ArrayVariable):
            return None
        indices = []
        while not variable.scalar and (name := self._indices[name]) not in ("_idx", "0"):
            indices.append(self.variables[name] if name in self.variables else self.owner.variables[name])
        return Reference(variable, tuple(indices), variable.scalar or name == "0")

    def condition(self, name: str) -> Reference | None:
        """What must be true for a write to take effect."""
        target = self.reference(name)
        if target is None or name not in self.conditions:
            return None
        return target._replace(variable=target.variable.conditional_write)

    def references(self, names: Any) -> list[Reference]:
        return list(dict.fromkeys(filter(None, map(self.reference, sorted(names)))))

    def only_adds_to(self, reference: Reference) -> bool:
        """Whether it adds to this array without reading it."""
        adds = all(each.adds for each in self.statements if self.reference(each.target) == reference)
        return adds and np.dtype(reference.variable.dtype).kind != "b" and reference not in self.references(self.named)

    @property
    def written(self) -> list[Reference]:
        return self.references({each.target for each in self.statements})

    @property
    def named(self) -> set[str]:
        """What the right sides name."""
        return {name for each in self.statements for name in each.names}

    @property
    def functions(self) -> list[Function]:
        return [x for name in sorted(self.named) if isinstance(x := self.variables.get(name), Function)]

    def before_run(self) -> None:
        """Brian calls this, but a pathway's queue is prepared with the translation."""

    def after_run(self) -> None:
        """Brian forgets the last events of a threshold."""
        for name, variable in self.variables.items() if self.template == "threshold" else ():
            if name.startswith("_") and name.endswith("space"):
                variable.device.stale.pop(variable, None)
                variable.device.last_seen(variable)[-1] = 0

    def __call__(self) -> None:
        if self.on_host is None:
            raise NotImplementedError(f"'{self.name}' can run only as a part of its network's run")
        self.on_host()()
