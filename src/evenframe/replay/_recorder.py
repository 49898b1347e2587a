"""`record`: writing down each decision as the loop makes it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from evenframe import _checks as checks
from evenframe._codec import values
from evenframe._loop.loop import Loop
from evenframe._state.hooks import Decisions, TickFacts
from evenframe.replay import _origin
from evenframe.replay._arguments import FilePath, check_loop, check_path
from evenframe.replay._checksums import checksums
from evenframe.replay._errors import RecordingWarning
from evenframe.replay._events import (
    MOST_METADATA_BYTES,
    Caught,
    Check,
    Costs,
    Event,
    Header,
    RunEnd,
    Seed,
    Tick,
    Work,
)
from evenframe.replay._keyframes import Keyframer, Taken
from evenframe.replay._log import Log
from evenframe.replay._unentered import MustEnter
from evenframe.saving._games import check_world

_EVENTS: dict[str, Callable[[Any], Event]] = {
    "work": Work,
    "costs": Costs,
    "seed": Seed,
    "caught": Caught,
}


def record(
    loop: Loop,
    path: FilePath,
    *,
    state: Callable[[], object] | None = None,
    check_every: int = 1,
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
        path: The file to write.
        state: Returns the world as plain data or arrays, best as a dict of parts. Their checksums
            let `play` name the first wrong tick and part.
        check_every: Ticks from one such check to the next. 1 finds the very tick; raise it if
            `state` is slow.
        metadata: Anything that an input may be, up to 4 MiB: the level, the game's version.
        overwrite: Whether to replace a file that exists, and not raise `FileExistsError`.
        flush_every: Real seconds from one write to the next, which is what a killed process can
            lose. With 0 each tick is written before it runs, to catch one that never returns.
        world: What `saving.save` would be given. With it, the recording holds saved games, called
            keyframes. Then a replay can `seek`, and can begin in the middle of a game.
        assets: As for `saving.save`.
        keyframe_every: Ticks from one keyframe to the next, which is the most that a seek has to
            run. 600 by default, which is ten seconds at 60 Hz.
        keep_seconds: Keep only about this much of the end, in game time. It needs `world`.
    """
    loop = check_loop(loop, "record")
    check_world(world)
    checks.function("state", state, optional=True)
    every = checks.whole("check_every", check_every, least=1)
    flush_ns = checks.duration_ns("flush_every", flush_every)
    keep = None if keep_seconds is None else float(checks.positive("keep_seconds", keep_seconds))
    keyframer = None
    if world is not None:
        ticks = 600 if keyframe_every is None else keyframe_every
        keyframer = Keyframer(loop, world, assets, checks.whole("keyframe_every", ticks, least=1))
    given = {"keyframe_every": keyframe_every, "keep_seconds": keep_seconds, "assets": assets}
    for name, value in given.items():
        if world is None and value is not None:
            raise TypeError(checks.complaint(name, value, "left out", "or pass world= too"))
    packed = values.encode(metadata, name="metadata", most_bytes=MOST_METADATA_BYTES)
    recorder = _Recorder(loop, check_path(path), state, every, flush_ns, packed, keyframer)
    running = recorder.running(overwrite=checks.flag("overwrite", overwrite), keep=keep)
    return MustEnter("record", running)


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


