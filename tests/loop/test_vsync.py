import random
from collections import Counter
from itertools import pairwise

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

MS = 1_000_000
WORK = 2 * MS
STEP = 400_000
both_ways = pytest.mark.parametrize("flips", ["present", "by itself"])


class Game:
    """2 ms of work a frame on an imitated display, and perhaps a job that never ends."""

    def __init__(self, hz, flips="present", *, busy=True, cost=0, jitter=0, **settings):
        self.clock, self.rng = FakeClock(refresh_rate=hz), random.Random(1)
        self.flips, self.cost, self.jitter, self.work = flips, cost, jitter, WORK
        present = {"present": self.flip, "by itself": None, "while drawing": lambda: None}[flips]
        self.loop = Loop(clock=self.clock, present=present, **settings)
        self.frames = iter(self.loop)
        if busy:
            self.loop.jobs.spawn(self.think)

    def spend(self, ns):
        self.clock.wait_until(self.clock.now_ns() + ns)

    def think(self):
        while True:
            self.spend(STEP)
            self.thought += STEP
            yield

    def flip(self):
        self.spend(self.cost)
        self.clock.present()
        self.shown.append(self.clock.now_ns())
        self.spend(self.rng.randint(0, self.jitter))

    def play(self, frames):
        self.shown, self.ticks, self.thought = [], [], 0
        while len(self.shown) <= frames:
            self.ticks.append(len(list(next(self.frames).ticks())))
            self.spend(self.work)
            if self.flips != "present":
                self.flip()
        self.took = self.shown[-1] - self.shown[0]
        self.fps = frames * 1e9 / max(1, self.took)
        self.slack_used = self.thought / max(1, self.took - frames * (self.work + self.cost))
        return self

    def refreshes(self):
        """Count the pictures by how many refreshes each stayed."""
        hz = self.clock.refresh_rate
        return Counter(round((b - a) * hz / 1e9) for a, b in pairwise(self.shown))


@pytest.mark.slow
@both_ways
def test_busy_jobs_on_a_fractional_display_miss_nothing_and_do_not_drift(flips):
    game = Game(59.94, flips).play(6000)
    assert game.refreshes() == {1: 6000}
    assert abs(game.loop.tick_count - game.clock.now_ns() * 60 / 1e9) < 2.5
    assert game.slack_used > (0.9 if flips == "present" else 0.8)
    assert Counter(game.ticks[40:])[2] == 6  # 60 Hz gains a tick on 59.94 Hz in 1,000 frames
    assert game.loop.stats().refresh_rate == pytest.approx(59.94, abs=0.001)


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize("hz", [50, 75, 120, 144])
@pytest.mark.parametrize("cap", [60, "the display's", None])
def test_every_display_runs_at_the_cap_or_its_own_rate_with_busy_jobs(flips, hz, cap):
    cap = hz if cap == "the display's" else cap
    game = Game(hz, flips, max_fps=cap).play(100).play(300)
    fps = min(hz, cap or hz)
    assert game.fps == pytest.approx(fps, rel=0.003)
    assert game.loop.stats().refresh_rate == pytest.approx(hz)
    assert game.slack_used > (0.8 if flips == "present" else 0.75)
    assert abs(game.loop.tick_count - game.clock.now_ns() * 60 / 1e9) < 2.5
    assert game.loop.pressure == 0


def test_waiting_for_the_display_is_not_load():
    stats = Game(60, busy=False).play(120).loop.stats()
    assert (stats.load, stats.late_frames) == (pytest.approx(0.12), 0)


@pytest.mark.parametrize("flips", ["by itself", "while drawing"])
@pytest.mark.parametrize("hz", [50, 60, 144])
def test_a_game_that_blocks_in_its_own_code_is_not_overloaded(flips, hz):
    game = Game(hz, flips, busy=False, max_fps=None).play(200)
    assert game.refreshes() == {1: 200}
    assert (game.loop.stats().load, game.loop.pressure) == (pytest.approx(0.5, abs=0.01), 0)


@pytest.mark.slow
def test_a_flip_that_starts_out_of_step_with_the_display_is_found():
    game = Game(60, "by itself", jitter=100_000)
    game.spend(7 * MS)
    assert game.play(100).play(300).refreshes() == {1: 300}
    assert game.slack_used > 0.8


