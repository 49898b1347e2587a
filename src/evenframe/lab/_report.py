"""The lab's figures, worked out from the pictures that a run showed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from evenframe._time.exact import NS


class Picture(NamedTuple):
    """One frame as the player saw it."""

    shown_ns: int
    ticks: float  # 6.25 shows all of tick 6, and a quarter of the change that tick 7 made
    time: float  # the same in game seconds
    idle_ns: int  # so far


class Reading(NamedTuple):
    """The start of a frame that had ticks, and the first of them, which took the inputs."""

    at_ns: int
    tick: int


@dataclass(frozen=True)
class Report:
    """How one mode ran. Times are seconds on the imitated machine.

    If nothing costs anything and nothing waits, no time passes and rates are `inf`. A figure that
    the run cannot tell, such as the input delay of a paused game, is `nan`.
    """

    fps: float
    """Pictures shown in a second."""
    game_speed: float
    """Game seconds shown in a second. 1 is full speed."""
    input_delay: float
    """The mean time from an input at a random moment until its tick is on the screen.

    Inputs are read as a frame begins. Where interpolation shows a tick bit by bit, each picture
    counts by the part that it adds.
    """
    judder: float
    """How unevenly things move. Between two pictures, take the game time that passed divided by
    `game_speed`, less the real time that passed. This is the root mean square of that."""
    idle: float
    """The part of the time, from 0 to 1, spent waiting for the timer or the display."""
    worst_frame: float
    """The longest time between two pictures."""
    pictures: tuple[tuple[float, float], ...] = field(repr=False)
    """For each picture, its real time and the game time in it, both from the first picture's."""


def summarise(pictures: Sequence[Picture], readings: Sequence[Reading]) -> Report:
    """Work out the figures from the first picture to the last."""
    if len(pictures) < 2:
        raise ValueError(
            "the game showed too few frames to measure: it must run the loop that it is given, "
            "with `for frame in loop` or loop.run(), until the lab stops it"
        )
    first, last = pictures[0], pictures[-1]
    real_ns = last.shown_ns - first.shown_ns
    steps = [(b.shown_ns - a.shown_ns, b.time - a.time) for a, b in pairwise(pictures)]
    speed = _rate(last.time - first.time, real_ns)
    errors = [game / speed - step_ns / NS if speed else 0.0 for step_ns, game in steps]
    return Report(
        fps=_rate(len(steps), real_ns),
        game_speed=_tidy(speed),
        input_delay=_tidy(_input_delay_ns(pictures, readings) / NS),
        judder=_tidy(math.sqrt(math.fsum(error**2 for error in errors) / len(errors))),
        idle=(last.idle_ns - first.idle_ns) / max(1, real_ns),
        worst_frame=max(step_ns for step_ns, _ in steps) / NS,
        pictures=tuple(((p.shown_ns - first.shown_ns) / NS, p.time - first.time) for p in pictures),
    )


def _rate(amount: float, real_ns: int) -> float:
    if real_ns:
        return amount * NS / real_ns
    return math.inf if amount else math.nan


def _tidy(figure: float) -> float:
    """Drop the noise of float sums, far below the clock's nanosecond, so that 1 reads as 1."""
    return round(figure, 12)


def _input_delay_ns(pictures: Sequence[Picture], readings: Sequence[Reading]) -> float:
    """Average over every moment exactly, with no sampling and no probe in the game's inputs."""
    total = 0.0
    covered_ns = index = 0
    for before, reading in pairwise(readings):
        tick = reading.tick
        if not pictures[0].ticks <= tick - 1 <= pictures[-1].ticks - 1:
            continue
        seen = until_shown_ns = 0.0
        while True:
            part = min(1.0, pictures[index].ticks - (tick - 1))
            if part > seen:
                until_shown_ns += (part - seen) * (pictures[index].shown_ns - reading.at_ns)
                seen = part
            if seen == 1:
                break
            index += 1
        gap_ns = reading.at_ns - before.at_ns  # inputs from all this time are read together
        total += gap_ns * (gap_ns / 2 + until_shown_ns)
        covered_ns += gap_ns
    return total / covered_ns if covered_ns else math.nan
