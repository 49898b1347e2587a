"""`play`: answering the loop's decisions from a recording."""

from __future__ import annotations

import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import islice
from types import FrameType
from typing import Any

from evenframe import _checks as checks
from evenframe._codec import values
from evenframe._jobs.replayed import Unrepeatable
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Decisions, Go, Hold, TickFacts
from evenframe.replay import _origin, older
from evenframe.replay._arguments import FilePath, check_loop, check_path
from evenframe.replay._checksums import checksums, compare
from evenframe.replay._errors import Desync, RecordingError, RecordingWarning
from evenframe.replay._events import (
    Caught,
    Check,
    Costs,
    Event,
    Header,
    Keyframe,
    Mark,
    RunEnd,
    Seed,
    Tick,
    Work,
)
from evenframe.replay._info import Info, survey
from evenframe.replay._reading import Events
from evenframe.replay._seeking import Seeker, Stop
from evenframe.replay._skipping import Skipper
from evenframe.replay._stretch import Stretch
from evenframe.replay._unentered import MustEnter
from evenframe.saving._games import check_world

_GO, _SKIP = Go(), Go(free=True)
_MOST_COSTS = 1024  # rebalancings in one pass of the jobs


class _Over(BaseException):
    """Ends the `with` block of a game that would go round its scenes for ever."""


def play(
    loop: Loop,
    path: FilePath,
    *,
    state: Callable[[], object] | None = None,
    skip_to: int | None = None,
    world: object = None,
    assets: Mapping[str, Any] | None = None,
) -> AbstractContextManager[Playback]:
    """Play a recording for the length of a `with` block. The loop stops where the recording does.

    Any mode, frame rate and speed will do. Live inputs are ignored, and so is a pause set by a
    tick. A bad file raises `RecordingError` before anything has changed. After the block, the
    loop is live again from the tick that it has reached.

    Each run ends on the tick where it did in the recording. After the last one, further runs are
    empty, and a game that comes round to a run that it has made before leaves the block.

    Args:
        loop: A loop that is set up as the recorded one was.
        path: The recording.
        state: The function that `record` was given. With it, a difference raises `Desync`.
        skip_to: A tick to fast-forward to, as `Playback.skip_to` does.
        world: This game's counterpart of what `record` was given. Keyframes are put into it: by
            `Playback.seek`, and at once if the recording begins in the middle of a game.
        assets: The same names as `record` was given.
    """
    check_loop(loop, "play")
    check_world(world)
    checks.function("state", state, optional=True)
    target = None if skip_to is None else checks.whole("skip_to", skip_to, least=1)
    if world is None and assets is not None:
        raise TypeError(checks.complaint("assets", assets, "left out", "or pass world= too"))
    return MustEnter("play", _playing(loop, check_path(path), state, target, world, assets))


@contextmanager
def _playing(
    loop: Loop, path: str, state: Callable[[], object] | None, target: int | None,
    world: object, assets: Mapping[str, Any] | None,
) -> Iterator[Playback]:  # fmt: skip
    loop = check_loop(loop, "play")
    with open(path, "rb") as file, ExitStack() as stack:
        info, stops = survey(file, path)
        events = Events(file, path)
        seeker = Seeker(loop, file, path, stops, world, assets)
        player = _Player(loop, events, info, state, seeker)
        if target is not None:
            player.skip_to("skip_to", target)
        for doubt in _doubts(events.header, info, checked=state is not None):
            warnings.warn(f"{path} {doubt}", RecordingWarning, stacklevel=4)
        loop._sim.finish_tick()
        if (first := seeker.first(events.header)) is None:
            _origin.align(loop, events.header, path)
        else:
            player.load(first)
        if target is not None:
            player.skipper.aim(target)
        stack.enter_context(older.rules_of(info.version, loop))
        try:
            loop._sim.set_decisions(player)
            loop._sim.set_source(player)
            loop._runner.begin_set_up()
            player.take_seed()
            with suppress(_Over):
                yield Playback(player)
            if player.finished and not loop._sim.in_tick:
                player.repeat_work()  # of the last frame, if the viewer has paused there
            player.raise_held()
        finally:
            loop._sim.set_decisions(None)
            loop._sim.set_source(None)
            loop.inputs._take()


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


def _place() -> frozenset[object]:
    """Return the calls that led here."""
    frame: FrameType | None = sys._getframe()
    calls = set()
    while frame is not None:
        calls.add((frame.f_code, frame.f_lineno))
        frame = frame.f_back
    return frozenset(calls)


