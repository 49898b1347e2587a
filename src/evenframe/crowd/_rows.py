"""The storage of a crowd: rows of members that run together, each row a stretch of one pool."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evenframe._base.seams import Seams
from evenframe.crowd._undoable import Array, Undoable

_PAGE_BITS = 6
_PAGE = 1 << _PAGE_BITS
"""Rows take whole pages of the pool, so a small table gives the row of any seat."""


class Holes(NamedTuple):
    """The seats that members have left."""

    seats: Array
    rows: Array  # each once, in the order of their seats
    counts: Array


class Rows(Undoable):
    """Rows with no gaps, which any number of members leave or enter in a few array operations.

    A seat is a position in the pool. Seat 0, in row 0, is where all that are in no row seem to
    be. Its wait is 1, so that a newcomer looks like a member that has just run.
    """

    def __init__(self, seams: Seams) -> None:
        super().__init__(seams)
        self._members: Array = np.zeros(1, np.int32)
        self._waits: Array = np.ones(1, np.int16)
        self._page_row: Array = np.zeros(1, np.intp)
        self._end = _PAGE
        # By member:
        self._seat: Array = np.zeros(0, np.int32)
        # By row:
        self.count: Array = np.zeros(1, np.intp)
        self._used: Array = np.zeros(1, np.intp)  # `count`, but for holes that await `refill`
        self._start: Array = np.zeros(1, np.intp)
        self._room: Array = np.zeros(1, np.intp)
        self._fresh: Array = np.zeros(1, bool)  # some of its waits are not its period
        self._stirred: Array = np.zeros(1, np.intp)  # entries since it was last in order

    def reserve(self, *, members: int = 0, rows: int = 0) -> None:
        """Allow for indices of members and of rows below these."""
        self._grow(members, "_seat")
        self._grow(rows, "count", "_used", "_start", "_room", "_fresh", "_stirred")

    def seats(self, members: Array) -> Array:
        """Return where members sit."""
        return self._seat.take(members)

    def rows(self, seats: Array) -> Array:
        """Return the rows of seats."""
        return self._page_row.take(seats >> _PAGE_BITS)

    def waits(self, seats: Array) -> Array:
        """Return the ticks that those in some seats will have waited when their rows next run."""
        return self._waits.take(seats)

    def run(
        self, rows: Array, periods: Array, seconds: Callable[[Array], Array]
    ) -> tuple[Array, Array]:
        """Return the members of some rows, and the `seconds` of their waits."""
        starts, counts = self._start[rows], self.count[rows]
        stretches = list(map(slice, starts.tolist(), (starts + counts).tolist()))
        members = np.concatenate(list(map(self._members.__getitem__, stretches)), dtype=np.intp)
        if not self._fresh[rows].any():
            return members, seconds(periods).repeat(counts)
        views = list(map(self._waits.__getitem__, stretches))
        owed = seconds(np.concatenate(views))
        if self._seams.journal is not None:
            self._keep(self._waits, ranges(starts, counts))
        for view, period in zip(views, periods.tolist(), strict=True):
            view.fill(period)
        self._put(self._fresh, rows, False)
        disorder = self._stirred[rows] - counts
        if disorder.max() > 0:  # one row a tick at most, so that sorting makes no hitch
            self._sort(int(rows[disorder.argmax()]))
        return members, owed

    def leave(self, seats: Array) -> Holes:
        """Empty distinct seats. `refill` must come next."""
        seats = np.sort(seats)
        seats = seats[seats.searchsorted(np.int32(1)) :].astype(np.intp)
        rows = self.rows(seats)
        firsts = _edges(rows)
        rows, counts = rows.take(firsts[:-1]), firsts[1:] - firsts[:-1]
        self._put(self.count, rows, self.count[rows] - counts)
        return Holes(seats, rows, counts)

    def forget(self, holes: Holes, members: Array) -> None:
        """Close the holes of members that have left for good."""
        self._put(self._seat, members, 0)
        none = members[:0]
        self.refill(holes, none, none, none, none)

    def refill(
        self, holes: Holes, rows: Array, counts: Array, members: Array, waits: Array
    ) -> None:
        """Put the first `counts[0]` members in `rows[0]`, and so on. The rows are distinct.

        They take the holes first. Holes left over are closed by those at the end of their row.
        """
        lengths, used = self.count[rows] + counts, self._used[rows]
        self._put(self.count, rows, lengths)
        holes = self._make_room(rows, lengths, holes)
        starts, ends = self._start[rows], self._start[holes.rows] + self.count[holes.rows]
        inside = holes.seats < ends.repeat(holes.counts)
        added = ranges(starts + used, np.maximum(lengths - used, 0))
        free = np.concatenate([holes.seats[inside], added])
        free.sort(kind="stable")  # it is nearly in order
        taken = ranges(self._firsts(free, rows), counts)
        if len(taken) < len(free):
            beyond = ranges(ends, np.maximum(self._used[holes.rows] - self.count[holes.rows], 0))
            last = _without(beyond, beyond.searchsorted(holes.seats[~inside]))
            movers = self._members.take(last).astype(np.intp)
            self._sit(_without(free, taken), movers, self._waits.take(last))
        self._sit(free.take(taken), members, waits)
        self._put(self._used, holes.rows, self.count[holes.rows])
        self._put(self._used, rows, lengths)
        self._put(self._fresh, rows, True)
        self._put(self._stirred, rows, (self._stirred[rows] + counts) * (used > 0))

    def _firsts(self, seats: Array, rows: Array) -> Array:
        """Return where each of some rows begins among rising seats. A search is much slower."""
        owners = self.rows(seats)
        edges = _edges(owners)[:-1]
        firsts = np.empty(len(self.count), np.intp)
        firsts[owners.take(edges)] = edges
        return firsts.take(rows)

    def _sit(self, seats: Array, members: Array, waits: Array) -> None:
        self._put(self._members, seats, members.astype(np.int32))
        self._put(self._waits, seats, waits)
        self._put(self._seat, members, seats.astype(np.int32))

    def _sort(self, row: int) -> None:
        """Put a row that has just run in the order of memory."""
        start = int(self._start[row])
        stop = start + int(self.count[row])
        members = np.sort(self._members[start:stop])
        self._put(self._members, slice(start, stop), members)
        self._put(self._seat, members.astype(np.intp), np.arange(start, stop, dtype=np.int32))
        self._put(self._stirred, row, 0)

    def _make_room(self, rows: Array, lengths: Array, holes: Holes) -> Holes:
        """Move the rows that are too small to the end of the pool. Return where the holes are."""
        full = lengths > self._room[rows]
        if not full.any():
            return holes
        members, waits, old_starts = self._members, self._waits, self._start[holes.rows]
        rows, room = rows[full], _with_spare(lengths[full])
        if self._end + room.sum() > len(members):
            rows, room = self._new_pool()
        starts, used = self._end + room.cumsum() - room, self._used[rows]
        end = self._end + int(room.sum())
        old = ranges(self._start[rows], used)
        self._sit(ranges(starts, used), members.take(old).astype(np.intp), waits.take(old))
        self._page_row[self._end // _PAGE : end // _PAGE] = rows.repeat(room // _PAGE)
        self._put(self._start, rows, starts)
        self._put(self._room, rows, room)
        self._set("_end", end)
        seats = holes.seats + (self._start[holes.rows] - old_starts).repeat(holes.counts)
        order = self._start[holes.rows].argsort()
        return Holes(np.sort(seats), holes.rows[order], holes.counts[order])

    def _new_pool(self) -> tuple[Array, Array]:
        """Begin an empty pool. Return the rows that need room in it, and how much each gets."""
        lengths = np.maximum(self._used, self.count)
        rows = lengths.nonzero()[0]
        room = _with_spare(lengths[rows])
        size = _PAGE + int(room.sum()) * 3 // 2
        self._set("_members", np.empty(size, np.int32))
        self._set("_waits", np.empty(size, np.int16))
        self._set("_page_row", np.zeros(size // _PAGE, np.intp))
        self._set("_room", np.zeros_like(self._room))
        self._set("_end", _PAGE)
        self._waits[0] = 1
        return rows, room


def ranges(starts: Array, lengths: Array) -> Array:
    """Return several ranges, end to end."""
    values: Array = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    values += np.arange(len(values))
    return values


def _edges(values: Array) -> Array:
    """Return where each run of equal values begins, and then where the last ends."""
    edges = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    return edges.nonzero()[0]


def _without(values: Array, positions: Array) -> Array:
    kept = np.ones(len(values), bool)
    kept[positions] = False
    return values.take(kept.nonzero()[0])


def _with_spare(lengths: Array) -> Array:
    room: Array = (lengths * 3 // 2 // _PAGE + 1) * _PAGE
    return room
