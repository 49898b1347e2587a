"""What jobs, shares and groups have in common: a place in a tree of budgets, and a weight."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from evenframe import _checks as checks
from evenframe._state.handles import Handle
from evenframe._state.record import REQUIRED, Record, derived, fixed, state
from evenframe._time.exact import times_up

if TYPE_CHECKING:
    from evenframe._jobs.table import JobTable

WEIGHT_UNIT = 2**30
"""A weight of 1. Weights are integers, so that their sums are exact."""


def weight_of(value: object) -> int:
    """Check a weight, and return it as an integer."""
    if type(value) is int and value == 1:
        return WEIGHT_UNIT
    return times_up(WEIGHT_UNIT, checks.positive("weight", value))


class Member(Record, Handle):
    """A job, a share or a budget. Its life and its weight change only through the table."""

    _is_group: ClassVar[bool] = False

    _table: JobTable = derived()
    _serial: int = fixed("serial")  # the order of making, by which a recording names it
    _name: str = fixed("name")
    _weight: int = state("weight", undone=False)  # the table undoes it, and tells the queue

    @property
    def name(self) -> str:
        """The `name=` that it was given, or else its function's name."""
        return self._name

    @property
    def weight(self) -> float:
        """Its part of the time beside its siblings'. A change acts at once, on a debt as well."""
        exact = Fraction(self._weight, WEIGHT_UNIT)
        return float(exact.limit_denominator(10**6) or exact)

    @weight.setter
    def weight(self: Any, value: float) -> None:
        weight = weight_of(value)
        if self._parent is None:
            raise RuntimeError("only a group has siblings to weigh against: use group(weight=)")
        self._table.hooks.check_change()
        self._table.set_weight(self, weight)

    def _in_loop(self) -> bool:
        return self._table.hooks.in_loop

    def _unfile(self) -> None:
        """Forget where the table had filed it, and keep what a saved game holds."""
        for name, field in self._fields.items():
            if field.saved_as is None and (field.factory or field.default is not REQUIRED):
                setattr(self, name, field.factory() if field.factory else field.default)

    def _why_waiting(self: Any, need_ns: int, *, in_debt: bool) -> str:
        """Say what keeps a job or a share that is ready from running."""
        fitting, group = self._table.fitting, self._parent._closed_group()
        if group is not None and group._timer is not None:
            return f"its group {group._name!r} is {group._timer.why()}"
        if fitting.shut_out(self):
            return (
                f"not fitting: it needs {need_ns / 1e6:.3g} ms, which no pass has had left, and "
                f"runs anyway after {fitting.max_wait} passes"
            )
        if in_debt:
            return "in debt: it has had more than its part of the time"
        return "waiting for its turn"
