"""A priority queue from which a member leaves at no cost."""

from heapq import heapify, heappop, heappush
from typing import Any, Generic, TypeVar


class Queued:
    """Something that is in at most one `LazyHeap`. Equal keys go by `_serial`."""

    __slots__ = ("_entry", "_serial")
    _entry: tuple[int, int, Any] | None
    _serial: int


Q = TypeVar("Q", bound=Queued)


class LazyHeap(Generic[Q]):
    """Leaving only marks an entry as stale. Stale entries never outnumber live ones by much."""

    __slots__ = ("_entries", "size")

    def __init__(self) -> None:
        self._entries: list[tuple[int, int, Q]] = []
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
        if len(self._entries) > 2 * self.size + 64:
            self._entries = [entry for entry in self._entries if entry[2]._entry is entry]
            heapify(self._entries)

    def first(self) -> Q | None:
        """Return the member with the lowest key, and leave it in."""
        entries = self._entries
        while entries:
            entry = entries[0]
            if entry[2]._entry is entry:
                return entry[2]
            heappop(entries)
        return None

    def pop_through(self, key: int) -> list[Q]:
        """Take out every member whose key is at most `key`, the lowest first."""
        entries, members = self._entries, []
        while entries and entries[0][0] <= key:
            entry = heappop(entries)
            member = entry[2]
            if member._entry is entry:
                member._entry = None
                members.append(member)
        self.size -= len(members)
        return members
