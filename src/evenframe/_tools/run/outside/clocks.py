"""The time: `time`, `datetime` and `pygame.time.get_ticks`, all from the tape's one clock."""

import datetime
import functools
import time
from typing import Any

from evenframe._tools.run.patching import Function, put_all, real_pygame, replace, when_imported
from evenframe._tools.run.tape import Tape

_PROCESSOR_CLOCKS = "process_time process_time_ns thread_time thread_time_ns"
_replace = functools.partial(replace, game_only=True)


def install(tape: Tape) -> None:
    """Replace every function that tells the time."""
    for name in ("time", "monotonic", "perf_counter"):
        _replace_clock(tape, name)
    _replace(time, _PROCESSOR_CLOCKS, lambda real: tape.ask(f"time.{real.__name__}", real))
    _replace_calendar(tape)
    when_imported("pygame", lambda pygame: _replace_ticks(tape, pygame))


def _elapsed_ns(tape: Tape) -> int:
    return tape.now_ns() if tape.serves_caller() else tape.loose_ns()


def _replace_clock(tape: Tape, name: str) -> None:
    real_ns = getattr(time, f"{name}_ns")
    origin_ns: int = tape.ask(f"time.{name}", lambda: real_ns() - tape.loose_ns())
    _replace(time, f"{name}_ns", lambda real: origin_ns + _elapsed_ns(tape))
    # Dividing by a float first rounds a date to 256 ns, which can make two readings equal.
    second = 10**9 if tape.version > 1 else 1e9
    _replace(time, name, lambda real: (origin_ns + _elapsed_ns(tape)) / second)


def _replace_calendar(tape: Tape) -> None:
    """Dates are those of the recording's time zone, wherever it is played."""
    real_local, real_utc, real_text = time.localtime, time.gmtime, time.asctime

    def zone(seconds: float) -> Any:
        local = real_local(seconds)
        return tape.ask("time zone", lambda: (local.tm_gmtoff, local.tm_isdst, local.tm_zone))

    def or_now(seconds: float | None) -> float:
        return time.time() if seconds is None else seconds

    def local(seconds: float | None = None) -> time.struct_time:
        offset, summer, name = zone(seconds := or_now(seconds))
        return time.struct_time((*real_utc(seconds + offset)[:8], summer, name, offset))

    def naive(cls: Any, seconds: float) -> Any:
        return cls.fromtimestamp(seconds, datetime.UTC).replace(tzinfo=None)

    def now(real: Function, cls: Any, tz: datetime.tzinfo | None = None) -> Any:
        seconds = time.time()
        if tz is not None:
            return cls.fromtimestamp(seconds, tz)
        return naive(cls, seconds + zone(seconds)[0])

    def today(real: Function, cls: Any) -> Any:
        return now(real, cls) if issubclass(cls, datetime.datetime) else cls(*local()[:3])

    def from_stamp(real: Function, cls: Any, timestamp: float, tz: Any = None) -> Any:
        if tz is not None:
            return real(cls, timestamp, tz)
        offset = tape.ask("offset of a timestamp", lambda: real_local(timestamp).tm_gmtoff)
        if issubclass(cls, datetime.datetime):
            return naive(cls, timestamp + offset)
        return cls(*real_utc(timestamp + offset)[:3])

    def stamp(real: Function, when: datetime.datetime) -> Any:
        if when.tzinfo is not None:
            return real(when)
        in_utc = real(when.replace(tzinfo=datetime.UTC))
        return in_utc - tape.ask("offset of a date", lambda: round(in_utc - real(when)))

    _replace(time, "localtime", lambda real, seconds=None: local(seconds))
    _replace(time, "gmtime", lambda real, seconds=None: real(or_now(seconds)))
    _replace(time, "ctime", lambda real, seconds=None: real_text(local(seconds)))
    _replace(time, "asctime", lambda real, when=None: real(when or local()))
    _replace(time, "strftime", lambda real, form, when=None: real(form, when or local()))
    _replace(datetime.datetime, "now", now)
    _replace(datetime.datetime, "utcnow", lambda real, cls: naive(cls, time.time()))
    _replace(datetime.datetime, "fromtimestamp", from_stamp)
    _replace(datetime.datetime, "timestamp", stamp)
    _replace(datetime.date, "today", today)
    _replace(datetime.date, "fromtimestamp", from_stamp)


def _replace_ticks(tape: Tape, pygame: Any) -> None:
    origin_ns: int | None = None  # it says 0 until pygame has started its timer

    def find_origin(ticks: int) -> int | None:
        return tape.loose_ns() - ticks * 1_000_000 if ticks else None

    def get_ticks(real: Function) -> Any:
        nonlocal origin_ns
        if origin_ns is None:
            if not tape.serves_caller():
                return real()
            origin_ns = tape.ask("time.get_ticks", lambda: find_origin(real()))
        return 0 if origin_ns is None else max(0, (_elapsed_ns(tape) - origin_ns) // 1_000_000)

    _replace(pygame.time, "get_ticks", get_ticks)
    put_all(real_pygame.time.get_ticks, pygame.time.get_ticks)  # LayeredDirty draws by it
