"""The storage of a crowd: rows of members that run together, each row a stretch of one pool."""

import numpy as np

from evenframe._base.seams import Seams
from evenframe.crowd._undoable import Array, Undoable

HOLE = -1
_ROW_SHIFT = 32
_COLUMN_MASK = (1 << _ROW_SHIFT) - 1


class Rows(Undoable):
    """Rows that any number of members can enter or leave in a few array operations.

    A member that leaves makes a hole, and one that enters goes at the end. Row 0 is where all
    that are in no row seem to be, with a wait of 1, so that they need no special case.
    """

    def __init__(self, seams: Seams) -> None:
        super().__init__(seams)
        self.members: Array = np.full(1, HOLE, np.int32)
        self.waits: Array = np.ones(1, np.int16)
        """Beside each member, the ticks that it will have waited when its row next runs."""
        self.start: Array = np.zeros(1, np.intp)
        self.used: Array = np.zeros(1, np.intp)
        self.count: Array = np.zeros(1, np.intp)
        """The members of each row, which is `used` less the holes."""
        self.changed: Array = np.zeros(1, bool)
        self._room: Array = np.zeros(1, np.intp)
        self._end = 1
        self._home: Array = np.zeros(0, np.int64)  # row and column in one word: one cache miss

    def reserve(self, *, members: int = 0, rows: int = 0) -> None:
        """Allow for indices of members and of rows below these."""
        self._grow(members, "_home")
        self._grow(rows, "start", "used", "count", "changed", "_room")

    def find(self, members: Array) -> tuple[Array, Array]:
        """Return the row of each member, and its place in the pool."""
        home = self._home.take(members)
        rows = home >> _ROW_SHIFT
        home &= _COLUMN_MASK
        home += self.start.take(rows)
        return rows, home

    def leave(self, rows: Array, places: Array) -> None:
        """Take distinct members out. Each must then `enter` a row, or be forgotten."""
        self._put(self.members, places, HOLE)
        self._put(self.changed, rows, True)
        self._keep(self.count, rows)
        np.subtract.at(self.count, rows, 1)

    def forget(self, members: Array) -> None:
        """Record that members are in no row."""
        self._put(self._home, members, 0)

    def enter(self, rows: Array, counts: Array, members: Array, waits: Array) -> None:
        """Put the first `counts[0]` members in `rows[0]`, and so on. The rows are distinct."""
        self._make_room(rows, counts)
        used = self.used[rows]
        first = used - (counts.cumsum() - counts)
        steps = np.arange(len(members))
        places = (first + self.start[rows]).repeat(counts) + steps
        self._put(self.members, places, members.astype(np.int32))
        self._put(self.waits, places, waits.astype(np.int16))
        self._put(self._home, members, (first + (rows << _ROW_SHIFT)).repeat(counts) + steps)
        self._put(self.used, rows, used + counts)
        self._put(self.count, rows, self.count[rows] + counts)
        self._put(self.changed, rows, True)

    def tidy(self, row: int) -> None:
        """Close a row's holes, and sort it so that its members are read in the order of memory."""
        start, used, count = int(self.start[row]), int(self.used[row]), int(self.count[row])
        both = self.members[start : start + used].astype(np.int64) << 16
        both |= self.waits[start : start + used]
        both.sort()
        both = both[used - count :]  # holes are negative
        members, stretch = both >> 16, slice(start, start + count)
        self._put(self.members, stretch, members)
        self._put(self.waits, stretch, both & 0xFFFF)
        first = row << _ROW_SHIFT
        self._put(self._home, members, np.arange(first, first + count))
        self._put(self.used, row, count)

    def _make_room(self, rows: Array, counts: Array) -> None:
        """Move the rows that are too small to the end of the pool, or all rows to a new one."""
        full = self.used[rows] + counts > self._room[rows]
        if not full.any():
            return
        for row in rows[full & (2 * self.count[rows] < self.used[rows])].tolist():
            self.tidy(row)
        needed = self.used[rows] + counts
        full = needed > self._room[rows]
        members, waits = self.members, self.waits
        if self._end + 2 * needed[full].sum() > len(members):
            rows, room = self._new_pool(rows, needed)
        else:
            rows, room = rows[full], 2 * needed[full]
        starts = self._end + room.cumsum() - room
        used = self.used[rows]
        moves = np.stack([self.start[rows], starts, used], axis=1)[used > 0]
        for old, new, length in moves.tolist():  # into unused space, so there is nothing to undo
            self.members[new : new + length] = members[old : old + length]
            self.waits[new : new + length] = waits[old : old + length]
        self._put(self.start, rows, starts)
        self._put(self._room, rows, room)
        self._set("_end", self._end + int(room.sum()))

    def _new_pool(self, rows: Array, needed: Array) -> tuple[Array, Array]:
        """Begin an empty pool. Return the rows that need room in it, and how much each gets."""
        idle = self.count == 0
        idle[rows] = False
        self._put(self.used, idle, 0)
        self._put(self._room, idle, 0)
        rooms = 2 * self.used
        rooms[rows] = 2 * needed
        size = 1 + 2 * int(rooms.sum())
        self._set("members", np.empty(size, np.int32))
        self._set("waits", np.empty(size, np.int16))
        self._set("_end", 1)
        self.waits[0] = 1
        rows = np.flatnonzero(rooms)
        return rows, rooms[rows]
