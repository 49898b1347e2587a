"""Staggered ticks for entities that live in arrays: thousands of them, or millions.

A `Crowd` calls one function once a tick, with the indices of the members that are due and the
game seconds that each is owed.

>>> import numpy as np
>>> from evenframe import Schedule
>>> from evenframe.crowd import Crowd
>>> hunger = np.zeros(1000)
>>> def digest(indices, dt):
...     hunger[indices] += dt
>>> schedule = Schedule(tick_rate=10)
>>> crowd = Crowd(schedule, digest, size=1000, ticks=5)
>>> schedule.tick()
>>> int(np.count_nonzero(hunger))
200
"""

from evenframe.crowd._crowd import Crowd

__all__ = ["Crowd"]
