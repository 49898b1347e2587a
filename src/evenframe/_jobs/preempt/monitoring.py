"""A trap for Python 3.12 and later: `sys.monitoring` events in a few functions, for a moment.

Nothing is instrumented while a job runs freely. Debuggers and coverage are other tools, which
Python keeps apart from this one. All but the callbacks need `mutex`.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from evenframe._jobs.preempt.places import stack
from evenframe._jobs.preempt.shared import mutex

_monitoring: Any = vars(sys)["monitoring"]
_events = _monitoring.events
_has_gil: Callable[[], bool] = getattr(sys, "_is_gil_enabled", lambda: True)
_DEPTH = 4
_TOOLS = (4, 3, 5, 2)  # those that Python has promised to no debugger and no coverage
_STOPS = _events.LINE | _events.JUMP | _events.PY_START | _events.PY_RETURN | _events.PY_YIELD

_traps: dict[int, "MonitoringTrap"] = {}  # by thread
_users: dict[int, int] = {}  # how many traps are set in each function, by the id of its code
_disabled: set[int] = set()  # those in which some place has been switched off
_tool = 0


def _own_trap() -> "MonitoringTrap | None":
    trap = _traps.get(get_ident())
    return trap if trap is not None and trap.codes else None


def _disable(code: CodeType) -> object:
    _disabled.add(id(code))
    return _monitoring.DISABLE


def _on_line(code: CodeType, line: int) -> object:
    if (trap := _own_trap()) is None:
        return None
    trap.loops.pop(id(code), None)
    return _disable(code) if trap.caught(sys._getframe(1), True) else None


def _on_other(code: CodeType, offset: int, value: object = None) -> object:
    if (trap := _own_trap()) is None:
        return None
    return _disable(code) if trap.caught(sys._getframe(1), False) else None


def _on_jump(code: CodeType, offset: int, target: int) -> object:
    if (trap := _own_trap()) is None:
        return None
    if trap.caught(sys._getframe(1), False):
        return _disable(code)
    # A loop on one line has no line events, so its first instruction stands for the line. The
    # jump itself will not do: versions differ in which `finally` an exception there reaches.
    if target <= offset:
        with mutex:
            if trap.loops.get(id(code)) == target and id(code) in trap.codes:
                _monitoring.set_local_events(_tool, code, _STOPS | _events.INSTRUCTION)
        trap.loops[id(code)] = target
    return None


def _on_instruction(code: CodeType, offset: int) -> None:
    if (trap := _own_trap()) is not None and trap.loops.get(id(code)) == offset:
        trap.caught(sys._getframe(1), True)


_CALLBACKS = {
    _events.LINE: _on_line,
    _events.JUMP: _on_jump,
    _events.INSTRUCTION: _on_instruction,
    _events.PY_START: _on_other,
    _events.PY_RETURN: _on_other,
    _events.PY_YIELD: _on_other,
}


def _take_tool() -> None:
    global _tool
    free = [tool for tool in _TOOLS if _monitoring.get_tool(tool) is None]
    if not free:
        raise RuntimeError(
            "preempt=True needs a tool id of sys.monitoring, and other tools have taken them "
            "all: run with fewer debuggers and profilers"
        )
    _tool = free[0]
    _monitoring.use_tool_id(_tool, "evenframe")
    for event, callback in _CALLBACKS.items():
        _monitoring.register_callback(_tool, event, callback)


class MonitoringTrap:
    """Makes the thread that made it call `caught(frame, at_line)` soon after it is set.

    `at_line` says that a line is about to begin, which is the only place to raise. If `caught`
    returns true, it need not be called at that place again until the trap is set anew.
    """

    def __init__(self, caught: Callable[[FrameType, bool], bool]) -> None:
        self.caught = caught
        self.codes: dict[int, CodeType] = {}  # by id, since two functions can be equal
        self.loops: dict[int, int] = {}  # where each has jumped back to since its last line
        if not _traps:
            _take_tool()
        _traps[get_ident()] = self

    def set(self, frames: Iterable[FrameType], *, only: bool = False) -> None:
        """Catch the thread in these frames' functions as well. Any thread may call this.

        Without `only`, a trap may also catch it in what they call. This one never does.
        """
        self._set(frame.f_code for frame in frames)

    def set_in(self, top: FrameType, parked_in: Sequence[CodeType]) -> None:
        """Catch the thread, which runs in `top` and was last parked in some functions."""
        if top.f_globals.get("__package__") == __package__:  # it has been caught already
            return
        if not self.codes:
            self.set([top])
        elif _has_gil():  # that has not caught it, so the top frame may be a debugger's
            self.set(islice(stack(top), _DEPTH))
        else:  # to follow a running thread's `f_back` is not safe
            self._set([top.f_code, *parked_in[:_DEPTH]])

    def _set(self, codes: Iterable[CodeType]) -> None:
        for key, code in {id(code): code for code in codes}.items():
            if key not in self.codes:
                self.codes[key] = code
                _users[key] = _users.get(key, 0) + 1
            # Without the GIL, each change stops every thread, so make no needless one.
            events = _monitoring.get_local_events(_tool, code)
            if not events or key in _disabled:
                if events:
                    _monitoring.set_local_events(_tool, code, 0)  # brings those places back
                _monitoring.set_local_events(_tool, code, events | _STOPS)

    def clear(self) -> None:
        """Let the thread run freely. Only it may call this."""
        while self.codes:
            key, code = self.codes.popitem()
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                _disabled.discard(key)
                _monitoring.set_local_events(_tool, code, 0)

    def before_raising(self, frame: FrameType) -> None:
        """`caught` is about to raise, which disturbs no tool here."""

    def remove(self) -> None:
        """The thread is ending."""
        self.clear()
        del _traps[get_ident()]
        if not _traps:
            for event in _CALLBACKS:
                _monitoring.register_callback(_tool, event, None)
            _monitoring.free_tool_id(_tool)
