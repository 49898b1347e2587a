"""The determinism checker's runs in which ticks are undone and run again, as in netplay."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from evenframe import Loop, replay
from evenframe._codec import values
from evenframe._state.hooks import Go, Hold, Rewind
from evenframe.replay._checksums import checksums, compare
from evenframe.replay._events import Check, TickBegin
from evenframe.replay._reading import Events
from evenframe.saving._assets import checked
from evenframe.saving._games import settle_world, world_graph
from evenframe.saving.kinds.registry import has_inexact_types
from evenframe.saving.resume import checkpoints
from evenframe.testing._reruns import FirstRun, assets_of, begin_frame, draw

_PUSHED_AGAIN = (
    "it pushed an input when it ran again, which a session would send twice: push outside ticks, "
    "or only `if not tick.resimulating`"
)


class _Recorded(NamedTuple):
    inputs: list[list[bytes]]  # by player
    sums: dict[str, int]


def _recorded(path: str) -> Iterator[_Recorded]:
    inputs: list[list[bytes]] = []
    # Read whole: an error would keep the file open, and Windows removes no file that is.
    for event in Events(io.BytesIO(Path(path).read_bytes()), path):
        if isinstance(event, TickBegin):
            each = iter(event.inputs or ())
            inputs = [list(islice(each, count)) for count in event.players or (None,)]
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


def _keep(loop: Loop, world: Any) -> Callable[[], object]:
    """Return a function that puts the world back as it is now, as a session would."""
    if hasattr(world, "save"):
        return partial(world.load, world.save())
    return world_graph(loop, world, checked(assets_of(world))).refill


def _settle(loop: Loop, world: Any) -> bool:
    """Refill the world's `exact=False` objects, as a session does after each tick."""
    return not hasattr(world, "save") and settle_world(loop, world, checked(assets_of(world)))


def _guess(inputs: list[list[bytes]], turn: int) -> list[list[bytes]]:
    """Each player in turn is the local one, whose inputs are known. Then nobody's are."""
    local = turn % (len(inputs) + 1) if inputs[1:] else None
    return [own if player == local else [] for player, own in enumerate(inputs)]


def suits_a_session(first: FirstRun) -> bool:
    """Whether the game keeps the rules of a session, such as that every job has `deliver_in`."""
    try:
        run(first, 0)
    except Exception:  # the refusal, or a difference if the game has caught that
        return False
    return True


def run(first: FirstRun, depth: int) -> None:
    """Run the game with `depth` ticks undone at a time."""
    recorded = _recorded(first.path)
    # Refilling changes a game a little, so then compare with a run that refills and undoes nothing.
    for undone in (0, depth) if depth and has_inexact_types() else (depth,):
        with first.watching(loop := first.new_loop("unpaced")):
            recorded = iter(_run(first, loop, undone, recorded))


def _run(first: FirstRun, loop: Loop, depth: int, recorded: Iterator[_Recorded]) -> list[_Recorded]:
    answers = _Answers()
    with replay.play(loop, first.path):  # the first run's set-up was inside a recording too
        loop._sim.set_source(answers, freezer=checkpoints)
        world = first.build(loop)
    loop._sim.set_source(answers, freezer=checkpoints)
    decode, settled = values.Decoder().decode, [_settle(loop, world)]

    def take_tick(inputs: list[list[bytes]]) -> dict[str, int]:
        answers.queue.append(Go(tuple(tuple(map(decode, own)) for own in inputs)))
        frame = begin_frame(loop, 1 / loop.tick_rate)
        # a frame task may have stopped it, over a tick that is to be undone
        loop._runner.stopped = False
        loop.inputs._take()  # what the game pushes is among the recorded inputs
        for tick in frame.ticks():
            world.update(tick)
        if tick.resimulating and loop.inputs._take():
            raise replay.Desync(tick.number, "loop.inputs", _PUSHED_AGAIN)
        settled.append(_settle(loop, world))
        sums = checksums(world.state, loop)
        draw(world, frame)
        frame.finish()
        return sums

    taken: list[_Recorded] = []
    final = 0
    while stretch := list(islice(recorded, depth or 1)):
        # One tick is undone with its true inputs, which shows what an input leaves behind.
        # Several are undone as a wrong guess, which shows what a lack of inputs does.
        if depth:
            put_back = _keep(loop, world)
            for inputs, _ in stretch:
                take_tick(inputs if depth == 1 else _guess(inputs, final // depth))
            answers.queue += Rewind(final), put_back  # in a session's order
        for inputs, expected in stretch:
            taken.append(_Recorded(inputs, take_tick(inputs)))
            if depth or not any(settled):
                compare(final + 1, expected, taken[-1].sums, final or None)
            final += 1
        loop._sim.confirm(final)
    return taken
