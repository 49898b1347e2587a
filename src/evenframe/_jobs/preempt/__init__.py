"""Running a plain function a slice at a time, on a thread that is parked between the slices.

`call.py` is one function and its thread, and `pool.py` a bounded number of them. A thread is
stopped by a trap: `monitoring.py` from Python 3.12 on, and `tracing.py` on 3.11. `places.py` says
where it is safe to cancel, and `watch.py` keeps a parked thread's locks from hanging the game.
"""

from evenframe._jobs.preempt.call import Call
from evenframe._jobs.preempt.pool import Pool

__all__ = ["Call", "Pool"]
