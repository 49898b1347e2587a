"""Why a variable step gives each frame rate its own game."""

from collections.abc import Sequence
from typing import Literal

from evenframe import Loop
from evenframe import _checks as checks
from evenframe.lab._machine import within
from evenframe.testing import FakeClock

_UNITS_A_MS = 0.001
_SECONDS = 10
_MOST_RATES = 20


def divergence(
    frame_rates: Sequence[int] = (40, 80), *, tick_rate: float = 60
) -> dict[int, tuple[float, float]]:
    """Move 0.001 units a millisecond for 10 s, in real loops at some frame rates.

    Return, for each frame rate, where a variable step ends and where a fixed tick does. Floats
    round at every addition, so the sum depends on how the time was cut up. There may be up to 20
    whole frame rates, each up to 1,000.

    >>> for fps, (variable, fixed) in divergence([40, 80], tick_rate=50).items():
    ...     print(fps, variable, fixed)
    40 10.000000000000075 9.999999999999876
    80 9.999999999999966 9.999999999999876
    """
    listed = isinstance(frame_rates, Sequence) and not isinstance(frame_rates, str)
    if not listed or not 0 < len(frame_rates) <= _MOST_RATES:
        wanted = f"a list of 1 to {_MOST_RATES} frame rates"
        raise TypeError(checks.complaint("frame_rates", frame_rates, wanted, "write [40, 80]"))
    rates = [checks.whole("each of frame_rates", fps, least=1, most=1000) for fps in frame_rates]
    within("tick_rate", tick_rate, 1, 2000)
    return {
        fps: (_travel("variable", fps, tick_rate), _travel("interpolated", fps, tick_rate))
        for fps in rates
    }


def _travel(mode: Literal["variable", "interpolated"], fps: int, tick_rate: float) -> float:
    loop = Loop(tick_rate, max_fps=fps, mode=mode, clock=FakeClock())
    position = 0.0
    for frame in loop:
        for tick in frame.ticks():
            position += _UNITS_A_MS * (tick.dt * 1000)
            if loop.time >= _SECONDS:
                loop.stop()
    return position
