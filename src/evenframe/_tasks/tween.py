"""`Tween`: a wait that moves an attribute a little on each tick.

Plain numbers are moved here. All else is left to `motion`, which loads NumPy.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from evenframe._state.record import fixed
from evenframe._tasks.waits import Overshoot, Poll, Wait, start_of
from evenframe._time.exact import GRAINS

if TYPE_CHECKING:
    from evenframe._tasks.script import Script

_NUMBERS = (int, float)
_Mark = tuple[int, Any, Any]


def is_color(value: object) -> bool:
    """Whether a value is a `pygame.Color`, which it cannot be unless the game has loaded pygame."""
    return isinstance(value, getattr(sys.modules.get("pygame"), "Color", ()))


def copy_of(name: str, value: Any) -> Any:
    """Return a checked value that shares nothing with the game's own."""
    if is_color(value):
        return type(value)(value)
    from evenframe.motion._values import copied

    return copied(name, value)


class Tween(Wait):
    """The mark is the time of its start, the value then, and the last value."""

    obj: object = fixed("object")
    name: str = fixed("attribute")
    to: Any = fixed("to")
    grains: int = fixed("grains")
    ease: Callable[[float], float] | None = fixed("ease")
    angle: Literal["degrees", "radians"] | None = fixed("angle", default=None)

    def __init__(self, obj: object, name: str, to: Any, grains: int, ease: Any, angle: Any) -> None:
        self.obj, self.name, self.to, self.grains = obj, name, to, grains
        self.ease, self.angle = ease, angle

    def begin(self, script: Script[Any], overshoot: Overshoot) -> _Mark:
        first, last = getattr(self.obj, self.name), self.to
        if is_color(first):
            first, last = copy_of(self.name, first), type(first)(last)
        elif type(first) not in _NUMBERS or type(last) not in _NUMBERS:
            from evenframe.motion._values import like

            first = copy_of(self.name, first)
            last = like(first, "to", last)
        return int(start_of(script, True, overshoot)), first, last

    def poll(self, script: Script[Any], mark: _Mark) -> Poll:
        start, first, last = mark
        passed = script._now() - start
        if passed >= self.grains:
            # A copy, since the game may change it, and a rollback may need it again.
            setattr(self.obj, self.name, last if type(last) in _NUMBERS else copy_of("to", last))
            return mark, (None, (True, passed - self.grains))
        if passed > 0:
            share = passed / self.grains
            share = share if self.ease is None else float(self.ease(share))
            setattr(self.obj, self.name, self._between(first, last, share))
        return mark, None

    def _between(self, first: Any, last: Any, share: float) -> Any:
        if type(first) in _NUMBERS and self.angle is None:
            return first + (last - first) * share
        if is_color(first):  # a curve may overshoot, and a channel is a whole number up to 255
            channels = (a + (b - a) * share for a, b in zip(first, last, strict=True))
            return type(first)(*(min(255, max(0, round(one))) for one in channels))
        from evenframe.motion._values import blend

        return blend(first, last, share, self.angle)

    def remaining(self, script: Script[Any], mark: _Mark) -> float:
        return min(self.grains, max(0, mark[0] + self.grains - script._now())) / GRAINS

    def describe(self, script: Script[Any], mark: _Mark) -> str:
        return f"a tween of {self.name!r}, {self.remaining(script, mark):.3g} s more"
