"""What an imitated machine is like, and the usual suspects."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from evenframe import _checks as checks


def within(name: str, value: object, least: float, most: float, hint: str = "") -> float:
    """Return a number in a range. The lab's ranges keep every run short."""
    number = float(checks.number(name, value, hint=hint))
    if not least <= number <= most:
        raise ValueError(checks.complaint(name, value, f"from {least:g} to {most:g}", hint))
    return number


@dataclass(frozen=True, kw_only=True)
class Machine:
    """A computer to imitate. Durations are seconds, from 0 to 10. By default it is fast.

    >>> print(Machine(render=0.04, refresh_rate=60))
    1 ms a tick, 40 ms to draw, vsync at 60 Hz
    """

    update: float = 0.001
    """What a tick costs."""
    render: float = 0.002
    """What drawing a frame costs."""
    hitch: float = 0.0
    """A stall once a second, in the first frame to begin from 0.5 s, from 1.5 s, and so on."""
    timer: float = 0.0
    """A wait ends on the next multiple of this. 0 is a perfect timer."""
    refresh_rate: float | None = None
    """Refreshes a second, from 1 to 1,000, of a display that presenting waits for."""

    def __post_init__(self) -> None:
        for name in ("update", "render", "hitch", "timer"):
            seconds = within(name, getattr(self, name), 0, 10, "it is in seconds")
            object.__setattr__(self, name, seconds)
        if self.refresh_rate is not None:
            rate = within("refresh_rate", self.refresh_rate, 1, 1000, "use None for no vsync")
            object.__setattr__(self, "refresh_rate", rate)

    def __str__(self) -> str:
        parts = [f"{self.update * 1000:g} ms a tick", f"{self.render * 1000:g} ms to draw"]
        if self.hitch:
            parts.append(f"a stall of {self.hitch * 1000:g} ms each second")
        if self.timer:
            parts.append(f"a timer of {self.timer * 1000:g} ms")
        if self.refresh_rate is not None:
            parts.append(f"vsync at {self.refresh_rate:g} Hz")
        return ", ".join(parts)


MACHINES: Mapping[str, Machine] = MappingProxyType(
    {
        "fast": Machine(),
        "slow-drawing": Machine(render=0.04),
        "slow-ticks": Machine(update=0.03),
        "hitches": Machine(hitch=0.1),
        "coarse-timer": Machine(timer=1 / 64),  # the system tick of Windows
        "vsync": Machine(refresh_rate=59.94),
    }
)
"""The machines of `evenframe lab`, by name. Each differs from the fast one in one way."""
