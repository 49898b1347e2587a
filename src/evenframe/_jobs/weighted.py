"""What jobs, shares and groups have in common for a game: a weight, and a reason for waiting."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from evenframe._jobs.fair import WEIGHT_UNIT, Member, weight_of
from evenframe._jobs.records import JobRecord, ShareRecord
from evenframe._jobs.table import JobTable
from evenframe._state.handles import Handle


class Weighted(Member, Handle):
    """A record that a game holds. With slots throughout, a mistyped setting raises."""

    __slots__ = ()
    _table: JobTable

    @property
    def weight(self) -> float:
        """Its part of the time beside its siblings'. A change acts at once, on a debt as well."""
        exact = Fraction(self._weight, WEIGHT_UNIT)
        return float(exact.limit_denominator(10**6) or exact)

    @weight.setter
    def weight(self: Any, value: float) -> None:
        weight = weight_of(value)
        if self._above is None:
            raise RuntimeError("only a group has siblings to weigh against: use group(weight=)")
        self._table.set_weight(self, weight)

    def _in_loop(self) -> bool:
        return self._table.hooks.in_loop


def why_no_turn(table: JobTable, member: JobRecord | ShareRecord, need_ns: int) -> str:
    """Say what keeps work that is ready from running."""
    group = member._budget._closed_group()
    if group is not None and group._timer is not None:
        return f"its group {group._name!r} is {group._timer.why()}"
    if table.fitting.shut_out(member):
        return (
            f"not fitting: it needs {need_ns / 1e6:.3g} ms, which no pass has had left, and "
            f"runs anyway after {table.fitting.max_wait} passes"
        )
    if member._in_debt():
        return "in debt: it has had more than its part of the time"
    return "waiting for its turn"
