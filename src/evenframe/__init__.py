"""A game loop and AI scheduler."""

from evenframe._schedule.schedule import Schedule
from evenframe._schedule.scope import Group
from evenframe._schedule.task import Task

__all__ = ["Group", "Schedule", "Task"]
