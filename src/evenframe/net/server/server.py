"""`Server`, which gives each client's inputs to the tick that they were meant for."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from functools import partial
from typing import Any

from evenframe import _checks as checks
from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Go, Hold
from evenframe.net._endpoint import Endpoint, EndpointTicks
from evenframe.net._link import Link, new_token
from evenframe.net._stream import Stream, Tag, Transfer
from evenframe.net._wire import BadDatagram, decode, read, write
from evenframe.net.server import messages
from evenframe.net.server.messages import Down, Piece, Up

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
    """What is known of one process of a client."""

    def __init__(self, link: Link, before: _Connection | None) -> None:
        self.token = link.token
        link.own_token = new_token()  # so that a client which was under another number starts anew
        self.replaces = before is not None  # and no tick has seen the other one leave
        self.inputs: int = before.inputs if before else 0
        self.late_inputs: int = before.late_inputs if before else 0
        self.serial = self.received = self.late_ticks = 0
        self.newest_tick: int | None = None  # that it has run for
        self.margin: int | None = None
        self.waiting: deque[tuple[int, Any]] = deque()  # inputs, with their ticks
        self.snapshot: tuple[int, bytes] | None = None
        self.large = Transfer(Stream(), link)

    def hear(self, serial: int, up: Up, coming: int, decoder: Decoder) -> None:
        """Take a message before the tick that is `coming`, or raise `BadDatagram`."""
        if up.first > self.received:
            raise BadDatagram("it skips inputs")
        if up.have > self.large.stream.end:
            raise BadDatagram("it acknowledges what was never sent")
        self.large.acknowledge(up.have)
        if up.tick is None:
            return
        # After a pause or a load here, the client jumps back. What it had meant for later ticks
        # must not hold up all that follows.
        latest = min(up.tick, coming + _MOST_AHEAD)
        room = messages.MOST_WAITING - len(self.waiting)
        fresh = up.inputs[self.received - up.first :][:room]
        self.waiting += [(min(tick, latest), decode(decoder, data)) for tick, data in fresh]
        self.received += len(fresh)
        if serial > self.serial:
            self.waiting = deque((min(tick, latest), value) for tick, value in self.waiting)
            if self.newest_tick is not None:
                self.late_ticks += max(0, min(up.tick, coming - 1) - self.newest_tick)
            self.serial, self.newest_tick, self.margin = serial, up.tick, up.tick - coming

    def take_inputs(self, number: int) -> tuple[Any, ...]:
        """Return the values for a tick."""
        values = []
        while self.waiting and self.waiting[0][0] <= number:
            tick, value = self.waiting.popleft()
            values.append(value)
            self.late_inputs += tick < number
        self.inputs += len(values)
        return tuple(values)

    def say(self, tick: int, terms: str) -> list[bytes]:
        """Return a report on the client's inputs, and as much of its snapshots as may go."""
        small, stream = None, self.large.stream
        stream.trim(self.large.have)
        if self.snapshot is not None and len(self.snapshot[1]) <= messages.MOST_VALUE_BYTES:
            small, self.snapshot = self.snapshot, None
        elif self.snapshot is not None and self.large.sent == stream.end:  # the last has gone out
            stream.append(Tag.SNAPSHOT, self.snapshot[0].to_bytes(8) + self.snapshot[1])
            self.snapshot = None
        news = terms if self.newest_tick is None else None
        down = Down(tick, news, self.margin, self.late_ticks, self.received, small)
        return [write(down), *(write(Piece(*piece)) for piece in self.large.pieces())]


class Server(Endpoint):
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

    __slots__ = ("_connections", "_sent")

    def __init__(
        self, loop: Loop, *, clients: int, version: str | None = None, timeout: float = 3.0
    ) -> None:
        count = checks.whole("clients", clients, least=1, most=_MOST_CLIENTS)
        super().__init__(loop, range(1, count + 1), version, timeout)
        self._connections: dict[int, _Connection] = {}
        self._sent = (-1, 0)  # the tick and the time of the last reports
        loop._sim.set_source(EndpointTicks(self))

    def receive(self, client: int, datagram: bytes | bytearray | memoryview) -> None:
        """Take a datagram that came from a client. Call it before the frame's ticks.

        One that is damaged, foreign or senseless is counted in `stats(client)` and dropped.
        """
        client = self._checked(client)
        self._links[client].receive(datagram, partial(self._take, client))

    def send(self, client: int, snapshot: object) -> None:
        """Have a client told how the world is after this tick.

        It may be any value that can be recorded, up to 64 KiB, and replaces one that has not gone
        yet. Up to 1,000 bytes it is sent once. A larger one goes in pieces, as fast as the link
        allows, and lost pieces are repeated.
        """
        connection = self._connection(self._checked(client))
        data = self._decoder.encode(snapshot, name="snapshot")
        self._decoder.decode(data)  # so that the error is here, and not at the client
        if connection is not None:
            connection.snapshot = (self._loop.tick_count, data)

    def outgoing(self) -> list[tuple[int, bytes]]:
        """Return `(client, datagram)` pairs to send now. Call it after each frame's ticks."""
        if not self._open:
            return []
        links, tick = self._links, self._loop.tick_count
        links.pass_time()
        due = tick != self._sent[0] or links.now_ns - self._sent[1] >= messages.QUIET_NS
        if due:
            self._sent = (tick, links.now_ns)
        terms, said = messages.terms(self._loop, self._version), {}
        for client in self._connections:
            connection = self._connection(client)
            if connection is not None and (due or connection.snapshot):
                said[client] = connection.say(tick, terms)
        return links.send(said)

    def stats(self, client: int) -> ServerStats:
        """Return how one client's inputs have fared."""
        link, connection = self._links[self._checked(client)], self._connections.get(client)
        inputs = (connection.inputs, connection.late_inputs) if connection else (0, 0)
        return ServerStats(*inputs, link.bad, link.last_bad)

    def _checked(self, client: object) -> int:
        most, hint = len(self._links), "clients count from 1"
        return checks.whole("client", client, least=1, most=most, hint=hint)

    def _connection(self, client: int) -> _Connection | None:
        """Return a client's connection, unless its process is silent or has been replaced."""
        connection = self._connections.get(client)
        is_current = connection is not None and connection.token == self._links[client].token
        return connection if is_current and not self._links.is_silent(client) else None

    def _take(self, client: int, serial: int, message: bytes) -> None:
        up, link, known = read(message, Up), self._links[client], self._connections.get(client)
        if known is None or known.token != link.token:
            known = self._connections[client] = _Connection(link, known)
        known.hear(serial, up, self._loop.tick_count + 1, self._decoder)

    def _ask(self, due: bool) -> Go | Hold:
        if not due:
            return Hold.WAIT
        players, gone = [self._loop.inputs._take()], []
        for client in self._links:
            connection = self._connection(client)
            # A client that never begins, as one of another version, is not in the game.
            if connection is None or connection.newest_tick is None or connection.replaces:
                players.append(())
                gone.append(client)
            else:
                players.append(connection.take_inputs(self._loop.tick_count + 1))
            if connection is not None:
                connection.replaces = False
        return Go(tuple(players), tuple(gone))
