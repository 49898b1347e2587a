"""`Server`, which gives each client's inputs to the tick that they were meant for."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from evenframe import _checks as checks
from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop, checked_loop
from evenframe._state.handles import Handle
from evenframe._state.hooks import Go, Hold
from evenframe._time.exact import NS, times_up
from evenframe.net import _star
from evenframe.net._arguments import check_datagram, check_free, check_version
from evenframe.net._wire import BadDatagram, OtherVersion, check_inputs, new_token

_MOST_CLIENTS = 63
_MOST_AHEAD = 240  # ticks for which an input may wait


@dataclass(frozen=True)
class ServerStats:
    """What `Server.stats` returns for one client. The counts are totals."""

    inputs: int
    """Values that have reached a tick."""
    late_inputs: int
    """Those that came after the tick that they were meant for, and went to the next one."""
    bad_datagrams: int
    last_bad_datagram: str | None
    """Why the latest one was dropped."""


class _Connection:
    """What is known of one client since it greeted the server."""

    def __init__(self, token: int) -> None:
        self.token, self.own_token = token, new_token()
        self.met = False  # it has echoed our token, so its address is real
        self.heard = self.sent = self.received = self.late_ticks = self.margin = 0
        self.newest_tick: int | None = None
        self.waiting: deque[tuple[int, bytes]] = deque()
        self.snapshot: tuple[int, bytes] | None = None


class _Place:
    """One client's number, which outlasts its connections."""

    def __init__(self) -> None:
        self.connection: _Connection | None = None
        self.greeting: _Connection | None = None  # which takes over once it has answered
        self.greeted = False  # and not yet answered
        self.heard_ns = 0
        self.inputs = self.late_inputs = self.bad = 0
        self.last_bad: str | None = None


