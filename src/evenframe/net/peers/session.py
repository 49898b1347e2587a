"""`Session`, which is all that a game sees of the network."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any, Literal

from evenframe import _checks as checks
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Go, Hold, Rewind
from evenframe.net._endpoint import Endpoint, EndpointTicks
from evenframe.net._wire import BadDatagram
from evenframe.net.peers.checksums import Checksums
from evenframe.net.peers.effects import Effects
from evenframe.net.peers.follower import Follower
from evenframe.net.peers.messages import MOST_PLAYERS, Offer, PeerReport, unpack
from evenframe.net.peers.outbox import Outbox
from evenframe.net.peers.shared import MOST_TICKS, SessionParts, State
from evenframe.net.peers.timeline import Timeline
from evenframe.net.peers.world import World
from evenframe.saving._games import check_world
from evenframe.saving.resume import checkpoints

_MOST_SPECTATORS = 32
_WORLD_CHECK_EVERY = 15
_REPEAT_NS = 15_000_000  # a little under a frame at 60 fps


@dataclass(frozen=True)
class SessionStats:
    """What `Session.stats` returns. The counts are totals."""

    rollbacks: int
    resimulated_ticks: int
    pace: float
    """The factor on the game's speed that keeps it in step, from 0.96 to 1.04."""
    bad_datagrams: int
    last_bad_datagram: str | None
    """Why the latest one was dropped."""
    ping: tuple[float | None, ...] = ()
    """Seconds there and back for each player, with the frames at both ends. 0 for the local one,
    and `None` for one that has not answered or has gone."""


