"""The local player's inputs, from `loop.inputs.push` until they are given a tick."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop
from evenframe.net._stream import LONGEST_RECORD

_FRAMING = 5  # the most bytes that MessagePack puts before an array or a byte string


class _Encoded(bytes):
    """Tells a value that was encoded when it was pushed from one that merely is bytes."""


class Outbox:
    """Encodes each value as it is pushed, so that later changes to it reach no peer."""

    def __init__(self, loop: Loop, decoder: Decoder) -> None:
        self._loop, self._decoder = loop, decoder
        self._waiting: deque[bytes] = deque()
        loop.inputs._convert(lambda values: [self.encode(value) for value in values])

    def encode(self, value: Any) -> bytes:
        """Return a value as it will be sent, or raise."""
        data = self._decoder.encode(value)
        self._decoder.decode(data)  # what cannot be read back would hold up every peer
        return _Encoded(data)

    def take(self) -> list[bytes]:
        """Return the values for one tick. What does not fit waits for the next, in order."""
        waiting = self._waiting
        if not waiting:  # else they stay in the loop's queue, whose bound holds the game back
            for value in self._loop.inputs._take():
                # Another thread may have been halfway through a push when the session was made.
                waiting.append(value if type(value) is _Encoded else self.encode(value))
        taken, room = [], LONGEST_RECORD - _FRAMING
        while waiting and (room := room - len(waiting[0]) - _FRAMING) >= 0:
            taken.append(bytes(waiting.popleft()))
        return taken

    def close(self, unused: Iterable[bytes]) -> None:
        """Give the loop back every value that has reached no tick here."""
        decode = self._decoder.decode
        earlier = list(map(decode, (*unused, *self._waiting)))
        self._loop.inputs._convert(
            lambda values: earlier + [decode(v) if type(v) is _Encoded else v for v in values]
        )
        self._waiting.clear()
