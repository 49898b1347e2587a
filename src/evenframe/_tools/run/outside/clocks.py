"""The time: `time`, `datetime` and `pygame.time.get_ticks`, all from the tape's one clock."""

import datetime
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

from evenframe._tools.run.patching import Function, is_game, put, replace, when_imported
from evenframe._tools.run.tape import Tape

_CLOCKS = ("time", "monotonic", "perf_counter")
_PROCESSOR_CLOCKS = ("process_time", "thread_time")


def install(tape: Tape) -> None:
    """Replace every function that tells the time."""
    for name in _CLOCKS:
        _replace_clock(tape, name)
    for name in _PROCESSOR_CLOCKS:
        for each in (name, f"{name}_ns"):
            replace(time, each, _asked(tape, f"time.{each}"))
    _replace_calendar(tape)
    when_imported("pygame", lambda pygame: _replace_ticks(tape, pygame))


def _elapsed_ns(tape: Tape) -> int:
    return tape.now_ns() if tape.serves_caller() else tape.loose_ns()


def _replace_clock(tape: Tape, name: str) -> None:
    real_ns = getattr(time, f"{name}_ns")
    origin_ns: int = tape.ask(f"time.{name}", lambda: real_ns() - tape.loose_ns())

    def in_ns(real: Function) -> Function:
        return lambda: origin_ns + _elapsed_ns(tape) if is_game(sys._getframe(1)) else real()

    def in_seconds(real: Function) -> Function:
        def read() -> Any:
            return (origin_ns + _elapsed_ns(tape)) / 1e9 if is_game(sys._getframe(1)) else real()

        return read

    replace(time, f"{name}_ns", in_ns)
    replace(time, name, in_seconds)


def _asked(tape: Tape, question: str) -> Callable[[Function], Function]:
    return lambda real: lambda: tape.ask(question, real) if is_game(sys._getframe(1)) else real()


def _replace_calendar(tape: Tape) -> None:
    """Dates are those of the recording's time zone, wherever it is played."""
    real_local, real_utc, real_text = time.localtime, time.gmtime, time.asctime

    def zone(seconds: float) -> Any:
        def read() -> tuple[int, int, str]:
            local = real_local(seconds)
            return local.tm_gmtoff, local.tm_isdst, local.tm_zone

        return tape.ask("time zone", read)

    def local(seconds: float | None = None) -> time.struct_time:
        seconds = time.time() if seconds is None else seconds
        offset, summer, name = zone(seconds)
        return time.struct_time((*real_utc(seconds + offset)[:8], summer, name, offset))

    def utc(seconds: float | None = None) -> time.struct_time:
        return real_utc(time.time() if seconds is None else seconds)

    def for_game(new: Function) -> Callable[[Function], Function]:
        def make(real: Function) -> Function:
            return lambda *args, **kw: (new if is_game(sys._getframe(1)) else real)(*args, **kw)

        return make

    real_format = time.strftime
    replace(time, "localtime", for_game(local))
    replace(time, "gmtime", for_game(utc))
    replace(time, "ctime", for_game(lambda seconds=None: real_text(local(seconds))))
    replace(time, "asctime", for_game(lambda when=None: real_text(when or local())))
    replace(time, "strftime", for_game(lambda form, when=None: real_format(form, when or local())))

    def moment(cls: Any, tz: datetime.tzinfo | None = None) -> Any:
        seconds = time.time()
        if tz is not None:
            return cls.fromtimestamp(seconds, tz)
        return cls.fromtimestamp(seconds + zone(seconds)[0], datetime.UTC).replace(tzinfo=None)

    def day(cls: Any) -> Any:
        return moment(cls) if issubclass(cls, datetime.datetime) else cls(*local()[:3])

    def utc_moment(cls: Any) -> Any:
        return moment(cls, datetime.UTC).replace(tzinfo=None)

    def stamped(cls: Any, timestamp: float, tz: datetime.tzinfo | None = None) -> Any:
        if tz is not None:
            return real_stamped(cls, timestamp, tz)
        offset = tape.ask("offset of a timestamp", lambda: real_local(timestamp).tm_gmtoff)
        return real_stamped(cls, timestamp + offset, datetime.UTC).replace(tzinfo=None)

    def stamped_day(cls: Any, timestamp: float) -> Any:
        return cls(*stamped(datetime.datetime, timestamp).timetuple()[:3])

    def stamp(when: datetime.datetime) -> Any:
        if when.tzinfo is not None:
            return real_stamp(when)
        in_utc = real_stamp(when.replace(tzinfo=datetime.UTC))
        return in_utc - tape.ask("offset of a date", lambda: round(in_utc - real_stamp(when)))

    def class_method(owner: type, name: str, new: Function) -> None:
        method = functools.wraps(vars(owner)[name])(for_game(new)(vars(owner)[name]))
        put(owner, name, classmethod(method))

    real_stamped, real_stamp = vars(datetime.datetime)["fromtimestamp"], datetime.datetime.timestamp
    class_method(datetime.datetime, "now", moment)
    class_method(datetime.datetime, "utcnow", utc_moment)
    class_method(datetime.datetime, "fromtimestamp", stamped)
    class_method(datetime.date, "today", day)
    class_method(datetime.date, "fromtimestamp", stamped_day)
    replace(datetime.datetime, "timestamp", for_game(stamp))


def _replace_ticks(tape: Tape, pygame: Any) -> None:
    origin_ns: int | None = None  # it says 0 until pygame has started its timer

    def make(real: Function) -> Function:
        def find_origin() -> int | None:
            return tape.loose_ns() - ticks * 1_000_000 if (ticks := real()) else None

        def get_ticks() -> Any:
            nonlocal origin_ns
            if not is_game(sys._getframe(1)) or (origin_ns is None and not tape.serves_caller()):
                return real()
            if origin_ns is None and (origin_ns := tape.ask("time.get_ticks", find_origin)) is None:
                return 0
            return max(0, (_elapsed_ns(tape) - origin_ns) // 1_000_000)

        return get_ticks

    replace(pygame.time, "get_ticks", make)
    if hasattr(getattr(pygame, "sprite", None), "get_ticks"):  # LayeredDirty draws by the time
        pygame.sprite.get_ticks = pygame.time.get_ticks