class Server(Handle):
    """Runs the one true game, and never waits for a client. It does no I/O.

    `tick.player_inputs[n]` has the values of client `n`, counted from 1, and item 0 has those of
    the server's own `loop.inputs`. `tick.departed` has the clients that are not connected. The loop
    can be recorded and saved as any other.

    Args:
        loop: In any mode but `"variable"`.
        clients: How many may be connected at once, up to 63.
        version: The game's own. A client with another gets an error.
        timeout: Real seconds after which a silent client has departed. It may come back.
    """

    __slots__ = (
        "__weakref__", "_decoder", "_loop", "_open", "_places", "_runner", "_sent", "_sim",
        "_timeout_ns", "_version",
    )  # fmt: skip

    def __init__(
        self, loop: Loop, *, clients: int, version: str | None = None, timeout: float = 3.0
    ) -> None:
        self._loop = checked_loop(loop)
        self._sim, self._runner = loop._sim, loop._runner
        count = checks.whole("clients", clients, least=1, most=_MOST_CLIENTS)
        self._version = check_version(version)
        self._timeout_ns = times_up(NS, checks.positive("timeout", timeout))
        check_free(self._loop, "a server")
        self._places = {client: _Place() for client in range(1, count + 1)}
        self._decoder = Decoder()
        self._sent = (-1, 0)  # the tick and the time of the last datagrams
        self._open = True
        self._sim.set_source(_Source(self))

    def receive(self, client: int, datagram: bytes | bytearray | memoryview) -> None:
        """Take a datagram that came from a client. Call it before the frame's ticks.

        One that is damaged, foreign or senseless is counted in `stats(client)` and dropped.
        """
        place, raw = self._place(client), check_datagram(datagram)
        try:
            if self._open:
                self._take(place, _star.unpack_up(raw))
        except BadDatagram as error:
            place.bad, place.last_bad = place.bad + 1, str(error)
            if isinstance(error, OtherVersion):  # any answer tells it so
                place.greeting, place.greeted = place.greeting or _Connection(0), True

    def send(self, client: int, snapshot: object) -> None:
        """Have a client told how the world is after this tick. It is not repeated if it is lost.

        It may be whatever an input may, up to 1,000 bytes, and replaces one that has not gone yet.
        """
        connection = self._place(client).connection
        data = _star.encode(self._decoder, "the snapshot", snapshot)
        if connection is not None:
            connection.snapshot = (self._loop.tick_count, data)

    def outgoing(self) -> list[tuple[int, bytes]]:
        """Return `(client, datagram)` pairs to send now. Call it after each frame's ticks."""
        tick, now_ns = self._loop.tick_count, self._runner.frame_time()[1]
        due = tick != self._sent[0] or now_ns - self._sent[1] >= _star.QUIET_NS
        if due:
            self._sent = (tick, now_ns)
        pairs = []
        for client, place in self._places.items() if self._open else ():
            if place.greeted and place.greeting is not None:
                place.greeted = False
                pairs.append((client, self._datagram(place.greeting)))
            connection = place.connection
            if connection and self._is_here(place) and (due or connection.snapshot):
                pairs.append((client, self._datagram(connection)))
        return pairs

    def stats(self, client: int) -> ServerStats:
        """Return how one client's inputs have fared."""
        place = self._place(client)
        return ServerStats(place.inputs, place.late_inputs, place.bad, place.last_bad)

    def close(self) -> None:
        """Give the loop back, to run alone. Clients notice by their `timeout`."""
        if self._open:
            self._open = False
            self._sim.set_source(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _place(self, client: object) -> _Place:
        most, hint = len(self._places), "clients count from 1"
        return self._places[checks.whole("client", client, least=1, most=most, hint=hint)]

    def _is_here(self, place: _Place) -> bool:
        quiet_ns = self._runner.frame_time()[1] - place.heard_ns
        return place.connection is not None and quiet_ns < self._timeout_ns

    def _take(self, place: _Place, up: _star.Up) -> None:
        marks = up.token, up.echo
        if place.greeting and marks == (place.greeting.token, place.greeting.own_token):
            place.connection, place.greeting = place.greeting, None
            place.connection.met = True
        connection = place.connection
        if connection is None or marks != (connection.token, connection.own_token):
            if connection is None or up.token != connection.token:  # or else a late greeting
                if place.greeting is None or place.greeting.token != up.token:
                    place.greeting = _Connection(up.token)
                place.greeting.heard, place.greeted = up.serial, True
            return
        if up.first > connection.received:
            raise BadDatagram("it skips inputs")
        room = _star.MOST_WAITING - len(connection.waiting)
        fresh = up.inputs[connection.received - up.first :][:room]
        check_inputs(self._decoder, (data for _, data in fresh))
        coming = self._loop.tick_count + 1
        # After a pause or a load here, the client jumps back. What it had meant for later ticks
        # must not hold up all that follows.
        latest = min(up.tick, coming + _MOST_AHEAD)
        if (
            up.serial > connection.heard
            and connection.waiting
            and connection.waiting[-1][0] > latest
        ):
            connection.waiting = deque((min(tick, latest), v) for tick, v in connection.waiting)
        connection.waiting += [(min(tick, latest), data) for tick, data in fresh]
        connection.received += len(fresh)
        place.heard_ns = self._runner.frame_time()[1]
        if up.serial > connection.heard:
            if connection.newest_tick is not None:
                connection.late_ticks += max(0, min(up.tick, coming - 1) - connection.newest_tick)
            connection.heard, connection.newest_tick = up.serial, up.tick
            connection.margin = up.tick - coming

    def _datagram(self, to: _Connection) -> bytes:
        terms = None if to.met else _star.terms(self._loop, self._version)
        snapshot, to.snapshot, to.sent = to.snapshot, None, to.sent + 1
        down = _star.Down(
            to.own_token, to.token, to.sent, self._loop.tick_count, terms,
            to.heard, to.margin, to.late_ticks, to.received, snapshot,
        )  # fmt: skip
        return _star.pack(down)

    def _go(self, number: int) -> Go:
        players = [self._loop.inputs._take()]
        for place in self._places.values():
            values: list[Any] = []
            waiting = place.connection.waiting if place.connection else deque()
            while waiting and waiting[0][0] <= number:
                tick, data = waiting.popleft()
                values.append(self._decoder.decode(data))
                place.late_inputs += tick < number
            place.inputs += len(values)
            players.append(tuple(values))
        gone = [client for client, place in self._places.items() if not self._is_here(place)]
        return Go(tuple(players), tuple(gone))


class _Source:
    """The loop's tick source, which is kept off the server's public face."""

    pace = Fraction(1)

    def __init__(self, server: Server) -> None:
        self.owner = server  # which a saved world may refer to

    def ask(self, number: int, due: bool) -> Go | Hold:
        return self.owner._go(number) if due else Hold.WAIT
