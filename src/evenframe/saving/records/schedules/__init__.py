"""What a saved game holds of a schedule. See docs/internals/save-format.md.

The classes of `_tasks` declare their saved fields, and their table files them again. What is left
for this folder is to refuse what no game can have written, and to freeze and thaw scripts.
"""

from evenframe.saving.records.schedules import scripts, tasks
from evenframe.saving.records.schedules.contents import ScheduleContents
from evenframe.saving.records.schedules.scopes import Scoped

__all__ = ["ScheduleContents", "Scoped", "scripts", "tasks"]
