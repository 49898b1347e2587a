"""Whose code is running, which decides what that code may change."""

from enum import Enum


class Who(Enum):
    """In place of one of these, a string is code that may only read, and says why."""

    SET_UP = "before the first tick, or between two runs"
    SIMULATION = "a tick, a task, a script or a job"
    OUTSIDE = "the rest of a frame, such as drawing"


SET_UP, SIMULATION, OUTSIDE = Who
