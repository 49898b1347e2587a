"""The storage of a crowd: rows of members that run together, each row a stretch of one pool."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evenframe._state.hooks import Hooks
from evenframe._state.record import state
from evenframe.crowd._undoable import Array, Undoable

_PAGE_BITS = 6
_PAGE = 1 << _PAGE_BITS
"""Rows take whole pages of the pool, so a small table gives the row of any seat."""


class Holes(NamedTuple):
    """The seats that members have left."""

    seats: Array  # row by row, and rising within each
    rows: Array  # each once, in that order
    edges: Array  # where each row begins among the seats, and then where the last ends


class Rows(Undoable):
    """Rows with no gaps, which any number of members leave or enter in a few array operations.

    A seat is a position in the pool. Seat 0, in row 0, is where all that are in no row seem to
    be. Its wait is 1, so that a newcomer looks like a member that has just run.
    """

    _end: int = state("seats", default=_PAGE)  # of the part of the pool that rows have taken
    _members: Array = state("member by seat")
    _waits: Array = state("wait by seat")
    _page_row: Array = state("row by page")
    _seat: Array = state("seat by member")
    count: Array = state("members by row")
    _used: Array = state("used by row")  # `count`, but for holes that await `refill`
    _start: Array = state("start by row")
    _room: Array = state("room by row")
    _fresh: Array = state("fresh by row")  # some of its waits are not its period
    _stirred: Array = state("stirred by row")  # entries since it was last in order

    def __init__(self, hooks: Hooks) -> None:
        super().__init__(hooks)
        self._members, self._waits = np.zeros(1, np.int32), np.ones(1, np.int16)
        self._seat, self._fresh = np.zeros(0, np.int32), np.zeros(1, bool)
        self._page_row, self.count, self._used = (np.zeros(1, np.intp) for _ in range(3))
        self._start, self._room, self._stirred = (np.zeros(1, np.intp) for _ in range(3))

    def reserve(self, *, members: int = 0, rows: int = 0) -> None:
        """Allow for indices of members and of rows below these."""
        self._grow(members, "_seat")
        self._grow(rows, "count", "_used", "_start", "_room", "_fresh", "_stirred")

    def seats(self, members: Array) -> Array:
        """Return where members sit."""
        return self._seat.take(members).astype(np.intp)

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
        members = _joined(self._members, stretches).astype(np.intp)
        if not self._fresh[rows].any():
            return members, seconds(periods).repeat(counts)
        waits = self._waits
        owed = seconds(_joined(waits, stretches))
        if self._hooks.journal is not None:
            self._keep(waits, ranges(starts, counts))
        for stretch, period in zip(stretches, periods.tolist(), strict=True):
            waits[stretch].fill(period)
        self._put(self._fresh, rows, False)
        disorder = self._stirred[rows] - counts
        if disorder.max() > 0:  # one row a tick at most, so that sorting makes no hitch
            self._sort(int(rows[disorder.argmax()]))
        return members, owed

    def leave(self, seats: Array) -> Holes:
        """Empty distinct seats. `refill` or `forget` must come next."""
        seats = seats.astype(np.int32)  # which sorts twice as fast
        seats.sort()
        seats = seats[seats.searchsorted(np.int32(1)) :].astype(np.intp)
        rows = self.rows(seats)
        edges = _edges(rows)
        rows = rows.take(edges[:-1])
        self._put(self.count, rows, self.count[rows] - edges[1:] + edges[:-1])
        return Holes(seats, rows, edges)

    def forget(self, holes: Holes, members: Array) -> None:
        """Close the holes of members that have left for good."""
        self._put(self._seat, members, 0)
        self._close(holes)

    def refill(
        self, holes: Holes, rows: Array, counts: Array, owner: Array, members: Array, waits: Array
    ) -> None:
        """Put members in distinct rows, `counts` in each. `owner` is `owners(counts)`.

        They take their row's holes, lowest first, and then the seats after its end.
        """
        kept, used = self.count[rows], self._used[rows]
        lengths = kept + counts
        self._put(self.count, rows, lengths)
        holes = self._make_room(rows, lengths, holes)
        first_hole = np.empty(len(self.count), np.intp)  # not zeros, which would cost every row
        first_hole[rows] = 0
        first_hole[holes.rows] = holes.edges[:-1]
        first = first_hole[rows]
        # Each member takes the next hole. Past its row's last, the same count gives a new seat.
        hole = (first + counts - counts.cumsum()).take(owner)
        hole += np.arange(len(hole))
        seats = holes.seats.take(hole, mode="clip") if len(holes.seats) else hole
        beyond = (hole >= (first + used - kept).take(owner)).nonzero()[0]
        seats[beyond] = hole[beyond] + (self._start[rows] + kept - first).take(owner[beyond])
        self._sit(seats, members, waits)
        self._close(holes)
        self._put(self._used, rows, lengths)
        self._put(self._fresh, rows, True)
        self._put(self._stirred, rows, (self._stirred[rows] + counts) * (used > 0))

    def _close(self, holes: Holes) -> None:
        """Move those at the end of each row that has shrunk into the holes that it still has."""
        spare = self._used[holes.rows] - self.count[holes.rows]
        shrunk = (spare > 0).nonzero()[0]
        if not len(shrunk):
            return
        rows, spare = holes.rows[shrunk], spare[shrunk]
        lengths = self.count[rows]
        empty = holes.seats.take(ranges(holes.edges[1:][shrunk] - spare, spare))
        ends = self._start[rows] + lengths
        last = ranges(ends, spare)
        self._put(self._members, empty, -1)  # since some of the last seats are holes themselves
        last = last[self._members.take(last) >= 0]
        movers = self._members.take(last).astype(np.intp)
        self._sit(empty[empty < ends.repeat(spare)], movers, self._waits.take(last))
        self._put(self._used, rows, lengths)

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
        shifts = (self._start[holes.rows] - old_starts).repeat(np.diff(holes.edges))
        return holes._replace(seats=holes.seats + shifts)

    def _new_pool(self) -> tuple[Array, Array]:
        """Begin an empty pool. Return the rows that need room in it, and how much each gets."""
        lengths = np.maximum(self._used, self.count)
        rows = lengths.nonzero()[0]
        room = _with_spare(lengths[rows])
        size = _PAGE + int(room.sum()) * 3 // 2
        self._set("_members", np.zeros(size, np.int32))  # a saved game holds the spare seats too
        self._set("_waits", np.zeros(size, np.int16))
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


def owners(counts: Array) -> Array:
    """Return `counts[0]` zeros, then ones, and so on. `repeat` is slow on short, uneven runs."""
    return np.bincount(counts.cumsum())[:-1].cumsum()


def _edges(values: Array) -> Array:
    """Return where each run of equal values begins, and then where the last ends."""
    edges = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=edges[1:-1])
    return edges.nonzero()[0]


def _joined(array: Array, stretches: list[slice]) -> Array:
    """Return stretches of an array, read-only. `np.concatenate` takes longer over each."""
    return np.frombuffer(b"".join(map(array.data.__getitem__, stretches)), array.dtype)


def _with_spare(lengths: Array) -> Array:
    room: Array = (lengths * 3 // 2 // _PAGE + 1) * _PAGE
    return room
