"""Where a loop stands when a recording begins, and bringing another loop to the same place."""

import functools
import platform
import sys
from fractions import Fraction

from evenframe._loop.port import Port, Position
from evenframe._time.exact import plain
from evenframe.phases._planner import VERSION as PLANNER
from evenframe.replay._errors import RecordingError
from evenframe.replay._events import Header, RandomState, Start

__all__ = ["PLANNER", "align", "describe", "fits"]


def describe(port: Port, metadata: bytes, check_every: int) -> Header:
    """Return the header of a recording that begins now."""
    loop, (tick, time, skew, serial, rate) = port.loop, port.position()
    start = Start(tick, str(time), str(skew), serial, port.is_empty) if tick else None
    return Header(
        _written_by(), PLANNER, loop.mode, str(rate), loop.seed, metadata, check_every,
        _used_random(port), start,
    )  # fmt: skip


def fits(port: Port, header: Header) -> bool:
    """Whether a new loop is where a recording from the first tick began."""
    return header.start is None and _mismatch(port, header) is None


def _mismatch(port: Port, header: Header) -> str | None:
    start, rate = header.start, Fraction(header.rate)
    return _wrong_tick(port, start) or _wrong_rate(port, rate) or _wrong_random(port, header)


def align(port: Port, header: Header, path: str) -> None:
    """Give a loop the recorded one's tick, rate and random state, or say why that cannot be."""
    start, rate, here = header.start, Fraction(header.rate), port.position()
    if (mismatch := _mismatch(port, header)) is not None:
        raise RecordingError(f"{path} cannot be played on this loop: {mismatch}")
    if start is not None:
        here = Position(start.tick, int(start.time), int(start.skew), start.serial, rate)
    port.restore(here._replace(rate=rate))
    used = header.random
    port.reseed(header.seed, (3, (*used.words, used.index), used.gauss) if used else None)


def _wrong_tick(port: Port, start: Start | None) -> str | None:
    now, time, _, serial, _ = port.position()
    if start is None:
        return f"it begins before the first tick, not after {now}: use a new Loop" if now else None
    if start.empty and not now and port.is_empty:
        return None
    if now != start.tick or time != int(start.time):
        fix = (
            "use a new Loop, and add its tasks and jobs inside the `with` block"
            if start.empty
            else "it had tasks or jobs by then, so pass world= if it has keyframes, or run this "
            "one there in the same way first"
        )
        where = f"has run {now}" if now != start.tick else "has run ticks of other lengths"
        return f"it begins after tick {start.tick}, and this loop {where}: {fix}"
    if port.has_jobs and serial != start.serial:
        return "its loop had spawned other jobs: spawn them inside the `with` block in both runs"
    return None


def _wrong_rate(port: Port, rate: Fraction) -> str | None:
    if rate == port.position().rate or port.is_empty:
        return None
    return (
        f"its tick rate is {plain(rate)}, and this loop's tasks were placed for "
        f"{port.loop.tick_rate}: make it with Loop(tick_rate=replay.info(path).tick_rate)"
    )


def _wrong_random(port: Port, header: Header) -> str | None:
    if header.start is not None or _used_random(port) == header.random:
        return None
    if header.random is not None and port.loop.seed != header.seed:
        return (
            "loop.random was used before the recording began, so the world depends on the seed: "
            f"make the loop with Loop(seed=replay.info(path).seed), which is {header.seed}, or "
            "build the world inside the `with` block in both runs"
        )
    return (
        "before the `with` block, loop.random has not been used as it was when recording: build "
        "the world in the same way, and on the same side of the `with`, in both runs"
    )


def _used_random(port: Port) -> RandomState | None:
    _, words, gauss = port.random_state()
    return RandomState(list(words[:-1]), words[-1], gauss) if port.random_is_used else None


@functools.cache
def _written_by() -> str:
    from importlib import metadata  # slow to import, and playing never needs it

    try:
        version = metadata.version("evenframe")
    except metadata.PackageNotFoundError:  # copied into a game, or frozen with it
        version = "of an unknown version"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return f"evenframe {version}, {python}, {sys.platform} {platform.machine()}"[:200]
