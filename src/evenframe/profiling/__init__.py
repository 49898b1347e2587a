"""Why was that frame late? A profiler that names the culprit, a trace file, and an overlay.

>>> from evenframe import Loop
>>> from evenframe.profiling import Profiler
>>> from evenframe.testing import FakeClock
>>> clock = FakeClock()
>>> loop = Loop(clock=clock)
>>> def autosave(dt):
...     clock.advance(seconds=0.04)  # stands for slow work
>>> slow = loop.schedule.once(autosave, seconds=1)
>>> end = loop.schedule.once(lambda dt: loop.stop(), seconds=2)
>>> with Profiler(loop) as profiler:
...     loop.run()
>>> print(profiler.hitches[0])
frame 61 took 40.0 ms, 23.3 ms late: task autosave (40.0 ms)
"""

from evenframe.profiling._costs import Cost
from evenframe.profiling._hitches import Hitch
from evenframe.profiling._profiler import Profiler, draw_overlay

__all__ = ["Cost", "Hitch", "Profiler", "draw_overlay"]
