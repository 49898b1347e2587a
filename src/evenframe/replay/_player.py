"""`play`: answering the loop's decisions from a recording."""

from __future__ import annotations

import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from fractions import Fraction
from itertools import islice
from operator import attrgetter
from types import FrameType
from typing import Any

from evenframe import _checks as checks
from evenframe._codec import values
from evenframe._jobs.replayed import Unrepeatable
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Decisions, Go, Hold, TickFacts
from evenframe.replay import _arguments as arguments
from evenframe.replay import _events as events
from evenframe.replay import _origin, older
from evenframe.replay._checker import Checker
from evenframe.replay._errors import Desync, RecordingError, RecordingWarning
from evenframe.replay._events import Event, RunEnd
from evenframe.replay._info import Info, Survey, survey
from evenframe.replay._reading import Events
from evenframe.replay._seeking import Seeker, Stop
from evenframe.replay._skipping import Skipper
from evenframe.replay._stretch import Stretch

_GO, _SKIP = Go(), Go(free=True)
_ANYWHERE = (events.Mark, events.Keyframe, events.WorldSums)  # they may come among any others
# The decisions that are written before the pass of the jobs in which they were made.
_QUEUED: dict[type, tuple[str, Callable[[Any], Any]]] = {
    events.Costs: ("costs", attrgetter("costs")),
    events.Caught: ("caught", attrgetter("caught")),
    events.Outcome: ("outcome", attrgetter("serial", "data")),
}


class _Over(BaseException):
    """Ends the `with` block of a game that would go round its scenes for ever."""


def play(
    loop: Loop,
    path: arguments.FilePath | bytes,
    *,
    state: Callable[[], object] | None = None,
    skip_to: int | None = None,
    world: object = None,
    assets: Mapping[str, Any] | None = None,
    check: bool = True,
) -> AbstractContextManager[Playback]:
    """Play a recording for the length of a `with` block. The loop stops where the recording does.

    Any mode, frame rate and speed will do. Live inputs are ignored, and so is a pause set by a
    tick. A bad file raises `RecordingError` before anything has changed. After the block, the
    loop is live again from the tick that it has reached.

    Each run ends on the tick where it did in the recording. After the last one, further runs are
    empty, and a game that comes round to a run that it has made before leaves the block.

    Args:
        loop: A loop that is set up as the recorded one was.
        path: The recording's file, or the bytes of a clip.
        state: The function that `record` was given.
        skip_to: A tick to fast-forward to, as `Playback.skip_to` does.
        world: This game's counterpart of what `record` was given. It is checked, and keyframes
            are put into it: by `Playback.seek`, and at once if the recording begins with one.
        assets: The same names as `record` was given.
        check: Whether a difference in `loop.random`, `state` or `world` raises `Desync`. Turn it
            off to see what a changed game does with the same inputs.
    """
    game = arguments.check_subject("play", loop, state, world, assets)
    target = None if skip_to is None else checks.whole("skip_to", skip_to, least=1)
    source = path if isinstance(path, bytes) else arguments.check_path(path)
    playing = _playing(game, source, target, checks.flag("check", check))
    return arguments.OneBlock(playing, "play")


