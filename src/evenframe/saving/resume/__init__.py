"""Coroutines and generators that can be copied while they wait.

Python cannot copy a running frame. So `resumable` compiles a function twice from its source. The
first form notes the number of each wait as it gets there. The second can be entered at any
number, and skips what lies before it. A function's state is then that number and its locals.

Decorating uses `source`, `flatten`, `reenter` and `build`, in that order, and only it loads them.
"""

from evenframe.saving.resume.decorator import resumable
from evenframe.saving.resume.running import FREEZABLE, abandon, freeze, is_resumable, thaw
from evenframe.saving.resume.state import CannotResume, Frozen, FrozenIterator, NotResumable

__all__ = [
    "FREEZABLE",
    "CannotResume",
    "Frozen",
    "FrozenIterator",
    "NotResumable",
    "abandon",
    "freeze",
    "is_resumable",
    "resumable",
    "thaw",
]