class Playback:
    """What `with play(...) as playback` gives. It can still be read after the block."""

    __slots__ = ("__weakref__", "_player")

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

    def seek(self, tick: int) -> None:
        """Go to a tick, back or forward. `record` and `play` must have been given `world=`.

        The nearest keyframe before it is put into that world and into the loop, at once, or when
        the running tick has ended. The ticks from there on come as with `skip_to`, so the time
        that it takes does not depend on the length of the recording.
        """
        self._player.seek(tick)


class _Player(Decisions):
    """The loop's `Decisions` and its `TickSource`. It looks one event ahead."""

    replaying = True
    pace = Fraction(1)

    def __init__(
        self,
        loop: Loop,
        events: Events,
        info: Info,
        state: Callable[[], object] | None,
        seeker: Seeker,
    ) -> None:
        self.info, self.skipper = info, Skipper(loop)
        self._loop, self._sim, self._runner = loop, loop._sim, loop._runner
        self._stretch = Stretch()
        self._state, self._path = state, events.reader.path
        self._seeker, self._events = seeker, iter(events)
        self._next: Event | None = None
        self._advance()
        self._scene = 0  # how many of the recorded runs have ended
        self._in_run = False  # of the game's own, which a seek cannot leave
        self._menu_end: Event | None = None  # of this run, if it had no ticks
        self._began = False  # that, or one under `advance`
        self._before_set_up: Stop | None = None  # a keyframe that was loaded outside any run
        self._goal: int | None = None  # of a seek that has not arrived
        self._owed: Stop | None = None  # a keyframe to load before the next tick
        self._decoder = values.Decoder()
        self._facts = TickFacts(None, None, 0, ((),), ())
        self._caught: deque[bool] = deque(maxlen=2**20)
        self._costs: deque[list[int]] = deque(maxlen=_MOST_COSTS)
        self._number, self._last = info.start_tick, info.start_tick + info.ticks
        self._matched: int | None = None
        self._places: set[frozenset[object]] = set()  # in the game's code, where runs have begun
        self._lost = False  # the jobs have differed, which is said once
        self._held: Desync | None = None  # found where nothing could be raised

    @property
    def finished(self) -> bool:
        return self._number >= self._last

    def skip_to(self, name: str, tick: object) -> None:
        hint = f"it is at tick {self._number} of {self._last}; to go back, use seek()"
        self.skipper.aim(checks.whole(name, tick, least=self._number, most=self._last, hint=hint))
        self._goal = self._owed = None

    def _advance(self) -> None:
        self._next = next(self._events, None)
        while type(self._next) is Mark or type(self._next) is Keyframe:
            self._next = next(self._events, None)

    # Keyframes

    def seek(self, tick: object) -> None:
        if self._sim.hooks.decisions is not self:
            raise RuntimeError("this recording is no longer playing: seek inside its `with` block")
        first, last = self.info.start_tick, self._last
        hint = f"it goes from playback.info.start_tick, {first}, to that plus info.ticks, {last}"
        goal = checks.whole("tick", tick, least=first, most=last, hint=hint)
        stop = self._seeker.choose(goal, self._number, self._scene, leaves=not self._in_run)
        self._goal, self._owed = goal, stop
        if not self._runner.is_simulating:  # a tick that a `break` has left open is dropped
            self._load_owed()

    def _load_owed(self) -> None:
        stop, goal, self._owed, self._goal = self._owed, self._goal, None, None
        if stop is not None:
            self.load(stop)  # if it is refused, the replay goes on from where it stands
        if goal is not None:
            self.skipper.aim(goal)
            self._goal = goal if self.skipper.active else None

    def load(self, stop: Stop) -> None:
        """Go on from a keyframe."""
        self._events = self._seeker.load(stop)
        self._before_set_up = None if stop.entry or self._began else stop
        self._number, self._scene, self._matched, self._lost = stop.tick, stop.scene, None, False
        self._costs.clear()
        self._advance()

    # The tick source

    def ask(self, number: int, due: bool) -> Go | Hold:
        self.raise_held()
        if self._owed is not None or self._goal not in (None, self.skipper.target):
            self._load_owed()
        if self._run_is_over():
            return Hold.END
        # A paused loop may look at the last tick.
        if not (due or not self._loop.paused if self.finished else self.skipper.lets_run(due)):
            return Hold.WAIT
        self.repeat_work()
        self.take_seed()
        if self.finished or self._loop.stopped or type(self._next) is RunEnd:  # a job may stop it
            return Hold.END
        if self.skipper.active:  # a fast-forward is not a slow machine
            self._stretch = Stretch()
        return _SKIP if self.skipper.active else _GO

    def repeat_work(self) -> None:
        """Do what is left of the jobs' recorded work after the latest tick."""
        try:
            with self._sim.working():
                took_ns = self._sim.budget._finish_recorded_work()
        except Unrepeatable as error:
            self._lost = True
            raise Desync(self._number, "loop.jobs", f"after this tick, {error}") from None
        if self._runner.is_paced and self._loop.max_fps is not None:
            self._stretch.forced(took_ns)

    def pass_ns(self, slack_ns: int) -> int:
        return self._stretch.pass_ns(slack_ns)

    def owed_ns(self, frame_ns: int, cap_ns: int) -> int:
        return self._stretch.owed_ns(frame_ns, cap_ns) if self._stretch.active else frame_ns

    def take_seed(self) -> None:
        """Agree with the recorded game's peers, if that is what comes next."""
        while type(self._next) is Seed:
            self._sim.reseed(self._next.seed)
            self._advance()

    def raise_held(self) -> None:
        """Raise what was found at the end of a run."""
        held, self._held = self._held, None
        if held is not None:
            raise held

    # Scenes

    def run_began(self, *, hosted: bool) -> None:
        self._in_run, self._began = not hosted, True
        if self._before_set_up is not None:  # again, since it has the set-up in it already
            self.load(self._before_set_up)
        if self._goal is not None and self._owed is None:  # it goes through each scene's set-up
            self._owed = self._seeker.choose(self._goal, self._number, self._scene, leaves=False)
        if not self._sim.in_tick:
            self._load_owed()
        self._menu_end = self._next if type(self._next) is RunEnd else None
        if not hosted:
            place = _place()
            if self._next is None and place in self._places:
                raise _Over
            self._places.add(place)

    def frame_began(self) -> None:
        if self._run_is_over() and not self._sim.in_tick:  # a menu may never ask for a tick
            self._runner.stop(leave_tick_open=False)

    def _run_is_over(self) -> bool:
        """A viewer who has paused may look at a scene's last tick. The game's own pause ends."""
        end = self._next
        goes_on = not self._loop.paused or self.skipper.active or end is self._menu_end
        return type(end) is RunEnd and (end.paused or goes_on)

    def run_ended(self, *, interrupted: bool) -> None:
        self._in_run = self._began = False
        if interrupted:
            return
        if not self._sim.in_tick and not self._lost:
            try:
                self.repeat_work()
            except Desync as desync:  # a `break` ends a run by closing a generator
                self._held = desync
        self._gather_costs()
        if type(self._next) is RunEnd:
            if self._next is self._menu_end and not (self._next.paused or self.skipper.active):
                self._loop.paused = False  # by the key that left the menu
            self._scene += 1
            self._advance()
            self.take_seed()

    # Decisions

    def open_tick(self, number: int) -> None:
        if number == self._number:  # Ctrl-C struck as it began, and the game went on
            return
        tick = self._next
        if not isinstance(tick, Tick):
            raise RecordingError(f"{self._path} has changed while it was playing")
        inputs = map(self._decoder.decode, tick.inputs or ())
        try:
            players = tuple(tuple(islice(inputs, count)) for count in tick.players or (None,))
        except ValueError as error:
            message = f"{self._path} has an input on tick {number} that is unreadable: {error}"
            raise RecordingError(message) from None
        rate = None if tick.rate is None else Fraction(tick.rate)
        departed = tuple(tick.departed or ())
        self._facts = TickFacts(rate, tick.dt, tick.pressure or 0, players, departed)
        self._number = number
        self._caught.clear()
        self._advance()
        self._gather_costs()
        if type(self._next) is RunEnd and self._next.in_tick:
            self._runner.stop(leave_tick_open=True)

    def decide_tick(self, live: TickFacts) -> TickFacts:
        return self._facts

    def read(self, kind: str) -> Any:
        self._gather_costs()
        if kind == "caught":
            return self._caught.popleft() if self._caught else None
        if kind == "costs":
            return self._costs.popleft() if self._costs else None
        event = self._next
        if not isinstance(event, Work):
            return None
        self._advance()
        return event.log

    def _gather_costs(self) -> None:
        """Read on, since a pass is written after the rebalancings that its jobs made."""
        while isinstance(event := self._next, Costs | Caught):
            if isinstance(event, Costs):
                self._costs.append(event.costs)
            else:
                self._caught.append(event.caught)
            self._advance()

    def close_tick(self, number: int) -> None:
        self.skipper.closed(number)
        if number == self._goal and self._owed is None:
            self._goal = None
        self._gather_costs()
        check = self._next
        if isinstance(check, Check):
            self._advance()
            if self._state is not None:
                expected = dict(zip(check.parts or (), check.sums, strict=True))
                found = checksums(self._state, self._loop)
                compare(number, expected, found, self._matched)
                self._matched = number
        if self._loop.stopped and (self.finished or type(self._next) is RunEnd):
            self.repeat_work()  # the game reads its result next

    def write(self, kind: str, value: Any) -> None:
        """Nothing is logged while playing."""