@contextmanager
def _playing(
    game: arguments.Subject, source: str | bytes, target: int | None, check: bool
) -> Iterator[Playback]:
    loop = arguments.check_loop(game.loop, "play")
    if game.world is not None:
        game.world.check_not_live()
    file, path = arguments.open_recording(source)
    with file:
        found, recorded = survey(file, path), Events(file, path)
        if found.needs_world is not None and game.world is None:
            raise RecordingError(f"{path} cannot be played without world=: {found.needs_world}")
        seeker = Seeker(game, file, path, found.stops)
        player = _Player(game, recorded, found, seeker, Checker(game, seeker, on=check))
        goal = 0 if target is None else player.played_at("skip_to", target)
        for doubt in _doubts(recorded.header, found.info, game, check=check):
            warnings.warn(f"{path} {doubt}", RecordingWarning, stacklevel=4)
        loop._sim.finish_tick()
        if (first := seeker.first(recorded.header)) is None:
            _origin.align(loop, recorded.header, path)
        else:
            player.load(first)
        if target is not None:
            player.skipper.aim(goal, 0)
        with older.rules_of(found.info.version, loop):
            try:
                loop._sim.set_decisions(player)
                loop._sim.set_source(player)
                loop._runner.begin_set_up()
                player.take_seed()
                with suppress(_Over):
                    yield Playback(player)
                if player.finished and not loop._sim.in_tick:
                    player.repeat_work()  # of the last frame, if the viewer has paused there
                player.checker.raise_found(wait=False)
            except Exception as error:
                if player.checker.found is not None:
                    error.add_note(f"the replay had gone another way: {player.checker.found}")
                raise
            finally:
                loop._sim.set_decisions(None)
                loop._sim.set_source(None)
                loop.inputs._take()


