"""Waiting under asyncio or Trio. Neither is imported until a game has done so itself."""

import sys
import threading
import time
from contextlib import suppress
from typing import Any

from evenframe._time.exact import NS


def _trio() -> Any:
    """Return Trio, if this is one of its tasks."""
    if (trio := sys.modules.get("trio")) is not None:
        try:
            trio.lowlevel.current_task()
        except RuntimeError:
            return None
    return trio


def current_task() -> object:
    """Return the task that is running."""
    if trio := _trio():
        return trio.lowlevel.current_task()
    import asyncio

    return asyncio.current_task()


def under_trio() -> bool:
    """Whether the task that is running is one of Trio's."""
    return _trio() is not None


def new_event() -> Any:
    """Return an event that the running task can wait for."""
    if trio := _trio():
        return trio.Event()
    import asyncio

    return asyncio.Event()


async def give_turn(wait_ns: int = 0) -> None:
    """Let other tasks run once, or for about some time."""
    if trio := _trio():
        await trio.sleep(wait_ns / NS)
        return
    import asyncio

    await asyncio.sleep(wait_ns / NS)


async def wait_on_thread(wait_ns: int) -> None:
    """Let asyncio's other tasks run for some time, which a thread measures better than it can."""
    import asyncio

    loop, over = asyncio.get_running_loop(), asyncio.Event()

    def wait() -> None:
        time.sleep(wait_ns / NS)
        with suppress(RuntimeError):  # the event loop has closed meanwhile
            loop.call_soon_threadsafe(over.set)

    threading.Thread(target=wait, name="evenframe timer", daemon=True).start()
    await over.wait()
