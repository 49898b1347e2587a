"""A priority queue from which a member leaves at no cost."""

from heapq import heappop, heappush, heapreplace
from typing import Any, Generic, TypeVar

from evenframe._state.record import Record, derived, state


class Queued(Record):
    """Something that is in at most one `LazyHeap`. Equal keys go by `_serial`, the lowest first."""

    _entry: tuple[int, int, Any] | None = derived(default=None)  # its one entry that is not stale
    _serial: int = state("serial", undone=False)


Q = TypeVar("Q", bound=Queued)

_SWEPT = 32  # entries for each removal, so that a sweep ends long before the next is needed


class LazyHeap(Generic[Q]):
    """Leaving only marks an entry as stale. Stale entries never outnumber live ones by much.

    They are swept out a few at a time, since rebuilding a large heap at once would be a hitch.
    """

    __slots__ = ("_entries", "_unswept", "size")

    def __init__(self) -> None:
        self._entries: list[tuple[int, int, Q]] = []
        self._unswept: list[tuple[int, int, Q]] = []  # a heap too, and stays one as its end is cut
        self.size = 0

    def push(self, key: int, member: Q) -> None:
        """Add a member that is in no heap."""
        member._entry = entry = (key, member._serial, member)
        heappush(self._entries, entry)
        self.size += 1

    def remove(self, member: Q) -> None:
        """Take out a member of this heap."""
        member._entry = None
        self.size -= 1
        if self._unswept:
            for entry in self._unswept[-_SWEPT:]:
                if entry[2]._entry is entry:
                    heappush(self._entries, entry)
            del self._unswept[-_SWEPT:]
        elif len(self._entries) > 2 * self.size + 64:
            self._entries, self._unswept = [], self._entries

    def move(self, key: int, member: Q) -> None:
        """Give a member of this heap another key. The first one leaves no stale entry."""
        entries = self._entries
        if entries and entries[0] is member._entry:
            member._entry = entry = (key, member._serial, member)
            heapreplace(entries, entry)
        else:
            self.remove(member)
            self.push(key, member)

    def members(self) -> list[Q]:
        """Return every member, in no order."""
        return [entry[2] for entry in self._entries + self._unswept if entry[2]._entry is entry]

    def first(self) -> Q | None:
        """Return the member with the lowest key, and leave it in."""
        entries = self._entries
        while self._unswept:
            entry = heappop(self._unswept)
            if entry[2]._entry is entry:
                heappush(entries, entry)
                break
        while entries:
            entry = entries[0]
            if entry[2]._entry is entry:
                return entry[2]
            heappop(entries)
        return None

    def pop_through(self, key: int) -> list[Q]:
        """Take out every member whose key is at most `key`, the lowest first."""
        entries, members = self._entries, []
        while self._unswept and self._unswept[0][0] <= key:
            heappush(entries, heappop(self._unswept))
        while entries and entries[0][0] <= key:
            entry = heappop(entries)
            member = entry[2]
            if member._entry is entry:
                member._entry = None
                members.append(member)
        self.size -= len(members)
        return members
