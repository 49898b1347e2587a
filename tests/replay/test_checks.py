"""A replay that goes another way says so, and says where."""

import itertools
import threading
import warnings
import weakref
from contextlib import ExitStack

import pytest

from evenframe import Loop, replay, saving
from evenframe.replay import Desync
from evenframe.testing import FakeClock


class Guard:
    def __init__(self, x):
        self.x = x


class World:
    def __init__(self, guards=5):
        saving.allow(__name__)
        self.loop = Loop(mode="unpaced", clock=FakeClock(), seed=1)
        self.guards, self.score, self.seen = [Guard(0.0) for _ in range(guards)], 0, set()

    def run(self, ticks=None, *, fault=None, on=25):
        def update(tick):
            self.score += self.loop.random.randrange(3)
            for guard in self.guards:
                guard.x += 1
            if tick.number == on and fault is not None:
                fault(self)

        self.loop.run(update, ticks=ticks)

    def greet(self):
        return [name.title() for name in self.names]


def push(world):
    world.guards[3].x += 0.5


def draw(world):
    world.loop.random.random()


def clip(ticks=60, world=None, **options):
    world = world or World()
    with replay.record(world.loop, None, world=world, **options) as recording:
        world.run(ticks)
    return recording.clip()


def difference(data, world=None, **fault):
    world = world or World()
    with pytest.raises(Desync) as caught, replay.play(world.loop, data, world=world):
        world.run(**fault)
    return caught.value, world.loop.tick_count


def test_random_numbers_are_checked_with_no_arguments(path):
    live, again = World(), World()
    with replay.record(live.loop, path):
        live.run(60)
    with pytest.raises(Desync, match="tick 24 was still") as caught, replay.play(again.loop, path):
        again.run(fault=draw)
    assert (caught.value.tick, caught.value.part, again.loop.tick_count) == (25, "loop.random", 25)


def test_the_next_keyframe_names_the_field_and_both_values():
    desync, now = difference(clip(check_every=1, keyframe_every=40), fault=push)
    assert str(desync) == (
        "tick 25 differs in 'guards': tick 24 was still the same. After tick 40, "
        "world.guards[3].x is 40.5, and in the recording it is 40.0"
    )
    assert now <= 42


def test_a_wrong_draw_waits_for_the_keyframe_too():
    desync, _ = difference(clip(keyframe_every=40), fault=lambda world: (push(world), draw(world)))
    assert (desync.tick, desync.part) == (25, "loop.random")
    assert "After tick 40, world." in str(desync)


def test_with_no_keyframe_ahead_a_difference_is_raised_at_once():
    desync, now = difference(clip(check_every=1), fault=push)
    assert str(desync) == "tick 25 differs in 'guards': tick 24 was still the same"
    assert now <= 26


def test_the_last_ticks_are_checked_by_default():
    desync, _ = difference(clip(), fault=push)
    assert (desync.part, 25 <= desync.tick <= 45) == ("guards", True)


def test_a_difference_that_waits_for_its_keyframe_is_never_lost():
    data = clip(check_every=1, keyframe_every=40)
    assert difference(data, fault=push, ticks=30)[0].tick == 25
    world = World()
    with pytest.raises(KeyError) as caught, replay.play(world.loop, data, world=world):
        world.run(30, fault=push)
        raise KeyError
    assert "tick 25 differs in 'guards'" in caught.value.__notes__[0]


def test_a_set_that_the_game_loops_over_is_named():
    live, again = World(), World()
    live.names, again.names = {"a", "b"}, {"a", "b"}
    assert "likely cause" not in str(difference(clip(), fault=push)[0])
    desync, _ = difference(clip(world=live), again, fault=push)
    assert "likely cause: world.names is a set, and line" in str(desync)


@pytest.mark.slow
def test_a_large_world_is_checked_less_often():
    small, large = (replay.info(clip(300, World(guards))).checks for guards in (1, 3000))
    assert (small >= 15, 1 <= large <= 5) == (True, True)


@pytest.mark.parametrize("fault", [push, draw])
def test_checks_can_be_turned_off(fault):
    world = World()
    with replay.play(world.loop, clip(), world=world, check=False):
        world.run(fault=fault)
    assert world.loop.tick_count == 60


def test_state_is_checked_in_place_of_the_world():
    live, again = World(), World()
    data = clip(world=live, state=lambda: live.score)
    with replay.play(again.loop, data, world=again, state=lambda: again.score):
        again.run(fault=push)
    assert again.guards[3].x == live.guards[3].x + 0.5


def test_a_world_that_cannot_be_saved_is_not_checked():
    world = World()
    world.lock = threading.Lock()
    with pytest.warns(replay.RecordingWarning, match="world.lock"):
        assert replay.info(clip(5, world)).checks == 0


def test_a_check_keeps_nothing_alive_that_a_weak_set_would_show():
    world, sizes = World(), []
    world.alive = weakref.WeakSet(world.guards)
    with replay.record(world.loop, None, world=world, check_every=1):
        for _ in range(5):
            world.guards.pop()
            sizes.append(len(world.alive))
            world.run(1)
    assert sizes == [4, 3, 2, 1, 0]


@pytest.mark.slow
def test_a_tick_may_hold_more_events_than_a_block(path):
    def fail():
        raise KeyError
        yield

    errors = itertools.count()
    for how in (replay.record, replay.play):
        loop = Loop(mode="unpaced", clock=FakeClock(), on_error=lambda *_: next(errors))
        with ExitStack() as stack:
            stack.enter_context(how(loop, path))
            for _ in range(4200):
                loop.jobs.spawn(fail)
            loop.jobs.steps_per_tick = 5000
            loop.run(ticks=3)
    assert next(errors) == 8400


@pytest.mark.parametrize(
    ("recorded", "fix"), [({}, r"world= to record\(\)"), ({"state": dict}, r"state= to play\(\)")]
)
def test_a_world_that_the_recording_cannot_check_is_warned_of(recorded, fix):
    world, again, unchecked = World(), World(), World()
    with replay.record(world.loop, None, **recorded) as recording:
        world.run(30)
    warning = pytest.warns(replay.RecordingWarning, match=f"no checks of the world.*{fix}")
    with warning, replay.play(again.loop, recording.clip(), world=again):
        again.run()
    with warnings.catch_warnings(action="error"):
        with replay.play(unchecked.loop, recording.clip(), world=unchecked, check=False):
            unchecked.run()
        assert unchecked.score == world.score
