"""What all preempted threads of the process share: one lock, the switch interval, and Ctrl-C."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

mutex = threading.RLock()
"""Guards every order and trap. Nobody waits while holding it."""

# A thread that wakes gets the GIL only after this long, and Python's usual 5 ms is a late frame.
_SHORT_INTERVAL = 0.00005
_WINDOWS_NAP = 0.0005

_hurried: dict[object, float] = {}  # the interval that each one needs
_usual_us = _short_us = 0


def recover() -> None:
    """Give `mutex` back if Ctrl-C has struck at the edge of a `with`, and left it taken."""
    with suppress(RuntimeError):
        while True:
            mutex.release()


@contextmanager
def ctrl_c_put_off() -> Iterator[None]:
    """Keep Ctrl-C until a short piece of work is done."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, lambda *details: caught.append(details))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


def _interval_us() -> int:
    return round(sys.getswitchinterval() * 1e6)


def hurry(who: object, interval: float = _SHORT_INTERVAL) -> None:
    """Shorten the switch interval, for as long as somebody waits for a running job or samples."""
    global _usual_us
    with mutex:
        if not _hurried:
            _usual_us = _interval_us()
        _hurried[who] = interval
        _set_shortest()


def relax(who: object) -> None:
    """Undo `hurry`, unless the game has set an interval of its own meanwhile."""
    with mutex:
        if _hurried.pop(who, None) is not None and _interval_us() == _short_us:
            _set_shortest()


def _set_shortest() -> None:
    global _short_us
    usual = (_usual_us + 0.5) / 1e6  # it is cut to whole microseconds
    sys.setswitchinterval(min([usual, *_hurried.values()]))
    _short_us = _interval_us()


class Bell:
    """Wakes a thread, which then looks at what has changed. Ctrl-C cannot leave it locked."""

    def __init__(self) -> None:
        self._rings: SimpleQueue[None] = SimpleQueue()

    def ring(self) -> None:
        """End the present wait, or else the next."""
        if self._rings.empty():
            self._rings.put(None)

    def wait(self, seconds: float | None = None) -> None:
        """Wait for a ring. It may return early."""
        if seconds is not None and seconds < 0.02 and sys.platform == "win32":
            # A timeout there ends on a beat of 15.6 ms, and only `sleep` is finer.
            if self._rings.empty():
                time.sleep(min(max(0.0, seconds), _WINDOWS_NAP))
            seconds = 0
        try:
            self._rings.get(timeout=None if seconds is None else max(0.0, seconds))
        except Empty:
            return
