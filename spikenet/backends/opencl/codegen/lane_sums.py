"""Writes the sums over long rows of edges. A CPU takes a vector of terms at a time, and a GPU gives each sum a warp."""

from ....algebra.expr import Expr
from ....plan import SUM_LANES, Code, all_nodes
from .cases import Case, place
from .templates import fragment, indented
from .writer import Writer, nonzero_where

_MOST_UNROLLED = 128  # operations of a batch of terms


def sum_array(code: Code, number: int) -> str:
    """The address at which a GPU keeps a sum, from when it is added up until the step reads it."""
    first = 1 + len(code.state) + len(code.tables) + len(code.links)
    return f"((__global real *)state_array(ctx, {place(first + number)}))"


def _batch(lane_sum: Expr) -> int:
    """How many terms a loop takes in one turn."""
    nodes = all_nodes([lane_sum.value])
    has_loop = any(expr.op in ("loop", "sum") for expr in nodes)
    return 1 if has_loop else max(k for k in (1, 2, 4, 8) if k == 1 or k * len(nodes) <= _MOST_UNROLLED)


def cpu_lane_sum(neuron: Writer, lane_sum: Expr, width: int, sums: str) -> list[str]:
    """Declares the vector `sums`. `neuron` writes for one neuron."""
    count, writer = neuron.value(lane_sum.args[0]), neuron.of_terms(lane_sum, width)
    lines = ["const intW term = (int)first_term + TERM_NUMBERS;", "realW terms = 0;"]
    if (needed := nonzero_where(lane_sum.value)) is not None:  # Most edges have no spike in most steps.
        writer.write(f"if (any_lane({writer.per_neuron(needed)}))")
    lines += writer.take()
    writer.write(f"terms = {writer.per_neuron(lane_sum.value)};")
    lines += ["{", *indented(writer.take()), "}"]
    batch = str(min(_batch(lane_sum), SUM_LANES // width))
    return fragment("cpu_lane_sum", sums=sums, common=neuron.take(), count=count, terms=lines, batch=batch).splitlines()


class GpuSums(Case):
    """Writes the cases of gpu_lane_sums.cl for one code."""

    def _case(self, number: int, lane_sum: Expr) -> list[str]:
        stored = {x: f"({self._state_array(k)})[neuron]" for k, x in enumerate(self.state) if k in self.code.shared}
        neuron = self._writer(stored, 1)
        self._define_scalars(neuron, [lane_sum])
        count, terms = neuron.value(lane_sum.args[0]), neuron.of_terms(lane_sum, 1)
        value = terms.value(lane_sum.value)
        return fragment(
            "gpu_lane_sum",
            number=str(number),
            common=neuron.take(),
            count=count,
            batch=str(_batch(lane_sum)),
            term=terms.take(),
            value=value,
            sums=sum_array(self.code, number),
        ).splitlines()

    def source(self) -> str:
        cases = [line for each in enumerate(self.code.lane_sums) for line in self._case(*each)]
        return "\n".join([self.label, *indented(["switch (rows.sum) {", *cases, "} break;"])])
