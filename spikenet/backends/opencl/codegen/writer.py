"""Writes expressions as OpenCL C, on scalars or on vectors. No name of a user's ever reaches it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from math import isinf, isnan

from ....algebra.expr import Expr, cast, node, rewrite, walk
from ....algebra.operations import OPERATIONS
from ....base.arrays import BOOL, F32, F64, I32, I64, U8, U32, U64, Type
from ....plan import NEURON, TERM, Slot, captured, carried
from ..structs import C_TYPES
from .names import mark
from .templates import indented

_SUFFIXES = {BOOL: "", I32: "", U8: "", U32: "u", I64: "L", U64: "UL", F32: "f", F64: ""}
_ARRAY_KINDS = dict.fromkeys(("lookup", "adjacent", "own", "rank"), "table")
_ARRAY_KINDS |= {"peer": "link", "adjacent_peer": "link", "near": "link", "total": "totals"}
_MOST_INTERLEAVED = 150  # operations; more would have too many values alive at once


def _literal(expr: Expr) -> str:
    value, suffix = expr.value, _SUFFIXES[expr.type]
    if expr.type.kind != "f":
        return f"({int(value)}{suffix})" if value < 0 else f"{int(value)}{suffix}"
    if isnan(value) or isinf(value):
        return f"(({C_TYPES[expr.type]}){'NAN' if isnan(value) else '-INFINITY' if value < 0 else 'INFINITY'})"
    digits, exponent = value.hex().split("p")  # Hexadecimal is exact with every compiler.
    text = f"{digits.rstrip('0').rstrip('.')}p{exponent}{suffix}"
    return f"({text})" if text.startswith("-") else text


def varying_nodes(roots: Iterable[Expr], known: Iterable[Expr] = ()) -> set[Expr]:
    """The nodes whose value differs between the neurons of a population."""
    varying = set(known)
    for expr in walk(roots):
        is_source = (
            expr is NEURON
            or expr.op in ("own", "near", "loop", "fold", "lane_sum")
            or (expr.op == "sum" and expr.value in varying_nodes([expr.value]))  # Its term may hold a loop.
            or (isinstance(expr.value, Slot) and expr.value.kind != "captured")
        )
        if is_source or any(arg in varying for arg in expr.args):
            varying.add(expr)
    return varying


def has_stride(expr: Expr) -> bool:
    return expr.op == "peer" and len(expr.args) > 1


def nonzero_where(term: Expr) -> Expr | None:
    """A condition without which the term is zero, if it plainly has one."""
    if term.op != "select":
        return None
    condition, _, otherwise = term.args
    if otherwise.is_literal(0):
        return condition
    return None if (other := nonzero_where(otherwise)) is None else condition | other


def widened(root: Expr) -> Expr:
    """Philox narrows its products to 32 bits, mixes them, and widens them again. On vectors each of those steps costs
    shuffles, so this mixes them wide, with the same result."""

    def wide(word: Expr) -> Expr:
        if word.op == "xor":
            return wide(word.args[0]) ^ wide(word.args[1])
        return word.args[0] if word.op == "cast" and word.args[0].type == U64 else cast(word, U64)

    def rule(expr: Expr) -> Expr:
        if expr.op == "fold":
            return node("fold", I32, expr.args, expr.value._replace(updates=tuple(map(widened, expr.value.updates))))
        is_mixed = expr.op == "cast" and expr.type == U64 and expr.args[0].op == "xor" and expr.args[0].type == U32
        return wide(expr.args[0]) & 0xFFFFFFFF if is_mixed else expr

    return rewrite(root, rule)


def _listed(fold: Expr, part: Expr) -> Expr:
    """Stands for a part's value at `term` in the array of its values, among a writer's names."""
    return node("listed", part.type, (fold, part))


def _listed_count(fold: Expr) -> Expr:
    return node("listed", I32, (fold,))


class Writer:
    """Collects lines of C, in which each node becomes a constant that is defined once.

    With a `width` above 1, the `varying` nodes are vectors, whose truth values are ints of 0 or -1."""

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
        """A writer for an inner block: it sees what has been written, and adds nothing to it."""
        return self.on_vectors(self._width, self._varying)

    def on_vectors(self, width: int, varying: set[Expr]) -> "Writer":
        """A writer for an inner block in which these nodes are vectors."""
        return Writer(self.names, self._arrays, width, varying, self._numbers)

    def take(self) -> list[str]:
        lines, self._lines = self._lines, []
        return lines

    def write(self, line: str) -> None:
        self._lines.append(line)

    def type_name(self, type: Type, is_vector: bool = True) -> str:
        return C_TYPES[type] + (str(self._width) if is_vector and self._width > 1 else "")

    def _is_vector(self, expr: Expr) -> bool:
        return self._width > 1 and expr in self._varying

    def value(self, root: Expr) -> str:
        """Write what `root` needs, and return its name."""
        for expr in walk([root], self.names):
            if expr.op == "literal":
                self.names[expr] = _literal(expr)
            elif expr.op == "sum" and expr not in self.names:
                self._sum(expr)
            elif expr.op == "loop" and expr not in self.names:
                self._loop(expr)
            elif expr.op == "fold" and expr not in self.names:
                self._fold(expr)
            elif expr.op == "outcome":
                self.names[expr] = f"{self.names[expr.args[0]]}_{expr.value}"
            elif expr not in self.names:
                self.define(expr, self._operation(expr))
        return self.names[root]

    def interleave(self, roots: Iterable[Expr]) -> None:
        """Write independent chains, such as several exponentials, side by side.

        A CPU looks only so far ahead, and one after another they leave most of its arithmetic units idle.
        """
        pending = [expr for expr in walk(roots, self.names) if expr.args and expr not in self.names]
        for first in range(0, len(pending), _MOST_INTERLEAVED):
            self._side_by_side(pending[first : first + _MOST_INTERLEAVED])

    def _side_by_side(self, roots: Sequence[Expr]) -> None:
        nodes = walk(roots, self.names)
        height = dict.fromkeys(nodes, 0)
        for expr in reversed(nodes):
            for arg in () if expr in self.names else expr.args:
                height[arg] = max(height[arg], height[expr] + 1)
        for expr in sorted(nodes, key=lambda expr: -height[expr]):
            self.value(expr)

    def _inside(self, roots: Iterable[Expr], outside: Sequence[Expr], names: Mapping[Expr, str]) -> "Writer":
        """A writer for the body of a loop, which reads `outside` as captured."""
        inner_names = {captured(k, arg.type): self.names[arg] for k, arg in enumerate(outside)}
        differing = [captured(k, arg.type) for k, arg in enumerate(outside) if arg in self._varying]
        varying = varying_nodes(roots, differing)
        return Writer(inner_names | dict(names), self._arrays, self._width, varying, self._numbers)

    def of_terms(self, lane_sum: Expr, width: int) -> "Writer":
        """A writer for `width` terms of one neuron's sum at once. This one writes what all terms have in common."""
        names = {captured(k, arg.type): self.value(arg) for k, arg in enumerate(lane_sum.args[1:])} | {TERM: "term"}
        needed = nonzero_where(lane_sum.value)
        varying = varying_nodes([lane_sum.value, *([] if needed is None else [needed])], [TERM])
        return Writer(names, self._arrays, width, varying, self._numbers)

    def _loop(self, expr: Expr) -> None:
        """Writes a loop over sub-steps. Lanes that are done keep their values while the others go on."""
        *updates, test = expr.value
        loop = self.names[expr] = f"x{next(self._numbers)}"
        names = {carried(k, update.type): f"{loop}_{k}" for k, update in enumerate(updates)}
        self._lines += [f"{self.type_name(value.type)} {name} = 0;" for value, name in names.items()]
        body = self._inside(expr.value, expr.args, names)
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

    def _body_of(self, fold: Expr, names: Mapping[Expr, str]) -> "Writer":
        """It can read those of the fold's arguments that have been written."""
        outside = list(enumerate(fold.args[1 + len(fold.value.updates) :]))
        known = {captured(k, arg.type): self.names[arg] for k, arg in outside if arg in self.names}
        varying = varying_nodes(
            [*fold.value.updates, fold.value.needed], [captured(k, x.type) for k, x in outside if x in self._varying]
        )
        return Writer(known | {TERM: "term"} | dict(names), self._arrays, self._width, varying, self._numbers)

    def list_common_terms(self, fold: Expr) -> None:
        """Fills arrays with what all neurons have in common in a fold's body, for the terms that any may need."""
        body, stores = self._body_of(fold, {}), []
        count = self.names[_listed_count(fold)] = f"x{next(self._numbers)}"
        if fold.value.needed not in body._varying:
            body.write(f"if (!{body.value(fold.value.needed)}) continue;")
        used = (arg for expr in walk(fold.value.updates) if expr in body._varying for arg in expr.args)
        for part in dict.fromkeys(arg for arg in used if (arg.args or arg is TERM) and arg not in body._varying):
            array = f"x{next(self._numbers)}"
            self.names[_listed(fold, part)] = f"{array}[term]"
            self.write(f"{C_TYPES[part.type]} {array}[{fold.value.capacity}];")
            stores.append(f"{array}[{count}] = {body.value(part)};")
        self.write(f"int {count} = 0;")
        self._each_term(self.names[fold.args[0]], [*body.take(), *stores, f"{count}++;"])

    def draw_words(self, own_word: Expr, array: str) -> None:
        """Fills four vectors of an array. NEURON must have a lane for every fourth neuron."""
        wide = [widened(cast(word, U64)) for word in own_word.args[:4]]
        self._varying = varying_nodes(wide, self._varying)
        self.interleave(wide)
        self.write(f"put_in_order({array}, {', '.join(map(self.per_neuron, wide))});")

    def draw_for_terms(self, fold: Expr, own_word: Expr, array: str) -> None:
        """The same for a word in a fold's body, with a row of the array for each of the terms that were listed."""
        outside, read = fold.args[1 + len(fold.value.updates) :], set(walk(own_word.args[:4]))
        for k, arg in enumerate(outside):
            if captured(k, arg.type) in read:
                self.value(arg)
        body = self._body_of(fold, self._listed_parts(fold))
        body.draw_words(own_word, f"{array}[term]")
        self._each_term(self.names[_listed_count(fold)], body.take())

    def take_drawn(self, fold: Expr, own_word: Expr, text: str) -> None:
        """From now on, the fold reads that word as `text`."""
        self.names[_listed(fold, own_word)] = text

    def _listed_parts(self, fold: Expr) -> dict[Expr, str]:
        return {x: text for x in walk(fold.value.updates) if (text := self.names.get(_listed(fold, x)))}

    def _each_term(self, count: str, lines: Iterable[str]) -> None:
        self._lines += [f"IN_ORDER for (int term = 0; term < {count}; term++) {{", *indented(lines), "}"]

    def _fold(self, expr: Expr) -> None:
        updates = expr.value.updates
        fold = self.names[expr] = f"x{next(self._numbers)}"
        names = {carried(k, update.type): f"{fold}_{k}" for k, update in enumerate(updates)}
        for start, name in zip(expr.args[1:], names.values(), strict=False):
            self.write(f"{self.type_name(start.type)} {name} = {self.per_neuron(start)};")
        body = self._body_of(expr, names | self._listed_parts(expr))
        body.interleave(updates)
        new = list(map(body.per_neuron, updates))
        stores = (f"{name} = {value};" for name, value in zip(names.values(), new, strict=True))
        self._each_term(self.names.get(_listed_count(expr), self.names[expr.args[0]]), [*body.take(), *stores])

    def _sum(self, expr: Expr) -> None:
        count, *outside = expr.args
        needed = nonzero_where(expr.value) if self._is_vector(expr) else None
        body = self._inside([expr.value] if needed is None else [expr.value, needed], outside, {TERM: "term"})
        if needed is not None:  # Most edges have no spike in most steps.
            body.write(f"if (!any_lane({body.per_neuron(needed)})) continue;")
        total = self.names[expr] = f"x{next(self._numbers)}"
        if self._is_vector(expr):
            more = f"term < {self.per_neuron(count)}"
            goes_on = f"any_lane({more})"
            added = self.choice(more, expr.type, f"{total} + {body.per_neuron(expr.value)}", total)
        else:
            goes_on, added = f"term < {self.names[count]}", f"{total} + {body.value(expr.value)}"
        self.write(f"{self.type_name(expr.type, self._is_vector(expr))} {total} = 0;")
        self.write(f"IN_ORDER for (int term = 0; {goes_on}; term++) {{")
        self._lines += [*indented(body.take()), f"    {total} = {added};", "}"]

    def define(self, expr: Expr, text: str) -> None:
        self.names[expr] = f"x{next(self._numbers)}"
        comment = mark("table", expr.value) if _ARRAY_KINDS.get(expr.op) == "table" else ""
        self.write(f"const {self.type_name(expr.type, self._is_vector(expr))} {self.names[expr]} = {text};{comment}")

    def per_neuron(self, root: Expr) -> str:
        """As `value`, but gives a vector even if all neurons have one value."""
        name = self.value(root)
        if self._width == 1 or root in self._varying:
            return name
        return f"({self.type_name(root.type)})({'-' if root.type == BOOL else ''}{name})"

    def choice(self, condition: str, type: Type, if_true: str, if_false: str) -> str:
        """The C expression that picks one of two values, by a `condition` that has a value for each neuron."""
        if self._width == 1:
            return f"{condition} ? {if_true} : {if_false}"
        # A mask is as wide as its values.
        element = None if type == BOOL else {1: "char", 8: "long"}.get(type.itemsize)
        mask = f"convert_{element}{self._width}({condition})" if element else condition
        return f"select({if_false}, {if_true}, {mask})"  # Oclgrind misreads what Clang makes of ?: on vectors.

    def _operation(self, expr: Expr) -> str:
        if expr.op in _ARRAY_KINDS:
            return self._table_operation(expr)
        is_vector = self._is_vector(expr)
        args = [
            self.per_neuron(arg) if is_vector and arg not in self._varying else self.names[arg] for arg in expr.args
        ]
        type = self.type_name(expr.type, is_vector)
        if expr.op == "select" and is_vector:
            return self.choice(args[0], expr.type, *args[1:])
        if expr.op == "own_word":
            is_odd, is_high = (f"({args[4]} & {bit}u) != 0u" for bit in (1, 2))
            low, high = (f"({self.choice(is_odd, U32, odd, even)})" for even, odd in (args[:2], args[2:4]))
            return self.choice(is_high, U32, high, low)
        if expr.op == "div" and expr.type == F32 and expr.args[0].is_literal(1) and not is_vector:
            return f"reciprocal({args[1]})"
        if expr.op == "subroutine":
            return f"{expr.value}({args[0]})"
        operation = OPERATIONS[expr.op]
        special = operation.c_for_vectors if is_vector else operation.c_for_truth_value if expr.type == BOOL else None
        text = (special or operation.c).format(*args, type=type)
        is_wide_mask = is_vector and operation.is_comparison and expr.args[0].type.itemsize == 8
        return f"convert_{type}({text})" if is_wide_mask else text

    def _is_offset_term(self, index: Expr) -> bool:
        """Whether it is the term of a lane sum, plus what all its terms have in common."""
        is_sum = TERM in self._varying and index.op == "add"
        return is_sum and index.args[1] is TERM and index.args[0] not in self._varying

    def _first_lane(self, index: Expr) -> str:
        """Compilers do not see that an offset plus a vector of terms needs no vector."""
        return f"{self.names[index.args[0]]} + first_term" if self._is_offset_term(index) else f"{self.names[index]}.s0"

    def _table_operation(self, expr: Expr) -> str:
        table, index = self._arrays[_ARRAY_KINDS[expr.op], expr.value], self.names[expr.args[0]]
        if expr.op == "near" and self._width == 1:
            return f"{table}[min(neuron + {index}, (uint){self.names[expr.args[1]]} - 1)]"
        if expr.op == "near":  # Such an array has a margin on either side.
            start = f"clamp((int)first + {index}, -WIDTH, {self.names[expr.args[1]]})"
            return f"*(__global const unaligned_{C_TYPES[expr.type]}W *)({table} + {start})"
        if not self._is_vector(expr):
            if expr.op == "rank":
                return f"rank_of({table} + {index}, {self.names[expr.args[1]]})"
            if self._is_offset_term(expr.args[0]):  # Then a batch of terms needs only one address.
                return f"({table} + {self.names[expr.args[0].args[0]]})[term]"
            return f"{table}[{index}{' + neuron' if expr.op == 'own' else ''}]"
        if expr.op == "own":
            return f"*(__global const unaligned_{C_TYPES[expr.type]}W *)({table} + {index} + first)"
        if expr.op in ("adjacent", "adjacent_peer"):
            return f"*(__global const unaligned_{C_TYPES[expr.type]}W *)({table} + {self._first_lane(expr.args[0])})"
        if expr.args[0] not in self._varying:
            return f"rank_of_all({table} + {index}, {self.names[expr.args[1]]})"
        lanes = [f".s{lane:x}" for lane in range(self._width)]
        if expr.op == "rank":
            parts = [f"rank_of({table} + {index}{lane}, {self.names[expr.args[1]]}{lane})" for lane in lanes]
        elif (indices := expr.args[0]).op == "adjacent":  # Loading each index is quicker than taking it from a vector.
            first = f"{self._arrays['table', indices.value]} + {self._first_lane(indices.args[0])}"
            parts = [f"{table}[((volatile __global const uint *)({first}))[{lane}]]" for lane in range(self._width)]
        else:
            parts = [f"{table}[{index}{lane}]" for lane in lanes]
        gathered = f"({self.type_name(expr.type)})({', '.join(parts)})"
        if not has_stride(expr):
            return gathered
        if expr.args[1].is_literal(0):
            return f"any_lane({index} != {index}.s0) ? {gathered} : ({self.type_name(expr.type)})({table}[{index}.s0])"
        in_a_row = f"*(__global const unaligned_{C_TYPES[expr.type]}W *)({table} + {index}.s0)"
        return f"any_lane({index} != {index}.s0 + as_int{self._width}(LANE_NUMBERS)) ? {gathered} : {in_a_row}"
