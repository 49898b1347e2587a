"""`check_determinism`: running a game again in ways that must not change it."""

from __future__ import annotations

import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from evenframe import _checks as checks
from evenframe._loop.loop import Loop

_FILES = ("first.replay", "saved.replay")
_MOST_PLAYERS = 64  # that a recording holds


def check_determinism(
    game: Callable[[Loop], Any],
    *,
    ticks: int = 300,
    inputs: Mapping[int, Sequence[object]] | Sequence[Mapping[int, Sequence[object]]] | None = None,
    tick_rate: float = 60,
    seed: int = 0,
    frame_rates: Iterable[float] = (15, 240),
    rollback: int = 8,
    processes: int = 2,
    saves: bool | None = None,
    timeout: float | None = 60,
) -> list[str]:
    """Record a game, run it again in several ways, and raise `replay.Desync` at a difference.

    The error names the first wrong `tick`, the `part` of the state, and the kind of `run`. With
    no difference, it returns the names of the runs. It needs the `replay` extra.

    Args:
        game: Builds the game on the loop that it is given; most often a class. What it returns
            has `update(tick)` and `state()`. It may have `draw(frame)`, `save()` with
            `load(saved)`, and `assets()`, which returns what `saving.save` takes as `assets=`.
        ticks: How long to run, unless the game stops the loop sooner. 300 is five seconds.
        inputs: The values for each tick that has any, as in `{10: ["jump"]}`. For several
            players, a list with one such dict for each item of `tick.player_inputs`.
        tick_rate: Of the loops.
        seed: For `loop.random`.
        frame_rates: One run at each. The defaults give several ticks a frame, and several frames
            a tick. They have no slack and much slack by turns, to move `deliver_in` work about.
        rollback: The most ticks to undo at once. 8 is the default window of a network session,
            and 0 leaves these runs out. They are made if the game has `save` and `load`, or
            several players, or with `saves` if a session could run it. Without `save` and `load`,
            snapshots put the world back.
        processes: Runs in new interpreters, each with another hash seed. They import `game`, so
            it must be at the top level of a module. Two orders of a small set can agree by
            chance, hence 2. 0 leaves them out.
        saves: Whether to save the game eight times, and load each save in another process. By
            default that is done if the file of the game or of this call imports `evenframe.saving`.
            A game that cannot be saved then gets a warning, and with `True` a `SaveError`.
        timeout: The real seconds that one run may take, or `None`. After them, a `TimeoutError`
            names the jobs that have not ended. A long run prints its progress to `sys.stderr`.

    >>> import random
    >>> from evenframe.replay import Desync
    >>> class Dice:
    ...     def __init__(self, loop):
    ...         self.loop, self.roll = loop, 0
    ...     def update(self, tick):
    ...         self.roll = (random if tick.number == 37 else self.loop.random).random()
    ...     def state(self):
    ...         return {"roll": self.roll}
    >>> try:
    ...     check_determinism(Dice, processes=0)
    ... except Desync as desync:
    ...     print(desync.tick, desync.part, desync.run)
    37 roll run again
    """
    # Imported here, so that FakeClock needs no extra.
    from evenframe.testing import _loading, _other_process, _reruns, _rollback

    checks.function("game", game)
    ticks = checks.whole("ticks", ticks, least=1)
    players = _check_players({} if inputs is None else inputs, ticks)
    checks.positive("tick_rate", tick_rate)
    checks.whole("seed", seed, most=2**64 - 1)
    plan = _reruns.RunPlan(ticks, players, tick_rate, seed)
    rates = _check_rates(frame_rates)
    depth = checks.whole("rollback", rollback, most=1000)
    hash_seeds = _other_process.hash_seeds(checks.whole("processes", processes, most=100))
    address = _other_process.address_of(game) if hash_seeds else {}
    if saves is not None:
        checks.flag("saves", saves)

    limit = None if timeout is None else float(checks.positive("timeout", timeout))
    made: list[str] = []

    def make(name: str, run: Callable[[], None]) -> None:
        first.run = saved.run = name
        _reruns.named(name, run)
        made.append(name)

    def save_and_load(saved: _reruns.FirstRun) -> None:
        _loading.record(saved, plan)
        if hash_seeds:
            _other_process.run(address, saved, hash_seeds[0], loads=True)
        else:
            _loading.load_each(saved)

    with tempfile.TemporaryDirectory(prefix="evenframe-") as folder:
        first, saved = (
            _reruns.FirstRun(game, os.path.join(folder, name), limit) for name in _FILES
        )
        world = first.record(plan)
        wants_saves = saves
        if saves is None:
            wants_saves = _loading.uses_saving(game, world, sys._getframe(1).f_globals)
        make("run again", first.again)
        for index, rate in enumerate(rates):
            name = f"at {rate:g} fps"
            if name not in made:
                make(name, partial(first.at_frame_rate, rate, slack=index % 2 == 1))
        networked = hasattr(world, "save") or len(players) > 1
        if depth and (networked or (wants_saves and _rollback.suits_a_session(first))):
            for undone in sorted({1, depth}):
                name = f"under rollback of {undone} tick{'s' * (undone > 1)}"
                make(name, partial(_rollback.run, first, undone))
        for hash_seed in hash_seeds:
            name = f"in another process, with PYTHONHASHSEED={hash_seed}"
            make(name, partial(_other_process.run, address, first, hash_seed))
        if wants_saves:
            name = "saved, and loaded in another process" if hash_seeds else "saved and loaded"
            try:
                make(name, partial(save_and_load, saved))
            except _reruns.LeftOut as reason:
                _leave_out(str(reason), asked=bool(saves))
    return made


def _leave_out(reason: str, *, asked: bool) -> None:
    from evenframe.saving import SaveError

    text = f"check_determinism cannot save this game: {reason}"
    if "assets=" in reason:
        text += ". Here the assets are what the world's assets() returns"
    if asked:
        raise SaveError(text) from None
    warnings.warn(f"{text}. That run is left out, as with saves=False", stacklevel=3)


def _check_players(inputs: object, ticks: int) -> list[dict[int, Sequence[object]]]:
    if not isinstance(inputs, (list, tuple)):
        return [_check_inputs("inputs", inputs, ticks)]
    if not 1 <= len(inputs) <= _MOST_PLAYERS:
        raise ValueError(f"inputs must have 1 to {_MOST_PLAYERS} players, not {len(inputs)}")
    return [_check_inputs(f"inputs[{player}]", own, ticks) for player, own in enumerate(inputs)]


def _check_inputs(name: str, inputs: object, ticks: int) -> dict[int, Sequence[object]]:
    hint = 'write {10: ["jump"]}, or for two players [{10: ["jump"]}, {12: ["fire"]}]'
    if not isinstance(inputs, Mapping):
        raise TypeError(checks.complaint(name, inputs, "a dict from tick to values", hint))
    presses: dict[int, Sequence[object]] = {}
    for number, values in inputs.items():
        if not isinstance(values, (list, tuple)):
            raise TypeError(checks.complaint(f"{name}[{number!r}]", values, "a list", hint))
        presses[checks.whole(f"a tick in {name}", number, least=1, most=ticks)] = values
    return presses


def _check_rates(rates: object) -> list[float]:
    if isinstance(rates, (str, bytes)) or not isinstance(rates, Iterable):
        raise TypeError(checks.complaint("frame_rates", rates, "numbers, such as (15, 240)"))
    return [float(checks.positive("a rate in frame_rates", rate)) for rate in rates]
