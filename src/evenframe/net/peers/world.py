"""The game's own state: saved before a guess, loaded after a wrong one, and sent to a newcomer.

The loop's tasks and jobs are not in a snapshot, since the undo journal puts them back. Where a
snapshot costs more than a tick, one serves several guesses, as in GGRS's sparse saving: a rollback
then goes back to that snapshot, and runs a few right ticks again too.
"""

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from evenframe._loop.loop import Loop
from evenframe.net._stream import LONGEST_SAVE
from evenframe.saving import _assets, _games
from evenframe.saving.kinds.registry import has_inexact_types

_MOST_SPACING = 8  # ticks between snapshots, which also delay `on_confirm`
_LEAST_TICK_NS = 250_000  # a snapshot that is quicker than this is never worth leaving out
_SAMPLES = 8  # of a cost. The least counts, so that a hiccup of the machine does not.


class World:
    """Holds the snapshots of unconfirmed ticks, of a `world=` or else from `save=`."""

    def __init__(
        self, loop: Loop, world: object, assets: Mapping[str, Any] | None,
        save: Callable[[], Any] | None, load: Callable[[Any], object] | None,
    ) -> None:  # fmt: skip
        self._loop, self._save, self._load = loop, save, load
        self.objects, self.assets = world, _assets.checked(assets)
        self.savable = world is not None
        """Whether it can be sent to another machine."""
        self.copies = save is not None
        """Whether its snapshots are the game's own copies."""
        if self.savable:
            self._save = lambda: _games.world_graph(loop, world, self.assets)
            self._load = lambda graph: graph.refill()
        self._snapshots: dict[int, Any] = {}  # by the tick at whose end each was taken, in order
        self._began_ns: int | None = None  # of a tick that has yet to be finished
        self._tick_ns: deque[int] = deque(maxlen=_SAMPLES)
        self._save_ns: deque[int] = deque(maxlen=_SAMPLES)

    # Ticks

    def begin_tick(self) -> None:
        """A tick is about to run."""
        self._began_ns = self._loop.clock.now_ns()

    def finish_tick(self) -> None:
        """Do what must follow each run of a tick, unless that has been done."""
        if self._began_ns is not None:
            self._tick_ns.append(self._loop.clock.now_ns() - self._began_ns)
            self.settle()
            self._began_ns = None

    def settle(self) -> None:
        """Refill the `exact=False` objects, so that they go on as they would after a rollback.

        Machines go back to different ticks, so all do this after every tick, and so does a replay.
        """
        if self.savable and has_inexact_types():
            hooks = self._loop._sim.hooks
            if self.save(self._loop.tick_count).settle() and hooks.decisions is not None:
                hooks.decisions.write("settled", True)

    # Snapshots

    def wants_snapshot(self, tick: int) -> bool:
        """Whether the latest is too old to serve for a guess after a tick."""
        tick_ns = max(min(self._tick_ns, default=0), _LEAST_TICK_NS)
        spacing = min(1 + min(self._save_ns, default=0) // tick_ns, _MOST_SPACING)
        return not self._snapshots or max(self._snapshots) <= tick - spacing

    def latest_snapshot(self, through: float) -> int:
        """Return the newest tick up to one that the world can go back to."""
        return max(tick for tick in self._snapshots if tick <= through)

    def save(self, tick: int) -> Any:
        """Keep the world as the latest tick has left it, and return that snapshot."""
        assert self._save is not None
        if tick not in self._snapshots:
            start_ns = self._loop.clock.now_ns()
            with self._loop._sim.timed("a snapshot"):
                self._snapshots[tick] = self._save()
            self._save_ns.append(self._loop.clock.now_ns() - start_ns)
        return self._snapshots[tick]

    def load(self, tick: int) -> None:
        """Put the world back to the end of a tick."""
        assert self._load is not None
        self._load(self._snapshots[tick])
        # One of the game's own copies goes too, since the world may now share its lists.
        end = tick if self.copies else tick + 1
        self._snapshots = {then: kept for then, kept in self._snapshots.items() if then < end}

    def confirm(self, through: int) -> None:
        """Let go of what only a rollback to an earlier tick would need."""
        self._snapshots = {then: kept for then, kept in self._snapshots.items() if then >= through}

    # Other machines

    def to_bytes(self) -> bytes:
        """Return the world and the simulation for another machine, or raise `ValueError`."""
        with self._loop._sim.timed("sending the game"), self._loop.inputs._set_aside():
            data = _games.Capture(self._loop, self.objects, self.assets).to_bytes()
        if len(data) > LONGEST_SAVE:
            raise ValueError(f"it takes {len(data)} bytes, and the limit is {LONGEST_SAVE}")
        return data

    def load_bytes(self, data: bytes, tick: int) -> None:
        """Take a stranger's game of a certain tick in place of this one, or raise `ValueError`."""
        with self._loop._sim.timed("loading the game"), self._loop.inputs._set_aside():
            _games.load_bytes(self._loop, data, self.assets, into=self.objects, tick=tick)
        self._snapshots.clear()
        self._loop._runner.drop_owed_time()
