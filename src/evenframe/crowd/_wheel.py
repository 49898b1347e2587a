"""Which members of a crowd run on which tick.

A period of p has p rows, one of which runs on each tick. So a tick copies a few stretches of
memory, and never looks at a member that is not due.
"""

import numpy as np

from evenframe._state.hooks import Hooks
from evenframe._state.record import derived, state
from evenframe.crowd._owed import Owed
from evenframe.crowd._rows import Holes, Rows, owners, ranges
from evenframe.crowd._undoable import Array, Undoable

_TOLERANCE = 32  # a row may hold one part in this many over its share before members are moved
_GOLDEN = 40503  # 2**16 over the golden ratio


class Wheel(Undoable):
    """Keeps the rows of each period equally full, and lets no member wait too long.

    Where the two aims collide the wait wins. The row that is then too full passes members on
    when it has run, since a member that has just run may go to any row.
    """

    _rows: Rows = derived()
    _owed: Owed = derived()
    _tick: int = state("tick", default=0)
    _row_count: int = state("rows", default=1)
    _first_row: Array = state("first row by period")  # 0 until the period is first used
    _total: Array = state("members by period")
    _period: Array = state("period by row")
    _turn: Array = state("turn by row")  # it runs when the tick modulo its period is this
    _rank: Array = state("rank by row")  # the highest get the members left over

    def __init__(self, hooks: Hooks) -> None:
        super().__init__(hooks)
        self._rows, self._owed = Rows(hooks), Owed(hooks)
        self._first_row, self._total = np.zeros(2, np.intp), np.zeros(2, np.intp)
        self._period, self._rank = np.zeros(1, np.int16), np.zeros(1, np.int16)
        self._turn = np.zeros(1, np.intp)

    def reserve(self, size: int) -> None:
        """Allow for members with indices below `size`."""
        self._rows.reserve(members=size)

    def remove(self, members: Array) -> None:
        """Take out distinct members, of which some may be out already."""
        self._rows.forget(self._leave(self._rows.seats(members)), members)

    def move(self, members: Array, periods: Array) -> None:
        """Give distinct members their periods. One with a period of 0 must be out already."""
        seats = self._rows.seats(members)
        rows = self._rows.rows(seats)
        chosen = (self._period.take(rows) != periods).nonzero()[0]
        if len(chosen):
            ahead = self._ticks_ahead(rows.take(chosen))
            self._place(members.take(chosen), periods.take(chosen), seats.take(chosen), ahead)

    def advance(self, dt: float) -> tuple[Array, Array]:
        """Go on by one tick. Return the members that are due, and the seconds each is owed."""
        self._set("_tick", self._tick + 1)
        self._owed.advance(dt, len(self._total) - 1)
        periods = self._total.nonzero()[0]
        if not len(periods):
            return np.empty(0, np.intp), np.empty(0)
        rows = self._first_row[periods] + self._tick % periods
        members, owed = self._rows.run(rows, periods, self._owed.after)
        self._even_out(periods, self._rows.count[rows], members)
        return members, owed

    def _even_out(self, periods: Array, counts: Array, members: Array) -> None:
        """Move on the members that the rows which have just run hold beyond their share."""
        share = (self._total[periods] + periods - 1) // periods
        excess = counts - share
        crowded = excess > share // _TOLERANCE
        if crowded.any():
            ends, excess = counts.cumsum()[crowded], excess[crowded]
            movers = members[ranges(ends - excess, excess)]
            periods = periods[crowded].repeat(excess).astype(np.int16)
            self._place(movers, periods, self._rows.seats(movers), ahead=periods)

    def _leave(self, seats: Array) -> Holes:
        holes = self._rows.leave(seats)
        counts = holes.edges[1:] - holes.edges[:-1]
        self._count(-np.bincount(self._period.take(holes.rows), counts).astype(np.intp))
        return holes

    def _count(self, change: Array) -> None:
        stretch = slice(len(change))
        self._put(self._total, stretch, self._total[stretch] + change)

    def _place(self, members: Array, periods: Array, seats: Array, ahead: Array) -> None:
        """Move members that are due in `ahead` ticks to the emptiest rows they can wait for."""
        waited = self._rows.waits(seats) - ahead
        # No later than it was going to run, or else than one new period after its last run.
        latest = np.minimum(np.maximum(ahead, periods - waited), periods)
        holes = self._leave(seats)
        periods = periods.astype(np.intp)
        arrivals = np.bincount(periods)
        self._open(arrivals.nonzero()[0])
        self._count(arrivals)

        # A cell is a period and a number of ticks ahead. The most urgent get the soonest cells.
        first_cell, cell_rows, cell_ahead, quotas = self._cells(arrivals)
        limits = first_cell.take(periods) + latest.astype(first_cell.dtype)
        order = limits.argsort(kind="stable")  # in linear time, for keys of up to 16 bits
        cells, limits = owners(quotas), limits.take(order)
        late = (cells >= limits).nonzero()[0]
        if len(late):  # sooner cells get more, and then the same order puts each below its limit
            sooner = limits[late].astype(np.intp) - 1 - late % latest[order[late]]
            quotas += np.bincount(sooner, minlength=len(quotas))
            quotas -= np.bincount(cells[late], minlength=len(quotas))
        taken = (quotas > 0).nonzero()[0]
        quotas = quotas[taken]
        cells = owners(quotas)
        waits = waited.take(order) + cell_ahead[taken].take(cells)
        self._rows.refill(holes, cell_rows[taken], quotas, cells, members.take(order), waits)

    def _ticks_ahead(self, rows: Array) -> Array:
        """Return in how many ticks each row next runs."""
        every = len(rows) > self._row_count  # then a table of all rows takes fewer divisions
        some = slice(self._row_count) if every else rows
        ahead = (self._turn[some] - (self._tick + 1)) % np.maximum(self._period[some], 1)
        short: Array = ahead.astype(np.int16) + 1
        return short.take(rows) if every else short

    def _cells(self, arrivals: Array) -> tuple[Array, Array, Array, Array]:
        """Return each period's first cell, and each cell's row, ticks ahead and new members."""
        periods = arrivals.nonzero()[0]
        first = periods.cumsum() - periods
        period = periods.repeat(periods)
        ahead = np.arange(1, len(period) + 1) - first.repeat(periods)
        rows = self._first_row.take(period) + (self._tick + ahead) % period
        share = (self._total.take(period) + self._rank.take(rows)) // period
        short = np.maximum(share - self._rows.count.take(rows), 0)
        before = short.cumsum() - short
        unseated = (arrivals[periods] + before[first]).repeat(periods) - before
        quotas = np.minimum(np.maximum(unseated, 0), short)
        first_cell = np.zeros(len(arrivals), np.min_scalar_type(len(period)))
        first_cell[periods] = first
        return first_cell, rows, ahead.astype(np.int16), quotas

    def _open(self, periods: Array) -> None:
        """Make the rows of the periods that have none yet."""
        self._grow(int(periods[-1]) + 1, "_first_row", "_total")
        for period in periods[self._first_row[periods] == 0].tolist():
            rows = slice(self._row_count, self._row_count + period)
            self._grow(rows.stop, "_period", "_turn", "_rank")
            self._rows.reserve(rows=rows.stop)
            self._put(self._first_row, period, rows.start)
            self._set("_row_count", rows.stop)
            self._period[rows], self._turn[rows] = period, np.arange(period)
            # Scattered, and differently for each period, so that left-overs seldom meet.
            scattered = np.arange(rows.start, rows.stop, dtype=np.int64) * _GOLDEN % 2**16
            self._rank[rows] = period - 1 - scattered.argsort().argsort()
