"""The code of one step, and the nodes by which it reaches state, tables and other populations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..algebra.expr import Expr, node, symbol, walk, with_args
from ..base.arrays import I32, I64, U32, Type
from ..base.levels import Level

FLUSH_EVERY = 16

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


def rank(table: int, offset: Expr, word: Expr) -> Expr:
    """How many entries from `offset` on are above `word`. The entries fall, and end in a zero."""
    return node("rank", I32, (offset, word), table)


def dealt(words: tuple[Expr, ...]) -> Expr:
    """Of four words, the one at NEURON % 4. The four neurons that share them must all get the same words."""
    return node("dealt", U32, words)


def peer(link: int, type: Type, index: Expr) -> Expr:
    return node("peer", type, (index,), link)


def near(link: int, type: Type, offset: Expr, size: Expr) -> Expr:
    """The linked state at `offset` plus the neuron's index; anything at all, if that is not from 0 to `size - 1`."""
    return node("near", type, (offset, size), link)


def total(type: Type, number: Expr) -> Expr:
    return node("total", type, (number,))


TERM = symbol("term", I32)


def captured(number: int, type: Type) -> Expr:
    return symbol(Slot("captured", number), type)


def _loop_body(roots: Sequence[Expr], moving: Iterable[Expr]) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """The roots with all that does not follow from `moving` read as `captured`, and those values in their order."""
    inside: dict[Expr, Expr] = {each: each for each in moving}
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
    (body,), outside = _loop_body([term], [TERM])
    return node("sum", term.type, (count, *outside), body)


def carried(number: int, type: Type) -> Expr:
    return symbol(Slot("carried", number), type)


def repeated(updates: Sequence[Expr], goes_on: Expr) -> list[Expr]:
    """What the `carried` values come to. They start at zero, and `updates` replace them for as long as `goes_on` holds.

    It must hold at the start. The loop's value is its body, the updates and then the test.
    """
    body, outside = _loop_body([*updates, goes_on], (carried(k, each.type) for k, each in enumerate(updates)))
    loop = node("loop", I32, outside, body)
    return [node("outcome", each.type, (loop,), k) for k, each in enumerate(updates)]


def all_nodes(roots: list[Expr]) -> list[Expr]:
    """With those inside loops."""
    outer = walk(roots)
    bodies = ([each.value] if each.op == "sum" else each.value for each in outer if each.op in ("sum", "loop"))
    return outer + walk(root for body in bodies for root in body)


#: A plastic synapse's two neurons, and how many spikes of the same neuron and step it has already seen.
SOURCE, TARGET, REPEAT = (symbol(name, I32) for name in ("source", "target", "repeat"))


@dataclass(frozen=True)
class Learning:
    """What spikes do to a plastic synapse, which NEURON numbers. Each block is evaluated on the old state.

    Only `on_pre` changes an axon's state, and only the others a target's. Those parts read nothing of the synapse or
    of its other end, and are evaluated once for the axon or the target.
    """

    levels: tuple[Level, ...]
    on_pre: tuple[Expr, ...]
    on_post: tuple[Expr, ...]
    on_modulator: tuple[Expr, ...]
    #: Evaluated along with `on_pre`. Times a factor, in the receivers' type, it is delivered.
    amount: Expr
    #: For spikes that are not early, and for those that are: the factor, and the number of the target's receiver.
    factors: tuple[Expr, Expr]
    inlets: tuple[int | None, int | None]

    @property
    def roots(self) -> list[Expr]:
        return [*self.on_pre, *self.on_post, *self.on_modulator, self.amount, *self.factors]


@dataclass(frozen=True)
class Code:
    """One step of one neuron. Populations that differ only in size and values have equal code."""

    state: tuple[Type, ...]
    tables: tuple[Type, ...]
    receivers: int
    samples: tuple[Expr, ...]
    advance: tuple[Expr, ...]
    #: A truth value or, for sources, a count.
    fired: Expr | None
    reset: tuple[Expr, ...]
    tidy: tuple[Expr, ...]
    checked: tuple[int, ...]
    #: The state that others read.
    shared: tuple[int, ...] = ()
    #: For each link, how often its population runs.
    links: tuple[int, ...] = ()
    every: int = 1
    #: The parts of `advance` that read other populations.
    gathered: tuple[Expr, ...] = ()
    learning: Learning | None = None

    @property
    def is_idle(self) -> bool:
        """It has no step of its own."""
        return self.learning is not None or (not self.state and not self.samples and self.fired is None)

    def changes(self, block: tuple[Expr, ...], level: Level) -> dict[int, Expr]:
        """What a block of `learning` does to the state at one level."""
        levels = self.learning.levels if self.learning else ()
        return {k: new for k, new in enumerate(block) if levels[k] == level and new is not state(k, self.state[k])}

    @property
    def roots(self) -> list[Expr]:
        optional = [*([] if self.fired is None else [self.fired]), *(self.learning.roots if self.learning else [])]
        return [*self.samples, *self.advance, *optional, *self.reset, *self.tidy]
