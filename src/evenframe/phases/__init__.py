"""Choose phases, so that periodic tasks load every tick alike.

A task is due when `(number + phase) % period < 1`. Tasks of periods 2, 3 and 6 all meet on every
sixth tick if their phases are 0, but they need not:

>>> plan([(2, 1), (3, 1), (6, 1)]).peak
2

A `Schedule` does this by itself. Call `plan` to study a load, or for a scheduler of your own.
"""

from evenframe.phases._plan import Plan, plan

__all__ = ["Plan", "plan"]
