"""`Session`, which is all that a game sees of the network."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from evenframe._base import checks
from evenframe._base.exact import NS, times_up
from evenframe._base.handles import Handle
from evenframe._base.mistakes import Strict
from evenframe._loop.loop import Loop
from evenframe._loop.port import Port
from evenframe.net._arguments import check_datagram, check_free, check_version
from evenframe.net._timeline import MOST_TICKS, State, Timeline
from evenframe.net._wire import MOST_PLAYERS, BadDatagram
from evenframe.net._world import World

_REPEAT_NS = 15_000_000  # a little under a frame at 60 fps


@dataclass(frozen=True, slots=True)
class SessionStats:
    """What `Session.stats` returns. The counts are totals."""

    rollbacks: int
    resimulated_ticks: int
    pace: float
    """The factor on the game's speed that keeps it in step, from 0.96 to 1.04."""
    bad_datagrams: int
    last_bad_datagram: str | None
    """Why the latest one was dropped."""


class Session(Handle, Strict):
    """Plays one loop in step with other machines. It does no I/O, and belongs to the loop's thread.

    Push local input with `loop.inputs.push` as ever. `tick.player_inputs` has each player's values.
    The guess for a late player is "nothing new", and a wrong one is repaired within one frame, by
    yielding ticks again with `tick.resimulating` set.

    >>> loops = [Loop(), Loop()]
    >>> sessions = [Session(loops[n], players=2, local=n, window=0) for n in (0, 1)]
    >>> loops[1].inputs.push("jump")
    True
    >>> for _ in range(10):
    ...     for me, other in ((0, 1), (1, 0)):
    ...         for tick in loops[me].advance(seconds=1 / 60).ticks():
    ...             if tick.inputs:
    ...                 print(me, tick.number, tick.player_inputs)
    ...         for player, datagram in sessions[me].outgoing():
    ...             sessions[player].receive(me, datagram)
    0 3 ((), ('jump',))
    1 3 ((), ('jump',))

    Args:
        loop: In any mode but `"variable"`, and with no job that lacks `deliver_in=`.
        players: How many machines play, from 2 to 8.
        local: Which of them this is, from 0.
        save: Returns a copy of the world. Lockstep needs none.
        load: Restores the world in place from such a copy. Tasks, timers, `deliver_in` jobs,
            crowds and `loop.random` go back by themselves.
        input_delay: Ticks by which local input is put off, up to 120. The default is too short to
            feel, and hides most of a nearby peer's delay.
        window: The most ticks that run on guesses, up to 120, and so the most that one frame
            repeats. The default covers an ocean at 60 Hz. 0 is lockstep.
        state: Returns what peers compare, as plain data or arrays. By default they compare what
            `save` returns, so pass it if that is a pickle, or holds anything local.
        check_every: Ticks between comparisons, or `None` for none. 1 names the very tick.
        version: The game's own. A peer with another is refused.
        timeout: Real seconds after which a peer is `silent`. The default outlasts a hitch.
    """

    def __init__(
        self,
        loop: Loop,
        *,
        players: int,
        local: int,
        save: Callable[[], Any] | None = None,
        load: Callable[[Any], object] | None = None,
        input_delay: int = 2,
        window: int = 8,
        state: Callable[[], object] | None = None,
        check_every: int | None = 1,
        version: str | None = None,
        timeout: float = 3.0,
    ) -> None:
        self._port = port = Port(loop)
        players = checks.whole("players", players, least=2, most=MOST_PLAYERS)
        local = checks.whole("local", local, most=players - 1, hint="players count from 0")
        delay = checks.whole("input_delay", input_delay, most=MOST_TICKS)
        window = checks.whole("window", window, most=MOST_TICKS)
        for name, fn in (("save", save), ("load", load), ("state", state)):
            checks.function(name, fn, optional=True)
        if window and (save is None or load is None):
            raise TypeError("rollback needs save= and load=: pass both, or window=0 for lockstep")
        hint = "use None for no checks"
        every = 0
        if check_every is not None:
            every = checks.whole("check_every", check_every, least=1, hint=hint)
        version = check_version(version)
        timeout_ns = times_up(NS, checks.positive("timeout", timeout))
        _check_portable(port)
        world = World(save, load, state, every, port, loop.tick_count)
        self._loop = loop
        self._timeline = Timeline(port, players, local, world, version, delay, window, timeout_ns)
        self._mesh = self._timeline.mesh
        self._bad = 0
        self._last_bad: str | None = None
        self._first_frame = self._port.frame_time()[0]
        self._sent = ((0, 0), 0, 0, 0)  # what there was to say, and the frame, its time, the clock
        port.set_source(self._timeline, undoable=True, encode=self._timeline.outbox.encode)

    # Datagrams

    def receive(self, player: int, datagram: bytes | bytearray | memoryview) -> None:
        """Take a datagram that came from a player. It acts before the next tick.

        One that is damaged, foreign or senseless is counted in `stats()` and dropped.
        """
        player = self._peer(player)
        raw = check_datagram(datagram)
        if self.state != "closed":
            try:
                self._mesh.receive(player, raw)
            except BadDatagram as error:
                self._bad, self._last_bad = self._bad + 1, f"from player {player}: {error}"

    def outgoing(self) -> list[tuple[int, bytes]]:
        """Return `(player, datagram)` pairs to send now. Call it in every frame, after the ticks.

        None is over 1,200 bytes. Whatever the frame rate, there is about one for each peer and
        tick, or 60 a second if that is more, unless a burst of input needs several.
        """
        if self.state == "closed":
            return []
        self._timeline.greet()
        news = (self._mesh.own.end, self._mesh.gone)
        frame, frame_ns = self._port.frame_time()
        clock_ns = self._loop.clock.now_ns()
        sent_news, sent_frame, sent_frame_ns, sent_clock_ns = self._sent
        timeless = frame == self._first_frame or (frame != sent_frame and frame_ns == sent_frame_ns)
        waited_ns = max(frame_ns - sent_frame_ns, clock_ns - sent_clock_ns)
        if news == sent_news and not timeless and waited_ns < _REPEAT_NS:
            return []
        self._sent = (news, frame, frame_ns, clock_ns)
        return self._mesh.outgoing()

    # Effects

    def on_confirm(self, fn: Callable[..., object], *args: Any) -> None:
        """Call `fn(*args)` once the running tick is confirmed, and never if it is rolled back.

        For what must be true: a score, the end of the match. It is late by the link's delay, and
        runs between ticks, so it may not change the simulation. After `close` it runs at once.
        """
        checks.function("fn", fn)
        if self.state == "closed":
            fn(*args)
        else:
            self._timeline.effects.hold(self._running_tick("on_confirm"), partial(fn, *args))

    def first_time(self, key: Hashable) -> bool:
        """Whether the running tick's event is new: `if session.first_time("shot"): bang.play()`.

        For what must be prompt. It is `False` if a tick that was rolled back had the same key, up
        to `window` ticks earlier or later. An event of a wrong guess cannot be taken back.
        """
        try:
            hash(key)
        except TypeError:
            raise TypeError(checks.complaint("key", key, "hashable", "use a tuple")) from None
        if self.state == "closed":
            return True
        return self._timeline.effects.first_time(self._running_tick("first_time"), key)

    # Ending

    def drop(self, player: int) -> None:
        """Play on without a player, for good. Every other peer follows, and agrees on the tick."""
        self._mesh.cut(1 << self._peer(player))

    def leave(self) -> None:
        """Begin no further tick, and end the run once those so far are confirmed everywhere.

        Keep the frames and datagrams going until then. The others play on. If they stop
        answering, the run ends after `timeout`, and `confirmed_tick` may be short of the last.
        """
        self._timeline.leave()

    def close(self) -> None:
        """Give the loop back at once, to run alone. Peers are not told: `leave` first."""
        if self.state != "closed":
            self._timeline.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Readings

    @property
    def state(self) -> State:
        """`"connecting"`, `"playing"`, `"leaving"`, `"left"`, `"failed"` or `"closed"`."""
        return self._timeline.state

    @property
    def confirmed_tick(self) -> int:
        """The latest tick that has run with everybody's true inputs, and so will not run again."""
        return self._timeline.roster.confirmed

    @property
    def waiting_for(self) -> tuple[int, ...]:
        """The players without whom the next tick cannot run."""
        needed = self._port.newest_tick + 1 - self._timeline.window
        return tuple(
            index
            for index, player in self._timeline.others
            if not player.ended and (player.terms is None or player.last < needed)
        )

    @property
    def silent(self) -> tuple[int, ...]:
        """The players not heard for `timeout` seconds. They may come back until dropped."""
        return self._timeline.silent()

    @property
    def departed(self) -> tuple[int, ...]:
        """The players who have left or were dropped before this tick. Ticks may act on it."""
        number, players = self._loop.tick_count, self._timeline.roster.players
        return tuple(n for n, player in enumerate(players) if player.ended and player.last < number)

    def stats(self) -> SessionStats:
        """Return how the session has gone."""
        line = self._timeline
        return SessionStats(
            line.rollbacks, line.resimulated, float(line.pace), self._bad, self._last_bad
        )

    def __repr__(self) -> str:
        return f"<Session of player {self._mesh.local}: {self.state}>"

    def _peer(self, player: object) -> int:
        index = checks.whole("player", player, most=len(self._mesh.peers))
        if index == self._mesh.local:
            raise ValueError(checks.complaint("player", player, "a peer", "that is the local one"))
        return index

    def _running_tick(self, call: str) -> int:
        if not self._port.in_tick:
            raise RuntimeError(
                f"{call}() is for a tick or a task: what happens between ticks is never repeated"
            )
        return self._loop.tick_count


def _check_portable(port: Port) -> None:
    """Refuse a loop that has anything which depends on this machine's speed."""
    check_free(port, "a session")
    if (work := port.machine_bound()) is not None:
        raise RuntimeError(
            f"{work} depends on this machine's speed, so peers would disagree: cancel it, and use "
            "a task or a job with deliver_in=, or loop.frame_jobs for work outside the simulation"
        )
