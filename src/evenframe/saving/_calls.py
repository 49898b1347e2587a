"""What a game calls: each checks its arguments and the moment, and hands on."""

import os
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any, TypeVar

from evenframe import Job, Loop
from evenframe import _checks as checks
from evenframe._checks import check_callback
from evenframe._files import FileName, check_writable
from evenframe._loop.loop import checked_loop
from evenframe.saving import _autosave, _begun_jobs, _info
from evenframe.saving import _game_modules as game
from evenframe.saving._assets import Assets, checked
from evenframe.saving._errors import Missing, SaveError
from evenframe.saving._file import LIMIT, read_part, unpack, version_of
from evenframe.saving._games import Capture, copy_game, load_bytes, take_snapshot
from evenframe.saving._info import SaveInfo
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
    _autosave.stop_waiting()  # or it would put the old world together with the new tasks
    return loop


def _check_path(path: object, call: str) -> None:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(checks.complaint("path", path, "the name of a file", f"write {call}"))


def _saving(
    loop: Loop, world: Any, path: FileName, assets: Assets, metadata: Any, max_bytes: int, call: str
) -> Callable[[], _autosave.Steps]:
    """Return a function that takes the game as it is, and gives the steps that pack its file."""
    _check_path(path, f'{call}(loop, world, "quick.save")')
    named, max_bytes = checked(assets), checks.whole("max_bytes", max_bytes, least=1)
    loop = _to_take(loop, f"{call}()")
    check_writable(path)

    def take() -> _autosave.Steps:
        with loop._sim.timed(f"saving.{call}"):
            first = _info.packing(SaveInfo(metadata, loop.tick_count, loop.time))
            capture = Capture(loop, world, named, limit=max_bytes, finish_jobs=True)
        return _joined(first, capture.packing())

    return take


def _joined(first: _autosave.Steps, second: _autosave.Steps) -> _autosave.Steps:
    return (yield from first) + (yield from second)


def save(
    loop: Loop,
    world: Any,
    path: FileName,
    *,
    assets: Assets = None,
    metadata: Any = None,
    max_bytes: int = LIMIT,
) -> None:
    """Write the world to a file, with the loop's tasks, scripts, jobs and random numbers.

    Call it between ticks. An older file is replaced only once the new one is whole and on the disk.
    A begun job that is not resumable is first run to its end, which may take 1 s at most.

    Args:
        loop: Its settings, its pause and what runs on frames are not saved.
        world: Any object, with all that it refers to.
        path: The file.
        assets: Objects that are referred to and not saved, such as images, each under a name.
        metadata: What `info` gives back, such as the name of the level or the game's version.
        max_bytes: The memory that loading may take: 1.5 GiB, or over 100,000 scripted entities.

    Raises:
        SaveError: Something cannot be saved. The text begins with its path, such as `world.map`.
    """
    _autosave.write_now(path, _saving(loop, world, path, assets, metadata, max_bytes, "save")())


def autosave(
    loop: Loop,
    world: Any,
    path: FileName,
    *,
    assets: Assets = None,
    metadata: Any = None,
    max_bytes: int = LIMIT,
) -> Job[None]:
    """Save as `save` does, but make this frame pay only for taking the game's state.

    Packing and writing go on as a job of `loop.frame_jobs`, which is returned. It is done when the
    file is on the disk, and raises any error there. If the program ends first, it finishes then.
    Once the job is cancelled, it writes nothing more. It never replaces a newer save.

    Even with no slack, it gets 2 ms of each frame.

    While a job that is not resumable is under way, it waits up to 5 s before it takes the state.
    """
    take = _saving(loop, world, path, assets, metadata, max_bytes, "autosave")
    latest_ns = loop.clock.now_ns() + _begun_jobs.SECONDS_TO_WAIT * 10**9

    def ready() -> bool:
        quiet = simulation.inexact_job(loop._sim) is None
        return quiet or loop.paused or loop.clock.now_ns() >= latest_ns

    return _autosave.begin(path, take, ready, loop.frame_jobs)


