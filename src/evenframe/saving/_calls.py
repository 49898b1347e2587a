"""What a game calls: each checks its arguments and the moment, and hands on."""

import os
from collections.abc import Callable
from types import ModuleType
from typing import Any, BinaryIO, TypeVar

from evenframe import Job, Loop
from evenframe import _checks as checks
from evenframe._checks import check_callback
from evenframe._files import FileName, check_writable, write_whole
from evenframe._loop.loop import checked_loop
from evenframe.saving import _autosave
from evenframe.saving import _game_modules as game
from evenframe.saving._assets import Assets, checked
from evenframe.saving._errors import SaveError
from evenframe.saving._file import FRONT_SIZE, LIMIT, length_of
from evenframe.saving._games import Capture, copy_game, load_bytes, take_snapshot
from evenframe.saving.records import simulation

W = TypeVar("W")


def _between_ticks(loop: Loop, call: str) -> Loop:
    loop = checked_loop(loop, f"{call} takes the loop first")
    if loop._runner.is_simulating:
        raise RuntimeError(
            f"{call} was called inside a tick, task, script or job, where the game is half "
            "updated: set a flag here, and make the call after `for tick in frame.ticks()`"
        )
    return loop


def _to_take(loop: Loop, call: str) -> Loop:
    loop = _between_ticks(loop, call)
    if loop._sim.in_tick:  # which a `break` or an error has left
        loop._runner.check_between_ticks(
            call, "an error has cut one short, so run the loop on first"
        )
        loop._sim.finish_tick()
    return loop


def _to_replace(loop: Loop, call: str) -> Loop:
    loop = _between_ticks(loop, call)
    if loop._sim.hooks.journal is not None:
        raise RuntimeError(
            f"{call} would change the game on this machine alone: close the session, and let every "
            "player load before the next begins"
        )
    if loop._sim.hooks.decisions is not None:
        raise RuntimeError(
            f"{call} cannot be part of a recording: leave the `with` block, and begin another "
            "afterwards"
        )
    return loop


def _check_path(path: object, call: str) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(checks.complaint("path", path, "the name of a file", f"write {call}"))


def _capture(
    loop: Loop, world: Any, path: FileName, assets: Assets, max_bytes: int, call: str
) -> Capture:
    _check_path(path, f'{call}(loop, world, "quick.save")')
    named, max_bytes = checked(assets), checks.whole("max_bytes", max_bytes, least=1)
    loop = _to_take(loop, f"{call}()")
    with loop._sim.timed(f"saving.{call}"):
        return Capture(loop, world, named, limit=max_bytes)


def save(
    loop: Loop, world: Any, path: FileName, *, assets: Assets = None, max_bytes: int = LIMIT
) -> None:
    """Write the world to a file, with the loop's tasks, scripts, jobs and random numbers.

    Call it between ticks. An older file is replaced only once the new one is whole and on the disk.

    Args:
        loop: Its settings, its pause and what runs on frames are not saved.
        world: Any object, with all that it refers to.
        path: The file.
        assets: Objects that are referred to and not saved, such as images, each under a name.
        max_bytes: The bytes of memory that loading may take: 512 MiB, about 400,000 small objects.

    Raises:
        SaveError: Something cannot be saved. The text begins with its path, such as `world.map`.
    """
    data = _capture(loop, world, path, assets, max_bytes, "save").to_bytes()
    _autosave.give_up(path)
    write_whole(path, data)


def autosave(
    loop: Loop, world: Any, path: FileName, *, assets: Assets = None, max_bytes: int = LIMIT
) -> Job[None]:
    """Save as `save` does, but make this frame pay only for taking the game's state.

    Packing and writing go on as a job of `loop.frame_jobs`, which is returned. It is done when the
    file is on the disk, and raises any error there. If the program ends first, it finishes then.
    """
    capture = _capture(loop, world, path, assets, max_bytes, "autosave")
    check_writable(path)
    steps = _autosave.begin(path, capture.packing())
    return loop.frame_jobs.spawn(lambda: steps, name="autosave")


