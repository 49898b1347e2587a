"""What a thread is doing at a line of code: taking a lock, sleeping, or cleaning up."""

import dis
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

_WITH = dis.opmap["WITH_EXCEPT_START"]  # every `with` has one, which carries its line number
_HANDLE = dis.opmap["PUSH_EXC_INFO"]
_ACQUIRES = frozenset({"acquire", "acquire_lock"})
# Calls into C that wait for time, a display or a person, and so for no job.
_SLEEPS = frozenset({
    "sleep", "delay", "tick", "tick_busy_loop", "flip", "select", "poll", "control", "input",
    "mainloop", "exec", "exec_", "GetQueuedCompletionStatus",
})  # fmt: skip
# An exception in the middle of these leaves a lock taken or a module half made, or is lost.
_DELICATE_PACKAGES = frozenset({
    "logging", "threading", "queue", "importlib", "_frozen_importlib", "weakref", "_weakrefset",
})  # fmt: skip
_CLEANING_FUNCTIONS = frozenset({"__enter__", "__exit__", "__del__", "acquire", "release"})


class WaitKind(Enum):
    """What a thread that stands still seems to wait for."""

    LOCK = "a lock, which a parked job may hold"
    TIME = "nothing that a job could give"
    UNKNOWN = "a queue, a semaphore, another thread, or some call into C"


class Lines(NamedTuple):
    """The lines of one function that are special, by number."""

    locking: frozenset[int]  # a `with`, or a call of `acquire`
    sleeping: frozenset[int]
    edges: frozenset[int]  # a `with` or a `try:`, where an exception skips the clean-up
    cleaning: frozenset[int]  # in an `except` or a `finally`
    bare_jumps: frozenset[int]  # offsets, not lines: Python 3.12 leaves some out of their `try`


def stack(frame: FrameType | None) -> Iterator[FrameType]:
    """Yield a job's frames from the innermost, and none of those that only start its thread."""
    while frame is not None:
        if frame.f_globals.get("__package__") != __package__:
            yield frame
        elif frame.f_code.co_name == "_live":
            return
        frame = frame.f_back


def may_lock(code: CodeType) -> bool:
    """Whether a function has a `with` or an `acquire` anywhere. Far quicker than `lines`."""
    return not _ACQUIRES.isdisjoint(code.co_names) or _WITH in code.co_code[::2]


def is_delicate(frame: FrameType) -> bool:
    """Whether a function must be left to end by itself, and what it calls as well."""
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _DELICATE_PACKAGES


def is_cleaning(frame: FrameType) -> bool:
    """Whether a frame is in an `except` or a `finally`, or takes or gives back some resource."""
    code = frame.f_code
    if code.co_name in _CLEANING_FUNCTIONS:
        return True
    if not code.co_exceptiontable:
        return False
    special = lines(code)
    return frame.f_lineno in special.cleaning and frame.f_lineno not in special.edges


def wait_at(code: CodeType, line: int | None) -> WaitKind:
    """Say what a thread waits for, if it stays on this line."""
    special = lines(code)
    if line in special.locking:
        # A condition sleeps on a lock of its own, which no job holds.
        return WaitKind.UNKNOWN if code.co_qualname == "Condition.wait" else WaitKind.LOCK
    return WaitKind.TIME if line in special.sleeping else WaitKind.UNKNOWN


@lru_cache(maxsize=512)
def lines(code: CodeType) -> Lines:
    """Read a function's bytecode."""
    bytecode: Any = dis.Bytecode(code)
    instructions = list(bytecode)
    handlers = {
        offset: entry.target
        for entry in bytecode.exception_entries
        for offset in range(entry.start, entry.end, 2)
    }
    # An `except` or a `finally` begins with PUSH_EXC_INFO, and has a handler that undoes that.
    undoer_of = {i.offset: handlers.get(i.offset) for i in instructions if i.opcode == _HANDLE}
    undoers = set(undoer_of.values())

    def in_handler(offset: int | None) -> bool:
        seen = set()
        while offset is not None and offset not in seen:
            seen.add(offset)
            if (handler := handlers.get(offset)) is None:
                break
            if handler in undoers:
                return True
            offset = undoer_of.get(handler, handler)  # a `try` may stand in a `finally`
        return False

    locking, sleeping, edges, cleaning = set(), set(), set(), set()
    for instruction in instructions:
        line, offset = instruction.positions.lineno, instruction.offset
        if line is None:
            continue
        name = instruction.argval if isinstance(instruction.argval, str) else None
        if instruction.opcode in dis.hasconst:
            name = None
        if instruction.opcode == _WITH or name in _ACQUIRES:
            locking.add(line)
        if name in _SLEEPS:
            sleeping.add(line)
        opens_try = instruction.opname == "NOP" and handlers.get(offset) != handlers.get(offset + 2)
        if instruction.opcode == _WITH or opens_try:
            edges.add(line)
        if in_handler(offset):  # a `finally` is compiled twice, and both copies have its lines
            cleaning.add(line)
    bare_jumps = {
        i.offset
        for i in instructions
        if i.opname == "JUMP_BACKWARD" and handlers.get(i.offset) != handlers.get(i.argval)
    }
    return Lines(*map(frozenset, (locking, sleeping, edges, cleaning, bare_jumps)))
