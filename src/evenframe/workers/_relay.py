"""What both executors share: each call is handed to a worker by a thread that waits for it."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, Self

from evenframe import _checks as checks
from evenframe._extras import needs_extra

_open: "weakref.WeakSet[Relay]" = weakref.WeakSet()


def _end_all() -> None:
    for relay in list(_open):
        relay.shutdown(wait=False, cancel_futures=True)


def end_before_other_pools() -> None:
    """At exit, each pool waits for its jobs, the newest first and all before `atexit` runs."""
    threading._register_atexit(_end_all)  # type: ignore[attr-defined]


class Relay(Executor):
    """A subclass says how a packed call gets to a worker, and how to stop the workers."""

    def __init__(self, threads: int, shared: Any, extra: str) -> None:
        if type(shared) not in (tuple, list):
            hint = "write shared=[world_map]"
            raise TypeError(checks.complaint("shared", shared, "a list or tuple of objects", hint))
        with needs_extra(extra):
            from evenframe.workers import _parcels

        self._parcels, self._shared = _parcels, tuple(shared)
        self._name = f"evenframe-{os.urandom(8).hex()}"
        self._packed_shared = _parcels.pack(self._shared)
        self._threads = ThreadPoolExecutor(threads, "evenframe: relay")
        self._ended = False
        _open.add(self)
        end_before_other_pools()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        """Start a call, as any executor does. Its arguments are copied now."""
        parcel = self._parcels.pack((fn, args, keywords), self._shared)
        return self._threads.submit(self._relay, parcel)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Take no more calls, and end when those that were taken have.

        With `cancel_futures`, end at once: even calls that are running are given up.
        """
        self._threads.shutdown(wait=False, cancel_futures=cancel_futures)
        if cancel_futures:
            self._end()
        if wait:
            self._end_when_idle()
        elif not cancel_futures:
            threading.Thread(target=self._end_when_idle).start()

    def __enter__(self) -> Self:
        """The end of the `with` block ends the workers at once, and waits for no job."""
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown(cancel_futures=True)

    def _relay(self, parcel: bytes) -> Any:
        try:
            outcome = self._send(parcel)
        except Exception:
            if self._ended:
                raise RuntimeError("the executor was shut down while the job ran") from None
            raise
        result, error = self._parcels.unpack(outcome, self._shared)
        if error is not None:
            raise error
        return result

    def _end_when_idle(self) -> None:
        self._threads.shutdown()
        self._end()

    def _end(self) -> None:
        if not self._ended:
            self._ended = True
            self._stop_workers()

    def _send(self, parcel: bytes) -> bytes:
        """Have a worker make a call, and wait for its outcome."""
        raise NotImplementedError

    def _stop_workers(self) -> None:
        """Make each `_send` raise, and give back all that the workers hold."""
        raise NotImplementedError