def load(
    loop: Loop,
    path: FileName,
    *,
    assets: Assets = None,
    on_missing: Callable[[str], object] | None = None,
    max_bytes: int = LIMIT,
) -> Any:
    """Put a saved game into a loop, in place of all its tasks, scripts and jobs. Return the world.

    The file may be a stranger's. It can name only plain data and the game's own code, and nothing
    is imported. Call it between ticks.

    Args:
        loop: A new loop, or one that has run.
        path: The file.
        assets: The same names as were given to `save`.
        on_missing: Lets a file load that needs code which a patch has removed or changed. It is
            called with words for each such thing, after loading. The tasks, scripts and jobs that
            needed it have ended, and elsewhere `None` stands in its place.
        max_bytes: The most bytes of memory that the file may take, by an estimate.

    Raises:
        SaveError: The file is refused, and the loop is as it was.
    """
    _check_path(path, 'load(loop, "quick.save")')
    named, max_bytes = checked(assets), checks.whole("max_bytes", max_bytes, least=1)
    checks.function("on_missing", on_missing, optional=True)
    check_callback(on_missing, "what")
    loop = _to_replace(loop, "load()")
    _autosave.finish(path)
    missing: list[str] | None = None if on_missing is None else []
    try:
        with loop._sim.timed("saving.load"), loop._runner.off_the_clock():
            with open(path, "rb") as file:
                data = _read(file, max_bytes)
            world = load_bytes(loop, data, named, limit=max_bytes, missing=missing)
    except SaveError as error:
        raise SaveError(f"{os.fspath(path)} cannot be loaded: {error}") from error.__cause__
    for what in missing or ():
        assert on_missing is not None
        on_missing(what)
    return world


def _read(file: BinaryIO, max_bytes: int) -> bytes:
    front = file.read(FRONT_SIZE)
    return front + file.read(length_of(front, max_bytes) - len(front) + 1)


class Snapshot:
    """A game as it was at one moment, in memory. `snapshot` makes one."""

    __slots__ = ("_loop", "_restore", "_tick")

    def __init__(self, loop: Loop, restore: Callable[[], None]) -> None:
        self._loop, self._restore, self._tick = loop, restore, loop.tick_count

    def restore(self) -> None:
        """Put the world and the loop back, into the very same objects. Call it between ticks."""
        with _to_replace(self._loop, "restore()")._sim.timed("saving.restore"):
            self._restore()

    def __repr__(self) -> str:
        return f"<Snapshot of tick {self._tick}>"


def snapshot(loop: Loop, world: Any, *, assets: Assets = None) -> Snapshot:
    """Keep the game as it is now, to go back to it any number of times. Call it between ticks.

    Images, sounds, files and the like stay as they are, and so do `assets`.

    >>> loop, world = Loop(mode="unpaced"), {"gold": 0}
    >>> task = loop.schedule.every(lambda dt: world.update(gold=world["gold"] + 1))
    >>> start = snapshot(loop, world)
    >>> loop.run(ticks=5)
    >>> start.restore()
    >>> world, loop.tick_count
    ({'gold': 0}, 0)
    """
    named, loop = checked(assets), _to_take(loop, "snapshot()")
    with loop._sim.timed("saving.snapshot"):
        return Snapshot(loop, take_snapshot(loop, world, named))


def fork(loop: Loop, world: W, *, assets: Assets = None) -> tuple[Loop, W]:
    """Return a copy of the loop and the world that goes its own way. Call it between ticks.

    The new loop is for looking ahead: it is unpaced and not paused, and has nothing on frames.
    Images, sounds, files and the like are shared, and so are `assets` and all global variables.

    >>> loop, log = Loop(), []
    >>> timer = loop.schedule.once(log.append, ticks=30)
    >>> ahead, its_log = fork(loop, log)
    >>> ahead.run(ticks=60)
    >>> its_log, log
    ([0.5], [])
    """
    named, loop = checked(assets), _to_take(loop, "fork()")
    with loop._sim.timed("saving.fork"):
        other = simulation.blank_twin(loop)
        return other, copy_game(loop, world, named, other)


def allow(*modules: ModuleType | str) -> None:
    """Count some modules or packages as the game's own, so that files may name their code.

    By default the game is the folder of the main script, and what lies below it. A stranger's file
    can call any function of the game with any arguments, so allow only what is harmless.
    """
    for module in modules:
        if not isinstance(module, ModuleType | str):
            raise TypeError(checks.complaint("module", module, "a module or its name"))
        game.allow(checks.text("module", module) if isinstance(module, str) else module.__name__)
