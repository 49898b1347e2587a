"""The local player's inputs, from `loop.inputs.push` until they are given a tick."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from evenframe._codec.values import Decoder
from evenframe._loop.loop import Loop
from evenframe.net._stream import LONGEST_RECORD

_FRAMING = 5  # the most bytes that MessagePack puts before an array or a byte string


class Outbox:
    """Copies each value as it is pushed, so that later changes to it reach no peer."""

    def __init__(self, loop: Loop, decoder: Decoder) -> None:
        self._inputs, self._decoder = loop.inputs, decoder
        self._waiting: deque[bytes] = deque()
        self._inputs._convert(lambda values: list(map(self.copy, values)))

    def copy(self, value: Any) -> Any:
        """Return a value as peers will get it, or raise. An unreadable one would hold them up."""
        return self._decoder.decode(self._decoder.encode(value))

    def take(self) -> list[bytes]:
        """Return the values for one tick. What does not fit waits for the next, in order."""
        waiting = self._waiting
        if not waiting:  # else they stay in the loop's queue, whose bound holds the game back
            waiting += map(self._decoder.encode, self._inputs._take())
        taken, room = [], LONGEST_RECORD - _FRAMING
        while waiting and (room := room - len(waiting[0]) - _FRAMING) >= 0:
            taken.append(waiting.popleft())
        return taken

    def close(self, unused: Iterable[bytes]) -> None:
        """Give the loop back every value that has reached no tick here."""
        earlier = list(map(self._decoder.decode, (*unused, *self._waiting)))
        self._inputs._convert(lambda values: earlier + values)
        self._waiting.clear()
