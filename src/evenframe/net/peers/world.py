"""The game's own state: saved before a guess, loaded after a wrong one, and checked once final."""

import re
import struct
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from evenframe._codec.digest import digest
from evenframe._loop.loop import Loop
from evenframe.net._stream import LONGEST_SAVE
from evenframe.net.peers.outline import outline
from evenframe.net.peers.players import MOST_AHEAD, Player
from evenframe.replay._desync import Desync

_MOST_PARTS = 16  # that a difference can name; the rest share the last
_PICKLE = re.compile(rb"\x80[\x02-\x05].+\.", re.DOTALL)


class Check(NamedTuple):
    """The checksums of the world after a tick."""

    tick: int
    parts: list[str]
    sums: bytes

    @property
    def short(self) -> bytes:
        """What peers send of it, unless they differ."""
        return zlib.crc32(self.sums).to_bytes(4)[1:]


class Difference(NamedTuple):
    """A check on which a peer differs, before it has said in which part."""

    number: int
    ours: Check
    player: int | None

    def parts_among(self, players: list[tuple[int, Player]]) -> bytes | None:
        """Return the peer's sums for this check, once they have come."""
        told = dict(players)[self.player].parts if self.player is not None else None
        return told[1] if told is not None and told[0] == self.number else None

    def desync(self, theirs: bytes | None) -> Desync:
        """Return the error."""
        ours, part = (
            self.ours,
            "state" if theirs in (None, self.ours.sums) else "the number of parts",
        )
        if theirs is not None and theirs != ours.sums and len(theirs) == len(ours.sums):
            byte = next(at for at, value in enumerate(theirs) if value != ours.sums[at])
            part = ours.parts[byte // 4]
        return Desync(
            ours.tick,
            part,
            f"player {self.player} has another state. All must start from the same world, and let "
            "it depend only on ticks and loop.random; save must copy all that a tick changes, and "
            "load restore it. If the world holds something local, such as a camera, pass state=",
        )


class World:
    """Holds one snapshot for each unconfirmed tick at most."""

    def __init__(
        self,
        loop: Loop,
        save: Callable[[], Any] | None,
        load: Callable[[Any], object] | None,
        state: Callable[[], object] | None,
        check_every: int,
    ) -> None:
        self._save, self._load, self._state, self._loop = save, load, state, loop
        self.check_every = check_every
        self._readable = save is not None  # whether snapshots can stand in for `state()`
        self._snapshots: dict[int, Any] = {}
        self._marks: dict[int, tuple[dict[str, int] | None, int]] = {}  # to be checked once final
        self._start = self._checked = 0
        self._checks: deque[Check] = deque(maxlen=MOST_AHEAD)
        self.count = 0
        """Checks so far. All peers make the same ones, so their order names them."""
        self.savable = False
        """Whether it can be sent to another machine."""
        self.compares: Literal["state", "world", "save", "nothing"] = (
            "state" if state is not None else "save" if save is not None else "nothing"
        )
        """What its checksums are of, beside `loop.random`."""
        self._whole: tuple[object, dict[str, Any]] = (None, {})

    def keep_whole(self, world: object, named: Mapping[str, Any] | None) -> None:
        """Save and restore a world of ordinary objects, as `world=` asks."""
        from evenframe.saving._assets import checked  # here, since save= and load= need neither
        from evenframe.saving._games import snapshot_world

        assets = checked(named)
        self.savable, self._whole = True, (world, assets)
        self._save = lambda: snapshot_world(self._loop, world, assets)
        self._load = lambda restore: restore()
        if self._state is None:
            self._state, self.compares = lambda: outline(world, assets.values()), "world"

    def to_bytes(self) -> bytes:
        """Return the world and the simulation for another machine, or raise `ValueError`."""
        from evenframe.saving._games import Capture

        with self._loop._sim.timed("sending the game"), self._loop.inputs._set_aside():
            data = Capture(self._loop, *self._whole).to_bytes()
        if len(data) > LONGEST_SAVE:
            raise ValueError(f"it takes {len(data)} bytes, and the limit is {LONGEST_SAVE}")
        return data

    def load_bytes(self, data: bytes, tick: int) -> None:
        """Take a stranger's game of a certain tick in place of this one, or raise `ValueError`."""
        from evenframe.saving._games import load_bytes

        world, assets = self._whole
        with self._loop._sim.timed("loading the game"), self._loop.inputs._set_aside():
            load_bytes(self._loop, data, assets, into=world)
        self._loop._runner.drop_owed_time()
        if self._loop.tick_count != tick:
            raise ValueError("it is not of the tick that it was said to be")

    def begin(self, start: int, *, check: bool) -> None:
        """Ticks begin after one, whose state is the first to `check`."""
        self._start, self._checked = start, start - check

    def begin_checks_anew(self) -> None:
        """Count the checks from here, as a player does who has just joined."""
        self._checks.clear()
        self.count = 0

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
        self._marks[tick] = self._measure(tick)

    def _measure(self, tick: int) -> tuple[dict[str, int] | None, int]:
        # A snapshot keeps, so it is summed only if it turns out to be final.
        with self._loop._sim.timed("state="):
            sums = None if self._state is None else digest(self._state())
        if sums is None and self._readable:
            self.save(tick)
        return sums, self._sum_random()

    def _sum_random(self) -> int:
        words = self._loop._sim.random.getstate()[
            1
        ]  # any draw changes the last, or else all the others
        return zlib.crc32(struct.pack(">4I", *words[1:4], words[-1]))

    def _check(self, tick: int, sums: dict[str, int] | None, random: int) -> Check:
        parts = _folded(self._sum_snapshot(tick) if sums is None else sums)
        packed = struct.pack(f">{len(parts) + 1}I", *parts.values(), random)
        return Check(tick, [*parts, "loop.random"], packed)

    def confirm(self, through: int) -> Iterator[Check]:
        """Yield the checks of the ticks that have become final, and let go of those ticks."""
        for tick in [tick for tick in self._marks if tick <= through]:
            check = self._check(tick, *self._marks[tick])
            del self._marks[tick]
            self._checks.append(check)
            self._checked, self.count = tick, self.count + 1
            yield check
        for tick in [tick for tick in self._snapshots if tick < through]:
            del self._snapshots[tick]

    def compare_now(self, tick: int, theirs: bytes, player: int | None, of: str) -> Desync | None:
        """Compare the world as it is with a player's sums, as far as they are of the same thing."""
        if not self.check_every:
            return None
        if of == self.compares:
            ours = self._check(tick, *self._measure(tick))
            self._snapshots.clear()
        else:
            ours, theirs = self._check(tick, {}, self._sum_random()), theirs[-4:]
        return None if ours.sums == theirs else Difference(0, ours, player).desync(theirs)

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

    def compare(self, players: list[tuple[int, Player]]) -> Difference | None:
        """Return the first difference among the checks that both we and a peer have made."""
        first = self.count - len(self._checks)
        found: Difference | None = None
        for index, player in players:
            while player.sums and player.compared < self.count:
                theirs, at = player.sums.popleft(), player.compared - first
                player.compared += 1
                if at >= 0 and theirs != (ours := self._checks[at]).short:
                    if found is None or ours.tick < found.ours.tick:
                        found = Difference(first + at, ours, index)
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
