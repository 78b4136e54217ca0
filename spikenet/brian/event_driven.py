"""Translates synapses that do nothing between spikes, and only add to their targets."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from math import inf
from typing import Any

from brian2 import SpikeGeneratorGroup

from ..equations.synapse import Synapse
from ..network.network import Network
from ..network.wiring import Edges
from .blocks import Block, converted, reads_of
from .code import Code, Reference
from .events import Emitter
from .listeners import QueueListener
from .parts import Declaration, Elements, Selection, Value, constant, live_lines, time_of
from .pathways import delay_of, ends_of, listen
from .phases import Slot
from .program import Program, whole_group
from .sizes import likely_size, power_above, proven_size
from .terms import is_arithmetic, written_out
from .writes import add_to

#: What a spike delivers goes through sums of integers, which need a bound. So it is sent in digits to this base, of a
#: *unit* near its likely size. The last digit keeps its fraction.
_BASE = 2.0**36
#: The powers of the base that are sent, where the size can be guessed well and where it cannot.
_FEW_DIGITS, _MANY_DIGITS = (0, -1), (1, 0, -1, -2)
#: Where a bound is proven, one digit is enough. But a bound over so many times the likely size would cost bits.
_LOOSEST_BOUND = 2.0**6


class _ModelBlock(Block):
    def __init__(self, model: "EventDriven", code: Code, period: int, reads: Iterable[Hashable] = ()) -> None:
        super().__init__(model.program, Selection(model), code, period, reads)
        self._model = model

    def foreign(self, reference: Reference) -> str:
        home = self.program.population(reference.variable.owner)
        is_pre = home is not self._model.target if reference.is_scalar else reference.indices == (self._model.pre,)
        return f"{home.variable(reference.variable)}_{'pre' if is_pre else 'post'}"


class EventDriven(Elements):
    """A projection with a `Synapse` model."""

    taken = (
        *("w", "weight", "w_min", "w_max", "delay", "learning", "output", "largest_output", "largest_gain"),
        *("pre", "post", "variable", "wiring", "self_connections", "shared", "name", "synapse", "modulator", "third"),
        *("third_index", "exact", "self", "every", "first_at"),
    )

    def __init__(self, program: Program, runners: Sequence[Any]) -> None:
        """The first of the `runners` is a pathway."""
        synapses, codes = runners[0].synapses, [each.codeobj for each in runners]
        super().__init__(program.name(synapses.name, "group"), len(synapses), program.phases)
        self.program, self._codes = program, codes
        source = whole_group(synapses.source)
        self._source = None if isinstance(source, SpikeGeneratorGroup) else program.population(source)
        self.target = program.population(synapses.target)
        self.pre, self._post = synapses.variables["_synaptic_pre"], synapses.variables["_synaptic_post"]
        self._lines: dict[str, list[tuple[str, str]]] = {"pre": [], "post": [], "regularly": []}
        self._periodic: Slot | None = None
        self._listeners: dict[str, QueueListener] = {}
        #: The targets' variables that it adds to, with the most that a spike can deliver to each.
        self._outputs: dict[str, float] = {}
        if program.keeps_names and "w" in synapses.equations.names - synapses.equations.subexpr_names:
            self._used.remove("w")  # It becomes the model's weight.
            self.variable(synapses.variables["w"])
        program.add(self._declaration)
        program.homes[synapses.name] = self
        program.elements.append(self)

    def add_pathway(self, pathway: Any, code: Code, emitter: Emitter) -> None:
        program, selection = self.program, Selection(self)
        self._listeners[pathway.prepost] = listener = listen(
            program, pathway, emitter, [self, *reads_of(program, selection, code)]
        )
        block, amounts = _ModelBlock(self, code, listener.slot.period), dict[Reference, list[tuple[str, str]]]()
        for statement in code.statements:
            key = block.key(statement.target)
            if isinstance(key, Reference) and not program.is_own(key, selection):
                amount = block.keep(converted(f"({statement.operator}{block.text(statement.value)})", statement.dtype))
                amounts.setdefault(key, []).append((statement.target, amount))
            else:
                block.run(statement)
        for key, text in block.current.items():
            if isinstance(key, Reference):
                block.lines.append((self.variable(key.variable), text))
        for own in amounts.values():
            self._send(block, own[0][0], " + ".join(amount for _, amount in own))
        if (
            not program.restarts and not self.state
        ):  # Without state it would send its weights, as a static synapse does.
            block.lines.append((self.define("_has_arrived"), "1"))
        self._lines[pathway.prepost] = block.lines
        listener.projections += [self.name] * (pathway.prepost == "pre")

    def add_periodic(self, code: Code, period: int) -> None:
        """Within a step it follows the pathways, so one that comes later in Brian's order waits for the next."""
        block = _ModelBlock(self, code, period, [self, *reads_of(self.program, Selection(self), code)])
        for statement in code.statements:
            block.run(statement)
        block.write_back(None)
        self.program.phases.wrote(self)
        self._lines["regularly"], self._periodic = block.lines, block.slot

    def _digits(self, code: Code, name: str) -> tuple[Value, Sequence[int]]:
        """The unit in which a spike's amount for an array is sent, which is a power of two, and its digits' powers."""
        likely = partial(likely_size, self.program, self._codes, name)
        most = proven_size(self.program, self._codes, code, name) if self.program.weights_stay else inf
        if 0 < most < inf and most <= _LOOSEST_BOUND * likely():
            return constant(power_above(most)), (-1,)
        references = [x for each in self._codes for x in each.references(each.variables)]
        own = tuple(x.variable for x in references if not x.indices and not x.is_scalar)
        return Value(likely, own, has_constants=True), _FEW_DIGITS if self._is_predictable(code, name) else _MANY_DIGITS

    def _send(self, block: Block, name: str, amount: str) -> None:
        (unit, powers), digits = self._digits(block.code, name), []
        rest = block.keep(f"({amount}) * (1 / {self.parameter('_unit', unit)})")
        for power in powers:
            place, variable = repr(_BASE**power), self.target.define("_input", ": 1 (input)")
            digit = block.keep(f"{rest} / {place}" if power == powers[-1] else f"int({rest} / {place})")
            rest = block.keep(f"{rest} - {digit} * {place}")
            block.lines.append((f"{variable}_post", digit))
            self._outputs[variable] = _BASE
            digits.append(f"{variable} * {place}")
        arrival = Block(self.program, Selection(self.target), block.code, block.slot.period)
        add_to(arrival, name, f"({' + '.join(reversed(digits))}) * {self.target.parameter('_unit', unit)}")

    def _is_predictable(self, code: Code, name: str) -> bool:
        """Whether what is added to an array is plain arithmetic on constants and the synapse's own variables."""
        statements = written_out(code)
        amounts = [each for each in statements or () if each.target == name]
        read = [x for each in amounts for x in code.references(each.names)]
        is_own = all(x.variable not in self.program.changing or self.program.is_own(x, Selection(self)) for x in read)
        return statements is not None and is_own and all(is_arithmetic(each.value) for each in amounts)

    def _declaration(self) -> Declaration:
        outputs = [f"{name}_post" for name in self._outputs]
        on_pre, on_post, regularly = (
            live_lines(lines, {*self.definitions, *outputs}.__contains__, outputs) for lines in self._lines.values()
        )
        variable, *others = self._outputs
        equations, source, target = (
            self.equations(),
            (self._source or self._listeners["pre"].emitter).name,
            self.target.name,
        )
        window, periodic, steps = self.window, self._periodic, {}
        if periodic and regularly:
            every = periodic.period * self.phases.steps
            steps = {"every": every, "first_at": periodic.phase % every}
        values = self.values | {"pre": ends_of(self.pre), "post": ends_of(self._post)}
        values |= {f"{name} delay": delay_of(self.program, each) for name, each in self._listeners.items()}

        def declare(network: Network, given: dict[str, Any]) -> None:
            parameters = dict.fromkeys(self.parameters, 0.0) | {f"largest_{x}_post": self._outputs[x] for x in others}
            model = Synapse(
                equations,
                parameters | window,
                on_pre=on_pre or "output += 0",
                on_post=on_post or None,
                largest_output=self._outputs[variable],
                checked=False,
                regularly=regularly or None,
                **{name: time_of(network, x) for name, x in steps.items()},
            )
            delays = {name: time_of(network, given.pop(f"{name} delay")) for name in self._listeners}
            given |= {"weight": given.pop("w")} if "w" in given else {}
            edges = Edges(given.pop("pre"), given.pop("post"))
            network.connect(
                source, target, variable, edges, delay=delays, synapse=model, exact=True, name=self.name, **given
            )

        form = source, target, equations, on_pre, on_post, regularly, *self._outputs
        return Declaration(self.name, form, values, declare, self.state)

    def finish(self) -> None:
        """A projection needs a source with a threshold and a variable to reach, even if it sends nothing."""
        if self._source and self._source.threshold is None:
            self._source.threshold = "0"
        if not self._outputs:
            self._outputs[self.target.define("_input", ": 1 (input)")] = 1.0
            self._lines["pre"].append((f"{next(iter(self._outputs))}_post", "0"))
