"""A game loop and AI scheduler: one game speed, even frames, AI in spare time, exact replay.

A `Loop` yields frames, and each frame yields the ticks that are due. Short, regular work goes on
`loop.schedule`. Long work goes into `loop.jobs` as a generator, and runs in each frame's slack.

>>> import evenframe
>>> loop = evenframe.Loop(tick_rate=10, mode="unpaced")
>>> def search():
...     yield  # it may be interrupted here
...     return "a path"
>>> job = loop.jobs.spawn(search, on_done=print)
>>> timer = loop.schedule.once(lambda dt: loop.stop(), seconds=2)
>>> loop.run()
a path
>>> loop.tick_count
20
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from evenframe._jobs.budget import Budget
from evenframe._jobs.job import Job
from evenframe._jobs.live import Spent
from evenframe._jobs.loop_budget import LoopBudget
from evenframe._jobs.share import Grant, Share
from evenframe._jobs.work import Needs
from evenframe._loop.frame import Frame
from evenframe._loop.loop import Loop
from evenframe._loop.stats import Stats
from evenframe._sim.inputs import Inputs
from evenframe._sim.tick import Tick
from evenframe._tasks.schedule import Schedule
from evenframe._tasks.scope import Group
from evenframe._tasks.script import Script
from evenframe._tasks.task import Task
from evenframe._time.clock import SystemClock, TimeSource

__all__ = [
    "Budget",
    "Frame",
    "Grant",
    "Group",
    "Inputs",
    "Job",
    "Loop",
    "LoopBudget",
    "Needs",
    "Schedule",
    "Script",
    "Share",
    "Spent",
    "Stats",
    "SystemClock",
    "Task",
    "Tick",
    "TimeSource",
]

_PARTS = (
    "crowd",
    "hosts",
    "lab",
    "lod",
    "motion",
    "net",
    "phases",
    "profiling",
    "replay",
    "saving",
    "script",
    "testing",
    "workers",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        """Let `evenframe.replay` work after `import evenframe`, which itself loads none of them."""
        if name in _PARTS:
            return importlib.import_module(f"evenframe.{name}")
        raise AttributeError(f"module 'evenframe' has no attribute {name!r}")
