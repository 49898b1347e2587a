"""Runs that the loop owns: `for frame in loop` and `async for frame in loop`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterator

from evenframe._loop.frame import Frame
from evenframe._loop.framer import Framer

_FRAME_OVER = "frame over"
# A timer or a socket wakes its task in two turns of asyncio, and a third gets the loop behind it.
_TURNS = 3
_LEAST_WORK_NS = 400_000  # before other tasks get their turns, and after which they get no more
_Beats = Generator[Frame | int | str | None, None, None]


def _beats(framer: Framer, driver: str, collects: Callable[[], bool]) -> _Beats:
    """Yield frames, and between them what `Framer.finishing` yields."""
    if framer.driver is not None or framer.taking:
        raise RuntimeError(
            "this loop is already running, and cannot run inside itself: leave the first "
            "`for frame in loop` before starting another, or make a second Loop"
        )
    framer.check_idle(f"`{driver} frame in loop`")
    pacer = framer.pacer
    try:
        if framer.has_run:  # but a thread or a signal may have stopped the first run already
            framer.stopped = False
        framer.driver, framer.has_run = driver, True
        if collects():  # before time counts, since it begins with a full collection
            framer.collector.start()
        pacer.restart()
        if framer.stepper.wait_ns():  # even the first frame has to wait for a tick
            framer.aim(pacer.begin()[0])
            yield from pacer.waits()
        while not framer.stopped:
            if collects():
                framer.collector.start()
            else:
                framer.collector.stop()
            frame = framer.begin(*pacer.begin())
            yield frame
            if frame is framer.frame:
                yield from framer.finishing(frame)
            yield _FRAME_OVER
        framer.collector.stop()  # here as well, so that Ctrl-C cannot strike the only call
    finally:
        framer.collector.stop()
        framer.driver, framer.frame, framer.taking = None, None, False
        _note_task(framer, None)


def frames(framer: Framer, collects: Callable[[], bool]) -> Iterator[Frame]:
    """Yield paced frames, and block in between."""
    beats = _beats(framer, "for", collects)
    try:
        for beat in beats:
            if isinstance(beat, Frame):
                yield beat
            elif isinstance(beat, int):
                framer.clock.wait_until(beat)
    finally:
        beats.close()


class AsyncFrames:
    """Not an async generator, which a `break` would leave running until some later moment."""

    def __init__(self, framer: Framer, collects: Callable[[], bool]) -> None:
        if not hasattr(framer.clock, "wait_until_async"):
            raise TypeError("`async for` needs a clock that has wait_until_async(deadline_ns)")
        self._framer = framer
        self._beats = _beats(framer, "async for", collects)
        # In a browser, each turn that is given away may last until the next animation frame.
        self._in_browser = sys.platform == "emscripten"
        self._asking = False

    def __aiter__(self) -> AsyncFrames:
        return self

    async def __anext__(self) -> Frame:
        if self._asking:
            raise RuntimeError("another task is waiting for this frame: run the loop in one task")
        self._asking = True
        try:
            return await self._next_frame()
        except BaseException:
            self._beats.close()
            raise
        finally:
            self._asking = False

    async def aclose(self) -> None:
        """End the run, as `break` does when nobody else holds the iterator."""
        self._beats.close()

    async def _next_frame(self) -> Frame:
        import asyncio  # slow to import, and most games never need it

        framer, now_ns = self._framer, self._framer.pacer.now_ns
        yielded, resumed_ns = False, framer.frame._start_ns if framer.frame else 0
        for beat in self._beats:
            if isinstance(beat, Frame):
                _note_task(framer, asyncio.current_task())
                return beat
            if isinstance(beat, int):
                await framer.clock.wait_until_async(beat)
            elif self._in_browser:
                if yielded or beat is not _FRAME_OVER:
                    continue
                await asyncio.sleep(0)
            elif (paused_ns := now_ns()) - resumed_ns >= _LEAST_WORK_NS or (
                beat is _FRAME_OVER and not yielded
            ):
                for _ in range(_TURNS):
                    await asyncio.sleep(0)
                    if now_ns() - paused_ns >= _LEAST_WORK_NS:
                        break
            else:
                continue
            yielded, resumed_ns = True, now_ns()
        raise StopAsyncIteration


def _note_task(framer: Framer, task: object) -> None:
    """Let a job refuse the one waiter that would keep it from ever running."""
    framer.jobs._ledger.driving_task = framer.frame_jobs._ledger.driving_task = task
