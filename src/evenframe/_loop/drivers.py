"""Runs that the loop owns: `for frame in loop` and `async for frame in loop`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Generator, Iterator

from evenframe._loop.frame import Frame
from evenframe._loop.framer import Framer

_FRAME_OVER = "frame over"
_Beats = Generator[Frame | int | str | None, None, None]


def _beats(framer: Framer, driver: str, collects: Callable[[], bool]) -> _Beats:
    """Yield frames, and between them what `Framer.finishing` yields."""
    framer.check_idle(f"`{driver} frame in loop`")
    if framer.driver is not None or framer.taking:
        raise RuntimeError(
            "this loop is already running, and cannot run inside itself: leave the first "
            "`for frame in loop` before starting another, or make a second Loop"
        )
    pacer = framer.pacer
    try:
        framer.driver, framer.stopped = driver, False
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
    finally:
        framer.collector.stop()
        framer.driver, framer.frame, framer.taking = None, None, False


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
        self._clock = framer.clock
        self._beats = _beats(framer, "async for", collects)

    def __aiter__(self) -> AsyncFrames:
        return self

    async def __anext__(self) -> Frame:
        import asyncio  # slow to import, and most games never need it

        # In a browser, each turn that is given away may last until the next animation frame.
        in_browser, yielded = sys.platform == "emscripten", False
        try:
            for beat in self._beats:
                if isinstance(beat, Frame):
                    return beat
                if isinstance(beat, int):
                    await self._clock.wait_until_async(beat)
                    yielded = True
                elif not yielded if beat is _FRAME_OVER else not in_browser:
                    await asyncio.sleep(0)
                    yielded = True
        except BaseException:
            self._beats.close()
            raise
        raise StopAsyncIteration
