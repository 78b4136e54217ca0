"""The sums that a target keeps of its drive on its synapses, so that these need not advance on every step.

A synapse takes what the sum has gained since it last looked. Now and then all of a target's synapses do so, and the
sum begins anew.
"""

from collections.abc import Mapping
from functools import reduce
from operator import or_

from ... import plan
from ...algebra.expr import Expr, call, literal, select, symbol
from ...algebra.linear import gather_constants
from ...base.state_names import drive_decay_of, drive_sum_of, drive_taken_of
from ...equations.symbols import Supplied
from ...equations.target_drives import SUMMED_DRIVE, TargetDrive
from ...plan import Level
from .variables import Variables

#: A sum begins anew before its latest terms drown in its rounding: after this much decay, or these steps.
_LEAST_DECAY, _MOST_STEPS = 1 / 16, 1024
#: It also does so when the drive has fallen this far below it, as after a brief, tall peak.
_LEAST_SHARE = 2.0**-18


class DriveSums:
    """Declares their state, and writes the code that keeps and reads them."""

    def __init__(self, drives: Mapping[str, TargetDrive], variables: Variables) -> None:
        self._drives, self._variables = drives, variables
        self.levels: dict[str, Level] = {}
        for name in drives:
            self.levels |= {drive_sum_of(name): Level.TARGET, drive_decay_of(name): Level.TARGET}
            self.levels[drive_taken_of(name)] = Level.SYNAPSE
        for name in self.levels:
            variables.declare(name, variables.binder.real)

    def _sum_and_decay(self, name: str) -> tuple[Expr, Expr]:
        return self._variables.stored[drive_sum_of(name)], self._variables.stored[drive_decay_of(name)]

    def take(self, name: str) -> Expr:
        """What a variable has gained since it last took its share. The traces must be up to date."""
        variables, (total, decay) = self._variables, self._sum_and_decay(name)
        gained = total - variables.stored[drive_taken_of(name)]
        variables.current[drive_taken_of(name)] = total
        variables.current[SUMMED_DRIVE] = gained * select(total.equals(0), 0, 1 / decay)
        return variables.bind(gather_constants(self._drives[name].change, variables.binder.fields.is_constant), name)

    def are_due(self) -> Expr:
        """Whether they begin anew in this step. A drive that changes its sign is one reason: each synapse then moves
        one way only between two looks, and so its bounds act as if on every step."""
        reasons = []
        for name, each in self._drives.items():
            (total, decay), drive = self._sum_and_decay(name), self._variables.bind(each.drive)
            is_old = (decay < _LEAST_DECAY) | (plan.STEP & _MOST_STEPS - 1).equals(0)
            is_old |= drive.differs(0) & (abs(decay * drive) < abs(total) * _LEAST_SHARE)
            reasons += [(total > 0) & (is_old | (drive < 0)), (total < 0) & (is_old | (drive > 0))]
        return reduce(or_, reasons)

    def begin_anew(self) -> None:
        """The synapses' part in that."""
        zero = literal(0, self._variables.binder.real)
        self._variables.current |= {drive_taken_of(name): zero for name in self._drives}

    def accumulate(self) -> None:
        """The targets' part, and this step's term."""
        variables, are_due = self._variables, self.are_due()
        for name, each in self._drives.items():
            total, decay = self._sum_and_decay(name)
            is_new = are_due | total.equals(0)
            total, decay = select(is_new, 0, total), select(is_new, 1, decay)
            variables.current[drive_sum_of(name)] = total + decay * variables.bind(each.drive)
            # A factor near 1 would round the same way on every step, so a slow decay is subtracted.
            exponent = each.slope * symbol(Supplied.DT)
            kept = select(exponent < -1, call("exp", exponent), 1)
            lost = select(exponent < -1, 0, call("expm1", exponent))
            variables.current[drive_decay_of(name)] = decay * variables.bind(kept) + decay * variables.bind(lost)
