"""Showing how far the determinism checker is, and ending a run that takes too long."""

import ctypes
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from evenframe._loop.loop import Loop

_PROGRESS_SECONDS = 5.0  # between lines, so that a quick check prints nothing


class _TimeIsUp(BaseException):
    """Is raised in the checker's thread, wherever that stands, as Ctrl-C would be."""


@contextmanager
def watching(name: str, loop: Loop | None, timeout: float | None) -> Iterator[None]:
    """Print the progress of a run, and raise `TimeoutError` after some real seconds."""
    ended, checker, start = threading.Event(), threading.get_ident(), time.monotonic()
    places = [name]

    def watch() -> None:
        left = timeout or threading.TIMEOUT_MAX
        while not ended.wait(min(left, _PROGRESS_SECONDS)):
            places[0] = name if loop is None else f"{name}, {_place(loop)}"
            if (left := left - _PROGRESS_SECONDS) <= 0:
                raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
                raise_in(ctypes.c_ulong(checker), ctypes.py_object(_TimeIsUp))
                return
            seconds = time.monotonic() - start
            print(f"check_determinism: {places[0]} ({seconds:.0f} s)", file=sys.stderr, flush=True)

    watcher = threading.Thread(target=watch, name="check_determinism", daemon=True)
    try:
        try:
            watcher.start()
            yield
        finally:
            ended.set()
            watcher.join()
    except _TimeIsUp as where:
        fix = "give the game less to do, or pass fewer ticks= or a higher timeout="
        raise TimeoutError(f"a run took over {timeout:g} s ({places[0]}): {fix}") from where
    finally:
        if loop is not None:
            loop.stop()  # so that the threads of its preempted jobs do not outlive it


def _place(loop: Loop) -> str:
    jobs = [f"job {job.name!r}" for job in list(loop._sim.jobs.live.values())[:3]]  # the oldest
    return f"tick {loop.tick_count}" + (f", with {', '.join(jobs)} not ended" if jobs else "")
