"""What a saved game holds of a budget, and queueing it again. See docs/internals/save-format.md."""

from evenframe.saving.records.budgets import members
from evenframe.saving.records.budgets.contents import BudgetContents, as_it_is

__all__ = ["BudgetContents", "as_it_is", "members"]