def load(
    loop: Loop,
    path: FileName,
    *,
    assets: Assets = None,
    renamed: Mapping[str, Callable[..., Any]] | None = None,
    on_missing: Callable[[Missing], object] | None = None,
    max_bytes: int = LIMIT,
) -> Any:
    """Put a saved game into a loop, in place of all its tasks, scripts and jobs. Return the world.

    The file may be a stranger's. It can name only plain data and the game's own code, and nothing
    is imported. Call it between ticks.

    Args:
        loop: A new loop, or one that has run.
        path: The file.
        assets: The same names as were given to `save`.
        renamed: Today's classes and functions by their old names: `{"units.Guard": Sentry}`. The
            main script is the module `__main__`.
        on_missing: Lets a file load that needs code which a patch has removed or changed. It is
            called with a `Missing` for each such thing, after loading. The tasks, scripts and jobs
            that needed it have ended, and elsewhere `None` stands in its place.
        max_bytes: The most bytes of memory that the file may take, by an estimate.

    Raises:
        SaveError: The file is refused, and the loop is as it was.
    """
    _check_path(path, 'load(loop, "quick.save")')
    named, max_bytes = checked(assets), checks.whole("max_bytes", max_bytes, least=1)
    checks.function("on_missing", on_missing, optional=True)
    check_callback(on_missing, "what")
    new_names = _checked_names({} if renamed is None else renamed)
    loop = _to_replace(loop, "load()")
    _autosave.finish(path)
    missing: list[Any] | None = None if on_missing is None else []
    try:
        with loop._sim.timed("saving.load"), loop._runner.off_the_clock(), game.renaming(new_names):
            with open(path, "rb") as file:
                data = read_part(file, max(max_bytes, LIMIT))
                if version_of(data) > 1:
                    unpack(data, LIMIT)  # the metadata is not needed, but damage to it is reported
                    data = read_part(file, max_bytes)
                data += file.read(1)
            world = load_bytes(loop, data, named, limit=max_bytes, missing=missing)
    except SaveError as error:
        raise SaveError(f"{os.fspath(path)} cannot be loaded: {error}") from error.__cause__
    for what in missing or ():
        assert on_missing is not None
        on_missing(what)
    return world


def _checked_names(renamed: object) -> dict[str, Any]:
    if isinstance(renamed, Mapping) and all(
        type(old) is str and "." in old and callable(new) and hasattr(new, "__qualname__")
        for old, new in renamed.items()
    ):
        return dict(renamed)
    wanted, hint = "a dict from full old names to classes or functions", '{"units.Guard": Sentry}'
    raise TypeError(checks.complaint("renamed", renamed, wanted, f"such as {hint}"))


def info(path: FileName) -> SaveInfo:
    """Return a save's `metadata`, `tick` and `seconds`, without loading the game in it.

    Raises:
        SaveError: The file is no save, or its beginning is damaged.
    """
    _check_path(path, 'info("quick.save")')
    _autosave.finish(path)
    try:
        with open(path, "rb") as file:
            return _info.unpacked(read_part(file, LIMIT))
    except SaveError as error:
        raise SaveError(f"{os.fspath(path)} cannot be read: {error}") from error.__cause__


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

    Images, sounds, files and the like stay as they are, and so do `assets`. Iterators and
    generators cannot be refilled, so `restore()` puts new ones in their places.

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


def allow(*code: ModuleType | str | Callable[..., Any]) -> None:
    """Let files name more code. Call it before saving and before loading.

    A module or a package then counts as the game's own, as the folder of the main script does. A
    function can then be named even if the game only ever calls it, or it is a library's. A
    stranger's file can call it with any arguments, so allow only what is harmless.

    Under a test runner, the modules beside the `tests` folder and in `src` need no such call.
    """
    for one in code:
        if isinstance(one, ModuleType | str):
            game.allow(checks.text("module", one) if isinstance(one, str) else one.__name__)
        elif callable(one) and not isinstance(one, type) and hasattr(one, "__qualname__"):
            game.allowed_functions[game.stored_name(one.__module__), one.__qualname__] = one
        else:
            raise TypeError(checks.complaint("code", one, "a function, or a module or its name"))
