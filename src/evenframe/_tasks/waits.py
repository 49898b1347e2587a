"""What a script can wait for. Tweens are in a file of their own.

A wait never changes, so it can be shared, saved and awaited again. What one script's use of it
needs, such as the moment when it is over, is a plain value that the script holds: the *mark*.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

from evenframe._checks import name_of
from evenframe._state.record import Record, derived, fixed
from evenframe._tasks.owners import ONLY_IN_SCRIPTS, Waitable, current
from evenframe._time.exact import GRAINS

if TYPE_CHECKING:
    from evenframe._tasks.script import Script

T = TypeVar("T")
Overshoot = tuple[bool, int | Fraction]
"""How far past its end a wait was found over: in grains if the first is true, else in ticks."""
Poll = tuple[Any, tuple[Any, Overshoot] | None]
"""The mark from now on; and if the wait is over, its result and its overshoot."""
Due = tuple[bool, int | Fraction]
"""A script's own time if the first is true, else its own tick count."""

ON_TIME: Overshoot = (False, 0)


def start_of(script: Script[Any], timed: bool, overshoot: Overshoot) -> int | Fraction:
    """Return the moment from which a wait counts, which is when the last one was due to end."""
    scope, late = script._scope, overshoot[1] if overshoot[0] == timed else 0
    if not timed:
        return script._ticks() - late
    if (blocked := scope._blocked_grains()) or scope._is_too_late(late):
        return script._now() + blocked
    return script._now() - late


class Wait(Record, Waitable):
    """Something that takes ticks."""

    def __await__(self) -> Generator[Any, Any, Any]:
        if current.script is None:
            raise RuntimeError(f"{self!r} {ONLY_IN_SCRIPTS}")
        return (yield self)

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self!r} is neither true nor false: write `await` before it")

    def __repr__(self) -> str:
        return f"script.{'wait' if type(self) is Delay else type(self).__name__.lower()}(...)"

    def begin(self, script: Script[Any], overshoot: Overshoot) -> Any:
        """Return the first mark."""

    def poll(self, script: Script[Any], mark: Any) -> Poll:
        """Do this tick's work, and say whether it is over. What this raises goes to the script."""
        raise NotImplementedError

    def due(self, script: Script[Any], mark: Any) -> list[Due]:
        """Return when to poll again, unless something that it awaits ends first."""
        return [(False, script._ticks() + 1)]

    def awaited(self, mark: Any) -> list[Any]:
        """Return the jobs, timers, scripts and signals that it listens for."""
        return []

    def hear(self, mark: Any, signal: Signal[Any], value: Any) -> Any:
        """Return the mark after a signal has been emitted."""
        return mark

    def remaining(self, script: Script[Any], mark: Any) -> float | None:
        """Return the seconds that are left at most, if that is known."""
        return None

    def describe(self, script: Script[Any], mark: Any) -> str:
        """Finish the words "waiting for"."""
        raise NotImplementedError


class Delay(Wait):
    """A length of game time in grains if `timed`, and else of ticks. The mark is its end."""

    timed: bool = fixed("in seconds")
    length: int | Fraction = fixed("length")
    whole_ticks: int = derived()  # the length if it is that, else 0: one test for the hot loop

    def __init__(self, timed: bool, length: int | Fraction) -> None:
        self.timed, self.length = timed, length
        self.whole_ticks = length if not timed and isinstance(length, int) else 0

    def begin(self, script: Script[Any], overshoot: Overshoot) -> int | Fraction:
        due = start_of(script, self.timed, overshoot) + self.length
        return due.numerator if due.denominator == 1 else due

    def poll(self, script: Script[Any], mark: int | Fraction) -> Poll:
        past = (script._now() if self.timed else script._ticks()) - mark
        return mark, None if past < 0 else (None, (self.timed, past))

    def due(self, script: Script[Any], mark: int | Fraction) -> list[Due]:
        return [(self.timed, mark)]

    def remaining(self, script: Script[Any], mark: int | Fraction) -> float:
        if self.timed:
            return round(
                max(0, int(mark) - script._now() - script._scope._blocked_grains()) / GRAINS, 12
            )
        return max(0, math.ceil(mark) - script._ticks()) * script._table.step / GRAINS

    def describe(self, script: Script[Any], mark: int | Fraction) -> str:
        if self.timed:
            return f"{self.remaining(script, mark):.3g} s more"
        left = max(0, math.ceil(mark) - script._ticks())
        return f"{left} more {script._table.unit}{'s' * (left != 1)}"


