"""A fork that is thrown away must not clean up, since it shares assets with the live game.

Python closes a waiting coroutine when it collects it, which runs its `finally` blocks. But first it
calls back the weak references to that garbage. From such a callback to the end of the collection,
resumable functions skip their clean-up, as they do when a load drops them.
"""

import gc
import weakref
from threading import get_ident

from evenframe.saving.resume.runtime import dropping

_collecting = False


def skip_clean_up_with(*parts: object) -> None:
    """Let the collection that frees some parts of a fork run no resumable clean-up."""
    if _on_collection not in gc.callbacks:
        gc.callbacks.append(_on_collection)
    for part in parts:
        weakref.finalize(part, _on_part_freed)


def _on_part_freed() -> None:
    if _collecting:
        dropping.append(-get_ident())


def _on_collection(phase: str, details: object) -> None:
    """Both phases take the marks away, since Ctrl-C or a full stack can make one call fail."""
    global _collecting
    _collecting = phase == "start"
    for mark in [mark for mark in dropping if mark < 0]:
        dropping.remove(mark)
