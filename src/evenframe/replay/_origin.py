"""Where a loop stands when a recording begins, and bringing another loop to the same place."""

import itertools
import platform
import random
import sys
from fractions import Fraction

from evenframe._base.exact import plain
from evenframe._loop.loop import Loop
from evenframe._loop.ticker import Stage, Ticker
from evenframe.phases._planner import VERSION as PLANNER
from evenframe.replay._errors import RecordingError
from evenframe.replay._events import Header, RandomState, Start

__all__ = ["PLANNER", "align", "allow_set_up", "describe", "settle"]


def settle(ticker: Ticker) -> None:
    """Close a tick that was left by a `break`, so that none is half inside the recording."""
    if ticker.stage is not Stage.CLOSED:
        ticker.close()


def allow_set_up(ticker: Ticker) -> None:
    """Let the world be built inside the `with` block, until the next frame, as on a new loop."""
    ticker.seams.outside = False


def describe(loop: Loop, metadata: bytes, check_every: int) -> Header:
    """Return the header of a recording that begins now."""
    ticker, start = loop._ticker, None
    engine = ticker.engine
    if engine.number:
        times = str(engine.time), str(engine.skew)
        start = Start(engine.number, *times, _next_serial(ticker), _is_empty(loop))
    return Header(
        _written_by(), PLANNER, loop.mode, str(engine.rate), ticker.seed, metadata, check_every,
        _used_random(ticker), start,
    )  # fmt: skip


def align(loop: Loop, header: Header, path: str) -> None:
    """Give a loop the recorded one's tick, rate and random state, or say why that cannot be."""
    ticker, start, rate = loop._ticker, header.start, Fraction(header.rate)
    engine = ticker.engine
    mismatch = _wrong_tick(loop, start) or _wrong_rate(loop, rate) or _wrong_random(ticker, header)
    if mismatch is not None:
        raise RecordingError(f"{path} cannot be played on this loop: {mismatch}")
    if start is not None:
        engine.number = ticker.newest = start.tick
        ticker.ledger.number = ticker.ledger.cadences._engine.number = start.tick
        ticker.ledger.serials = itertools.count(start.serial)
        engine.time = int(start.time)
    if rate != engine.rate:
        engine.set_rate(rate)
    ticker.stepper.set_rate(engine.rate)
    if start is not None:
        engine.skew = int(start.skew)
    ticker.seed = header.seed
    ticker.random.seed(header.seed)
    if (state := header.random) is not None:
        ticker.random.setstate((3, (*state.words, state.index), state.gauss))


def _wrong_tick(loop: Loop, start: Start | None) -> str | None:
    ticker, now = loop._ticker, loop.tick_count
    if start is None:
        return f"it begins before the first tick, not after {now}: use a new Loop" if now else None
    if start.empty and not now and _is_empty(loop):
        return None
    if now != start.tick or ticker.engine.time != int(start.time):
        fix = (
            "use a new Loop, and add its tasks and jobs inside the `with` block"
            if start.empty
            else "it had tasks or jobs by then, so run this one there in the same way first"
        )
        where = f"has run {now}" if now != start.tick else "has run ticks of other lengths"
        return f"it begins after tick {start.tick}, and this loop {where}: {fix}"
    if ticker.ledger.claims and _next_serial(ticker) != start.serial:
        return "its loop had spawned other jobs: spawn them inside the `with` block in both runs"
    return None


def _wrong_rate(loop: Loop, rate: Fraction) -> str | None:
    if rate == loop._ticker.engine.rate or _is_empty(loop):
        return None
    return (
        f"its tick rate is {plain(rate)}, and this loop's tasks were placed for {loop.tick_rate}: "
        "make it with Loop(tick_rate=replay.info(path).tick_rate)"
    )


def _wrong_random(ticker: Ticker, header: Header) -> str | None:
    used = _used_random(ticker)
    if header.start is not None or used == header.random:
        return None
    if header.random is not None and ticker.seed != header.seed:
        return (
            "loop.random was used before the recording began, so the world depends on the seed: "
            f"make the loop with Loop(seed=replay.info(path).seed), which is {header.seed}, or "
            "build the world inside the `with` block in both runs"
        )
    return (
        "before the `with` block, loop.random has not been used as it was when recording: build "
        "the world in the same way, and on the same side of the `with`, in both runs"
    )


def _used_random(ticker: Ticker) -> RandomState | None:
    state = ticker.random.getstate()
    if state == random.Random(ticker.seed).getstate():
        return None
    return RandomState(list(state[1][:-1]), state[1][-1], state[2])


def _next_serial(ticker: Ticker) -> int:
    serial = next(ticker.ledger.serials)
    ticker.ledger.serials = itertools.count(serial)  # a counter can only be read by using it
    return serial


def _is_empty(loop: Loop) -> bool:
    """Whether no task, job or group depends on the tick at which it was added."""
    engine = loop._ticker.engine
    tasks = engine.periodic or engine.tick_alarms.size or engine.time_alarms.size
    return not (tasks or loop.schedule._groups or loop._ticker.ledger.claims or loop.jobs._groups)


def _written_by() -> str:
    from importlib import metadata  # slow to import, and playing never needs it

    try:
        version = metadata.version("evenframe")
    except metadata.PackageNotFoundError:  # copied into a game, or frozen with it
        version = "of an unknown version"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    return f"evenframe {version}, {python}, {sys.platform} {platform.machine()}"[:200]