NEXT_TICK = Delay(False, 1)


class Until(Wait):
    """A condition, which is asked on every tick."""

    condition: Callable[[], object] = fixed("condition")

    def __init__(self, condition: Callable[[], object]) -> None:
        self.condition = condition

    def poll(self, script: Script[Any], mark: None) -> Poll:
        value = self.condition()
        return mark, (value, ON_TIME) if value else None

    def describe(self, script: Script[Any], mark: None) -> str:
        return f"{name_of(self.condition)}() to be true"


class Ending(Wait):
    """The end of a job, a timer or a script."""

    target: Any = fixed("target")

    def __init__(self, target: Any) -> None:
        self.target = target

    def begin(self, script: Script[Any], overshoot: Overshoot) -> None:
        target, hooks = self.target, script._hooks
        if target is script:
            raise RuntimeError(f"script {script._name!r} awaits itself, which would never end")
        if target._live and target._hooks is not hooks and (hooks.decisions or hooks.journal):
            raise RuntimeError(
                f"{target.name!r} is not part of this simulation, so it would end on another tick "
                "in a replay or on a peer: have it call loop.inputs.push(...), and wait for that"
            )

    def poll(self, script: Script[Any], mark: None) -> Poll:
        target = self.target
        if target._live:
            return mark, None
        return mark, (target.result() if hasattr(target, "result") else target._result(), ON_TIME)

    def due(self, script: Script[Any], mark: None) -> list[Due]:
        return []

    def awaited(self, mark: None) -> list[Any]:
        return [self.target]

    def describe(self, script: Script[Any], mark: None) -> str:
        return f"{type(self.target).__name__.lower()} {self.target.name!r}"


class Signal(Record, Waitable, Generic[T]):
    """Something that happens, such as an alarm. Scripts `await` it, at no cost while they wait.

    >>> from evenframe import Schedule
    >>> schedule, alarm = Schedule(), Signal()
    >>> async def guard():
    ...     print("to the", await alarm)
    >>> waiting = schedule.start(guard)
    >>> schedule.tick()
    >>> alarm.emit("gate")
    >>> schedule.tick()
    to the gate
    """

    # It has no state to save or to undo: each script knows what it waits for, and listens again.
    _waiters: dict[Any, None] = derived(factory=dict)
    _live, _error = False, None  # as a target of a wait, it has nothing to cancel or to report

    def __init__(self) -> None:
        self._blank()

    def emit(self, value: T | None = None) -> None:
        """Wake the scripts that wait for it now, and give each the value.

        They go on when scripts next run, and a paused one when it is resumed. A signal remembers
        nothing: a script that is not waiting yet, or has been woken already, does not hear it.
        """
        scripts = [wake.__self__ for wake in self._waiters]
        for script in scripts:  # all or none
            script._hooks.check_change()
        for script in scripts:
            script._table.scripts.wake(script, self, value)

    def __await__(self) -> Generator[Any, Any, T]:
        return Emission(self).__await__()

    def __repr__(self) -> str:
        return f"<Signal that {len(self._waiters)} scripts wait for>"

    def __deepcopy__(self, memo: object) -> Self:
        """While a loop's script waits for it, it stays itself, as that script does."""
        return self if any(wake.__self__._in_loop() for wake in self._waiters) else type(self)()

    def _add_waiter(self, wake: Callable[[], None]) -> None:
        self._waiters[wake] = None

    def _remove_waiter(self, wake: Callable[[], None]) -> None:
        del self._waiters[wake]


class Emission(Wait):
    """The next `emit` of a signal. The mark is `None` until then, and after it `(value,)`."""

    signal: Signal[Any] = fixed("signal")

    def __init__(self, signal: Signal[Any]) -> None:
        self.signal = signal

    def __repr__(self) -> str:
        return "a Signal"

    def poll(self, script: Script[Any], mark: tuple[Any] | None) -> Poll:
        return mark, None if mark is None else (mark[0], ON_TIME)

    def due(self, script: Script[Any], mark: tuple[Any] | None) -> list[Due]:
        return []

    def awaited(self, mark: tuple[Any] | None) -> list[Any]:
        return [self.signal] if mark is None else []

    def hear(self, mark: tuple[Any] | None, signal: Signal[Any], value: Any) -> Any:
        return (value,) if mark is None and signal is self.signal else mark

    def describe(self, script: Script[Any], mark: tuple[Any] | None) -> str:
        return "a signal"


