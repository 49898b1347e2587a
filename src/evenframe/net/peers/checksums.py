"""Finding out that two machines have come apart, by checksums of their confirmed ticks."""

import re
import struct
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from evenframe._codec.digest import digest
from evenframe._loop.loop import Loop
from evenframe.net.peers.messages import Compared
from evenframe.net.peers.players import MOST_AHEAD, Player
from evenframe.net.peers.world import World
from evenframe.replay._checksums import RANDOM, random_sum
from evenframe.replay._errors import Desync
from evenframe.saving.compare import Contents, Sums, looped_set

_PICKLE = re.compile(rb"\x80[\x02-\x05].+\.", re.DOTALL)
_ADVICE = (
    "All must start from the same world, and let it depend only on ticks and loop.random. If it "
    "holds something local, such as a camera, pass state="
)


class TickSums(NamedTuple):
    """The checksums of the game after a tick: four bytes for each part."""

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
    ours: TickSums
    player: int


class Checksums:
    """Notes the game after some ticks, and sums and compares those notes once they are final."""

    def __init__(
        self, loop: Loop, world: World, state: Callable[[], object] | None, every: int
    ) -> None:
        self._loop, self._world, self._state, self.every = loop, world, state, every
        self.compares: Compared = "save" if world.copies else "nothing"
        """What is summed, beside `loop.random`."""
        if state is not None or world.savable:
            self.compares = "world" if state is None else "state"
        self._is_readable = True  # what `save` returns, until it turns out not to be
        self._notes: dict[int, tuple[Any, int]] = {}  # by tick
        self._checked = -1
        self._made: deque[TickSums] = deque(maxlen=MOST_AHEAD)
        self.count = 0
        """Checks so far. All peers make the same ones, so their order names them."""

    def begin_anew(self, after: int) -> None:
        """Count the checks from those after a tick, as a player does who has just joined."""
        self._made.clear()
        self._checked, self.count = after, 0

    def note(self, tick: int, *, always: bool = False) -> None:
        """Note the game at the end of a tick, if that tick is one to check."""
        due = self.every and (always or tick % self.every == 0)
        if due and tick > self._checked and tick not in self._notes:
            self._notes[tick] = self._look(tick), random_sum(self._loop)

    def rewind(self, to: int) -> None:
        """The world has gone back to a tick, and may share the lists of what was noted there."""
        self._notes = {tick: note for tick, note in self._notes.items() if tick < to}

    def confirm(self, through: int) -> Iterator[TickSums]:
        """Yield the checksums of the ticks that have become final."""
        for tick in [tick for tick in self._notes if tick <= through]:
            self._made.append(self._sum(tick, *self._notes.pop(tick)))
            self._checked, self.count = tick, self.count + 1
            yield self._made[-1]

    def compare(self, players: list[tuple[int, Player]]) -> Difference | None:
        """Return the first difference among the checks that both we and a peer have made."""
        first, found = self.count - len(self._made), []
        for index, player in players:
            while player.sums and player.compared < self.count:
                theirs, number = player.sums.popleft(), player.compared
                player.compared += 1
                if number >= first and theirs != self._made[number - first].short:
                    found.append(Difference(number, self._made[number - first], index))
        for _ in range(first, min((player.compared for _, player in players), default=self.count)):
            self._made.popleft()
        return min(found, default=None)

    def compare_now(self, theirs: bytes, player: int | None, compares: str) -> Desync | None:
        """Compare the game as it is with a player's sums, as far as they are of the same thing."""
        tick = self._loop.tick_count
        if not self.every:
            return None
        is_alike = compares == self.compares
        ours = self._sum(tick, self._look(tick) if is_alike else None, random_sum(self._loop))
        theirs = theirs if is_alike else theirs[-4:]
        return None if ours.sums == theirs else self.desync(ours, theirs, player)

    def desync(self, ours: TickSums, theirs: bytes | None, player: int | None) -> Desync:
        """Return the error for a difference. Without the player's sums, it can name no part."""
        part = "state" if theirs in (None, ours.sums) else "the number of parts"
        if theirs is not None and theirs != ours.sums and len(theirs) == len(ours.sums):
            byte = next(at for at, value in enumerate(theirs) if value != ours.sums[at])
            part = ours.parts[byte // 4]
        cause = looped_set(self._contents()) if self._world.savable else None
        advice = _ADVICE if cause is None else f"A likely cause: {cause}, in no fixed order"
        if self._world.copies:
            advice += ". save must copy all that a tick changes, and load must restore it"
        return Desync(ours.tick, part, f"player {player} has another state. {advice}")

    def _contents(self) -> Contents:
        return Contents(self._world.objects, self._world.assets.values())

    def _look(self, tick: int) -> Any:
        """Return something that stays as it is. Summing it can wait, since it may be undone."""
        with self._loop._sim.timed("state="):
            if self._state is not None:
                return digest(self._state())
            if self.compares == "world":
                return self._contents()
        return self._world.save(tick) if self.compares == "save" and self._is_readable else None

    def _sum(self, tick: int, seen: Any, random: int) -> TickSums:
        if seen is None or not self._is_readable:
            parts = {}
        elif self.compares == "world":
            with self._loop._sim.timed("state="):
                parts = Sums(seen).finish().parts
        else:
            parts = dict(sorted((seen if self._state else self._sum_copy(seen)).items()))
        # Only the sums travel, so each one covers its part's name too.
        parts = {name: zlib.crc32(name.encode(), value) for name, value in parts.items()}
        parts[RANDOM] = random
        return TickSums(tick, [*parts], struct.pack(f">{len(parts)}I", *parts.values()))

    def _sum_copy(self, snapshot: Any) -> dict[str, int]:
        try:
            # Only the first is looked at, since other bytes may come to resemble one.
            if not self.count and _holds_pickle(snapshot):
                raise TypeError("there is a pickle, and those of equal worlds may differ")
            return digest(snapshot)
        except (TypeError, ValueError) as error:
            self._is_readable = False
            warnings.warn(
                f"a desync will go unnoticed, since in what save() returns, {error}. Pass "
                "state= to the Session, or check_every=None",
                stacklevel=1,
            )
            return {}


def _holds_pickle(snapshot: Any) -> bool:
    """Whether a snapshot or one of its parts is a pickle."""
    if isinstance(snapshot, dict):
        snapshot = list(snapshot.values())
    parts = snapshot if isinstance(snapshot, (list, tuple)) else [snapshot]
    return any(isinstance(part, bytes) and _PICKLE.fullmatch(part) for part in parts)
