"""Level of detail: what matters less runs less often, and is the first to slow under overload.

A `Detail` turns a score, such as the distance to the player, into a period.

>>> import numpy as np
>>> from evenframe import Schedule
>>> from evenframe.crowd import Crowd
>>> from evenframe.lod import Detail, Level
>>> distance = np.array([5.0, 40.0, 900.0])
>>> crowd = Crowd(Schedule(), print, size=3)
>>> levels = [Level(ticks=1, below=20), Level(ticks=4, below=100), Level(ticks=16)]
>>> detail = Detail(crowd, lambda indices: distance[indices], levels)
>>> detail.rescore()
>>> crowd.periods.tolist()
[1, 4, 16]
"""

from evenframe.lod._detail import Detail
from evenframe.lod._levels import Level

__all__ = ["Detail", "Level"]
