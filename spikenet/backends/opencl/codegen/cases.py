"""What the cases of a step kernel have in common. Each distinct code is one case of a switch."""

from collections.abc import Iterable, Mapping

from .... import plan
from ....algebra.expr import Expr, walk
from ....base.arrays import Type
from ..structs import C_TYPES
from .names import mark
from .reads import scalar_offsets
from .writer import Writer, varying_nodes

_SUPPLIED = {plan.STEP: "step", plan.REALIZATION: "ctx->realization", plan.NEURON: "neuron"}


def place(number: int) -> str:
    """The C expression for one of the population's Places: its scalars, and then its state, tables, links and sums."""
    return f"population.first_place + {number}"


class Case:
    """Writes one code's statements, for the slots of a template."""

    def __init__(self, number: int, code: plan.Code, real: Type, whole: plan.Code | None = None) -> None:
        """If the code is a shorter form, its tables lie as those of the `whole` one."""
        self.code, self.real, self.label = code, real, f"case {number}:{mark('code', number)}"
        self.state = [plan.state(k, type) for k, type in enumerate(code.state)]
        received = (plan.received(k, real) for k in range(code.receivers))  # They are taken even if nothing reads them.
        self.varying = varying_nodes([*code.roots, *self.state, *received])
        self.scalars = scalar_offsets(whole or code)
        first_table, first_link = 1 + len(code.state), 1 + len(code.state) + len(code.tables)
        #: For each array that the code reads, its type and its address.
        self.arrays: dict[tuple[str, int | None], tuple[str, str]] = {}
        if not code.is_event_driven:
            self.arrays["totals", None] = ("real", "totals_of(ctx)")
        for k, type in enumerate(code.tables):
            if k not in self.scalars:
                address = f"(__global const {C_TYPES[type]} *)table_array(ctx, {place(first_table + k)})"
                self.arrays["table", k] = (C_TYPES[type], address)
        for k, every in enumerate(code.links):
            self.arrays["link", k] = (
                "real",
                f"(__global real *)state_half(ctx, {place(first_link + k)}, {every}, step)",
            )

    def _scalar(self, lookup: Expr, block: str = f"table_array(ctx, {place(0)})") -> str:
        return f"*(__global const {C_TYPES[lookup.type]} *)({block} + {self.scalars[lookup.value]})"

    def _state_array(self, k: int, steps: str = "step") -> str:
        half = f"state_half(ctx, {place(1 + k)}, {self.code.every}, {steps})"
        address = half if k in self.code.shared else f"state_array(ctx, {place(1 + k)})"
        return f"(__global {C_TYPES[self.code.state[k]]} *){address}"

    def _define_scalars(self, writer: Writer, roots: Iterable[Expr]) -> None:
        for expr in walk(roots, writer.names):
            if expr.op == "lookup" and expr.value in self.scalars and expr not in writer.names:
                writer.define(expr, self._scalar(expr))

    def _probes(self) -> list[str]:
        lines = []
        for k in range(len(self.code.samples)):
            lines.append(f"const Probe probe{k} = probes_of(ctx)[population.first_probe + {k}];")
            lines.append(f"__global real *due{k} = due_samples(ctx, probe{k});")
        return lines

    def _writer(self, names: Mapping[Expr, str], width: int) -> Writer:
        pointers = {key: f"{key[0]}{'_here' if key[1] is None else key[1]}" for key in self.arrays}
        writer = Writer(_SUPPLIED | dict(names), pointers, width, self.varying)
        for key, (type, address) in self.arrays.items():
            writer.write(f"__global const {type} *{pointers[key]} = {address};")
        return writer