class _Recorder(Decisions):
    """The loop's `Decisions` while it is recorded."""

    log: Log

    def __init__(
        self, loop: Loop, path: str, state: Callable[[], object] | None, every: int, flush_ns: int,
        metadata: bytes, keyframer: Keyframer | None,
    ) -> None:  # fmt: skip
        self._loop, self._sim, self._path = loop, loop._sim, path
        self._state, self._check_every, self._flush_ns = state, every, flush_ns
        self._metadata, self._keyframer = metadata, keyframer
        self._codec = values.Decoder()
        self._guessed: dict[int, list[Event | Taken]] = {}  # by tick, until peers confirm it
        self._tick: Tick | None = None
        self._number = self._flushed_ns = 0
        self._after_set_up = True

    @contextmanager
    def running(self, *, overwrite: bool, keep: float | None) -> Iterator[Recording]:
        loop = check_loop(self._loop, "record")
        loop._sim.finish_tick()
        if loop._sim.hooks.journal is None:
            loop.inputs._convert(lambda waiting: [self._copy(value) for value in waiting])
        self._keep = keep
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
        taken = self._take_keyframe(entry=entry)  # with it, any loop can play the file
        if taken is None and header.start is not None and not header.start.empty:
            warnings.warn(
                f"{self._path} begins after tick {header.start.tick} among tasks or jobs, so it "
                "will play only on a loop that has come there in the same way: pass world=, or "
                "record from the start, or cancel them and add new ones inside the `with` block",
                RecordingWarning,
                stacklevel=5,
            )
        header.from_keyframe = taken is not None
        self.log = Log(self._path, header, overwrite=overwrite, keep=self._keep)
        self._flushed_ns = self._loop.clock.now_ns()
        if taken is not None:
            self.log.add(taken)
            self.log.pack(whole=True)

    def _header(self) -> Header:
        return _origin.describe(self._loop, self._metadata, self._check_every if self._state else 0)

    def _take_keyframe(self, *, entry: bool = False) -> Taken | None:
        taken = None if self._keyframer is None else self._keyframer.take(entry=entry)
        if taken is None:
            return None
        return Taken(*taken, None if self._keep is None else self._header(), self._loop.time)

    def _copy(self, value: Any) -> Any:
        """Give the live tick just what a replay will, whatever happens to the original."""
        return self._codec.decode(self._codec.encode(value))

    # Decisions

    def open_tick(self, number: int) -> None:
        if self._guessed:
            self._drop_undone(number - 1)
            if self._sim.hooks.journal is None:  # the game goes on alone from its last guess
                self.ticks_final(number - 1)
        if self._after_set_up:  # which a seek cannot run again
            self._after_set_up = False
            self._add(self._take_keyframe())
        if self._sim.hooks.journal is not None:
            self._guessed[number] = []
        elif self.log.full:
            self._flush()

    def decide_tick(self, live: TickFacts) -> TickFacts:
        rate, dt_ns, pressure, players, departed = live
        number = self._loop.tick_count + 1
        again = number == self._number and not self._guessed  # Ctrl-C struck as it began
        tick = self._tick if again and self._tick is not None else Tick()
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
            self._add(_EVENTS[kind](value))

    def close_tick(self, number: int) -> None:
        if self.log.error is not None:
            return
        if self._state is not None and not number % self._check_every:
            sums = checksums(self._state, self._loop)
            self._add(Check(list(sums.values()), list(sums)))
        if self._keyframer is not None and self._keyframer.is_due(number):
            self._add(self._take_keyframe())

    # Runs and frames

    def run_ended(self, *, interrupted: bool) -> None:
        if not interrupted:  # a replay has no Ctrl-C, so it runs on
            self._drop_undone(self._loop.tick_count)
            self._add(RunEnd(self._sim.in_tick, self._loop.paused))
            self._after_set_up = True

    def ticks_final(self, through: int) -> None:
        for number in [number for number in self._guessed if number <= through]:
            for event in self._guessed.pop(number):
                self.log.add(event)

    def game_replaced(self) -> None:
        """A session has taken its peers' game in place of this one."""
        if self._tick is not None:
            self.log.give_up(RuntimeError("the session has taken another player's game"))
        elif self.log.error is None:
            self.log.close()
            try:
                self._begin_file(overwrite=True, entry=False)
            except OSError as error:
                self.log.give_up(error)

    def frame_began(self) -> None:
        """Frames keep coming while the game is paused, which ticks do not."""
        if self.log.packing:
            with self._sim.timed("keyframe"):
                self.log.pack(whole=False)
        if abs(self._loop.clock.now_ns() - self._flushed_ns) >= self._flush_ns or self.log.full:
            with self._sim.timed("replay.record"):
                self._flush()

    def _drop_undone(self, after: int) -> None:
        while self._guessed and next(reversed(self._guessed)) > after:
            self._guessed.popitem()

    def _add(self, event: Event | Taken | None) -> None:
        if event is not None and self._guessed:
            next(reversed(self._guessed.values())).append(event)
        elif event is not None:
            self.log.add(event)

    def _flush(self) -> None:
        self.log.flush()
        self._flushed_ns = self._loop.clock.now_ns()
