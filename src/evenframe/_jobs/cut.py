"""Where Ctrl-C has cut a step short, and running a step in a replay as far as that."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_HERE = os.path.dirname(__file__)


class _Cut(BaseException):
    """Stands in for Ctrl-C, so that the same `finally` blocks run."""


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_HERE)


def lines_of(error: BaseException) -> list[int]:
    """Return the line in each of the game's calls, from the outermost, counted from its `def`."""
    lines, link = [], error.__traceback__
    while link is not None:
        if not _is_ours(frame := link.tb_frame):
            lines.append((link.tb_lineno or 0) - frame.f_code.co_firstlineno)
        link = link.tb_next
    return lines


def run_until(step: Callable[[], object], lines: list[int]) -> None:
    """Run a step until it first comes to such a place, or passes it, or ends."""
    frames: list[FrameType] = []  # those that stand on their line

    def follow(depth: int, at: int) -> Any:
        def trace(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal at
            if event == "line":
                before, at = at, frame.f_lineno - frame.f_code.co_firstlineno
                if before < lines[depth] < at or (at == lines[depth] and depth == len(lines) - 1):
                    raise _Cut
                frames[depth:] = [frame] if at == lines[depth] else []
            return trace

        return trace

    def enter(frame: FrameType, event: str, arg: object) -> Any:
        depth = len(frames)
        if _is_ours(frame) or depth == len(lines) or (frames and frame.f_back is not frames[-1]):
            return None
        if not frames and not (frame.f_back and _is_ours(frame.f_back)):
            return None
        at = frame.f_lineno - frame.f_code.co_firstlineno
        if at == lines[depth]:  # it resumes on that line: in a `yield from`, or it got no further
            if depth == len(lines) - 1:
                raise _Cut
            frames.append(frame)
        return follow(depth, at)

    before = sys.gettrace()
    try:
        sys.settrace(enter if lines else before)
        step()
    except (_Cut, KeyboardInterrupt, SystemExit):
        pass
    finally:
        sys.settrace(before)
