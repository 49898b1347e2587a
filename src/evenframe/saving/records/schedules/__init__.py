"""What a saved game holds of a schedule, and filing it again. See docs/save-format.md.

A record holds what was asked for, and how far that has come. Buckets, heaps, loads and the index of
links are worked out again, so a later release may file tasks in any way.
"""

from evenframe.saving.records.schedules import scripts, tasks
from evenframe.saving.records.schedules.contents import Contents
from evenframe.saving.records.schedules.scopes import schedules_of
from evenframe.saving.records.schedules.tasks import end_if_gone

__all__ = ["Contents", "end_if_gone", "schedules_of", "scripts", "tasks"]
