"""The determinism checker's run in which the game is saved now and then, and each save loaded."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

from evenframe import replay, saving
from evenframe.replay._keyframes import LEFT_OUT
from evenframe.saving._game_modules import as_scripts
from evenframe.saving.records import simulation
from evenframe.testing._reruns import FirstRun, LeftOut, RunPlan, assets_of, play_on

_SAVES = 8  # each is played on to the end, so together they cost about four runs


def _modules(game: object, world: object) -> Iterator[dict[str, Any]]:
    for code in (getattr(game, "func", game), type(world)):
        if module := sys.modules.get(getattr(code, "__module__", "")):
            yield vars(module)


def _is_of_saving(value: object) -> bool:
    if type(value) is ModuleType:
        return value is saving
    return any(value is getattr(saving, name) for name in saving.__all__)


def uses_saving(game: object, world: object, caller: dict[str, Any]) -> bool:
    """Whether the file of the game, of its world or of the caller imports `evenframe.saving`."""
    modules = (caller, *_modules(game, world))
    return any(_is_of_saving(value) for module in modules for value in list(module.values()))


def _as_main_script(first: FirstRun, world: object) -> AbstractContextManager[None]:
    """The main script is a test runner here, and something else again in another process."""
    return as_scripts(*_modules(first.game, world))


def record(first: FirstRun, plan: RunPlan) -> None:
    """Record the game with keyframes, which are saves. Raise `LeftOut` if they cannot be taken."""
    loop = plan.new_loop()
    world = first.build(loop)
    options = {**_options(world), "keyframe_every": -(-plan.ticks // (_SAVES + 1))}
    with _as_main_script(first, world), warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", replay.RecordingWarning)
        with first.watching(loop), replay.record(loop, first.path, **options) as recording:
            plan.run(loop, world)
    if recording.error is not None:
        raise recording.error
    for message in (str(one.message) for one in said if one.category is replay.RecordingWarning):
        if message.startswith(LEFT_OUT):
            raise LeftOut(message.removeprefix(LEFT_OUT))
    if not _saves(first):
        job = simulation.inexact_job(loop._sim)
        if job is not None:
            raise LeftOut(f"job {job!r} is always running, and is not marked @saving.resumable")
        raise LeftOut(f"its {loop.tick_count} ticks had no moment for it, so give it more")


def _options(world: Any) -> dict[str, Any]:
    return {"state": world.state, "world": world, "assets": assets_of(world)}


def _saves(first: FirstRun) -> list[int]:
    """One from before the first tick, or after the last, would show nothing."""
    facts = replay.info(first.path)
    return [tick for tick in facts.keyframes if 0 < tick < facts.ticks]


def load_each(first: FirstRun) -> None:
    """Load each save into a game that has just been built, and play on from it to the end."""
    for tick in _saves(first):
        loop = first.new_loop("unpaced")
        world = first.build(loop)
        options = _options(world)
        with (
            first.watching(loop),
            _as_main_script(first, world),
            replay.play(loop, first.path, **options) as playback,
        ):
            try:
                playback.seek(tick)
                play_on(loop, world, playback)
            except replay.Desync as desync:
                detail = (
                    f"it was loaded from a save of tick {tick}, so some state lies outside the "
                    "world: in a global variable, in a class, or left out by __getstate__"
                )
                raise replay.Desync(desync.tick, desync.part, detail) from None
