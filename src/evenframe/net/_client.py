"""`Client`, which keeps a loop just far enough ahead of a server's."""

from __future__ import annotations

from collections import deque
from fractions import Fraction
from itertools import accumulate, takewhile
from typing import Any, Self

from evenframe import _checks as checks
from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop, checked_loop
from evenframe._state.handles import Handle
from evenframe._state.hooks import Go, Hold
from evenframe._time.exact import NS, times_up
from evenframe.net import _star
from evenframe.net._arguments import check_datagram, check_free, check_version
from evenframe.net._following import Following
from evenframe.net._handshake import SessionError
from evenframe.net._wire import BadDatagram, OtherVersion, new_token

_FRAMING = 14  # the most bytes that an input's tick and its brackets take
_MOST_KEPT = 1024  # ticks of inputs, times of sending, and snapshots that nobody has taken


class Client(Handle):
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
        "__weakref__", "_acknowledged", "_decoder", "_failure", "_following", "_heard",
        "_heard_ns", "_history", "_loop", "_open", "_ping", "_runner", "_sent", "_sent_ns",
        "_serial", "_server_token", "_sim", "_snapshots", "_timeout_ns", "_token", "_unsent",
        "_version", "_view_delay",
    )  # fmt: skip

    def __init__(
        self,
        loop: Loop,
        *,
        version: str | None = None,
        view_delay: float = 0.1,
        timeout: float = 3.0,
    ) -> None:
        self._loop = checked_loop(loop)
        self._sim, self._runner = loop._sim, loop._runner
        self._version = check_version(version)
        self._view_delay = float(checks.number("view_delay", view_delay, least=0))
        self._timeout_ns = times_up(NS, checks.positive("timeout", timeout))
        check_free(loop, "a client")
        if loop._sim.hooks.recording:
            raise RuntimeError(_Source.unrecordable)
        self._decoder, self._token = Decoder(), new_token()
        self._server_token = self._serial = self._heard = self._heard_ns = self._acknowledged = 0
        self._following: Following | None = None
        self._failure: SessionError | None = None
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._history: deque[tuple[int, list[bytes]]] = deque(maxlen=_MOST_KEPT)
        self._snapshots: deque[tuple[float, Any]] = deque(maxlen=_MOST_KEPT)
        self._sent_ns: dict[int, int] = {}
        self._sent = (-1, -_star.QUIET_NS)  # the tick and the time of the last datagram
        self._ping: float | None = None
        self._open = True
        loop.inputs._convert(lambda values: list(map(self._copy, values)))
        loop._sim.set_source(_Source(self), encode=self._copy)

    def receive(self, datagram: bytes | bytearray | memoryview) -> None:
        """Take a datagram from the server. One that is damaged or foreign is dropped."""
        raw = check_datagram(datagram)
        try:
            down = _star.unpack_down(raw)
            if self._open and down.echo == self._token:
                self._take(down)
        except OtherVersion as error:
            if self._following is None:
                self._failure = SessionError(f"the server has another evenframe: {error}")
        except (BadDatagram, ValueError):  # the latter from a snapshot that cannot be read
            pass

    def outgoing(self) -> list[bytes]:
        """Return the datagrams to send now. Call it in every frame, after the ticks."""
        tick, now_ns = self._loop.tick_count, self._runner.frame_time()[1]
        if not self._open or (tick == self._sent[0] and now_ns - self._sent[1] < _star.QUIET_NS):
            return []
        self._sent, self._serial = (tick, now_ns), self._serial + 1
        self._sent_ns[self._serial] = now_ns
        self._sent_ns.pop(self._serial - _MOST_KEPT, None)
        sizes = accumulate(len(data) + _FRAMING for _, data in self._unsent)
        fitting = takewhile(lambda size: size <= _star.MOST_VALUE_BYTES + _FRAMING, sizes)
        inputs = [each for _, each in zip(fitting, self._unsent, strict=False)]
        meant = 0 if self._following is None else self._following.meant_for(tick)
        up = _star.Up(
            self._token, self._server_token, self._serial, meant, self._acknowledged, inputs
        )
        return [_star.pack(up)]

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
        tick = round(checks.number("time", time) * self._sim.rate)
        later = takewhile(lambda entry: entry[0] > tick, reversed(self._history))
        return [tuple(map(self._decoder.decode, values)) for _, values in later][::-1]

    @property
    def view_time(self) -> float:
        """The server's time at which to draw the other players in this frame.

        It moves on evenly, and goes back only if the server itself has. Send it with a shot.
        """
        if self._following is None:
            return 0.0
        ticks = self._position() + self._following.view_offset
        return ticks / self._loop.tick_rate - self._view_delay

    @property
    def connected(self) -> bool:
        """Whether the server has been heard within `timeout`."""
        quiet_ns = self._runner.frame_time()[1] - self._heard_ns
        return self._open and self._following is not None and quiet_ns < self._timeout_ns

    @property
    def ping(self) -> float | None:
        """Seconds there and back, with the frames at both ends. `None` until there is an answer."""
        return self._ping

    def close(self) -> None:
        """Give the loop back, to run alone. The server notices by its `timeout`."""
        if self._open:
            self._open = False
            self._sim.set_source(None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _copy(self, value: Any) -> Any:
        return self._decoder.decode(_star.encode(self._decoder, "an input", value))

    def _position(self) -> float:
        return self._loop.tick_count + self._runner.alpha

    def _take(self, down: _star.Down) -> None:
        now_ns = self._runner.frame_time()[1]
        sent_ns = self._sent_ns.pop(down.heard, None)
        if sent_ns is not None:
            trip = (now_ns - sent_ns) / NS
            self._ping = trip if self._ping is None else self._ping + (trip - self._ping) / 16
        if down.token != self._server_token:
            if down.terms is not None and sent_ns is not None:
                self._connect(down, (now_ns - sent_ns) / NS)
            return
        if down.terms is not None or down.inputs > self._acknowledged + len(self._unsent):
            return
        if down.snapshot is not None:
            tick, data = down.snapshot
            self._snapshots.append((tick / self._loop.tick_rate, self._decoder.decode(data)))
        while self._acknowledged < down.inputs:
            self._unsent.popleft()
            self._acknowledged += 1
        if down.serial > self._heard and self._following is not None:
            self._heard, self._heard_ns = down.serial, now_ns
            if self._loop.paused:  # there is no step to keep
                return
            self._following.see(down.tick - self._position())
            self._following.hear(down.heard, down.margin, down.late_ticks, self._serial)

    def _connect(self, down: _star.Down, trip: float) -> None:
        """Begin to follow a server, or one that has started again."""
        if down.terms != (own := _star.terms(self._loop, self._version)):
            self._failure = SessionError(f"the server has {down.terms!r}, and this game {own!r}")
            return
        self._server_token, self._heard, self._acknowledged = down.token, down.serial, 0
        self._heard_ns = self._runner.frame_time()[1]
        self._unsent.clear()
        behind = down.tick - self._loop.tick_count
        self._following = Following(behind, trip * self._loop.tick_rate, self._serial)

    def _ask(self, number: int, due: bool) -> Go | Hold:
        if self._failure is not None:
            raise self._failure.with_traceback(None)
        if self._following is None:
            self._runner.drop_owed_time()
        if self._following is None or not due:
            return Hold.WAIT
        meant = self._following.meant_for(number)
        # With no room, they stay in the loop's queue, whose bound holds the game back.
        values = self._loop.inputs._take() if len(self._unsent) < _star.MOST_WAITING else ()
        encoded = [self._decoder.encode(value) for value in values]
        self._unsent += [(meant, data) for data in encoded]
        while self._history and self._history[-1][0] >= meant:
            self._history.pop()
        self._history.append((meant, encoded))
        self._following.tick()
        return Go((values,))


class _Source:
    """The loop's tick source, which is kept off the client's public face."""

    unrecordable = (
        "a client's loop cannot be recorded, since its world follows snapshots that are no inputs: "
        "record the server's loop"
    )

    def __init__(self, client: Client) -> None:
        self.owner = client  # which a saved world may refer to

    @property
    def pace(self) -> Fraction:
        following = self.owner._following
        return Fraction(1) if following is None else following.pace

    def ask(self, number: int, due: bool) -> Go | Hold:
        return self.owner._ask(number, due)
