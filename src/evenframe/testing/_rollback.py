"""The determinism checker's runs in which ticks are undone and run again, as in netplay."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from evenframe import replay
from evenframe._base.seams import Go, Hold, Rewind
from evenframe._codec import values
from evenframe._loop.port import Port
from evenframe.replay._checksums import checksums, compare
from evenframe.replay._events import Check, Tick
from evenframe.replay._reading import Events
from evenframe.testing._reruns import FirstRun, begin_frame, draw

_PUSHED_AGAIN = (
    "it pushed an input when it ran again, which a session would send twice: push outside ticks, "
    "or only `if not tick.resimulating`"
)


class _Recorded(NamedTuple):
    inputs: list[bytes]
    sums: dict[str, int]


def _recorded(path: str) -> Iterator[_Recorded]:
    inputs: list[bytes] = []
    # Read whole: an error would keep the file open, and Windows removes no file that is.
    for event in Events(io.BytesIO(Path(path).read_bytes()), path):
        if isinstance(event, Tick):
            inputs = event.inputs or []
        elif isinstance(event, Check):
            yield _Recorded(inputs, dict(zip(event.parts or (), event.sums, strict=True)))


class _Answers:
    """A tick source that says what it has been told to, and makes the calls that come between."""

    pace = Fraction(1)

    def __init__(self) -> None:
        self.queue: deque[Go | Rewind | Callable[[], object]] = deque()

    def ask(self, number: int, due: bool) -> Go | Hold | Rewind:
        while self.queue:
            step = self.queue.popleft()
            if isinstance(step, (Go, Rewind)):
                return step
            step()
        return Hold.WAIT


def run(first: FirstRun, depth: int) -> None:
    """Run the game with `depth` ticks undone at a time."""
    loop, answers = first.new_loop("unpaced"), _Answers()
    port = Port(loop)
    with replay.play(loop, first.path):  # the first run's set-up was inside a recording too
        port.set_source(answers, undoable=True)
        world = first.build(loop)
    port.set_source(answers, undoable=True)
    decode = values.Decoder().decode

    def take_tick(inputs: list[bytes]) -> dict[str, int]:
        answers.queue.append(Go((tuple(map(decode, inputs)),)))
        frame = begin_frame(loop, 1 / loop.tick_rate)
        port.go_on()  # a frame task may have stopped it, over a tick that is to be undone
        port.take_inputs()  # what the game pushes is among the recorded inputs
        for tick in frame.ticks():
            world.update(tick)
        if tick.resimulating and port.take_inputs():
            raise replay.Desync(tick.number, "loop.inputs", _PUSHED_AGAIN)
        sums = checksums(world.state, port)
        draw(world, frame)
        frame.finish()
        return sums

    recorded, final = _recorded(first.path), 0
    while stretch := list(islice(recorded, depth)):
        saved = world.save()
        # One tick is undone with its true inputs, which shows what an input leaves behind.
        # Several are undone as a wrong guess, which shows what a lack of inputs does.
        for inputs, _ in stretch:
            take_tick(inputs if depth == 1 else [])
        answers.queue += Rewind(final), partial(world.load, saved)  # in a session's order
        for inputs, expected in stretch:
            compare(final + 1, expected, take_tick(inputs), final or None)
            final += 1
        port.confirm(final)
