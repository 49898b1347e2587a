import asyncio
import random
from itertools import pairwise

import pytest

from evenframe import Loop, replay
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

US, MS = 1000, 1_000_000
SETTLED = 24  # frames, by which the display has been found
HEAD_START = 2 * MS + 250 * US + 625 * US  # the work, an eighth of it, and 1/32 of a frame
MARGIN = 800 * US  # that a display is given: 1/25 of a refresh
displays = pytest.mark.parametrize("hz", [None, 50])


class Game:
    """Runs at 50 fps. Input is read as a frame begins, and its work takes 2 ms unless given."""

    def __init__(self, hz, work=None, *, flips=False, tick_rate=50, **settings):
        self.clock, self.flips, self.work = FakeClock(refresh_rate=hz), flips, work
        settings = {"max_fps": 50, "low_latency": True, **settings}
        self.loop = Loop(tick_rate, clock=self.clock, **settings)
        self.loop.present = None if flips else self.flip
        self.read, self.shown, self.ticks, self.steps = [], [], [], 0

    def spend(self, ns):
        self.clock.advance(seconds=ns / 1e9)

    def think(self, step_ns=200 * US):
        while True:
            self.spend(step_ns)
            self.steps += len(self.shown) > SETTLED
            yield

    def flip(self):
        self.clock.present()
        self.shown.append(self.clock.now_ns())

    def frame(self, frame, frames):
        self.read.append(self.clock.now_ns())
        self.ticks.append(len(list(frame.ticks())))
        self.spend(self.work(self) if self.work else 2 * MS)
        if self.flips:
            self.flip()
        if len(self.read) >= frames:
            self.loop.stop()

    def play(self, frames=60):
        for frame in self.loop:
            self.frame(frame, frames)
        return self

    async def play_async(self, frames=60):
        async for frame in self.loop:
            self.frame(frame, frames)
        return self

    @property
    def delays(self):
        return [shown - read for read, shown in zip(self.read, self.shown, strict=True)][SETTLED:]

    @property
    def gaps(self):
        return [later - sooner for sooner, later in pairwise(self.shown)][SETTLED:]


def delay(hz):
    return HEAD_START + (MARGIN if hz else 0)


@displays
def test_without_it_a_picture_shows_input_that_is_a_frame_old(hz):
    assert set(Game(hz, low_latency=False).play().delays) == {20 * MS}


@displays
@pytest.mark.parametrize("mode", ["interpolated", "frameskip", "locked", "variable"])
@pytest.mark.parametrize("driver", ["for", "async for"])
def test_a_picture_follows_its_input_by_little_more_than_the_work(hz, mode, driver):
    game = Game(hz, mode=mode)
    game.play() if driver == "for" else asyncio.run(game.play_async())
    assert (set(game.delays), set(game.gaps)) == ({delay(hz)}, {20 * MS})
    assert set(game.ticks[SETTLED:]) == {1}
    assert game.loop.stats().late_frames == 0


@pytest.mark.slow
@pytest.mark.parametrize("hz", [None, 59.94, 60, 120])
@pytest.mark.parametrize("flips", [False, True])
def test_at_60_fps_two_ms_of_work_are_shown_within_five(hz, flips):
    game = Game(hz, flips=flips, tick_rate=60, max_fps=60).play(360)
    assert max(game.delays[90:]) < 5 * MS
    assert max(game.gaps[90:]) - min(game.gaps[90:]) <= 1


def test_an_unpaced_or_hosted_loop_still_never_waits():
    assert set(Game(None, mode="unpaced").play().gaps) == {2 * MS}
    game = Game(None)
    for _ in range(3):
        game.loop.advance(seconds=0.02).finish()
    assert game.shown == [0, 0, 0]


@displays
def test_a_cap_below_the_display_keeps_its_rate(hz):
    game = Game(hz, max_fps=25).play()
    assert set(game.gaps) == {40 * MS}
    assert set(game.delays[12:]) == {delay(hz) + 625 * US}


@pytest.mark.slow
@displays
@pytest.mark.parametrize("varies", [False, True])
def test_jobs_keep_their_slack(hz, varies):
    steps = []
    for low_latency in (False, True):
        dice = random.Random(1)
        work = (lambda game, dice=dice: dice.randint(MS, 6 * MS)) if varies else None
        game = Game(hz, work, low_latency=low_latency)
        game.loop.jobs.spawn(game.think)
        steps.append(game.play(64).steps)
        assert max(game.gaps) < 20.4 * MS
    assert 0.98 < steps[1] / steps[0] < 1.02
    assert max(game.delays) < 8.4 * MS


@displays
def test_a_step_that_is_longer_than_the_time_before_the_picture_waits_until_after_it(hz):
    game = Game(hz)
    game.loop.jobs.spawn(game.think, 5 * MS)
    game.play()
    assert (set(game.gaps), game.steps) == ({20 * MS}, 3 * (60 - SETTLED))


