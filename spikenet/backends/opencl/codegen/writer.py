"""Writes expressions as OpenCL C, on scalars or on vectors. No name of a user's ever reaches it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from math import isinf, isnan

from ....algebra.expr import COMPARISONS, Expr, cast, rewrite, walk
from ....base.arrays import BOOL, F32, F64, I32, I64, U8, U32, U64, Type
from ....plan import NEURON, TERM, Slot, captured, carried
from .templates import indented

C_TYPES = {BOOL: "int", I32: "int", U8: "uchar", U32: "uint", I64: "long", U64: "ulong", F32: "float", F64: "double"}
_SUFFIXES = {BOOL: "", I32: "", U8: "", U32: "u", I64: "L", U64: "UL", F32: "f", F64: ""}
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "quotient": "/", "remainder": "%", "shl": "<<", "shr": ">>"}
_INFIX |= {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "and": "&", "or": "|", "xor": "^"}
_ARRAY_KINDS = {"lookup": "table", "own": "table", "rank": "table", "peer": "link", "near": "link", "total": "totals"}
_FUNCTIONS = {"abs": "fabs", "sqrt": "sqrt", "floor": "floor", "rint": "rint"}


def _literal(each: Expr) -> str:
    value, suffix = each.value, _SUFFIXES[each.type]
    if each.type.kind != "f":
        return f"({int(value)}{suffix})" if value < 0 else f"{int(value)}{suffix}"
    if isnan(value) or isinf(value):
        return f"(({C_TYPES[each.type]}){'NAN' if isnan(value) else '-INFINITY' if value < 0 else 'INFINITY'})"
    digits, exponent = value.hex().split("p")  # Hexadecimal is exact with every compiler.
    text = f"{digits.rstrip('0').rstrip('.')}p{exponent}{suffix}"
    return f"({text})" if text.startswith("-") else text


def varying_nodes(roots: Iterable[Expr], known: Iterable[Expr] = ()) -> set[Expr]:
    """Those that differ between the neurons of a population."""
    varying = set(known)
    for each in walk(roots):
        is_source = (
            each is NEURON
            or each.op in ("own", "near", "loop")
            or (isinstance(each.value, Slot) and each.value.kind != "captured")
        )
        if is_source or any(arg in varying for arg in each.args):
            varying.add(each)
    return varying


def widened(root: Expr) -> Expr:
    """Philox narrows its products to 32 bits, mixes them, and widens them again. On vectors each of those steps costs
    shuffles, so this mixes them wide, with the same result."""

    def wide(word: Expr) -> Expr:
        if word.op == "xor":
            return wide(word.args[0]) ^ wide(word.args[1])
        return word.args[0] if word.op == "cast" and word.args[0].type == U64 else cast(word, U64)

    def rule(each: Expr) -> Expr:
        is_mixed = each.op == "cast" and each.type == U64 and each.args[0].op == "xor" and each.args[0].type == U32
        return wide(each.args[0]) & 0xFFFFFFFF if is_mixed else each

    return rewrite(root, rule)


class Writer:
    """With a `width` above 1, the `varying` nodes are vectors, whose truth values are ints of 0 or -1."""

    def __init__(
        self,
        names: Mapping[Expr, str],
        arrays: Mapping[tuple[str, int | None], str],
        width: int = 1,
        varying: set[Expr] | None = None,
        numbers: Iterator[int] | None = None,
    ) -> None:
        self.names, self._arrays, self._width = dict(names), arrays, width
        self._varying = varying or set()
        self._numbers = numbers or count()
        self._lines: list[str] = []

    def nested(self) -> "Writer":
        """For an inner block: it sees what has been written, and adds nothing to it."""
        return self.on_vectors(self._width, self._varying)

    def on_vectors(self, width: int, varying: set[Expr]) -> "Writer":
        """The same, for a block in which these nodes are vectors."""
        return Writer(self.names, self._arrays, width, varying, self._numbers)

    def take(self) -> list[str]:
        lines, self._lines = self._lines, []
        return lines

    def write(self, line: str) -> None:
        self._lines.append(line)

    def type_name(self, type: Type, is_vector: bool = True) -> str:
        return C_TYPES[type] + (str(self._width) if is_vector and self._width > 1 else "")

    def _is_vector(self, each: Expr) -> bool:
        return self._width > 1 and each in self._varying

    def value(self, root: Expr) -> str:
        """Write what `root` needs, and return its name."""
        for each in walk([root], self.names):
            if each.op == "literal":
                self.names[each] = _literal(each)
            elif each.op == "sum" and each not in self.names:
                self._sum(each)
            elif each.op == "loop" and each not in self.names:
                self._loop(each)
            elif each.op == "outcome":
                self.names[each] = f"{self.names[each.args[0]]}_{each.value}"
            elif each not in self.names:
                self.define(each, self._operation(each))
        return self.names[root]

    def interleave(self, roots: Iterable[Expr]) -> None:
        """Write independent chains, such as several exponentials, side by side.

        A CPU looks only so far ahead, and one after another they leave most of its arithmetic units idle.
        """
        nodes = walk(roots, self.names)
        height = dict.fromkeys(nodes, 0)
        for each in reversed(nodes):
            for arg in () if each in self.names else each.args:
                height[arg] = max(height[arg], height[each] + 1)
        for each in sorted(nodes, key=lambda each: -height[each]):
            self.value(each)

    def _inside(self, roots: Iterable[Expr], outside: Sequence[Expr], names: Mapping[Expr, str]) -> "Writer":
        """For the body of a loop, which reads `outside` as captured."""
        inner_names = {captured(k, arg.type): self.names[arg] for k, arg in enumerate(outside)}
        differing = [captured(k, arg.type) for k, arg in enumerate(outside) if arg in self._varying]
        varying = varying_nodes(roots, differing)
        return Writer(inner_names | dict(names), self._arrays, self._width, varying, self._numbers)

    def _loop(self, each: Expr) -> None:
        """Lanes that are done keep their values while the others go on."""
        *updates, test = each.value
        loop = self.names[each] = f"x{next(self._numbers)}"
        names = {carried(k, update.type): f"{loop}_{k}" for k, update in enumerate(updates)}
        self._lines += [f"{self.type_name(value.type)} {name} = 0;" for value, name in names.items()]
        body = self._inside(each.value, each.args, names)
        goes_on = body.value(test)
        body.write(f"if (!{'any_lane' if self._width > 1 else ''}({goes_on})) break;")
        body.interleave(updates)
        for (value, name), new in zip(names.items(), list(map(body.per_neuron, updates)), strict=True):
            body.write(
                f"const {self.type_name(value.type)} {name}_next = {self.choice(goes_on, value.type, new, name)};"
            )
        self._lines += [
            "IN_ORDER for (;;) {",
            *indented([*body.take(), *(f"{x} = {x}_next;" for x in names.values())]),
            "}",
        ]

    def _sum(self, each: Expr) -> None:
        count, *outside = each.args
        body = self._inside([each.value], outside, {TERM: "term"})
        total = self.names[each] = f"x{next(self._numbers)}"
        if self._is_vector(each):
            more = f"term < {self.per_neuron(count)}"
            goes_on = f"any_lane({more})"
            added = self.choice(more, each.type, f"{total} + {body.per_neuron(each.value)}", total)
        else:
            goes_on, added = f"term < {self.names[count]}", f"{total} + {body.value(each.value)}"
        self.write(f"{self.type_name(each.type, self._is_vector(each))} {total} = 0;")
        self.write(f"IN_ORDER for (int term = 0; {goes_on}; term++) {{")
        self._lines += [*indented(body.take()), f"    {total} = {added};", "}"]

    def define(self, each: Expr, text: str) -> None:
        self.names[each] = f"x{next(self._numbers)}"
        self.write(f"const {self.type_name(each.type, self._is_vector(each))} {self.names[each]} = {text};")

    def per_neuron(self, root: Expr) -> str:
        """The same, as a vector even if all neurons have one value."""
        name = self.value(root)
        if self._width == 1 or root in self._varying:
            return name
        return f"({self.type_name(root.type)})({'-' if root.type == BOOL else ''}{name})"

    def choice(self, condition: str, type: Type, if_true: str, if_false: str) -> str:
        """`condition` has a value for each neuron."""
        if self._width == 1:
            return f"{condition} ? {if_true} : {if_false}"
        # A mask is as wide as its values.
        element = None if type == BOOL else {1: "char", 8: "long"}.get(type.itemsize)
        mask = f"convert_{element}{self._width}({condition})" if element else condition
        return f"select({if_false}, {if_true}, {mask})"  # Oclgrind misreads what Clang makes of ?: on vectors.

    def _operation(self, each: Expr) -> str:
        if each.op in _ARRAY_KINDS:
            return self._table_operation(each)
        is_vector = self._is_vector(each)
        args = [
            self.per_neuron(arg) if is_vector and arg not in self._varying else self.names[arg] for arg in each.args
        ]
        type = self.type_name(each.type, is_vector)
        if each.op in _INFIX:
            text = f"{args[0]} {_INFIX[each.op]} {args[1]}"
            is_wide_mask = is_vector and each.op in COMPARISONS and each.args[0].type.itemsize == 8
            return f"convert_{type}({text})" if is_wide_mask else text
        if each.op in _FUNCTIONS:
            return f"{_FUNCTIONS[each.op]}({args[0]})"
        if each.op == "select":
            return self.choice(args[0], each.type, *args[1:]) if is_vector else "{} ? {} : {}".format(*args)
        if each.op == "dealt":
            is_odd, is_high = (f"({self.names[NEURON]} & {bit}u) != 0u" for bit in (1, 2))
            low, high = (f"({self.choice(is_odd, U32, odd, even)})" for even, odd in (args[:2], args[2:]))
            return self.choice(is_high, U32, high, low)
        forms = {
            "neg": "-{}",
            "not": "~{}" if is_vector or each.type != BOOL else "!{}",
            "cast": f"convert_{type}({{}})" if is_vector else f"({type}){{}}",
            "bits": f"as_{type}({{}})",
        }
        return forms[each.op].format(*args)

    def _table_operation(self, each: Expr) -> str:
        table, index = self._arrays[_ARRAY_KINDS[each.op], each.value], self.names[each.args[0]]
        if each.op == "near" and self._width == 1:
            return f"{table}[min(neuron + {index}, (uint){self.names[each.args[1]]} - 1)]"
        if each.op == "near":  # Such an array has a margin on either side.
            start = f"clamp((int)first + {index}, -WIDTH, {self.names[each.args[1]]})"
            return f"*(__global const loose_{C_TYPES[each.type]}W *)({table} + {start})"
        if not self._is_vector(each):
            if each.op == "rank":
                return f"rank_of({table} + {index}, {self.names[each.args[1]]})"
            return f"{table}[{index}{' + neuron' if each.op == 'own' else ''}]"
        if each.op == "own":
            return f"*(__global const loose_{C_TYPES[each.type]}W *)({table} + {index} + first)"
        if each.args[0] not in self._varying:
            return f"rank_of_all({table} + {index}, {self.names[each.args[1]]})"
        lanes = [f".s{lane:x}" for lane in range(self._width)]
        if each.op == "rank":
            parts = [f"rank_of({table} + {index}{lane}, {self.names[each.args[1]]}{lane})" for lane in lanes]
        else:
            parts = [f"{table}[{index}{lane}]" for lane in lanes]
        return f"({self.type_name(each.type)})({', '.join(parts)})"