class Session(Endpoint):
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
    1 3 ((), ('jump',))
    0 3 ((), ('jump',))

    Args:
        loop: In any mode but `"variable"`, and with no job that lacks `deliver_in=`.
        players: How many machines play, from 1 to 8.
        local: Which of them this is, from 0, or `None` for a spectator.
        world: The game's state, as ordinary objects. The session rolls it back as
            `saving.snapshot` does, and sends it to those who join late or again.
        assets: What the world refers to and every machine has, as for `saving.save`.
        spectators: How many may watch through this player, up to 32. In `receive` and `outgoing`
            they have the numbers after the players'. Without `world`, a spectator must come within
            36,000 ticks and 8 MiB of inputs, and runs the match from its start.
        save: In place of `world`: returns a copy of the world. Lockstep needs neither.
        load: Restores the world in place from such a copy. Tasks, timers, `deliver_in` jobs,
            crowds and `loop.random` go back by themselves.
        input_delay: Ticks by which local input is put off, up to 120. The default is too short to
            feel, and hides most of a nearby peer's delay.
        window: The most ticks that run on guesses, up to 120. The default covers an ocean at
            60 Hz. 0 is lockstep.
        state: Returns what peers compare, as plain data or arrays. By default they compare the
            `world`, or what `save` returns, so pass it if that holds anything local or a pickle.
        check_every: Ticks between comparisons, or `None` for none. 1 names the very tick. The
            default is 15 if the whole `world` is compared, which is slow, and otherwise 1.
        version: The game's own. A peer with another is refused.
        timeout: Real seconds after which a peer is `silent`. The default outlasts a hitch.
    """

    __slots__ = ("_bad", "_first_frame", "_last_bad", "_role", "_sent", "_shared")

    def __init__(
        self,
        loop: Loop,
        *,
        players: int,
        local: int | None,
        save: Callable[[], Any] | None = None,
        load: Callable[[Any], object] | None = None,
        input_delay: int = 2,
        window: int = 8,
        state: Callable[[], object] | None = None,
        check_every: int | Literal["auto"] | None = "auto",
        version: str | None = None,
        timeout: float = 3.0,
        world: object = None,
        assets: Mapping[str, Any] | None = None,
        spectators: int = 0,
    ) -> None:
        players = checks.whole("players", players, least=1, most=MOST_PLAYERS)
        if local is not None:
            local = checks.whole("local", local, most=players - 1, hint="players count from 0")
        spectators = checks.whole("spectators", spectators, most=_MOST_SPECTATORS)
        delay = checks.whole("input_delay", input_delay, most=MOST_TICKS)
        window = checks.whole("window", window, most=MOST_TICKS)
        for name, fn in (("save", save), ("load", load), ("state", state)):
            checks.function(name, fn, optional=True)
        check_world(world)
        if world is not None and (save is not None or load is not None):
            raise TypeError("world= takes the place of save= and load=: pass only one of the two")
        if world is None and assets is not None:
            raise TypeError(checks.complaint("assets", assets, "left out without world="))
        if window and local is not None and world is None and (save is None or load is None):
            raise TypeError(
                "rollback needs save= and load=, or world=: pass those, or window=0 for lockstep"
            )
        hint = "use None for no checks"
        every = 0
        if check_every == "auto":
            every = _WORLD_CHECK_EVERY if world is not None and state is None else 1
        elif check_every is not None:
            every = checks.whole("check_every", check_every, least=1, hint=hint)
        others = [n for n in range(players + spectators * (local is not None)) if n != local]
        super().__init__(loop, others, version, timeout)
        if (work := loop._sim.jobs.machine_bound()) is not None:
            raise RuntimeError(
                f"{work} depends on this machine's speed, so peers would disagree: cancel it, and "
                "use a task or a job with deliver_in=, or loop.frame_jobs outside the simulation"
            )
        kept, outbox = World(loop, world, assets, save, load), Outbox(loop, self._decoder)
        self._shared = shared = SessionParts(
            loop, players, local, spectators, self._version, delay, window, self._links, kept,
            Checksums(loop, kept, state, every), self._decoder, outbox, Effects(window),
        )  # fmt: skip
        # One who joins a match begins as a player, is told to follow it, and then plays.
        self._role = Follower(shared) if local is None else Timeline(shared, local)
        self._bad = 0
        self._last_bad: str | None = None
        self._first_frame = loop._runner.frame_time()[0]
        # What there was to say, and the frame, its time, the clock
        self._sent: tuple[object, int, int, int] = (None, 0, 0, 0)
        loop._sim.set_source(EndpointTicks(self), freezer=checkpoints, encode=outbox.copy)
        loop._runner.begin_set_up()

    @property
    def input_delay(self) -> int:
        """Ticks by which local input is put off. Each machine has its own, and may change it."""
        return self._shared.delay

    @input_delay.setter
    def input_delay(self, ticks: int) -> None:
        self._shared.delay = checks.whole("input_delay", ticks, most=MOST_TICKS)

    # Datagrams

    def receive(self, player: int, datagram: bytes | bytearray | memoryview) -> None:
        """Take a datagram that came from a player or a spectator. It acts before the next tick.

        One that is damaged, foreign or senseless is counted in `stats()` and dropped.
        """
        player = self._peer(player)
        link, take = self._links[player], partial(self._take, player)
        if self.state != "closed" and not link.receive(datagram, take):
            self._bad, self._last_bad = self._bad + 1, f"from player {player}: {link.last_bad}"

    def outgoing(self) -> list[tuple[int, bytes]]:
        """Return `(player, datagram)` pairs to send now. Call it in every frame, after the ticks.

        None is over 1,200 bytes. Whatever the frame rate, there is about one for each peer and
        tick, or 60 a second if that is more, unless a burst of input needs several.
        """
        if self.state == "closed":
            return []
        news = self._role.news
        frame, frame_ns = self._loop._runner.frame_time()
        clock_ns = self._loop.clock.now_ns()
        sent_news, sent_frame, sent_frame_ns, sent_clock_ns = self._sent
        timeless = frame == self._first_frame or (frame != sent_frame and frame_ns == sent_frame_ns)
        waited_ns = max(frame_ns - sent_frame_ns, clock_ns - sent_clock_ns)
        if news == sent_news and not timeless and waited_ns < _REPEAT_NS:
            return []
        self._sent = (news, frame, frame_ns, clock_ns)
        self._links.pass_time()
        return self._links.send(self._role.say())

    # Effects

    def on_confirm(self, fn: Callable[..., object], *args: Any) -> None:
        """Call `fn(*args)` once the running tick is confirmed, and never if it is rolled back.

        For what must be true: a score, a medal. It is late by the link's delay, and
        runs between ticks, so it may not change the simulation. After `close` it runs at once.
        """
        checks.function("fn", fn)
        if self.state == "closed":
            fn(*args)
        else:
            self._shared.effects.hold(self._running_tick("on_confirm"), partial(fn, *args))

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
        return self._shared.effects.first_time(self._running_tick("first_time"), key)

    # Ending

    def drop(self, player: int) -> None:
        """Play on without a player. Every other peer follows, and agrees on the tick."""
        if (index := self._peer(player)) < self._shared.players:
            self._role.drop(index)

    def end(self) -> None:
        """End the match with the running tick. Call it in a tick, as every machine then does.

        No later tick runs. If this one was a wrong guess, the match goes on. Once it is confirmed
        and everybody has what they need, the run ends, and `state` is `"ended"`.
        """
        if self.state == "closed":
            self._loop.stop()
        else:
            self._shared.last_tick = self._running_tick("end")

    def leave(self) -> None:
        """Begin no further tick, and end the run once those so far are confirmed everywhere.

        Keep the frames and datagrams going until then. The others play on. If they stop
        answering, the run ends after `timeout`, and `confirmed_tick` may be short of the last.
        """
        self._role.leave()

    def close(self) -> None:
        """Give the loop back at once, to run alone. Peers are not told: `leave` first."""
        if self.state != "closed":
            shared, role = self._shared, self._role
            shared.state = "closed"
            super().close()
            shared.effects.rewind(role.confirmed)
            unused: list[bytes] = []
            try:
                unused = role.close()
            finally:
                shared.outbox.close(unused)
                self._loop._runner.begin_set_up()

    # Readings

    @property
    def state(self) -> State:
        """`"connecting"`, `"playing"`, `"leaving"`, then `"left"` or `"ended"`.

        Or else `"failed"` or `"closed"`.
        """
        return self._shared.state

    @property
    def confirmed_tick(self) -> int:
        """The latest tick that has run with everybody's true inputs, and so will not run again."""
        return self._role.confirmed

    @property
    def waiting_for(self) -> tuple[int, ...]:
        """The players without whom the next tick cannot run."""
        return self._role.waiting_for()

    @property
    def silent(self) -> tuple[int, ...]:
        """The players not heard for `timeout` seconds. They may come back until dropped."""
        return self._role.silent()

    @property
    def departed(self) -> tuple[int, ...]:
        """The players who have left or were dropped before this tick. Ticks may act on it."""
        return self._role.departed

    def stats(self) -> SessionStats:
        """Return how the session has gone."""
        shared, role = self._shared, self._role
        ping = tuple(map(role.pings().get, range(shared.players)))
        return SessionStats(
            shared.rollbacks, shared.resimulated, float(role.pace), self._bad, self._last_bad, ping
        )

    def __repr__(self) -> str:
        local = self._shared.local
        return f"<Session of {'a spectator' if local is None else f'player {local}'}: {self.state}>"

    def _peer(self, player: object) -> int:
        shared = self._shared
        hint = "to let others watch, pass spectators=" if shared.local is not None else ""
        index = checks.whole(
            "player", player, most=max([shared.players - 1, *self._links]), hint=hint
        )
        if index == shared.local:
            raise ValueError(checks.complaint("player", player, "a peer", "that is the local one"))
        return index

    def _running_tick(self, call: str) -> int:
        if not self._loop._sim.in_tick:
            raise RuntimeError(
                f"{call}() is for a tick or a task: what happens between ticks is never repeated"
            )
        return self._loop.tick_count

    def _pace(self) -> Fraction:
        return self._role.pace

    def _stop_when_final(self) -> bool:
        return isinstance(self._role, Timeline) and self._role.stop_when_final()

    def _ask(self, due: bool) -> Go | Hold | Rewind:
        role, local = self._role, self._shared.local
        answer = role.ask(due)
        if isinstance(role, Follower) and role.lineup is not None and local is not None:
            self._role = timeline = Timeline(self._shared, local)
            timeline.enter(role.lineup)
            return answer if answer is Hold.END else timeline.ask(due)
        return answer

    def _take(self, sender: int, serial: int, data: bytes) -> None:
        shared, role, message = self._shared, self._role, unpack(data)
        if isinstance(message, PeerReport) and message.sender != sender:
            raise BadDatagram(f"it says that it is from player {message.sender}")
        if isinstance(role, Follower):
            greets = isinstance(message, PeerReport) and not message.lineup
            if greets and shared.local is not None and role.is_stranded():
                self._links.start_anew()
                shared.state, self._role = "connecting", Timeline(shared, shared.local)
            elif isinstance(message, Offer):  # players also report to a joiner a little too soon
                role.receive(sender, message)
        elif shared.state != "connecting" or not isinstance(message, Offer):
            role.receive(sender, serial, message)
        elif shared.world.savable:
            self._role = Follower(shared)
        else:
            role.mesh.refusal = f"player {sender} has begun the match: to join it, pass world="
