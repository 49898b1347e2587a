"""What a script can wait for.

A wait never changes, so it can be shared, saved and awaited again. What one script's use of it
needs, such as the moment when it is over, is a plain value that `begin` returns: the `mark`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from fractions import Fraction
from typing import Any, NoReturn

from evenframe._state.failures import name_of
from evenframe._tasks.owners import Waitable, current
from evenframe._tasks.records import ScriptRecord
from evenframe._time.exact import GRAINS

Overshoot = tuple[bool, int | Fraction]
"""How far past its end the last wait was found: in grains if the first is true, else in ticks."""
Over = tuple[Any, Overshoot]
"""A wait's result, and its overshoot."""
Due = tuple[bool, int | Fraction]
"""A script's own time if the first is true, else its own tick count."""

ON_TIME: Overshoot = (False, 0)


def _start(script: ScriptRecord, timed: bool, overshoot: Overshoot) -> int | Fraction:
    """Return the moment from which a wait counts, which is when the last one was due to end."""
    if timed and (held_up := script._scope._held_up()):
        return script._now() + held_up
    now = script._now() if timed else script._ticks()
    return now - overshoot[1] if overshoot[0] == timed else now


class Wait(Waitable):
    """Something that takes ticks."""

    __slots__ = ()

    def __await__(self) -> Generator[Any, Any, Any]:
        if current.script is None:
            raise RuntimeError(
                f"{self!r} can only be awaited in a script, which asyncio does not run: start "
                "this function with loop.schedule.start(fn)"
            )
        return (yield self)

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self!r} is neither true nor false: write `await` before it")

    def __repr__(self) -> str:
        return f"script.{'wait' if type(self) is Delay else type(self).__name__.lower()}(...)"

    def begin(self, script: ScriptRecord, overshoot: Overshoot) -> Any:
        """Return the mark."""

    def check(self, script: ScriptRecord, mark: Any) -> Over | None:
        """Do this tick's work, and say whether it is over. What this raises goes to the script."""
        raise NotImplementedError

    def due(self, script: ScriptRecord, mark: Any) -> list[Due]:
        """Return when to check again, unless something that it awaits ends first."""
        return [(False, script._ticks() + 1)]

    def awaited(self) -> list[Any]:
        """Return the jobs, timers and scripts whose end may end it."""
        return []

    def remaining(self, script: ScriptRecord, mark: Any) -> float | None:
        """Return the seconds that are left at most, if that is known."""
        return None

    def describe(self, script: ScriptRecord, mark: Any) -> str:
        """Finish the words "waiting for"."""
        raise NotImplementedError


class Delay(Wait):
    """A length of game time in grains if `timed`, and else a number of ticks."""

    __slots__ = ("length", "timed", "whole_ticks")

    def __init__(self, timed: bool, length: int | Fraction) -> None:
        self.timed, self.length = timed, length
        self.whole_ticks = length if not timed and isinstance(length, int) else 0

    def begin(self, script: ScriptRecord, overshoot: Overshoot) -> int | Fraction:
        due = _start(script, self.timed, overshoot) + self.length
        return due.numerator if due.denominator == 1 else due

    def check(self, script: ScriptRecord, mark: int | Fraction) -> Over | None:
        past = (script._now() if self.timed else script._ticks()) - mark
        return None if past < 0 else (None, (self.timed, past))

    def due(self, script: ScriptRecord, mark: int | Fraction) -> list[Due]:
        return [(self.timed, mark)]

    def remaining(self, script: ScriptRecord, mark: int | Fraction) -> float:
        if self.timed:
            return round(max(0, int(mark) - script._now() - script._scope._held_up()) / GRAINS, 12)
        return max(0, math.ceil(mark) - script._ticks()) * script._scope._table.step / GRAINS

    def describe(self, script: ScriptRecord, mark: int | Fraction) -> str:
        if self.timed:
            return f"{self.remaining(script, mark):.3g} s more"
        left = max(0, math.ceil(mark) - script._ticks())
        return f"{left} more {script._scope._table.unit}{'s' * (left != 1)}"


NEXT_TICK = Delay(False, 1)


class Until(Wait):
    """A condition, which is asked on every tick."""

    __slots__ = ("condition",)

    def __init__(self, condition: Callable[[], object]) -> None:
        self.condition = condition

    def check(self, script: ScriptRecord, mark: None) -> Over | None:
        value = self.condition()
        return (value, ON_TIME) if value else None

    def describe(self, script: ScriptRecord, mark: None) -> str:
        return f"{name_of(self.condition)}() to be true"


