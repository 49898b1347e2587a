"""A `Loop` that notes each picture it shows, and stops when it has shown enough."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, NoReturn

from evenframe import Frame, Loop
from evenframe._time.exact import NS
from evenframe.lab._clock import MachineClock
from evenframe.lab._report import Picture, Reading

_WARM_UP_NS = NS  # long enough for the loop to find a display
_WARM_UP_PICTURES = 2  # the first frames have no time behind them, however long they take
_LEAST_PICTURES = 8
_MOST_FRAMES = 5000
_MOST_TICKS = 20_000


class Over(BaseException):
    """Ends a game that starts its loop again after the lab has stopped it."""


class WatchedLoop(Loop):
    """Watches from outside, through the frames that it yields and through `present`."""

    def __init__(self, clock: MachineClock, seconds: float, **settings: Any) -> None:
        super().__init__(clock=clock, **settings)
        self._machine = clock
        self._length_ns = round(seconds * NS)
        self._pictures: list[Picture] = []
        self._readings: list[Reading] = []
        self._first: int | None = None  # the picture with which the warm-up ended
        self._complete = self._over = False
        self._watched: Frame | None = None
        self._games_present: Callable[[], object] | None = None
        self._began_ns = self._ticks_before = 0

    def __iter__(self) -> Iterator[Frame]:
        self._start_run()
        for frame in super().__iter__():
            self._before_body(frame)
            yield frame
            self._after_body(frame)

    def __aiter__(self) -> AsyncIterator[Frame]:
        self._start_run()
        return _WatchedFrames(self, super().__aiter__())

    def advance(self, *, seconds: float) -> NoReturn:
        """Refused, since the engine that calls it keeps a time that the lab cannot stretch."""
        raise RuntimeError(
            "the lab cannot imitate an engine that owns the loop: in place of loop.advance(), "
            "give it a game that calls loop.run(update, draw)"
        )

    def _notes(self) -> tuple[list[Picture], list[Reading]]:
        """Return what was seen after the warm-up. In a run cut short, that is half at most."""
        first = len(self._pictures) // 2
        if self._first is not None and (self._complete or self._first < first):
            first = self._first
        return self._pictures[first:], self._readings

    def _start_run(self) -> None:
        if self._over:
            raise Over
        self._machine.forget_work()  # loading is no part of any frame

    def _before_body(self, frame: Frame) -> None:
        self._watched = frame
        self._began_ns, self._ticks_before = self._machine.now_ns(), self.tick_count
        if self.present is not None and self.present != self._present_and_show:
            self._games_present, self.present = self.present, self._present_and_show
        self._machine.hitch()

    def _after_body(self, frame: Frame) -> None:
        if self.tick_count > self._ticks_before:
            self._readings.append(Reading(self._began_ns, self._ticks_before + 1))
        if self.present is None and frame.should_draw:  # the game has flipped by itself
            self._show()
        many_ticks = self.tick_count >= _MOST_TICKS and frame.number >= _LEAST_PICTURES
        if many_ticks or frame.number >= _MOST_FRAMES:
            self._end()

    def _present_and_show(self) -> None:
        assert self._games_present is not None
        self._games_present()
        self._show()

    def _show(self) -> None:
        assert self._watched is not None
        pictures, shown_ns = self._pictures, self._machine.present()
        unseen = 1 - self._watched.alpha
        time = self.time - unseen / self.tick_rate
        pictures.append(Picture(shown_ns, self.tick_count - unseen, time, self._machine.idle_ns))
        if self._first is None:
            if shown_ns >= _WARM_UP_NS and len(pictures) > _WARM_UP_PICTURES:
                self._first = len(pictures) - 1
        elif len(pictures) - self._first > _LEAST_PICTURES:
            self._complete = shown_ns - pictures[self._first].shown_ns >= self._length_ns
            if self._complete:
                self._end()
        self._machine.forget_work()  # the player's machine keeps no notes

    def _end(self) -> None:
        self._over = True
        self.stop()


class _WatchedFrames:
    """A class, so that a `break` ends the run at once, as it does with a plain loop."""

    def __init__(self, loop: WatchedLoop, frames: AsyncIterator[Frame]) -> None:
        self._loop, self._frames = loop, frames
        self._frame: Frame | None = None

    def __aiter__(self) -> "_WatchedFrames":
        return self

    async def __anext__(self) -> Frame:
        if self._frame is not None:
            self._loop._after_body(self._frame)
        self._frame = await anext(self._frames)
        self._loop._before_body(self._frame)
        return self._frame
