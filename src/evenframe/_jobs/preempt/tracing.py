"""A trap for Python 3.11: a trace function, put on the job's thread from outside for a moment.

A standing one would make the job several times slower, and `sys.settrace` reaches only its own
thread. So this uses `_PyEval_SetTrace` and the start of `PyThreadState`, which are private, but
cannot change any more in 3.11. The tracer of a debugger or of coverage gets every event while it
is displaced, and is put back. All but `_trace` need `mutex`.
"""

import ctypes
import dis
import sys
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_int, c_void_p, py_object
from types import CodeType, FrameType
from typing import Any

from evenframe._jobs.preempt.places import stack
from evenframe._jobs.preempt.shared import mutex

_EVENTS = {"call": 0, "exception": 1, "line": 2, "return": 3, "opcode": 7}  # PyTrace_CALL and so on
_JUMP_TO_ITSELF = bytes([dis.opmap["JUMP_BACKWARD"], 1])  # `while True: pass` has no line events
_TraceFunction = ctypes.PYFUNCTYPE(c_int, c_void_p, py_object, c_int, py_object)
_this_thread = ctypes.PYFUNCTYPE(c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
_set_trace = ctypes.PYFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)(
    ("_PyEval_SetTrace", ctypes.pythonapi)
)


class _ThreadState(ctypes.Structure):
    _fields_ = (
        ("links", c_void_p * 3),
        ("counters", c_int * 7),
        ("cframe", c_void_p),
        ("c_profilefunc", c_void_p),
        ("c_tracefunc", c_void_p),
        ("c_profileobj", c_void_p),
        ("c_traceobj", c_void_p),
    )


def _is_spinning(frame: FrameType) -> bool:
    return frame.f_code.co_code.startswith(_JUMP_TO_ITSELF, frame.f_lasti)


class _WhenDropped:
    def __init__(self, fn: Callable[[], None]) -> None:
        self._fn = fn

    def __del__(self) -> None:
        self._fn()


class TracingTrap:
    """Does what `MonitoringTrap` does."""

    def __init__(self, caught: Callable[[FrameType, bool], bool]) -> None:
        self._caught = caught
        self._address = _this_thread()
        self._state = _ThreadState.from_address(self._address)
        self._tracer: Any = self._trace  # one bound method, so that it can be recognized
        self._frames: dict[FrameType, Any] = {}  # and the `f_trace` that each had
        self._is_set = False
        self._only: set[int] | None = None
        self._their_function: int | None = None
        self._theirs: Any = None
        # Find Python's own C function, which calls a tracer that is written in Python. This comes
        # last, since a garbage collection may call `_trace` meanwhile.
        theirs, function = sys.gettrace(), self._state.c_tracefunc
        sys.settrace(self._tracer)
        self._trampoline, found = self._state.c_tracefunc, self._state.c_traceobj
        if found != id(self._tracer):
            sys.settrace(theirs)
            raise RuntimeError("preempt=True does not know this build of Python 3.11: use 3.12")
        _set_trace(self._address, function, None if theirs is None else id(theirs))

    def set(self, frames: Iterable[FrameType], *, only: bool = False) -> None:
        """Catch the thread in these frames' functions, and without `only` in all that it enters."""
        state, frames = self._state, list(frames)
        if state.c_traceobj != id(self._tracer):
            self._their_function = state.c_tracefunc
            self._theirs = state.c_traceobj and py_object.from_buffer(
                state, _ThreadState.c_traceobj.offset
            ).value  # fmt: skip
            self._is_set = True
            _set_trace(self._address, self._trampoline, id(self._tracer))
        self._only = (
            {id(frame.f_code) for frame in frames} if only and self._theirs is None else None
        )
        for frame in frames:
            self._take(frame)

    def set_in(self, top: FrameType, parked_in: Sequence[CodeType]) -> None:
        """Catch the thread, which runs in `top`."""
        # Another tracer must not miss an event in any frame.
        alone = self._theirs is None if self._is_set else not self._state.c_tracefunc
        self.set([top] if alone else stack(top))

    def clear(self) -> None:
        """Let the thread run freely."""
        if self._is_set and self._state.c_traceobj in (id(self._tracer), None):
            theirs = self._theirs
            _set_trace(self._address, self._their_function, None if theirs is None else id(theirs))
        self._is_set = False
        while self._frames:
            frame, f_trace = self._frames.popitem()
            if frame.f_trace is self._tracer:
                frame.f_trace = f_trace

    def before_raising(self, frame: FrameType) -> None:
        """Python removes a tracer that raises, and then drops `f_trace`: put all back then."""
        state: Any = self._state
        function, tracer, f_trace = state.c_tracefunc, sys.gettrace(), frame.f_trace

        def put_back() -> None:
            with mutex:
                if state.c_traceobj is None:  # or else it has been set again already
                    _set_trace(self._address, function, None if tracer is None else id(tracer))
                frame.f_trace = f_trace

        dropped: Any = _WhenDropped(put_back)
        frame.f_trace = dropped

    def remove(self) -> None:
        """The thread is ending."""
        self.clear()
        self._tracer = self._theirs = None

    def _take(self, frame: FrameType) -> None:
        if frame.f_trace is not self._tracer and not isinstance(frame.f_trace, _WhenDropped):
            self._frames[frame] = frame.f_trace
            frame.f_trace = self._tracer
        if _is_spinning(frame):
            frame.f_trace_opcodes = True

    def _trace(self, frame: FrameType, event: str, arg: object) -> None:
        if (only := self._only) is not None and id(frame.f_code) not in only:
            return
        if event == "opcode" and _is_spinning(frame):
            event = "line"
        if self._theirs is not None:
            frame.f_trace = self._frames.pop(frame, None)
            address = self._their_function
            assert address is not None
            _TraceFunction(address)(id(self._theirs), frame, _EVENTS[event], arg)
        with mutex:
            if not self._is_set:
                return
            if event != "return":
                self._take(frame)
            else:
                self._frames.pop(frame, None)
                if frame.f_back is not None:
                    self._take(frame.f_back)
        if event != "exception":
            self._caught(frame, event == "line")
