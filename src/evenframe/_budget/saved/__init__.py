"""What a saved game holds of a budget, and queueing it again. See docs/save-format.md."""

from evenframe._budget.saved import members
from evenframe._budget.saved.contents import Contents, as_it_is

__all__ = ["Contents", "as_it_is", "members"]
