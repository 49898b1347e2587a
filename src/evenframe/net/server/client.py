"""`Client`, which keeps a loop just far enough ahead of a server's."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, takewhile
from typing import Any

from evenframe import _checks as checks
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Go, Hold
from evenframe.net._endpoint import Endpoint, EndpointTicks
from evenframe.net._link import SessionError
from evenframe.net._stream import Records, Stream
from evenframe.net._wire import BadDatagram, decode, read, write
from evenframe.net.server import messages
from evenframe.net.server.headway import Headway
from evenframe.net.server.messages import MOST_VALUE_BYTES, Down, Piece, Up

_FRAMING = 14  # the most bytes that an input's tick and its brackets take
_MOST_KEPT = 1024  # ticks of inputs, and snapshots that nobody has taken
_UNRECORDABLE = (
    "a client's loop cannot be recorded, since its world follows snapshots that are no inputs: "
    "record the server's loop"
)


@dataclass(frozen=True)
class ClientStats:
    """What `Client.stats` returns. The count is a total."""

    bad_datagrams: int
    last_bad_datagram: str | None
    """Why the latest one was dropped."""


class Client(Endpoint):
    """Sends `loop.inputs` to a `Server`, in time for the tick that they are meant for.

    It does no I/O. The loop takes no tick until the server has answered. Then it runs ahead of the
    server by about half the ping and a little more, and keeps there by changing its speed by up to
    5%. Each tick gets its inputs at once, so that the game can predict what they will do.

    Args:
        loop: With the server's tick rate, in any mode but `"variable"`.
        version: The game's own, which must be the server's.
        view_delay: Seconds by which `view_time` trails the snapshots as they come. The default
            leaves one to draw toward, at 20 a second with one of them lost.
        timeout: Real seconds of silence after which it is no longer `connected`.
    """

    __slots__ = (
        "_acknowledged", "_failure", "_headway", "_history", "_large", "_link", "_restarts",
        "_sent", "_serial", "_snapshots", "_token", "_unsent", "_view_delay",
    )  # fmt: skip

    def __init__(
        self,
        loop: Loop,
        *,
        version: str | None = None,
        view_delay: float = 0.1,
        timeout: float = 3.0,
    ) -> None:
        super().__init__(loop, [0], version, timeout)
        self._view_delay = float(checks.number("view_delay", view_delay, least=0))
        if loop._sim.hooks.recording:
            raise RuntimeError(_UNRECORDABLE)
        self._link = self._links[0]
        self._failure: SessionError | None = None
        self._sent = (-1, -messages.QUIET_NS)  # the tick and the time of the last datagram
        self._restarts = 0
        self._token = 0  # of the server's process, to which all that follows belongs
        self._headway: Headway | None = None
        self._serial = self._acknowledged = 0  # of its newest report, and our inputs that it has
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._history: deque[tuple[int, list[bytes]]] = deque(maxlen=_MOST_KEPT)
        self._snapshots: deque[tuple[float, Any]] = deque(maxlen=_MOST_KEPT)
        self._large = Stream()
        loop.inputs._convert(lambda values: list(map(self._copy, values)))
        loop._sim.set_source(EndpointTicks(self, _UNRECORDABLE), encode=self._copy)

    def receive(self, datagram: bytes | bytearray | memoryview) -> None:
        """Take a datagram from the server. A bad one is counted in `stats()` and dropped."""
        self._link.receive(datagram, self._take)
        self._notice_restart()

    def outgoing(self) -> list[bytes]:
        """Return the datagrams to send now. Call it in every frame, after the ticks."""
        links, tick = self._links, self._loop.tick_count
        links.pass_time()
        is_idle = tick == self._sent[0] and links.now_ns - self._sent[1] < messages.QUIET_NS
        if not self._open or is_idle:
            return []
        self._sent = (tick, links.now_ns)
        sizes = accumulate(len(data) + _FRAMING for _, data in self._unsent)
        fitting = takewhile(lambda size: size <= MOST_VALUE_BYTES + _FRAMING, sizes)
        inputs = [each for _, each in zip(fitting, self._unsent, strict=False)]
        meant = None if self._headway is None else self._headway.meant_for(tick)
        up = Up(meant, self._large.end, self._acknowledged, inputs)
        return self._link.send([write(up)], links.now_ns)

    def snapshots(self) -> list[tuple[float, Any]]:
        """Take the `(time, snapshot)` pairs that have come, in any order, as `motion.History` does.

        The time is the server's `loop.time` when it called `send`.
        """
        taken = list(self._snapshots)
        self._snapshots.clear()
        return taken

    def inputs_after(self, time: float) -> list[tuple[Any, ...]]:
        """Return the inputs of each tick here that a snapshot of this time does not yet show.

        To correct a prediction, take the player from the snapshot and apply these again.
        """
        tick = round(checks.number("time", time) * self._loop._sim.rate)
        later = takewhile(lambda entry: entry[0] > tick, reversed(self._history))
        return [tuple(map(self._decoder.decode, values)) for _, values in later][::-1]

    @property
    def view_time(self) -> float:
        """The server's time at which to draw the other players in this frame.

        It moves on evenly, and goes back only if the server itself has. Send it with a shot.
        """
        if self._headway is None:
            return 0.0
        ticks = self._position() + self._headway.view_offset
        return ticks / self._loop.tick_rate - self._view_delay

    @property
    def connected(self) -> bool:
        """Whether the server has been heard within `timeout`."""
        return self._open and self._headway is not None and not self._links.is_silent(0)

    @property
    def restarts(self) -> int:
        """How often the server has started again, or has taken this client for a new one.

        When it rises, forget the old match. Inputs that the old server had not got are dropped.
        """
        return self._restarts

    @property
    def ping(self) -> float | None:
        """Seconds there and back, with the frames at both ends. `None` until there is an answer."""
        return self._link.ping

    def stats(self) -> ClientStats:
        """Return how many datagrams were dropped, and why."""
        return ClientStats(self._link.bad, self._link.last_bad)

    def _copy(self, value: Any) -> Any:
        data = self._decoder.encode(value)
        if len(data) > MOST_VALUE_BYTES:
            raise ValueError(
                f"an input takes {len(data)} bytes, and one datagram has room for "
                f"{MOST_VALUE_BYTES}: push it in smaller parts"
            )
        return self._decoder.decode(data)

    def _position(self) -> float:
        return self._loop.tick_count + self._loop._runner.alpha

    def _notice_restart(self) -> None:
        """Forget the server's earlier process, if another has answered."""
        if self._link.token == self._token:
            return
        self._restarts += self._headway is not None
        self._token, self._headway, self._large = self._link.token, None, Stream()
        self._serial = self._acknowledged = 0
        self._sent = (-1, 0)
        for kept in (self._unsent, self._history, self._snapshots):
            kept.clear()

    def _take(self, serial: int, message: bytes) -> None:
        self._notice_restart()
        said: Down | Piece = read(message, Down | Piece)  # type: ignore[arg-type]
        if isinstance(said, Piece):
            self._large.add(said.offset, said.data, self._keep_large)
            self._large.trim(self._large.end)
        else:
            self._hear(serial, said)

    def _keep_large(self, records: Records) -> None:
        for _, payload in records:
            self._keep(int.from_bytes(payload[:8]), payload[8:])

    def _keep(self, tick: int, snapshot: bytes) -> None:
        self._snapshots.append((tick / self._loop.tick_rate, decode(self._decoder, snapshot)))

    def _hear(self, serial: int, down: Down) -> None:
        loop, link = self._loop, self._link
        if down.inputs > self._acknowledged + len(self._unsent):
            raise BadDatagram("it acknowledges what was never sent")
        if self._headway is None:
            if down.terms is None:
                raise BadDatagram("it lacks the server's terms")
            if down.terms != (own := messages.terms(loop, self._version)):
                self._failure = SessionError(
                    f"the server has {down.terms!r}, and this game {own!r}"
                )
                return
            trip = (link.ping or 0) * loop.tick_rate
            self._headway = Headway(down.tick - loop.tick_count, trip, link.sent)
        if down.snapshot is not None:
            self._keep(*down.snapshot)
        while self._acknowledged < down.inputs:
            self._unsent.popleft()
            self._acknowledged += 1
        is_newest, self._serial = serial > self._serial, max(serial, self._serial)
        if is_newest and not loop.paused:  # in a pause there is no step to keep
            self._headway.see(down.tick - self._position())
            if down.margin is not None:
                self._headway.hear(link.answered, down.margin, down.late_ticks, link.sent)

    def _pace(self) -> Fraction:
        return Fraction(1) if self._headway is None else self._headway.pace

    def _ask(self, due: bool) -> Go | Hold:
        if self._link.refusal is not None:
            raise SessionError(f"the server {self._link.refusal}")
        if self._failure is not None:
            raise self._failure.with_traceback(None)
        if self._headway is None:
            self._loop._runner.drop_owed_time()
        if self._headway is None or not due:
            return Hold.WAIT
        meant = self._headway.meant_for(self._loop.tick_count + 1)
        # With no room, they stay in the loop's queue, whose bound holds the game back.
        values = self._loop.inputs._take() if len(self._unsent) < messages.MOST_WAITING else ()
        encoded = [self._decoder.encode(value) for value in values]
        self._unsent += [(meant, data) for data in encoded]
        while self._history and self._history[-1][0] >= meant:
            self._history.pop()
        self._history.append((meant, encoded))
        self._headway.tick()
        return Go((values,))
