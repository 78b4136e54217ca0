"""Writes formulas as functions in OpenCL C."""

from ....algebra.expr import Expr, symbol, symbols
from ....plan.formulas import ATTEMPT, AVOIDED, KEY, MOST_NUMBERS, POSITION, ROW, Column
from .writer import Writer

_PARAMETERS = (
    "__global const Drawing *drawing, uint row, uint position, uint avoided, "
    "__global const double *of_row, __global const double *of_partner, double *values"
)


def formula_function(name: str, roots: tuple[Expr, ...] | None) -> str:
    """A function that makes attempts until it has `values` to accept. Without roots it does nothing."""
    if roots is None:
        return f"INLINE void {name}({_PARAMETERS}) {{}}"
    names = {argument: argument.value for argument in (ROW, POSITION, ATTEMPT, AVOIDED)}
    names |= {argument: f"drawing->{argument.value}" for argument in KEY}
    names |= {symbol(k): f"drawing->numbers[{k}]" for k in range(MOST_NUMBERS)}
    columns = (each for each in symbols(*roots) if isinstance(each, Column))
    names |= {symbol(each): f"of_{'row' if each.of_row else 'partner'}[{each.number}]" for each in columns}
    writer = Writer(names, {})
    for k, root in enumerate(roots[:-1]):
        writer.write(f"values[{k}] = {writer.value(root)};")
    writer.write(f"if ({writer.value(roots[-1])}) return;")
    body = "".join(f"        {line}\n" for line in writer.take())
    return f"INLINE void {name}({_PARAMETERS}) {{\n    for (uint attempt = 0;; attempt++) {{\n{body}    }}\n}}"
