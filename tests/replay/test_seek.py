"""Keyframes: seeking, beginning in the middle of a game, and keeping only the end."""

import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, replay, saving
from evenframe.testing import FakeClock

saving.allow(__name__)


class Farm:
    def __init__(self, loop):
        self.loop, self.crops, self.rain = loop, [], 0
        loop.schedule.repeat(self.sow, ticks=7)

    def sow(self, dt):
        self.crops.append(self.loop.random.randrange(100))

    def update(self, tick):
        self.rain += sum(tick.inputs)

    def state(self):
        return {"crops": list(self.crops), "rain": self.rain}


def new():
    return Farm(Loop(mode="unpaced", clock=FakeClock()))


def record(path, farm, ticks=200, **options):
    """Return the state after each tick."""
    states = {farm.loop.tick_count: farm.state()}

    def update(tick):
        farm.update(tick)
        states[tick.number] = farm.state()
        farm.loop.inputs.push(tick.number)

    options = {"world": farm, "state": farm.state, "keyframe_every": 50, **options}
    with replay.record(farm.loop, path, **options):
        farm.loop.run(update, ticks=ticks)
    return states


def test_a_paused_viewer_goes_either_way_and_runs_only_the_ticks_after_a_keyframe(tmp_path):
    states, farm = record(tmp_path / "game", new()), new()
    assert replay.info(tmp_path / "game").keyframes == (0, 50, 100, 150, 200)
    farm.loop.paused = True
    with replay.play(farm.loop, tmp_path / "game", world=farm, state=farm.state) as playback:
        for goal, cost in [(173, 23), (20, 20), (100, 0), (103, 3), (0, 0), (200, 0), (199, 49)]:
            playback.seek(goal)
            ticks = [farm.update(tick) for tick in farm.loop.advance(seconds=0).ticks()]
            assert (farm.loop.tick_count, farm.state(), len(ticks)) == (goal, states[goal], cost)


def test_a_seek_in_a_tick_waits_for_its_end_and_a_finished_replay_can_go_back(tmp_path):
    states, farm, seen = record(tmp_path / "game", new()), new(), []

    def update(tick):
        farm.update(tick)
        seen.append(tick.number)
        if tick.number == 2:
            playback.seek(190)

    with replay.play(farm.loop, tmp_path / "game", world=farm, state=farm.state) as playback:
        for _ in range(2):
            farm.loop.run(update)
            assert (farm.state(), playback.finished) == (states[200], True)
            playback.seek(160)
    assert seen == [1, 2, *range(151, 201), *range(151, 201)]


def test_a_recording_begins_from_a_loaded_game(tmp_path):
    first, loop, again = new(), Loop(mode="unpaced", clock=FakeClock()), new()
    first.loop.run(ticks=30)
    saving.save(first.loop, first, tmp_path / "save")
    states = record(tmp_path / "game", saving.load(loop, tmp_path / "save"), ticks=40)
    with replay.play(again.loop, tmp_path / "game", world=again, state=again.state):
        assert (again.loop.tick_count, again.state()) == (30, states[30])
        again.loop.run(again.update)
    assert again.state() == states[70]


def test_a_recording_keeps_only_its_last_seconds(tmp_path):
    states, farm = record(tmp_path / "game", new(), ticks=620, keep_seconds=2), new()
    facts = replay.info(tmp_path / "game")
    assert (facts.start_tick, facts.ticks, facts.complete) == (500, 120, True)
    with replay.play(farm.loop, tmp_path / "game", world=farm, state=farm.state):
        farm.loop.schedule.repeat(farm.sow, ticks=1)  # set-up, which the keyframe has had
        farm.loop.run(farm.update)
    assert farm.state() == states[620]


def test_a_job_that_cannot_be_resumed_puts_keyframes_off_and_is_named(tmp_path):
    def search():
        yield from range(250)

    farm = new()
    farm.loop.jobs.steps_per_tick = 1
    farm.loop.schedule.once(lambda dt: farm.loop.jobs.spawn(search), ticks=10)
    with pytest.warns(replay.RecordingWarning, match="over 3 s: job 'search'") as warned:
        record(tmp_path / "game", farm, ticks=290)
    assert (len(warned), replay.info(tmp_path / "game").keyframes) == (1, (0, 261))


def test_seeking_says_what_it_lacks(tmp_path):
    record(tmp_path / "plain", new(), world=None, keyframe_every=None)
    record(tmp_path / "game", new())
    for name, world, cause in (("plain", {}, "has none"), ("game", None, "given no world=")):
        with replay.play(new().loop, tmp_path / name, world=world, check=False) as playback:
            with pytest.raises(RuntimeError, match=cause):
                playback.seek(5)
            with pytest.raises(ValueError, match=r"at most 200.*info\.start_tick, 0"):
                playback.seek(201)
    with pytest.raises(TypeError, match="pass world="):
        replay.record(Loop(), tmp_path / "other", keyframe_every=5)
