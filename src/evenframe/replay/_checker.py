"""Comparing a replay with what its recording says of the game."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from evenframe.replay._arguments import Subject
from evenframe.replay._checksums import RANDOM, checksums, compare, random_sum
from evenframe.replay._errors import Desync
from evenframe.replay._events import Check, RandomCheck
from evenframe.replay._log import take_steps
from evenframe.replay._seeking import Seeker, Stop

if TYPE_CHECKING:
    from evenframe.saving.compare import Sums


class _Summing(NamedTuple):
    """The world of one tick, until the recording's checksums for it come."""

    tick: int
    played: int
    sums: "Sums"
    steps: Iterator[None]


class Checker:
    """Finds the first difference.

    Checksums cannot say what a value was, and a keyframe can. So where the world is checked, a
    difference waits for the next keyframe of its scene before it is raised.
    """

    def __init__(self, game: Subject, seeker: Seeker, *, on: bool) -> None:
        self._game, self._seeker, self._on = game, seeker, on
        self.found: Desync | None = None
        self._awaited: Stop | None = None  # the keyframe that can explain it
        self._summing: _Summing | None = None
        self._scene = 0
        self._matched: dict[str, int] = {}  # the last tick that was right, for each sort of check

    def begin_again(self) -> None:
        """A keyframe has been loaded."""
        self._awaited, self._summing, self._matched = None, None, {}

    def hold(self, desync: Desync) -> None:
        """Keep a difference that was found where nothing can be raised."""
        self.found, self._awaited = self.found or desync, None

    def raise_found(self, *, wait: bool) -> None:
        """Raise the difference, if there is one. With `wait`, not before its keyframe."""
        if self.found is not None and not (wait and self._awaited):
            found, self.found, self._awaited = self.found, None, None
            if self._game.world is not None and (cause := self._game.world.looped_set()):
                found = _with(found, f"A likely cause: {cause}. Use a list, a dict or sorted()")
            raise found

    def check(self, check: Check | RandomCheck, played: int, scene: int) -> None:
        """Compare the state and the random numbers at the end of a tick."""
        loop, state = self._game.loop, self._game.state
        stop, summed = self._awaited, self._summing and self._summing.played
        if stop and (stop.scene != scene or summed != stop.played < played):
            self._awaited = None  # it has gone by, with no check of the world
        if not self._on:
            return
        if isinstance(check, RandomCheck):
            expected = {RANDOM: check.sum}
        else:
            expected = dict(zip(check.parts or (), check.sums, strict=True))
        self._scene = scene
        if isinstance(check, Check) and state is not None:
            self._compare("state", loop.tick_count, expected, checksums(state, loop), None)
        elif RANDOM in expected:
            sums = {RANDOM: expected[RANDOM]}, {RANDOM: random_sum(loop)}
            self._compare(RANDOM, loop.tick_count, *sums, played if state is None else None)

    def take_world(self, played: int, *, hurry: bool) -> None:
        """Take the world, to be compared once its checksums come. A fast-forward has no time."""
        self._summing = None
        if self._on and self._game.world is not None and (self._awaited or not hurry):
            sums = self._game.world.sums()
            self._summing = _Summing(self._game.loop.tick_count, played, sums, sums.steps())

    def work(self) -> None:
        """Do a frame's share of summing."""
        if self._summing is not None:
            take_steps(self._summing.steps, whole=False)

    def take_sums(self, expected: dict[str, int]) -> None:
        """Compare the world that was taken last."""
        if self._summing is None:
            return
        (tick, played, sums, steps), self._summing = self._summing, None
        take_steps(steps, whole=True)
        self._compare("world", tick, expected, sums.parts, played)
        world, stop = self._game.world, self._awaited
        if world is not None and self.found is not None and stop and stop.played == played:
            self._awaited = None
            if difference := world.difference(sums, self._seeker.read(stop), self.found.part):
                words = "After tick {}, {} is {}, and in the recording it is {}"
                self.found = _with(self.found, words.format(tick, *difference))

    def _compare(
        self, sort: str, tick: int, expected: dict[str, int], found: dict[str, int],
        played: int | None,
    ) -> None:  # fmt: skip
        """Note a difference. With `played`, a keyframe from then on may explain it."""
        try:
            compare(tick, expected, found, self._matched.get(sort))
            self._matched[sort] = tick
        except Desync as desync:
            if self.found is None and played is not None and self._game.world is not None:
                stops = self._seeker.stops
                later = stops[bisect_left(stops, played, key=lambda stop: stop.played) :]
                self._awaited = next((s for s in later if s.scene == self._scene), None)
            if self.found is None or tick < self.found.tick:
                self.found = desync


def _with(desync: Desync, sentence: str) -> Desync:
    return Desync(desync.tick, desync.part, f"{desync.args[2]}. {sentence}")
