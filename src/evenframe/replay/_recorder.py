"""`record`: writing down each decision as the loop makes it."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from evenframe import _checks as checks
from evenframe._codec import values
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Decisions, TickFacts
from evenframe.replay import _arguments as arguments
from evenframe.replay import _events as events
from evenframe.replay import _origin
from evenframe.replay._checksums import checksums, random_sum
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._keyframes import Keyframer, Taken
from evenframe.replay._log import Entry, Log

_KEYFRAME_TICKS = 600
_CHECKS_SHARE = 0.005  # of game time, by an estimate: with cold caches the checks take about 1%
_DECISIONS: dict[str, Callable[[Any], events.Event]] = {
    "work": events.JobPass,
    "costs": events.Costs,
    "seed": events.Seed,
    "caught": events.Caught,
    "outcome": lambda pair: events.Outcome(*pair),
    "settled": lambda _: events.Settled(),
}


def record(
    loop: Loop,
    path: arguments.FilePath | None,
    *,
    state: Callable[[], object] | None = None,
    check_every: int | None = None,
    metadata: object = None,
    overwrite: bool = False,
    flush_every: float = 0.5,
    world: object = None,
    assets: Mapping[str, Any] | None = None,
    keyframe_every: int | None = None,
    keep_seconds: float | None = None,
) -> AbstractContextManager[Recording]:
    """Record a loop for the length of a `with` block, however that ends.

    Meanwhile `loop.inputs.push` refuses a value that cannot be stored and gives the tick a copy,
    and only ticks and jobs may change `loop.schedule` and `loop.jobs` or use `loop.random`.

    Args:
        loop: The loop. In a network session, its confirmed ticks are recorded.
        path: The file to write, or `None` to record into memory, for `Recording.clip`.
        state: Returns what is checked in place of `world`: plain data or arrays, best as a dict of
            parts. `loop.random` is checked on every tick in any case.
        check_every: Ticks from one check to the next; 1 finds the very tick. By default `state` is
            checked on every tick, and `world` as often as about 1% of the game's time allows.
        metadata: Anything that an input may be, up to 4 MiB: the level, the game's version.
        overwrite: Whether to replace a file that exists, and not raise `FileExistsError`.
        flush_every: Real seconds from one write to the next, which is what a killed process can
            lose. With 0 each tick is written before it runs, to catch one that never returns.
        world: What `saving.save` would be given. It is checked, and the recording holds saved
            games, called keyframes. Then a replay can `seek`, and begin in the middle of a game.
        assets: As for `saving.save`.
        keyframe_every: Ticks from one keyframe to the next, which is the most that a seek has to
            run. 600 by default, which is ten seconds at 60 Hz, or `keep_seconds` if that is less.
        keep_seconds: Keep only about this much of the end, in game time. It needs `world`, here
            and in `play`. A file holds up to twice as much until it is closed.
    """
    game = arguments.check_subject("record", loop, state, world, assets)
    arguments.needs_world(world, keyframe_every=keyframe_every, keep_seconds=keep_seconds)
    every = None if check_every is None else checks.whole("check_every", check_every, least=1)
    flush_ns = checks.duration_ns("flush_every", flush_every)
    keep = None if keep_seconds is None else float(checks.positive("keep_seconds", keep_seconds))
    if keyframe_every is None:
        keyframe_every = math.ceil(min(_KEYFRAME_TICKS, (keep or math.inf) * loop.tick_rate))
    keyframer = Keyframer(game, checks.whole("keyframe_every", keyframe_every, least=1))
    packed = values.encode(metadata, name="metadata", most_bytes=events.MOST_METADATA_BYTES)
    name = None if path is None else arguments.check_path(path)
    recorder = _Recorder(game, name, every, flush_ns, packed, keyframer, keep)
    running = recorder.running(overwrite=checks.flag("overwrite", overwrite))
    return arguments.OneBlock(running, "record")


class Recording:
    """What `with record(...) as recording` gives. It can still be read after the block."""

    __slots__ = ("__weakref__", "_recorder")

    def __init__(self, recorder: _Recorder) -> None:
        self._recorder = recorder

    @property
    def size(self) -> int:
        """Bytes written so far."""
        return self._recorder.log.writer.size

    @property
    def error(self) -> Exception | None:
        """What stopped the recording early, such as a full disk. The game has gone on."""
        return self._recorder.log.error

    def clip(self) -> bytes:
        """Return the recording so far, which `play` takes in place of a path. It goes on.

        The bytes are those of a whole file. With `keep_seconds`, they begin at the last keyframe
        that is at least so old. In a network session, they end with the last confirmed tick.
        """
        return self._recorder.log.clip(self._recorder.game.loop.time)


class _Recorder(Decisions):
    """The loop's `Decisions` while it is recorded."""

    log: Log

    def __init__(
        self, game: arguments.Subject, path: str | None, check_every: int | None, flush_ns: int,
        metadata: bytes, keyframer: Keyframer, keep: float | None,
    ) -> None:  # fmt: skip
        self.game, self._loop, self._sim, self._path = game, game.loop, game.loop._sim, path
        self._check_every, self._spaces_checks = check_every or 1, check_every is None
        self._flush_ns, self._keep = flush_ns, keep
        self._metadata, self._keyframer = metadata, keyframer
        self._codec = values.Decoder()
        self._guessed: dict[int, list[Entry]] = {}  # by tick, until peers confirm it
        self._tick: events.TickBegin | None = None
        self._closed: object = None  # the loop's latest tick, which a loaded game replaces
        self._number = self._flushed_ns = 0
        self._start = 0  # the tick count from which the latest ticks go on without a jump
        self._after_set_up = True

    @contextmanager
    def running(self, *, overwrite: bool) -> Iterator[Recording]:
        loop = arguments.check_loop(self._loop, "record")
        loop._sim.finish_tick()
        if loop._sim.hooks.journal is None:
            loop.inputs._convert(lambda waiting: [self._copy(value) for value in waiting])
        self._begin_file(overwrite=overwrite)
        try:
            try:
                loop._sim.set_decisions(self, copy=self._copy)
                loop._runner.begin_set_up()
                yield Recording(self)
            finally:
                loop._sim.set_decisions(None)
                self.log.end(self._loop.time)
        finally:  # twice over, so that one Ctrl-C cannot keep the loop attached or the file short
            loop._sim.set_decisions(None)
            self.log.close()

    def _begin_file(self, *, overwrite: bool, entry: bool = True) -> None:
        header = self._header()
        keyframe = self._keyframe(entry=entry)  # with it, any loop can play the file
        if not keyframe and header.start is not None and not header.start.empty:
            warnings.warn(
                f"{self._path or 'the recording'} begins after tick {header.start.tick} among "
                "tasks or jobs, so it will play only on a loop that has come there in the same "
                "way: pass world=, or record from the start, or cancel them and add new ones "
                "inside the `with` block",
                RecordingWarning,
                stacklevel=5,
            )
        header.from_keyframe = bool(keyframe)
        self.log = Log(self._path, header, overwrite=overwrite, keep=self._keep)
        self._start, self._flushed_ns = self._loop.tick_count, self._loop.clock.now_ns()
        self._add(*keyframe)
        self.log.work(whole=True)

    def _begin_file_again(self) -> None:
        """The game that the file begins with has been replaced, and no tick of it was final."""
        self._guessed.clear()
        self._number = 0
        self.log.close()
        try:
            self._begin_file(overwrite=True, entry=False)
        except OSError as error:
            self.log.give_up(error)

    def _header(self) -> events.Header:
        every = self._check_every if self.game.state else 0
        return _origin.describe(self._loop, self._metadata, every)

    def _keyframe(self, *, entry: bool = False) -> list[Entry]:
        """Capture the game if that can be done now, and return the events that say so."""
        world, capture = self.game.world, self._keyframer.take()
        if world is None or capture is None:
            return []
        taken = Taken(events.Mark(entry), capture.packing(), self._header(), self._loop.time)
        if capture.is_exact or entry:  # the one after the set-up follows before any tick
            return [taken]
        world.settle()
        return [events.Settled(), taken]

    def _copy(self, value: Any) -> Any:
        """Give the live tick just what a replay will, whatever happens to the original."""
        return self._codec.decode(self._codec.encode(value))

    # Decisions

    def open_tick(self, number: int) -> None:
        if number <= self._start and self.log.error is None:  # it began on a wrong guess
            self._begin_file_again()
        if self._guessed:
            self._drop_undone(number - 1)
            if self._sim.hooks.journal is None:  # the game goes on alone from its last guess
                self.ticks_final(number - 1)
        if self._after_set_up:  # which a seek cannot run again
            self._after_set_up = False
            self._add(*self._keyframe())
        if self._sim.hooks.journal is not None:
            self._guessed[number] = []

    def decide_tick(self, live: TickFacts) -> TickFacts:
        rate, dt_ns, pressure, players, departed = live
        number = self._loop.tick_count + 1
        again = number == self._number and not self._guessed  # Ctrl-C struck as it began
        tick = self._tick if again and self._tick is not None else events.TickBegin()
        tick.pressure, tick.dt, tick.rate = pressure or None, dt_ns, str(rate) if rate else None
        tick.players = list(map(len, players)) if len(players) > 1 else None
        tick.departed = list(departed) or None
        try:
            tick.inputs = [self._codec.encode(each) for own in players for each in own] or None
        except (TypeError, ValueError) as error:  # pushed by a thread just as the recording began
            self.log.give_up(error)
        if not again:
            self._number, self._tick = number, tick
            self._add(tick)
        if not self._flush_ns:
            self._flush()
        return live

    def write(self, kind: str, value: Any) -> None:
        if value is not None:
            self._add(_DECISIONS[kind](value))

    def close_tick(self, number: int) -> None:
        self._closed = self._sim.tick
        if self.log.error is not None:
            return
        state, is_due = self.game.state, not number % self._check_every
        if state is not None and is_due:
            sums = checksums(state, self._loop)
            self._add(events.Check(list(sums.values()), list(sums)))
        else:
            self._add(events.RandomCheck(random_sum(self._loop)))
        if self.game.world is not None:
            keyframe = self._keyframe() if self._keyframer.is_due(number) else []
            self._add(*keyframe)
            # A keyframe can explain a difference. What cannot be saved may hold addresses.
            if state is None and (is_due or keyframe) and not self._keyframer.refused:
                taken = self.game.world.sums()
                self._add(taken.steps())
                if self._spaces_checks:
                    ticks = taken.effort / 1e6 * self._loop.tick_rate
                    self._check_every = math.ceil(ticks / _CHECKS_SHARE)

    # Runs and frames

    def run_ended(self, *, interrupted: bool) -> None:
        if not interrupted:  # a replay has no Ctrl-C, so it runs on
            self._drop_undone(self._loop.tick_count)
            self._add(events.RunEnd(self._sim.in_tick, self._loop.paused))
            self._after_set_up = True

    def ticks_final(self, through: int) -> None:
        for number in [number for number in self._guessed if number <= through]:
            for event in self._guessed.pop(number):
                self.log.add(event)

    def game_replaced(self) -> None:
        """A session has moved the loop to its peers' tick, or taken their game in place of this."""
        if self.log.error is not None:
            return
        self._guessed.clear()
        self._number, self._start = 0, self._loop.tick_count
        if self._tick is None:
            self._begin_file_again()
        elif self._sim.tick is self._closed:  # it has only been moved
            self._add(events.Jump(self._loop.tick_count, self._header().start))
        elif keyframe := self._keyframe():
            self._add(events.Jump(self._loop.tick_count, None), *keyframe)
            self.log.work(whole=True)  # nothing after it plays without it
        else:
            cause = "the session has taken another player's game, and that needs world= here too"
            self.log.give_up(RuntimeError(cause))

    def frame_began(self) -> None:
        """Frames keep coming while the game is paused, which ticks do not."""
        if self.log.busy:
            with self._sim.timed("keyframe"):
                self.log.work(whole=False)
        if abs(self._loop.clock.now_ns() - self._flushed_ns) >= self._flush_ns:
            with self._sim.timed("replay.record"):
                self._flush()

    def _drop_undone(self, after: int) -> None:
        while self._guessed and next(reversed(self._guessed)) > after:
            self._guessed.popitem()

    def _add(self, *entries: Entry) -> None:
        for entry in entries:
            if self._guessed:
                next(reversed(self._guessed.values())).append(entry)
            else:
                self.log.add(entry)

    def _flush(self) -> None:
        self.log.flush()
        self._flushed_ns = self._loop.clock.now_ns()
