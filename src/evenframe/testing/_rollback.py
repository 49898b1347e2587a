"""The determinism checker's runs in which ticks are undone and run again, as in netplay."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from itertools import islice

from evenframe._base import values
from evenframe._base.journal import Journal
from evenframe._base.seams import Go, Hold, Rewind
from evenframe.replay._checksums import checksums, compare
from evenframe.replay._events import Check
from evenframe.replay._reading import Events
from evenframe.testing._reruns import FirstRun, begin_frame, show

_Script = Mapping[int, Sequence[object]]


class _Answers:
    """A tick source that says what it has been told to."""

    pace = Fraction(1)

    def __init__(self) -> None:
        self.queue: deque[Go | Rewind] = deque()

    def ask(self, number: int, due: bool) -> Go | Hold | Rewind:
        return self.queue.popleft() if self.queue else Hold.WAIT


def run(first: FirstRun, script: _Script, depth: int) -> Callable[[], None]:
    """Return a run that undoes `depth` ticks at a time."""
    return partial(_run, first, script, depth)


def _recorded(path: str) -> Iterator[dict[str, int]]:
    with open(path, "rb") as file:
        for event in Events(file, path):
            if isinstance(event, Check):
                yield dict(zip(event.parts or (), event.sums, strict=True))


def _run(first: FirstRun, script: _Script, depth: int) -> None:
    loop, journal, answers, codec = (
        first.new_loop("unpaced"),
        Journal(),
        _Answers(),
        values.Decoder(),
    )
    loop._seams.journal, loop._seams.source = journal, answers
    world = first.build(loop)

    def take_tick(inputs: Sequence[object]) -> dict[str, int]:
        answers.queue.append(Go((tuple(codec.decode(codec.encode(value)) for value in inputs),)))
        frame = begin_frame(loop, 1 / loop.tick_rate)
        for tick in frame.ticks():
            world.update(tick)
        sums = checksums(world.state, loop._ticker.random)
        show(world, frame)
        frame.finish()
        return sums

    recorded, final = _recorded(first.path), 0
    while stretch := list(islice(recorded, depth)):
        saved = world.save()
        # One tick is undone with its true inputs, which shows what an input leaves behind.
        # Several are undone as a wrong guess, which shows what a lack of inputs does.
        for _ in stretch:
            take_tick(script.get(final + 1, ()) if depth == 1 else ())
        world.load(saved)
        answers.queue.append(Rewind(final))
        for expected in stretch:
            found = take_tick(script.get(final + 1, ()))
            compare(final + 1, expected, found, final or None)
            final += 1
        journal.forget(final)
