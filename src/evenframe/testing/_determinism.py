"""`check_determinism`: running a game again in ways that must not change it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from evenframe._base import checks
from evenframe._loop.loop import Loop


def check_determinism(
    game: Callable[[Loop], Any],
    *,
    ticks: int = 300,
    inputs: Mapping[int, Sequence[object]] | None = None,
    tick_rate: float = 60,
    seed: int = 0,
    frame_rates: Iterable[float] = (15, 240),
    rollback: int = 8,
    processes: int = 2,
) -> list[str]:
    """Record a game, run it again in several ways, and raise `replay.Desync` at a difference.

    The error names the first wrong `tick`, the `part` of the state, and the kind of `run`. With
    no difference, it returns the names of the runs. It needs the `replay` extra.

    Args:
        game: Builds the game on the loop that it is given; most often a class. What it returns
            has `update(tick)` and `state()`. It may have `draw(frame)`, and `save()` with
            `load(saved)`.
        ticks: How long to run, unless the game stops the loop sooner. 300 is five seconds.
        inputs: The values for each tick that has any, as in `{10: ["jump"]}`. They are all one
            player's, so `tick.player_inputs` has one item.
        tick_rate: Of the loops.
        seed: For `loop.random`.
        frame_rates: One run at each. The defaults give several ticks a frame, and several frames
            a tick. They have no slack and much slack by turns, to move `deliver_in` work about.
        rollback: The most ticks to undo at once, if the game has `save` and `load`. 8 is the
            default window of a network session. 0 leaves these runs out.
        processes: Runs in new interpreters, each with another hash seed. They import `game`, so
            it must be at the top level of a module. Two orders of a small set can agree by
            chance, hence 2. 0 leaves them out.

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
    from evenframe.testing import _other_process, _reruns, _rollback

    checks.function("game", game)
    ticks = checks.whole("ticks", ticks, least=1)
    script = _check_inputs({} if inputs is None else inputs, ticks)
    checks.positive("tick_rate", tick_rate)
    checks.whole("seed", seed, most=2**64 - 1)
    rates = _check_rates(frame_rates)
    depth = checks.whole("rollback", rollback, most=1000)
    hash_seeds = _other_process.hash_seeds(checks.whole("processes", processes, most=100))
    address = _other_process.address_of(game) if hash_seeds else {}

    runs: dict[str, Callable[[], None]] = {}
    with tempfile.TemporaryDirectory(prefix="evenframe-") as folder:
        first = _reruns.FirstRun(game, os.path.join(folder, "first.replay"))
        can_roll_back = first.record(ticks, script, tick_rate, seed)
        runs["run again"] = first.again
        for index, rate in enumerate(rates):
            runs[f"at {rate:g} fps"] = partial(first.at_frame_rate, rate, slack=index % 2 == 1)
        for undone in sorted({1, depth}) if depth and can_roll_back else ():
            name = f"under rollback of {undone} tick{'s' * (undone > 1)}"
            runs[name] = partial(_rollback.run, first, undone)
        for hash_seed in hash_seeds:
            name = f"in another process, with PYTHONHASHSEED={hash_seed}"
            runs[name] = partial(_other_process.run, address, first.path, hash_seed)
        for name, run in runs.items():
            _reruns.named(name, run)
    return list(runs)


def _check_inputs(inputs: object, ticks: int) -> dict[int, Sequence[object]]:
    hint = 'write {10: ["jump"]}'
    if not isinstance(inputs, Mapping):
        raise TypeError(checks.complaint("inputs", inputs, "a dict from tick to values", hint))
    script: dict[int, Sequence[object]] = {}
    for number, values in inputs.items():
        if not isinstance(values, (list, tuple)):
            raise TypeError(checks.complaint(f"inputs[{number!r}]", values, "a list", hint))
        script[checks.whole("a tick in inputs", number, least=1, most=ticks)] = values
    return script


def _check_rates(rates: object) -> list[float]:
    if isinstance(rates, (str, bytes)) or not isinstance(rates, Iterable):
        raise TypeError(checks.complaint("frame_rates", rates, "numbers, such as (15, 240)"))
    return [float(checks.positive("a rate in frame_rates", rate)) for rate in rates]
