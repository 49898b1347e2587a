"""Running a game in each mode: one of given costs, or the user's own."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from evenframe import Loop, TimeSource
from evenframe import _checks as checks
from evenframe.lab._clock import MachineClock
from evenframe.lab._machine import MACHINES, Machine, within
from evenframe.lab._report import Report, summarise
from evenframe.lab._watched import Over, WatchedLoop
from evenframe.testing import FakeClock

MODES = ("interpolated", "frameskip", "locked", "variable", "unpaced")


def simulate(
    machine: Machine | str = "fast",
    *,
    modes: Sequence[str] = MODES,
    seconds: float = 10,
    **settings: Any,
) -> dict[str, Report]:
    """Run a game of a machine's costs on the fake clock, and return a report for each mode.

    The game gives its loop `present=`. Every computer gets the same figures.

    Args:
        machine: A `Machine`, or a name from `MACHINES`.
        modes: The modes to run. All five by default.
        seconds: How long to measure, from 0.1 to 60, after a second of warm-up. The default
            holds ten hitches. A run also ends after 5,000 frames or 20,000 ticks.
        settings: Passed to `Loop`, such as `tick_rate` (1 to 2,000 here), `max_fps` (from 1, or
            `None`) and `max_lag`.

    >>> report = simulate(Machine(update=0.03, render=0.01), tick_rate=50)["locked"]
    >>> report.fps, report.game_speed, report.idle
    (25.0, 0.5, 0.0)
    """
    _check_settings("simulate", settings)
    costs, work = _machine(machine), FakeClock()

    def game(loop: Loop) -> None:
        loop.run(
            lambda tick: work.advance(seconds=costs.update),
            lambda frame: work.advance(seconds=costs.render),
        )

    settings.setdefault("present", lambda: None)
    return measure(game, machine=costs, modes=modes, seconds=seconds, clock=work, **settings)


def measure(
    game: Callable[[Loop], object],
    *,
    factor: float = 1,
    machine: Machine | str = "fast",
    modes: Sequence[str] = MODES,
    seconds: float = 5,
    clock: TimeSource | None = None,
    **settings: Any,
) -> dict[str, Report]:
    """Run your own game as a slower machine would, and return a report for each mode.

    Everything that the game really does takes `factor` times as long on its loop's clock: ticks,
    drawing, tasks, jobs and garbage collection. Waits are skipped. The figures are as noisy as
    this computer is.

    Args:
        game: Called with a new loop for each mode. It sets up a new world and runs that loop,
            until the lab stops it. It may then call `sys.exit()`, and it may be `async`.
        factor: How many times slower the machine is, from 0.01 to 1,000.
        machine: Its hitches, timer and display. The game's own costs take the place of its
            `update` and `render`.
        modes: The modes to run. All five by default.
        seconds: As for `simulate`. Fewer by default, since the work is real.
        clock: What the work is timed on. The system's by default.
        settings: Passed to `Loop`, as for `simulate`. `seed` is 0 unless given, so that each
            mode plays the same game.

    >>> work = FakeClock()  # stands in for real work, to make this example exact
    >>> def game(loop):
    ...     loop.schedule.every(lambda dt: work.advance(seconds=0.01))
    ...     loop.run()
    >>> measure(game, factor=4, tick_rate=50, clock=work)["locked"].game_speed
    0.5
    """
    checks.function("game", game)
    factor = within("factor", factor, 0.01, 1000)
    seconds = within("seconds", seconds, 0.1, 60)
    machine = _machine(machine)
    if isinstance(modes, str) or not isinstance(modes, Sequence) or not modes:
        raise TypeError(checks.complaint("modes", modes, "a list of modes", 'write ["locked"]'))
    for mode in modes:
        checks.choice("each of modes", mode, MODES)
    _check_settings("measure", settings)
    within("tick_rate", settings.get("tick_rate", 60), 1, 2000)
    if settings.get("max_fps") is not None:
        within("max_fps", settings["max_fps"], 1, 1e6, "use None for no cap")
    settings.setdefault("seed", 0)
    work = Loop(clock=clock, **settings).clock  # refuses what a loop would

    reports = {}
    for mode in modes:
        loop = WatchedLoop(
            MachineClock(machine, work.now_ns, factor), seconds, mode=mode, **settings
        )
        _play(game, loop)
        reports[mode] = summarise(*loop._notes())
    return reports


def _machine(machine: object) -> Machine:
    if isinstance(machine, Machine):
        return machine
    return MACHINES[checks.choice("machine, unless it is a Machine,", machine, MACHINES)]


def _check_settings(caller: str, settings: dict[str, Any]) -> None:
    """Refuse what is no argument of `Loop` here, in words that name the lab's way."""
    if "mode" in settings:
        raise TypeError(f"the lab sets each loop's mode: write modes=[{settings['mode']!r}]")
    known = [name for name in inspect.signature(Loop).parameters if name not in ("mode", "clock")]
    for name, value in settings.items():
        if name in known:
            continue
        if name in inspect.signature(Machine).parameters:
            fix = f"write machine=Machine({name}={value!r})"
        elif name in ("factor", "clock"):
            fix = "that is for measure(), which runs a game of your own"
        else:
            fix = f"a loop's settings are {', '.join(known)}"
        raise TypeError(f"{caller}() has no argument {name!r}: {fix}")


def _play(game: Callable[[Loop], object], loop: WatchedLoop) -> None:
    try:
        started = game(loop)
        if inspect.iscoroutine(started):
            import asyncio  # slow to import, and most games never need it

            asyncio.run(started)
    except (Over, SystemExit):  # many games call sys.exit() once their loop has ended
        if not loop._over:
            raise
