"""How a job's function is run. `Work` is what every kind has, and `Steps` is a generator."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Coroutine, Generator
from itertools import repeat
from operator import length_hint
from types import CodeType, GeneratorType
from typing import Any, ClassVar, Protocol

from evenframe import _checks as checks
from evenframe._checks import name_of
from evenframe._tasks.owners import Waitable

STEP_NS = 100_000
"""What a step counts as where steps are counted and the clock is not read."""

Outcome = tuple[Any, Exception | None]
"""What a function returned, or else what it raised."""

Slice = tuple[int, int, int]
"""The steps taken, when the last one began, and when it ended."""


class Needs:
    """`yield Needs(seconds=0.003)` holds a job's next step until a pass has that much left."""

    __slots__ = ("_ns",)

    def __init__(self, *, seconds: float) -> None:
        self._ns = checks.duration_ns("seconds", seconds)


class Threads(Protocol):
    """What a table knows of the threads of its preempted jobs."""

    def unwind(self) -> None:
        """End them all. Their jobs stay live, and start again."""


class Work:
    """One attempt at a job's function. It knows nothing of the job: the table reads `outcome`."""

    __slots__ = ("best", "kind", "needs_ns", "outcome")

    in_slack: ClassVar[bool] = True
    """Whether it is given time slices. If not, it has an `executor`."""
    executor: Any = None
    stepped: ClassVar[bool] = False
    """Whether its steps can be counted and repeated. If not, a recording holds only its end."""

    def __init__(self, code: CodeType | None) -> None:
        # What the jobs of one function have in common, also after a saved game is loaded.
        self.kind = f"{code.co_qualname}:{code.co_firstlineno}" if code else ""
        self.best: Any = None
        self.needs_ns = 0  # announced for the next step
        self.outcome: Outcome | None = None

    def again(self, fn: Callable[..., Any], args: tuple[Any, ...]) -> Work:
        """Return an attempt of the same kind that has not begun."""
        raise NotImplementedError

    def start(self, wake: Callable[[], None]) -> None:
        """The job may begin. `wake` has the next pass look at it again, and suits any thread."""

    @property
    def ready(self) -> bool:
        """Whether it can get any further now. If not, it is left alone until it wakes."""
        return True

    def run(self, now_ns: Callable[[], int], start_ns: int, stop_ns: int, most: int) -> Slice:
        """Run until the clock passes `stop_ns`, or `most` steps have been taken."""
        raise NotImplementedError

    def keep_margin(self, length_ns: int) -> int:
        """Return how long before the end of a pass work that has no steps should stop."""
        return 0

    def run_steps(self, most: int) -> int:
        """Take a time slice without reading the clock, and return its steps."""
        return self.run(int, 0, 0, most)[0]

    def interrupt(self) -> None:
        """End the running time slice, if there is one, as soon as may be."""

    def finish(self, timeout: float) -> None:
        """Come to an outcome now. `timeout` bounds a wait for another thread or process."""
        raise NotImplementedError

    def cancel(self) -> None:
        """Stop for good, and raise what its `finally` raises. May be called more than once."""
        raise NotImplementedError

    def packed(self) -> bytes | None:
        """Return its outcome for a recording, or `None` if a replay must run it again."""
        return None

    def why(self) -> str | None:
        """Say what it waits for, if that is not a time slice."""
        return None


NO_WORK = Work(None)
"""What a job has once it has ended, so that it keeps nothing alive."""


class Steps(Work):
    """A generator, of which each `yield` ends a step."""

    __slots__ = ("_plain", "_stop_ns", "cut_after", "generator")
    stepped = True

    def __init__(self, fn: Callable[..., Any], args: tuple[Any, ...]) -> None:
        generator = fn(*args)
        if type(generator) is not GeneratorType and not isinstance(generator, Generator):
            if isinstance(generator, Coroutine):
                generator.close()  # or Python would add a warning that hides the cause
            raise TypeError(
                f"fn must be a generator function, but {name_of(fn)}() returned "
                f"{type(generator).__name__}: write it with def, and put a yield wherever it may "
                "be interrupted, or pass preempt=True"
            )
        Work.__init__(self, getattr(generator, "gi_code", None))
        self.generator: Generator[Any, None, Any] = generator
        self._stop_ns: float = 0
        self._plain: type | None = None  # of the latest value, which needed no second look
        self.cut_after: int | None = None  # the steps begun in a slice that Ctrl-C has ended

    def again(self, fn: Callable[..., Any], args: tuple[Any, ...]) -> Work:
        return Steps(fn, args)

    @property
    def killed(self) -> bool:
        """Whether an exception that is no error, such as Ctrl-C, has ended it."""
        return self.outcome is None and getattr(self.generator, "gi_frame", None) is None

    def run(self, now_ns: Callable[[], int], start_ns: int, stop_ns: int, most: int) -> Slice:
        generator, plain = self.generator, self._plain
        self._stop_ns, self.needs_ns = stop_ns, 0
        last_ns = end_ns = start_ns
        allowed = repeat(None, most)  # counts the steps without making an int for each
        try:
            for _ in allowed:  # the hot loop: a step, and a reading of the clock
                last_ns = end_ns
                value = next(generator)
                if value is not None:
                    if type(value) is not plain:
                        if type(value) is Needs:
                            self.needs_ns = value._ns
                            break
                        plain = self._plain = type(value)
                        if isinstance(value, Waitable):
                            self._warn_of_wait(value)
                    self.best = value
                if not last_ns <= (end_ns := now_ns()) <= self._stop_ns:
                    return most - length_hint(allowed), last_ns, end_ns
        except StopIteration as end:
            self.outcome = end.value, None
        except Exception as error:
            self.outcome = None, error
        except BaseException:
            self.cut_after = most - length_hint(allowed)
            raise
        return most - length_hint(allowed), last_ns, now_ns()

    def _warn_of_wait(self, value: object) -> None:
        text = (
            f"job {name_of(self.generator)!r} yielded a {type(value).__name__}, but a yield in a "
            "job only ends a step, and waits for nothing: to wait, write a script (an `async def` "
            "that uses `await`), and run it with loop.schedule.start(...)"
        )
        if (frame := getattr(self.generator, "gi_frame", None)) is None:
            warnings.warn(text, RuntimeWarning, stacklevel=1)
        else:
            registry = frame.f_globals.setdefault("__warningregistry__", {})
            place = frame.f_code.co_filename, frame.f_lineno
            warnings.warn_explicit(text, RuntimeWarning, *place, registry=registry)

    def interrupt(self) -> None:
        self._stop_ns = -math.inf

    def finish(self, timeout: float) -> None:
        while self.outcome is None:
            self.run_steps(2**20)

    def cancel(self) -> None:
        self.interrupt()
        if not getattr(self.generator, "gi_running", False):
            self.generator.close()
