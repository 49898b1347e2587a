"""`play`: answering the loop's decisions from a recording."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from fractions import Fraction
from typing import Any

from evenframe._base import checks
from evenframe._base.seams import Go, Hold
from evenframe._budget.worklog import Unrepeatable
from evenframe._codec import values
from evenframe._loop.loop import Loop
from evenframe._loop.ticker import Stage
from evenframe.replay import _origin
from evenframe.replay._arguments import FilePath, check_loop, check_path
from evenframe.replay._checksums import checksums, compare
from evenframe.replay._errors import Desync, RecordingError, RecordingWarning
from evenframe.replay._events import Check, Costs, Event, Header, Tick, Work
from evenframe.replay._info import Info, survey
from evenframe.replay._reading import Events
from evenframe.replay._skipping import Skipper
from evenframe.replay._unentered import MustEnter

_GO = Go()
_MOST_COSTS = 1024  # rebalancings in one pass of the jobs


def play(
    loop: Loop,
    path: FilePath,
    *,
    state: Callable[[], object] | None = None,
    skip_to: int | None = None,
) -> AbstractContextManager[Playback]:
    """Play a recording for the length of a `with` block. The loop stops where the recording does.

    Any mode, frame rate and speed will do. Live inputs are ignored, and so is a pause set by a
    tick. A bad file raises `RecordingError` before anything has changed. After the block, the
    loop is live again from the tick that it has reached.

    Args:
        loop: A loop that is set up as the recorded one was.
        path: The recording.
        state: The function that `record` was given. With it, a difference raises `Desync`.
        skip_to: A tick to fast-forward to, as `Playback.skip_to` does.
    """
    check_loop(loop, "play")
    checks.function("state", state, optional=True)
    target = None if skip_to is None else checks.whole("skip_to", skip_to, least=1)
    return MustEnter("play", _playing(loop, check_path(path), state, target))


@contextmanager
def _playing(
    loop: Loop, path: str, state: Callable[[], object] | None, target: int | None
) -> Iterator[Playback]:
    check_loop(loop, "play")
    ticker, seams = loop._ticker, loop._seams
    with open(path, "rb") as file:
        info = survey(file, path)
        events = Events(file, path)
        player = _Player(loop, events, info, state)
        if target is not None:
            player.skip_to("skip_to", target)
        for doubt in _doubts(events.header, info, checked=state is not None):
            warnings.warn(f"{path} {doubt}", RecordingWarning, stacklevel=4)
        _origin.settle(ticker)
        _origin.align(loop, events.header, path)
        try:
            seams.decisions = seams.source = player
            _origin.allow_set_up(ticker)
            yield Playback(player)
            if player.finished and ticker.stage is Stage.CLOSED:
                player.repeat_work()  # of the last frame, if the viewer has paused there
        finally:
            seams.decisions = seams.source = None
            ticker.inputs._drain()
            ticker.step_out()


def _doubts(header: Header, info: Info, *, checked: bool) -> Iterator[str]:
    if not info.complete:
        yield f"is cut short, as by a crash: playing the {info.ticks} ticks that it holds"
    if header.planner != _origin.PLANNER:
        yield (
            f"was made with version {header.planner} of the phase planner, and this is version "
            f"{_origin.PLANNER}: a game that calls rebalance() may play differently"
        )
    if checked and not header.check_every:
        yield "was recorded without state=, so no difference in the state will be noticed"


class Playback:
    """What `with play(...) as playback` gives. It can still be read after the block."""

    def __init__(self, player: _Player) -> None:
        self._player = player

    @property
    def info(self) -> Info:
        """The recording's facts."""
        return self._player.info

    @property
    def finished(self) -> bool:
        """Whether the last recorded tick has been reached."""
        return self._player.finished

    @property
    def skipping(self) -> bool:
        """Whether it is fast-forwarding, when a game would keep its sounds off."""
        return self._player.skipper.active

    def skip_to(self, tick: int) -> None:
        """Fast-forward to a tick, from the next `frame.ticks()` on, even while paused.

        The ticks are yielded as usual, but without waiting and with only ten frames a second.
        A frame then ends on exactly that tick, and a paused loop stays there.
        """
        self._player.skip_to("tick", tick)


