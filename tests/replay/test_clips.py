"""Recording into memory, and clips."""

import importlib.util
import subprocess
import sys

import pytest

from evenframe import Loop, replay, saving
from evenframe.lod import Detail, Level
from evenframe.testing import FakeClock

BUSY = range(100, 260)  # the ticks that take too long, so that work is shed


class Town:
    """Searches that are cut off by time, and thinking that is shed under pressure."""

    def __init__(self, seconds_a_step=0.002):
        saving.allow(__name__)
        self.loop = loop = Loop(clock=FakeClock())
        self.steps = self.found = self.thoughts = self.keys = self.pressure = 0
        _step_seconds[loop] = seconds_a_step
        detail = Detail(loop.schedule, self.far, [Level(ticks=2, below=9), Level(ticks=4)])
        for _ in range(4):
            detail.add(loop.schedule.every(self.think, ticks=2))
        loop.schedule.every(self.ask, ticks=7)

    def far(self, subject):
        return 20

    def think(self, dt):
        self.thoughts += 1

    def ask(self, dt):
        self.loop.jobs.spawn(self.search, self.loop.random.randrange(5, 60), on_done=self.done)

    @saving.resumable
    def search(self, steps):
        for _ in range(steps):
            self.loop.clock.advance(seconds=_step_seconds[self.loop])
            self.steps += 1
            yield
        return steps

    def done(self, steps):
        self.found += steps

    def run(self, ticks=None, draw=None, *, busy=()):
        seen = {}

        def update(tick):
            self.keys += sum(tick.inputs)
            self.pressure += self.loop.pressure
            seen[tick.number] = self.steps, self.found, self.thoughts, self.keys, self.pressure
            self.loop.clock.advance(seconds=0.02 * (tick.number in busy))

        def each_frame(frame):
            self.loop.inputs.push(frame.number)
            if draw is not None:
                draw()

        self.loop.run(update, each_frame, ticks=ticks)
        return seen


_step_seconds = {}


def watch(clip):
    past = Town(seconds_a_step=0.0001)
    with replay.play(past.loop, clip, world=past):
        return past.run()


@pytest.mark.slow
@pytest.mark.parametrize("in_memory", [True, False])
def test_a_clip_plays_exactly_on_another_loop_while_the_game_is_recorded_on(in_memory, path):
    town, watched = Town(), {}

    def draw():
        if (now := town.loop.tick_count) >= max(watched, default=-30) + 50:
            watched[now] = watch(recording.clip())

    target = None if in_memory else path
    with replay.record(town.loop, target, world=town, keep_seconds=1) as recording:
        live = town.run(400, draw, busy=BUSY)
    watched[400] = watch(recording.clip())
    assert len(watched) >= 8
    assert live[400][4] > 0
    assert live[400][2] < Town().run(400)[400][2], "nothing was shed"
    for end, seen in watched.items():
        assert min(end, 60) <= len(seen) <= 120
        assert seen == {tick: live[tick] for tick in range(end - len(seen) + 1, end + 1)}
    assert path.exists() != in_memory


@pytest.mark.slow
def test_memory_holds_no_more_than_was_asked_for():
    town, sizes = Town(), []
    with replay.record(town.loop, None, world=town, keep_seconds=0.5) as recording:
        town.run(600, lambda: sizes.append(recording.size))
    assert max(sizes[300:]) < 1.5 * max(sizes[:300])


def test_a_clip_is_a_whole_file(new, path):
    game = new()
    with replay.record(game.loop, None, metadata="level 3") as recording:
        game.run(20)
        early = recording.clip()
        game.run(45)
    path.write_bytes(recording.clip())
    facts = [replay.info(early), replay.info(path)]
    assert [(one.ticks, one.complete, one.metadata) for one in facts] == [
        (20, True, "level 3"),
        (45, True, "level 3"),
    ]
    again = new()
    with replay.play(again.loop, early):
        assert again.run().seen == game.seen[:2]


def test_a_clip_after_a_crash_holds_the_tick_that_raised(new):
    def update(tick):
        return 1 / (tick.number - 12)

    game, again = new(), new()
    with pytest.raises(ZeroDivisionError), replay.record(game.loop, None) as recording:
        game.run(update=update)
    with pytest.raises(ZeroDivisionError), replay.play(again.loop, recording.clip()):
        again.run(update=update)
    assert (again.loop.tick_count, again.seen) == (12, game.seen)


def test_bytes_that_are_no_recording_are_refused():
    with pytest.raises(replay.RecordingError, match="the clip is not an evenframe recording"):
        replay.info(b"a/file/name.replay")


def test_a_clip_is_not_played_into_the_live_world():
    town = Town()
    with replay.record(town.loop, None, world=town, keep_seconds=0.2) as recording:
        town.run(40)
        loop, refusal = town.loop, pytest.raises(RuntimeError, match="make a second world")
        with refusal, replay.play(Loop(), recording.clip(), world=town):
            pass
    assert town.loop is loop


@pytest.mark.slow
def test_a_clip_is_not_played_beside_a_live_game_whose_state_is_in_a_library():
    script = """if True:
        import esper
        from evenframe import Loop, replay
        loop, world = Loop(mode="unpaced"), {"hero": [0]}
        hero = esper.create_entity(world["hero"])
        with replay.record(loop, None, world=world, keep_seconds=0.2) as recording:
            loop.run(lambda tick: None, ticks=40)
            try:
                replay.play(Loop(), recording.clip(), world={}).__enter__()
            except RuntimeError as error:
                print(error)
        assert esper.component_for_entity(hero, list) is world["hero"]
    """
    if not importlib.util.find_spec("esper"):  # once imported here, every later world would hold it
        pytest.skip("it needs esper")
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=100)
    assert printed.startswith("esper keeps the game's state in its module")
