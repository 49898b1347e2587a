"""The local player's inputs, from `loop.inputs.push` until they are given a tick."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from evenframe._codec.values import Decoder
from evenframe._loop.inputs import Inputs
from evenframe.net._stream import LONGEST_RECORD

_FRAMING = 5  # the most bytes that MessagePack puts before an array or a byte string


class _Encoded(bytes):
    """Tells a value that was encoded when it was pushed from one that merely is bytes."""


class Outbox:
    """Encodes each value as it is pushed, so that later changes to it reach no peer."""

    def __init__(self, inputs: Inputs, decoder: Decoder) -> None:
        self._inputs, self._decoder = inputs, decoder
        self._waiting: deque[bytes] = deque()
        with inputs._lock:
            inputs._values = [self._admit(value) for value in inputs._values]
            inputs._admit = self._admit

    def _admit(self, value: Any) -> bytes:
        data = self._decoder.encode(value)
        self._decoder.decode(data)  # what cannot be read back would hold up every peer
        return _Encoded(data)

    def take(self) -> list[bytes]:
        """Return the values for one tick. What does not fit waits for the next, in order."""
        waiting = self._waiting
        if not waiting:  # else they stay in the loop's queue, whose bound holds the game back
            for value in self._inputs._drain():
                # Another thread may have been halfway through a push when the session was made.
                waiting.append(value if type(value) is _Encoded else self._admit(value))
        taken, room = [], LONGEST_RECORD - _FRAMING
        while waiting and (room := room - len(waiting[0]) - _FRAMING) >= 0:
            taken.append(bytes(waiting.popleft()))
        return taken

    def close(self, unused: Iterable[bytes]) -> None:
        """Give the loop back every value that has reached no tick here."""
        inputs, decode = self._inputs, self._decoder.decode
        with inputs._lock:
            inputs._admit = None
            queued = [decode(each) if type(each) is _Encoded else each for each in inputs._values]
            inputs._values = [*map(decode, (*unused, *self._waiting)), *queued]
        self._waiting.clear()