class _Player:
    """The loop's `Decisions` and its `TickSource`. It looks one event ahead."""

    replaying = True
    pace = Fraction(1)

    def __init__(
        self, loop: Loop, events: Events, info: Info, state: Callable[[], object] | None
    ) -> None:
        self.info, self.skipper = info, Skipper(loop._framer)
        self._framer, self._ticker = loop._framer, loop._ticker
        self._state, self._path = state, events.reader.path
        self._events = iter(events)
        self._next: Event | None = next(self._events, None)
        self._decoder = values.Decoder()
        self._decided: dict[str, Any] = {}
        self._costs: deque[list[int]] = deque(maxlen=_MOST_COSTS)
        self._number, self._last = info.start_tick, info.start_tick + info.ticks
        self._matched: int | None = None

    @property
    def finished(self) -> bool:
        return self._number >= self._last

    def skip_to(self, name: str, tick: object) -> None:
        hint = f"it is at tick {self._number} of {self._last}; to go back, play it on a new Loop"
        self.skipper.aim(checks.whole(name, tick, least=self._number, most=self._last, hint=hint))

    def _advance(self) -> None:
        self._next = next(self._events, None)

    # The tick source

    def ask(self, number: int, due: bool) -> Go | Hold:
        if self.finished:  # a paused loop may look at the last tick
            wanted = due or not self._ticker.stepper.paused
        else:
            wanted = self.skipper.lets_run(due)
        if not wanted:
            return Hold.WAIT
        self.repeat_work()
        return Hold.END if self.finished or self._framer.stopped else _GO  # a job may stop the run

    def repeat_work(self) -> None:
        """Do what is left of the jobs' recorded work after the latest tick."""
        self._ticker.seams.outside = False
        try:
            self._ticker.ledger.repeater.finish()
        except Unrepeatable as error:
            raise Desync(self._number, "loop.jobs", f"after this tick, {error}") from None
        finally:
            self._ticker.step_out()

    # Decisions

    def open_tick(self, number: int) -> None:
        if number == self._number:  # Ctrl-C struck as it began, and the game went on
            return
        tick = self._next
        if not isinstance(tick, Tick):
            raise RecordingError(f"{self._path} has changed while it was playing")
        try:
            inputs = tick.inputs and [self._decoder.decode(data) for data in tick.inputs]
        except ValueError as error:
            message = f"{self._path} has an input on tick {number} that is unreadable: {error}"
            raise RecordingError(message) from None
        rate = tick.rate and Fraction(tick.rate).as_integer_ratio()
        self._decided = {"rate": rate, "dt": tick.dt, "pressure": tick.pressure, "inputs": inputs}
        self._number = number
        self.skipper.opened()
        self._advance()

    def read(self, kind: str) -> Any:
        if kind != "work" and kind != "costs":
            return self._decided.get(kind)
        self._gather_costs()
        if kind == "costs":
            return self._costs.popleft() if self._costs else None
        event = self._next
        if not isinstance(event, Work):
            return None
        self._advance()
        return event.log

    def _gather_costs(self) -> None:
        """Read on, since a pass is written after the rebalancings that its jobs made."""
        while isinstance(self._next, Costs):
            self._costs.append(self._next.costs)
            self._advance()

    def close_tick(self, number: int) -> None:
        self.skipper.closed(number)
        self._gather_costs()
        check = self._next
        if isinstance(check, Check):
            self._advance()
            if self._state is not None:
                expected = dict(zip(check.parts or (), check.sums, strict=True))
                found = checksums(self._state, self._ticker.random)
                compare(number, expected, found, self._matched)
                self._matched = number
        if self._framer.stopped and self.finished:  # the game reads its result next
            self.repeat_work()

    def write(self, kind: str, value: Any) -> None:
        """Nothing is logged while playing."""