def _doubts(
    header: events.Header, info: Info, game: arguments.Subject, *, check: bool
) -> Iterator[str]:
    if not info.complete:
        yield f"is cut short, as by a crash: playing the {info.ticks} ticks that it holds"
    if header.planner != _origin.PLANNER:
        yield (
            f"was made with version {header.planner} of the phase planner, and this is version "
            f"{_origin.PLANNER}: a game that calls rebalance() may play differently"
        )
    has_state = header.check_every > 0
    is_compared = game.state if has_state else game.world and (info.checks or info.keyframes)
    if is_compared or not check or not info.ticks:
        return
    if game.state:
        yield "was recorded without state=, so no difference in the state will be noticed"
    elif game.world and info.version > 2:  # before that, a world was only for keyframes
        fix = "state= to play()" if has_state else "world= to record()"
        yield f"has no checks of the world, so no difference will be noticed: pass {fix} too"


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
        self._player.skip_to(tick)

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
        self, game: arguments.Subject, recorded: Events, found: Survey, seeker: Seeker,
        checker: Checker,
    ) -> None:  # fmt: skip
        loop = game.loop
        self.info, self.skipper, self.checker = found.info, Skipper(loop), checker
        self._game, self._loop, self._sim, self._runner = game, loop, loop._sim, loop._runner
        self._stretch = Stretch()
        self._path, self._stretches = recorded.reader.path, found.stretches
        self._seeker, self._events = seeker, iter(recorded)
        self._next: Event | None = None
        self._advance()
        # How many of the recorded ticks have begun, runs have ended, and jumps have been made.
        self._played = self._scene = self._jumps = 0
        self._opened: int | None = None  # the number of the tick whose facts these are
        self._facts = TickFacts(None, None, 0, ((),), ())
        self._queues: dict[str, deque[Any]] = {kind: deque() for kind, _ in _QUEUED.values()}
        self._decoder = values.Decoder()
        self._in_run = False  # of the game's own, which a seek cannot leave
        self._menu_end: Event | None = None  # of this run, if it had no ticks
        self._began = False  # that, or one under `advance`
        self._before_set_up: Stop | None = None  # a keyframe that was loaded outside any run
        self._goal: int | None = None  # of a seek that has not arrived, in played ticks
        self._owed: Stop | None = None  # a keyframe to load before the next tick
        self._places: set[frozenset[object]] = set()  # in the game's code, where runs have begun
        self._lost = False  # the jobs have differed, which is said once

    @property
    def finished(self) -> bool:
        return self._played >= self.info.ticks

    def played_at(self, name: str, tick: object) -> int:
        """Return how many ticks have been played when the loop last has some `tick_count`."""
        number, end = checks.whole(name, tick), self.info.ticks
        for played, first in reversed(self._stretches):
            if first <= number <= first + end - played:
                return played + number - first
            end = played
        first, last = self.info.start_tick, self.info.last_tick
        wanted = f"at least {first}" if number < first else f"at most {last}"
        wanted = "a tick that the session did not jump over" if first < number < last else wanted
        hint = f"it goes from playback.info.start_tick, {first}, to info.last_tick, {last}"
        raise ValueError(checks.complaint(name, tick, wanted, hint))

    def skip_to(self, tick: object) -> None:
        if (goal := self.played_at("tick", tick)) < self._played:
            now = self._loop.tick_count
            hint = f"it is at tick {now} of {self.info.last_tick}; to go back, use seek()"
            raise ValueError(checks.complaint("tick", tick, f"at least {now}", hint))
        self.skipper.aim(goal, self._played)
        self._goal = self._owed = None

    def _advance(self) -> None:
        """Go to the next event that has a fixed place among the ticks."""
        while type(event := next(self._events, None)) in _ANYWHERE:
            if type(event) is events.WorldSums:
                self.checker.take_sums(event.sums)
        self._next = event

    # Keyframes

    def seek(self, tick: object) -> None:
        if self._sim.hooks.decisions is not self:
            raise RuntimeError("this recording is no longer playing: seek inside its `with` block")
        goal = self.played_at("tick", tick)
        stop = self._seeker.choose(goal, self._played, self._scene, leaves=not self._in_run)
        self._goal, self._owed = goal, stop
        if not self._runner.is_simulating:  # a tick that a `break` has left open is dropped
            self._load_owed()

    def _load_owed(self) -> None:
        stop, goal, self._owed, self._goal = self._owed, self._goal, None, None
        if stop is not None:
            self.load(stop)  # if it is refused, the replay goes on from where it stands
        if goal is not None:
            self.skipper.aim(goal, self._played)
            self._goal = goal if self.skipper.active else None

    def load(self, stop: Stop) -> None:
        """Go on from a keyframe."""
        self._events = self._seeker.load(stop)
        self._before_set_up = None if stop.entry or self._began else stop
        self._played, self._scene, self._jumps = stop.played, stop.scene, stop.jumps
        self._opened, self._lost = None, False
        for queue in self._queues.values():
            queue.clear()
        self.checker.begin_again()
        self._advance()
        if type(self._next) is events.WorldCheck:
            self._advance()

    def _jump(self, jump: events.Jump) -> None:
        """Go where the recorded game's session put it."""
        self._jumps, self._opened = self._jumps + 1, None
        self._advance()
        if jump.moved is not None:
            _origin.move(self._loop, jump.moved, self._path)
            return
        here = self._played, self._jumps
        stop = next((one for one in self._seeker.stops if (one.played, one.jumps) == here), None)
        if stop is None:
            raise RecordingError(f"{self._path} lacks the game that its session took")
        self.load(stop)

    # The tick source

    def ask(self, number: int, due: bool) -> Go | Hold:
        self.checker.raise_found(wait=True)
        if self._owed is not None or self._goal not in (None, self.skipper.target):
            self._load_owed()
        if self._run_is_over():
            return Hold.END
        # A paused loop may look at the last tick.
        if not (due or not self._loop.paused if self.finished else self.skipper.lets_run(due)):
            return Hold.WAIT
        self.repeat_work()
        while self._take_one():
            self.repeat_work()
        if self.finished or self._loop.stopped or type(self._next) is RunEnd:  # a job may stop it
            return Hold.END
        if self.skipper.active:  # a fast-forward is not a slow machine
            self._stretch = Stretch()
        return _SKIP if self.skipper.active else _GO

    def _take_one(self) -> bool:
        """Do what the next event says, if that is for a moment between two ticks."""
        event = self._next
        if type(event) is events.Jump:
            self._jump(event)
        elif type(event) is events.Seed:
            self.take_seed()
        else:
            return self._take_check()
        return True

    def _take_check(self) -> bool:
        """Do what the next event says, if that is for the end of a tick."""
        event = self._next
        if type(event) is events.Settled:
            assert self._game.world is not None
            self._game.world.settle()
        elif type(event) is events.WorldCheck:
            self.checker.take_world(self._played, hurry=self.skipper.active)
        elif isinstance(event, events.Check | events.RandomCheck):
            self.checker.check(event, self._played, self._scene)
        else:
            return False
        self._advance()
        return True

    def repeat_work(self) -> None:
        """Do what is left of the jobs' recorded work after the latest tick."""
        try:
            with self._sim.working():
                took_ns = self._sim.budget._finish_recorded_work()
        except Unrepeatable as error:
            self._lost = True
            self.checker.raise_found(wait=False)
            raise Desync(self._loop.tick_count, "loop.jobs", f"after this tick, {error}") from None
        if self._runner.is_paced and self._loop.max_fps is not None:
            self._stretch.forced(took_ns)

    def pass_ns(self, slack_ns: int) -> int:
        return self._stretch.pass_ns(slack_ns)

    def owed_ns(self, frame_ns: int, cap_ns: int) -> int:
        return self._stretch.owed_ns(frame_ns, cap_ns) if self._stretch.active else frame_ns

    def take_seed(self) -> None:
        """Agree with the recorded game's peers, if that is what comes next."""
        while type(self._next) is events.Seed:
            self._sim.reseed(self._next.seed)
            self._advance()

    # Scenes

    def run_began(self, *, hosted: bool) -> None:
        self._in_run, self._began = not hosted, True
        if self._before_set_up is not None:  # again, since it has the set-up in it already
            self.load(self._before_set_up)
        if self._goal is not None and self._owed is None:  # it goes through each scene's set-up
            self._owed = self._seeker.choose(self._goal, self._played, self._scene, leaves=False)
        if not self._sim.in_tick:
            self._load_owed()
        self._menu_end = self._next if type(self._next) is RunEnd else None
        if not hosted:
            place = _place()
            if self._next is None and place in self._places:
                raise _Over
            self._places.add(place)

    def frame_began(self) -> None:
        self.checker.work()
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
                self.checker.hold(desync)
        self._gather()
        if type(self._next) is RunEnd:
            if self._next is self._menu_end and not (self._next.paused or self.skipper.active):
                self._loop.paused = False  # by the key that left the menu
            self._scene += 1
            self._advance()
            self.take_seed()

    # Decisions

    def open_tick(self, number: int) -> None:
        if number == self._opened:  # Ctrl-C struck as it began, and the game went on
            return
        tick = self._next
        if not isinstance(tick, events.TickBegin):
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
        self._opened, self._played = number, self._played + 1
        self._queues["caught"].clear()
        self._advance()
        self._gather()
        if type(self._next) is RunEnd and self._next.in_tick:
            self._runner.stop(leave_tick_open=True)

    def decide_tick(self, live: TickFacts) -> TickFacts:
        return self._facts

    def read(self, kind: str) -> Any:
        self._gather()
        if kind in self._queues:
            return self._queues[kind].popleft() if self._queues[kind] else None
        event = self._next
        if not isinstance(event, events.JobPass):
            return None
        self._advance()
        return event.log

    def _gather(self) -> None:
        """Read on to the next pass of the jobs, and queue the decisions that were made in it."""
        while (queued := _QUEUED.get(type(self._next))) is not None:
            kind, value_of = queued
            self._queues[kind].append(value_of(self._next))
            self._advance()

    def close_tick(self, number: int) -> None:
        self._gather()
        while self._take_check():
            pass
        self.skipper.closed(self._played)
        if self._played == self._goal and self._owed is None:
            self._goal = None
        self.checker.raise_found(wait=True)
        if self._loop.stopped and (self.finished or type(self._next) is RunEnd):
            self.repeat_work()  # the game reads its result next