def test_a_ceiling_and_a_share_count_once_a_frame():
    game, grants = Game(None), []
    game.loop.jobs.ceiling = 0.002
    game.loop.jobs.spawn(game.think)
    assert game.play().steps == 10 * (60 - SETTLED)
    game = Game(None)
    game.loop.jobs.share(lambda grant: grants.append(grant.seconds))
    game.play()
    assert grants[SETTLED:] == [(20 * MS - HEAD_START) / 1e9] * (59 - SETTLED)


@displays
def test_frames_with_a_tick_set_the_head_start_of_those_without(hz):
    game = Game(hz, lambda game: MS + MS * game.ticks[-1], tick_rate=10).play()
    assert (set(game.delays), set(game.gaps)) == ({delay(hz)}, {20 * MS})


@displays
def test_work_that_comes_once_a_second_is_expected(hz):
    game = Game(hz, lambda game: 2 * MS if len(game.read) % 50 else 8 * MS).play(400)
    assert set(game.gaps[100:]) == {20 * MS}


@displays
def test_a_lone_hitch_is_one_late_frame_and_rushes_none(hz):
    game = Game(hz, lambda game: 100 * MS if len(game.read) == 40 else 2 * MS).play()
    assert game.loop.stats().late_frames == 1
    assert min(game.gaps) == 20 * MS
    assert set(game.delays[41 - SETTLED :]) == {delay(hz)}


@pytest.mark.parametrize(("hz", "late"), [(None, 2), (50, 1)])
def test_the_head_start_grows_at_once_and_shrinks_within_four_seconds(hz, late):
    game = Game(hz, lambda game: 8 * MS if 40 <= len(game.read) < 60 else 2 * MS).play(260)
    assert game.loop.stats().late_frames == late
    assert game.delays[-1] == delay(hz)
    assert min(game.gaps[45 - SETTLED :]) >= 20 * MS - 20 * MS // 64


@displays
def test_a_game_that_is_too_slow_loses_no_frames_by_it(hz):
    on, off = (Game(hz, lambda game: 23 * MS, low_latency=low).play() for low in (True, False))
    assert on.gaps == off.gaps


def test_a_timer_too_coarse_for_two_waits_in_a_frame_keeps_the_rate():
    game = Game(None, mode="locked")
    game.clock.oversleep = 0.012
    game.play()
    assert (set(game.gaps), set(game.delays)) == ({20 * MS}, {2 * MS})


@displays
def test_a_long_pause_does_not_forget_what_ticks_cost(hz):
    def work(game):
        game.loop.paused = 40 <= len(game.read) < 240
        return MS + 5 * MS * game.ticks[-1]

    game = Game(hz, work)
    game.loop.jobs.spawn(game.think, 3 * MS)
    game.play(260)
    assert set(game.gaps) == {20 * MS}
    assert sum(game.ticks[40:240]) == 0


@displays
def test_it_may_be_switched_at_any_time_and_the_game_keeps_its_speed(hz):
    def work(game):
        game.loop.low_latency = len(game.read) // 30 % 2 == 1
        return 2 * MS

    game = Game(hz, work).play(125)
    assert (game.delays[55 - SETTLED], game.delays[85 - SETTLED]) == (delay(hz), 20 * MS)
    assert (game.loop.tick_count, game.loop.stats().late_frames) == (game.read[-1] // (20 * MS), 0)


def test_a_display_that_stops_blocking_or_gets_faster_is_noticed():
    def work(game):
        game.clock.refresh_rate = 50 if len(game.read) < 30 else 100
        return 2 * MS

    assert Game(50, work, max_fps=None).play(300).gaps[-1] == 10 * MS
    game = Game(50)
    game.loop.frame_schedule.once(lambda dt: setattr(game.clock, "refresh_rate", None), frames=30)
    assert (game.play().gaps[-1], game.loop.stats().refresh_rate) == (20 * MS, None)


@displays
def test_the_profiler_adds_up_and_blames_a_job_that_delays_the_start(hz):
    def slow():
        game.spend(30 * MS)
        yield

    game = Game(hz, lambda game: (len(game.read) == 40 and game.loop.jobs.spawn(slow), 2 * MS)[1])
    with Profiler(game.loop) as profiler:
        game.play()
    assert [(hitch.frame, hitch.kind) for hitch in profiler.hitches] == [(41, "job")]


@pytest.mark.slow
@displays
@pytest.mark.parametrize(("recorded", "played"), [(True, False), (False, True), (True, True)])
def test_a_recording_plays_with_or_without_it(tmp_path, hz, recorded, played):
    def run(session, low_latency):
        game, log = Game(hz, low_latency=low_latency, seed=1), []

        def search():
            for _ in range(150):
                game.spend(200 * US)
                yield
            return game.loop.random.random()

        def found(value):
            log.append((game.loop.tick_count, value))
            game.loop.jobs.spawn(search, on_done=found)

        with session(game.loop, tmp_path / "run"):
            game.loop.jobs.spawn(search, on_done=found)
            game.play(40)
        return log

    live = run(replay.record, recorded)
    assert len(live) > 10
    assert run(replay.play, played) == live


@pytest.mark.parametrize("value", [1, None, "yes"])
def test_it_is_true_or_false(value):
    with pytest.raises(TypeError, match="low_latency"):
        Loop(low_latency=value)