class Several(Wait):
    """Waits that go on side by side. The mark is a tuple, with an entry for each."""

    parts: tuple[Wait, ...] = fixed("items")
    _JOINED_BY = ""

    def __init__(self, parts: tuple[Wait, ...]) -> None:
        self.parts = parts

    def _going(self, mark: tuple[Any, ...]) -> Iterator[tuple[Wait, Any]]:
        """Yield the parts that are not over, each with its own mark."""
        raise NotImplementedError

    def due(self, script: Script[Any], mark: tuple[Any, ...]) -> list[Due]:
        return [due for part, own in self._going(mark) for due in part.due(script, own)]

    def awaited(self, mark: tuple[Any, ...]) -> list[Any]:
        return list({one: None for part, own in self._going(mark) for one in part.awaited(own)})

    def describe(self, script: Script[Any], mark: tuple[Any, ...]) -> str:
        return self._JOINED_BY.join(part.describe(script, own) for part, own in self._going(mark))


class First(Several):
    """It is over when any part is. Each entry of the mark is a part's own mark."""

    _JOINED_BY = ", or "

    def _going(self, mark: tuple[Any, ...]) -> Iterator[tuple[Wait, Any]]:
        return zip(self.parts, mark, strict=True)

    def begin(self, script: Script[Any], overshoot: Overshoot) -> tuple[Any, ...]:
        return tuple(part.begin(script, overshoot) for part in self.parts)

    def poll(self, script: Script[Any], mark: tuple[Any, ...]) -> Poll:
        for at, (part, own) in enumerate(self._going(mark)):
            new, over = part.poll(script, own)
            if over is not None:
                return mark, over
            if new is not own:
                mark = (*mark[:at], new, *mark[at + 1 :])
        return mark, None

    def hear(self, mark: tuple[Any, ...], signal: Signal[Any], value: Any) -> Any:
        return tuple(part.hear(own, signal, value) for part, own in self._going(mark))

    def remaining(self, script: Script[Any], mark: tuple[Any, ...]) -> float | None:
        known = (part.remaining(script, own) for part, own in self._going(mark))
        return min((seconds for seconds in known if seconds is not None), default=None)


class All(Several):
    """It is over when every part is. An entry is `(False, own mark)`, and then `(True, result)`."""

    _JOINED_BY = ", and "

    def _going(self, mark: tuple[Any, ...]) -> Iterator[tuple[Wait, Any]]:
        return ((part, own) for part, (done, own) in zip(self.parts, mark, strict=True) if not done)

    def begin(self, script: Script[Any], overshoot: Overshoot) -> tuple[Any, ...]:
        return tuple((False, part.begin(script, overshoot)) for part in self.parts)

    def poll(self, script: Script[Any], mark: tuple[Any, ...]) -> Poll:
        entries, overshoots, changed = list(mark), [], False
        for at, (part, (done, own)) in enumerate(zip(self.parts, mark, strict=True)):
            new, over = (own, None) if done else part.poll(script, own)
            if over is not None:
                entries[at], changed = (True, over[0]), True
                overshoots.append(over[1])
            elif new is not own:
                entries[at], changed = (False, new), True
        if all(done for done, _ in entries):  # the part that was due last has the least overshoot
            return mark, ([result for _, result in entries], min(overshoots, default=ON_TIME))
        return tuple(entries) if changed else mark, None

    def hear(self, mark: tuple[Any, ...], signal: Signal[Any], value: Any) -> Any:
        entries = zip(self.parts, mark, strict=True)
        return tuple(
            (done, own if done else part.hear(own, signal, value)) for part, (done, own) in entries
        )

    def remaining(self, script: Script[Any], mark: tuple[Any, ...]) -> float | None:
        known: list[Any] = [part.remaining(script, own) for part, own in self._going(mark)]
        return None if None in known else max(known, default=0.0)
