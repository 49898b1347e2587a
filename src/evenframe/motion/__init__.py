"""Turn `frame.alpha` into a position, so that fixed ticks look smooth at any frame rate.

Give a `Smooth` its value on every tick, and ask it where to draw on every frame:

>>> x = Smooth(500.0)
>>> x.move_to(600.0)  # in the tick
>>> x.at(0.25)  # when drawing, with frame.alpha
525.0

A value is a number, a tuple or list, a vector of your engine, or a NumPy array with one row for
each object. `lerp`, `lerp_angle` and `predict` serve a game that keeps its own state, and
`History` draws what a server reports.
"""

from evenframe.motion._history import History
from evenframe.motion._smooth import Smooth
from evenframe.motion._values import lerp, lerp_angle, predict

__all__ = ["History", "Smooth", "lerp", "lerp_angle", "predict"]
