"""The game's own state: saved before a guess, loaded after a wrong one, and checked once final."""

import re
import struct
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from evenframe._base.desync import Desync
from evenframe._codec.digest import digest
from evenframe._loop.port import Port
from evenframe.net._players import MOST_AHEAD, Player

_MOST_PARTS = 16  # each costs 4 bytes in every datagram that repeats it; the rest share the last
_PICKLE = re.compile(rb"\x80[\x02-\x05].+\.", re.DOTALL)


class _Check(NamedTuple):
    tick: int
    parts: list[str]
    sums: bytes


class World:
    """Holds one snapshot for each unconfirmed tick at most."""

    def __init__(
        self,
        save: Callable[[], Any] | None,
        load: Callable[[Any], object] | None,
        state: Callable[[], object] | None,
        check_every: int,
        port: Port,
        start: int,
    ) -> None:
        self._save, self._load, self._state, self._port = save, load, state, port
        self.check_every = check_every
        self._start = start
        self._readable = save is not None  # whether snapshots can stand in for `state()`
        self._snapshots: dict[int, Any] = {}
        self._marks: dict[int, tuple[dict[str, int] | None, int]] = {}  # to be checked once final
        self._checked = start - 1
        self._checks: deque[_Check] = deque(maxlen=MOST_AHEAD)
        self.count = 0
        """Checks so far. All peers make the same ones, so their order names them."""

    def save(self, tick: int) -> None:
        """Keep the world as a tick has left it."""
        if tick not in self._snapshots and self._save is not None:
            self._snapshots[tick] = self._save()

    def load(self, tick: int) -> None:
        """Put the world back to the end of a tick."""
        assert self._load is not None
        self._load(self._snapshots[tick])
        # The loaded snapshot goes too, since the world may now share its lists.
        self._snapshots = {then: kept for then, kept in self._snapshots.items() if then < tick}
        self._marks = {then: mark for then, mark in self._marks.items() if then < tick}

    def mark(self, tick: int) -> None:
        """Note the world at the end of a tick, if that tick is one to check."""
        every = self.check_every
        due = every and (tick % every == 0 or tick == self._start)
        if not due or tick <= self._checked or tick in self._marks:
            return
        # A snapshot keeps, so it is summed only if it turns out to be final.
        with self._port.timed("state="):
            sums = None if self._state is None else digest(self._state())
        if sums is None and self._readable:
            self.save(tick)
        words = self._port.random_state()[1]  # any draw changes the last, or else all the others
        self._marks[tick] = (sums, zlib.crc32(struct.pack(">4I", *words[1:4], words[-1])))

    def confirm(self, through: int) -> Iterator[bytes]:
        """Yield the checksums of the ticks that have become final, and let go of those ticks."""
        for tick in [tick for tick in self._marks if tick <= through]:
            sums, random = self._marks[tick]
            parts = _folded(self._sum_snapshot(tick) if sums is None else sums)
            packed = struct.pack(f">{len(parts) + 1}I", *parts.values(), random)
            del self._marks[tick]
            self._checks.append(_Check(tick, [*parts, "loop.random"], packed))
            self._checked, self.count = tick, self.count + 1
            yield packed
        for tick in [tick for tick in self._snapshots if tick < through]:
            del self._snapshots[tick]

    def _sum_snapshot(self, tick: int) -> dict[str, int]:
        if self._readable:
            snapshot = self._snapshots[tick]
            try:
                # Only the first is looked at, since other bytes may come to resemble one.
                if not self.count and _holds_pickle(snapshot):
                    raise TypeError("there is a pickle, and those of equal worlds may differ")
                return digest(snapshot)
            except (TypeError, ValueError) as error:
                self._readable = False
                warnings.warn(
                    f"a desync will go unnoticed, since in what save() returns, {error}. Pass "
                    "state= to the Session, or check_every=None",
                    stacklevel=1,
                )
        return {}

    def compare(self, players: list[tuple[int, Player]]) -> Desync | None:
        """Return the first difference among the checks that both we and a peer have made."""
        first, found = self.count - len(self._checks), None
        for index, player in players:
            while player.sums and player.compared < self.count:
                theirs, at = player.sums.popleft(), player.compared - first
                player.compared += 1
                if at >= 0 and theirs != (ours := self._checks[at]).sums:
                    if found is None or ours.tick < found.tick:
                        found = _desync(ours, theirs, index)
                    break
        for _ in range(first, min((player.compared for _, player in players), default=self.count)):
            self._checks.popleft()
        return found


def _holds_pickle(snapshot: Any) -> bool:
    """Whether a snapshot or one of its parts is a pickle."""
    if isinstance(snapshot, dict):
        snapshot = list(snapshot.values())
    parts = snapshot if isinstance(snapshot, (list, tuple)) else [snapshot]
    return any(isinstance(part, bytes) and _PICKLE.fullmatch(part) for part in parts)


def _folded(sums: dict[str, int]) -> dict[str, int]:
    names = sorted(sums)
    if len(names) <= _MOST_PARTS:
        return {name: zlib.crc32(name.encode(), sums[name]) for name in names}
    own, rest = names[: _MOST_PARTS - 1], names[_MOST_PARTS - 1 :]
    shared = zlib.crc32(b"".join(name.encode() + sums[name].to_bytes(4) for name in rest))
    return _folded({name: sums[name] for name in own}) | {f"{rest[0]} to {rest[-1]}": shared}


def _desync(ours: _Check, theirs: bytes, player: int) -> Desync:
    part = "the number of parts"
    if len(theirs) == len(ours.sums):
        byte = next(at for at, value in enumerate(theirs) if value != ours.sums[at])
        part = ours.parts[byte // 4]
    return Desync(
        ours.tick,
        part,
        f"player {player} has another state. All must start from the same world, and let it "
        "depend only on ticks and loop.random; save must copy all that a tick changes, and load "
        "restore it",
    )