class Tween(Wait):
    """An attribute on its way to a value. The mark is the time of the start, and both ends."""

    __slots__ = ("ease", "grains", "name", "obj", "to")

    def __init__(
        self, obj: object, name: str, to: Any, grains: int, ease: Callable[[float], float] | None
    ) -> None:
        self.obj, self.name, self.to, self.grains, self.ease = obj, name, to, grains, ease

    def begin(self, script: ScriptRecord, overshoot: Overshoot) -> tuple[int, Any, Any]:
        first, last = getattr(self.obj, self.name), self.to
        if type(first) not in (int, float) or type(last) not in (int, float):
            from evenframe.motion._values import copied, like  # which load NumPy

            first = copied(self.name, first)
            last = like(first, "to", last)
        return int(_start(script, True, overshoot)), first, last

    def check(self, script: ScriptRecord, mark: tuple[int, Any, Any]) -> Over | None:
        start, first, last = mark
        passed = script._now() - start
        if passed >= self.grains:
            if type(last) not in (int, float):  # the game may change it, and a rollback need it
                from evenframe.motion._values import copied

                last = copied("to", last)
            setattr(self.obj, self.name, last)
            return None, (True, passed - self.grains)
        if passed > 0:
            share = passed / self.grains
            if self.ease is not None:
                share = float(self.ease(share))
            if type(first) in (int, float):
                value = first + (last - first) * share
            else:
                from evenframe.motion._values import blend

                value = blend(first, last, share, None)
            setattr(self.obj, self.name, value)
        return None

    def remaining(self, script: ScriptRecord, mark: tuple[int, Any, Any]) -> float:
        return min(self.grains, max(0, mark[0] + self.grains - script._now())) / GRAINS

    def describe(self, script: ScriptRecord, mark: tuple[int, Any, Any]) -> str:
        return f"a tween of {self.name!r}, {self.remaining(script, mark):.3g} s more"


class Ending(Wait):
    """The end of a job, a timer or a script. Each has `_live`, and waiters that it calls."""

    __slots__ = ("target",)

    def __init__(self, target: Any) -> None:
        self.target = target

    def begin(self, script: ScriptRecord, overshoot: Overshoot) -> None:
        target, hooks = self.target, script._hooks
        if target is script:
            raise RuntimeError(f"script {script._name!r} awaits itself, which would never end")
        if target._live and target._hooks is not hooks and (hooks.decisions or hooks.journal):
            raise RuntimeError(
                f"{target.name!r} is not part of this simulation, so it would end on another tick "
                "in a replay or on a peer: have it call loop.inputs.push(...), and wait for that"
            )

    def check(self, script: ScriptRecord, mark: None) -> Over | None:
        target = self.target
        if target._live:
            return None
        return target.result() if hasattr(target, "result") else target._result(), ON_TIME

    def due(self, script: ScriptRecord, mark: None) -> list[Due]:
        return []

    def awaited(self) -> list[Any]:
        return [self.target]

    def describe(self, script: ScriptRecord, mark: None) -> str:
        return f"{type(self.target).__name__.lower()} {self.target.name!r}"


class First(Wait):
    """Several waits at once. The mark is theirs."""

    __slots__ = ("parts",)

    def __init__(self, parts: tuple[Wait, ...]) -> None:
        self.parts = parts

    def _with(self, marks: tuple[Any, ...]) -> zip[tuple[Wait, Any]]:
        return zip(self.parts, marks, strict=True)

    def begin(self, script: ScriptRecord, overshoot: Overshoot) -> tuple[Any, ...]:
        return tuple(part.begin(script, overshoot) for part in self.parts)

    def check(self, script: ScriptRecord, mark: tuple[Any, ...]) -> Over | None:
        for part, own in self._with(mark):
            if (over := part.check(script, own)) is not None:
                return over
        return None

    def due(self, script: ScriptRecord, mark: tuple[Any, ...]) -> list[Due]:
        return [due for part, own in self._with(mark) for due in part.due(script, own)]

    def awaited(self) -> list[Any]:
        return list(dict.fromkeys(target for part in self.parts for target in part.awaited()))

    def remaining(self, script: ScriptRecord, mark: tuple[Any, ...]) -> float | None:
        known = (part.remaining(script, own) for part, own in self._with(mark))
        return min((seconds for seconds in known if seconds is not None), default=None)

    def describe(self, script: ScriptRecord, mark: tuple[Any, ...]) -> str:
        return ", or ".join(part.describe(script, own) for part, own in self._with(mark))
