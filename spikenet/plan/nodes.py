"""The nodes by which a Plan's expressions reach state, tables and other populations, and its loops."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..algebra.expr import Expr, literal, node, symbol, walk, with_args
from ..base.arrays import I32, I64, U32, Type

STEP, REALIZATION, NEURON = symbol("step", I64), symbol("realization", U32), symbol("neuron", U32)


class Slot(NamedTuple):
    """The name of a symbol that stands for a state variable, or for what a receiver held."""

    kind: str
    number: int


def state(number: int, type: Type) -> Expr:
    return symbol(Slot("state", number), type)


def received(number: int, type: Type) -> Expr:
    return symbol(Slot("received", number), type)


def lookup(table: int, type: Type, index: Expr) -> Expr:
    return node("lookup", type, (index,), table)


def own_entry(table: int, type: Type, offset: Expr) -> Expr:
    """The entry at `offset` plus the neuron's index. All neurons have the same offset."""
    return node("own", type, (offset,), table)


#: The neurons, or the terms of a `lane_sum`, from a multiple of this on, for which `adjacent_entry` promises that.
ADJACENT = 16


def adjacent_entry(table: int, type: Type, index: Expr) -> Expr:
    """A `lookup` where neighbours read neighbouring entries; anything at all, beyond the table's end."""
    return node("adjacent", type, (index,), table)


def rank(table: int, offset: Expr, word: Expr) -> Expr:
    """How many entries from `offset` on are above `word`. They fall, and end in a zero, which at least three follow."""
    return node("rank", I32, (offset, word), table)


def own_word(words: tuple[Expr, ...]) -> Expr:
    """Of four words, the one at NEURON % 4. The four neurons that share them must all get the same words.

    NEURON is its last argument, so that a loop captures it.
    """
    return node("own_word", U32, (*words, NEURON))


def peer(link: int, type: Type, index: Expr, stride: int | None = None) -> Expr:
    """The linked state at `index`. A `stride` of 0 or 1 is a hint: that of neighbouring neurons mostly differs so."""
    return node("peer", type, (index,) if stride is None else (index, literal(stride, I32)), link)


def adjacent_peer(link: int, type: Type, index: Expr) -> Expr:
    """A `peer` where neighbours read neighbouring entries, as for `adjacent_entry`."""
    return node("adjacent_peer", type, (index,), link)


def near(link: int, type: Type, offset: Expr, size: Expr) -> Expr:
    """The linked state at `offset` plus the neuron's index; anything at all, if that is not from 0 to `size - 1`."""
    return node("near", type, (offset, size), link)


def total(type: Type, number: Expr) -> Expr:
    return node("total", type, (number,))


TERM = symbol("term", I32)


def captured(number: int, type: Type) -> Expr:
    return symbol(Slot("captured", number), type)


def _loop_body(roots: Sequence[Expr], moving: Mapping[Expr, Expr]) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """The roots with all that does not follow from `moving` read as `captured`, and those values in their order."""
    inside: dict[Expr, Expr] = dict(moving)
    outside: dict[Expr, Expr] = {}

    def operand(each: Expr) -> Expr:
        if each in inside or each.op == "literal":
            return inside.get(each, each)
        return outside.setdefault(each, captured(len(outside), each.type))

    for each in walk(roots):
        if any(arg in inside for arg in each.args):
            inside[each] = with_args(each, map(operand, each.args))
    return tuple(map(operand, roots)), tuple(outside)


def ordered_sum(count: Expr, term: Expr) -> Expr:
    """Zero, plus `term` at TERM = 0, 1, ... `count - 1` in turn. It must be safe to evaluate at any higher TERM too.

    The node's value is the loop's body, which reads the node's other arguments as `captured`.
    """
    (body,), outside = _loop_body([term], {TERM: TERM})
    return node("sum", term.type, (count, *outside), body)


SUM_LANES = 32


def lane_sum(count: Expr, term: Expr) -> Expr:
    """As `ordered_sum`, in an order that lets many work on one sum: term k is added to lane k % 32, and then the upper
    half of the lanes to the lower, until one is left.

    It is real, lies in no loop of a population's first block, and reads no input and only state that is shared. So a
    back end may work it out ahead of the step. The term must be safe to evaluate up to the next multiple of `ADJACENT`.
    """
    (body,), outside = _loop_body([term], {TERM: TERM})
    return node("lane_sum", term.type, (count, *outside), body)


def carried(number: int, type: Type) -> Expr:
    return symbol(Slot("carried", number), type)


def repeated(updates: Sequence[Expr], goes_on: Expr, values: Sequence[Expr] = ()) -> list[Expr]:
    """What the `carried` values come to. They start at zero, and `updates` replace them for as long as `goes_on` holds.

    The expressions may read them as other symbols, the `values`. The node's value is the updates and then the test.
    """
    own = [carried(k, each.type) for k, each in enumerate(updates)]
    body, outside = _loop_body([*updates, goes_on], dict(zip(values or own, own, strict=True)))
    loop = node("loop", I32, outside, body)
    return [node("outcome", each.type, (loop,), k) for k, each in enumerate(updates)]


class Fold(NamedTuple):
    """The value of a "fold" node, whose arguments are the count, the start values, and what is `captured`."""

    updates: tuple[Expr, ...]
    #: The most that the count can be.
    capacity: int
    #: Where this does not hold, the updates change nothing, and so a back end may skip them.
    needed: Expr


def folded(
    count: Expr, capacity: int, starts: Sequence[Expr], update: Callable[..., Sequence[Expr]], needed: Expr
) -> list[Expr]:
    """What `starts` come to, if their `update` replaces them at TERM = 0, 1, ... `count - 1` in turn.

    All neurons and realizations have the same count.
    """
    own = [carried(k, each.type) for k, each in enumerate(starts)]
    (*body, needed), outside = _loop_body([*update(*own), needed], {each: each for each in (TERM, *own)})
    fold = node("fold", I32, (count, *starts, *outside), Fold(tuple(body), capacity, needed))
    return [node("outcome", each.type, (fold,), k) for k, each in enumerate(starts)]


def all_nodes(roots: list[Expr]) -> list[Expr]:
    """With those inside loops."""
    outer = walk(roots)
    inner = [each.value for each in outer if each.op in ("sum", "lane_sum")]
    inner += [root for each in outer if each.op == "loop" for root in each.value]
    inner += [root for each in outer if each.op == "fold" for root in each.value.updates]
    return outer + all_nodes(inner) if inner else outer


#: A plastic synapse's two neurons, and how many spikes of the same neuron and step it has already seen.
SOURCE, TARGET, REPEAT = (symbol(name, I32) for name in ("source", "target", "repeat"))