@pytest.mark.slow(but_the_first=True)
@both_ways
@pytest.mark.parametrize("busy", [False, True])
def test_a_slow_display_sets_the_rate_until_it_stops_blocking(flips, busy):
    game = Game(50, flips, busy=busy).play(100)
    assert game.refreshes() == {1: 100}
    game.clock.refresh_rate = None
    assert game.play(5).play(120).fps == pytest.approx(60, rel=0.001)
    assert game.loop.stats().refresh_rate is None
    game.clock.refresh_rate = 50
    assert game.play(60).play(100).refreshes() == {1: 100}
    assert game.loop.stats().refresh_rate == pytest.approx(50)


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize(("old", "new"), [(60, 144), (144, 60), (60, 120), (120, 60), (60, 50)])
def test_a_new_refresh_rate_is_found_even_behind_busy_jobs(flips, old, new):
    game = Game(old, flips, max_fps=None).play(100)
    game.clock.refresh_rate = new
    assert game.play(350).play(200).refreshes() == {1: 200}
    assert game.loop.stats().refresh_rate == pytest.approx(new)
    assert game.slack_used > 0.7


@pytest.mark.slow
@both_ways
def test_the_cap_switches_on_a_display_without_a_jump(flips):
    game = Game(60, flips).play(100)
    for cap, refreshes in [(20, 3), (60, 1), (20, 3)]:
        game.loop.max_fps = cap
        assert game.play(30).refreshes() == {refreshes: 30}
        assert set(game.ticks[2:]) == {refreshes}
    assert (game.loop.dropped_ticks, game.loop.stats().late_frames) == (0, 0)


@pytest.mark.parametrize("cap", [60, None])
def test_presenting_that_is_only_slow_is_work_and_no_display(cap):
    game = Game(None, cost=3 * MS, busy=False, max_fps=cap).play(20).play(240)
    stats = game.loop.stats()
    assert (stats.refresh_rate, stats.late_frames) == (None, 0)
    assert game.fps == pytest.approx(cap or 200)
    assert stats.load == pytest.approx(0.005 * game.fps)


def test_jobs_get_the_slack_beside_presenting_that_is_slow():
    game = Game(None, cost=3 * MS).play(300)
    assert game.slack_used > 0.9
    assert game.loop.stats().late_frames == 0


@pytest.mark.slow
def test_the_margin_grows_until_slow_presenting_makes_its_refresh():
    game = Game(60, cost=3 * MS).play(60)
    assert game.refreshes()[2] == game.loop.stats().late_frames <= 3
    assert game.play(500).refreshes() == {1: 500}
    assert game.play(200).play(300).refreshes() == {1: 300}
    assert game.slack_used > 0.8


@pytest.mark.slow
@both_ways
def test_jobs_get_their_time_back_after_a_spell_of_overload(flips):
    game = Game(60, flips).play(100)
    game.work = 20 * MS
    game.play(20)
    game.work = WORK
    assert game.play(100).play(100).refreshes() == {1: 100}
    assert game.slack_used > 0.75


@pytest.mark.slow
@both_ways
def test_a_jittery_display_gives_one_tick_in_each_frame(flips):
    game = Game(60, flips, jitter=400_000).play(300).play(600)
    assert (set(game.ticks), game.refreshes()) == ({1}, {1: 600})


@pytest.mark.slow
@both_ways
def test_one_hitch_is_one_late_frame_and_costs_jobs_little(flips):
    game = Game(60, flips).play(150)
    game.work = 40 * MS
    game.play(0)  # one picture
    game.work = WORK
    assert game.play(100).refreshes() == {1: 100}
    assert game.slack_used > 0.75
    assert game.loop.stats().late_frames == 1


@pytest.mark.slow
@both_ways
@pytest.mark.parametrize(("mode", "rate"), [("frameskip", 30), ("frameskip", 60), ("locked", 30)])
def test_modes_that_wait_for_a_tick_keep_to_whole_refreshes(flips, mode, rate):
    game = Game(60, flips, tick_rate=rate, mode=mode, jitter=50_000).play(100).play(300)
    assert (game.refreshes(), set(game.ticks)) == ({60 // rate: 300}, {1})


@pytest.mark.parametrize("tick_rate", [30, 60])
@pytest.mark.parametrize("tick_us", [3100, 3300, 5500, 7100])
def test_frames_with_and_without_a_tick_are_not_taken_for_a_display(tick_rate, tick_us):
    clock = FakeClock()
    loop = Loop(tick_rate, clock=clock, present=lambda: clock.advance(seconds=0.0002))
    for frame in loop:
        clock.advance(seconds=0.004 + sum(tick_us / 1e6 for _ in frame.ticks()))
        assert loop.stats().refresh_rate is None
        if frame.number == 60:
            loop.stop()
    assert loop.stats().late_frames == 0


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("work_ms", [4, 11.7])
@pytest.mark.parametrize("first_ms", [9, 20, 34.8])
def test_two_hitches_in_a_steady_game_are_not_taken_for_a_display(work_ms, first_ms):
    for second_us in range(5000, 30_000, 700):  # some of which end on the grid of some display
        game = Game(None, "by itself", busy=False)
        for ms in [work_ms] * 8 + [first_ms, second_us / 1000] + [work_ms] * 24:
            game.work = round(ms * MS)
            assert game.play(0).loop.stats().refresh_rate is None
