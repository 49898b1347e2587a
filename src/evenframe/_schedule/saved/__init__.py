"""What a saved game holds of a schedule, and filing it again. See docs/save-format.md.

A record holds what was asked for, and how far that has come. Buckets, heaps, loads and the index of
links are worked out again, so a later release may file tasks in any way.
"""

from evenframe._schedule.saved import scripts, tasks
from evenframe._schedule.saved.contents import Contents
from evenframe._schedule.saved.scopes import schedules_of
from evenframe._schedule.saved.tasks import end_if_gone

__all__ = ["Contents", "end_if_gone", "schedules_of", "scripts", "tasks"]
