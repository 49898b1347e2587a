import asyncio
import gc
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from evenframe import Loop
from evenframe.profiling import Profiler
from evenframe.testing import FakeClock

AT = 44  # the frame in which a fault is planted


class Game:
    """Its usual work is larger than most of the faults that are planted in it."""

    def __init__(self, setting, *, jobs=True, noise=0.0, **options):
        self.setting, self.noise, self.random = setting, noise, random.Random(1)
        vsync = "vsync" in setting
        self.clock = FakeClock(
            refresh_rate=(59.94 if "59.94" in setting else 60) if vsync else None
        )
        self.loop = Loop(
            30 if "30 Hz" in setting else 60,
            max_fps=None if "uncapped" in setting else 20 if "20 fps" in setting else 60,
            mode=next(
                (m for m in ("frameskip", "locked", "variable") if m in setting), "interpolated"
            ),
            present=None if "own flip" in setting else self.present,
            clock=self.clock,
            low_latency="low latency" in setting,
        )
        self.profiler = Profiler(self.loop, **options)
        self.extra, self.number, self.plant = {}, 0, lambda: None
        self.loop.schedule.every(lambda dt: self.work("think", 2), name="think")
        self.loop.schedule.group("red").every(lambda dt: self.work("aim", 0.1), name="aim")
        self.loop.frame_schedule.every(lambda dt: self.work("sound", 0.1), name="sound")
        self.loop.paused = "paused" in setting
        if jobs:
            self.loop.jobs.spawn(self.search, "roam", name="roam")

    def work(self, name, ms):
        ms *= 1 + self.noise * self.random.uniform(-1, 1)
        self.clock._now.ns += round((ms + self.extra.pop(name, 0)) * 1e6)

    def search(self, name):
        while True:
            self.work(name, 0.5)
            yield

    def present(self):
        self.work("presenting", 0.2)
        self.clock.present()

    def frame(self, frame, frames):
        self.number = frame.number
        if frame.number == AT:
            self.plant()
        for _ in frame.ticks():
            self.work("tick body", 1)
        self.work("drawing", 4)
        if "own flip" in self.setting:
            self.clock.present()
        if frame.number == frames:
            self.loop.stop()

    def host(self, frames):
        before_ns = self.clock.now_ns()
        while self.number < frames:
            now_ns = self.clock.now_ns()
            frame = self.loop.advance(seconds=(now_ns - before_ns) / 1e9)
            self.frame(frame, frames)
            if "own flip" not in self.setting:
                frame.finish()
            before_ns = now_ns
            if "vsync" not in self.setting:
                self.clock.wait_until(now_ns + 16_666_667)

    async def run_async(self, frames):
        async for frame in self.loop:
            self.frame(frame, frames)

    def run(self, frames=AT + 30):
        with self.profiler:
            if "hosted" in self.setting:
                self.host(frames)
            elif "async" in self.setting:
                asyncio.run(self.run_async(frames))
            else:
                for frame in self.loop:
                    self.frame(frame, frames)
        return self.profiler.hitches


def named(hitches):
    return [(hitch.kind, hitch.culprit) for hitch in hitches]


PACED = ["capped", "30 Hz", "20 fps", "async", "locked", "frameskip", "variable", "low latency"]
DISPLAYS = [
    "vsync low latency",
    "vsync",
    "vsync 59.94",
    "vsync uncapped",
    "vsync 20 fps",
    "vsync async",
    "vsync own flip",
]
LATE = ["low latency", "vsync low latency"]
FREE = ["hosted", "hosted vsync", "hosted vsync own flip", "uncapped", "uncapped 30 Hz"]


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("jobs", [True, False])
@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("setting", [*PACED, *DISPLAYS, *FREE, "paused", "paused vsync"])
def test_a_healthy_run_has_no_hitch(setting, noise, jobs):
    # Under a game's own flip, the loop misses a refresh or two as it learns the jobs' margin.
    game = Game(setting, jobs=jobs and setting != "vsync own flip", noise=noise)
    assert game.run(90) == []
    assert game.profiler.frame_count >= 89


def plant_slow(name):
    return lambda game, ms: game.extra.update({name: ms})


def plant_job(game, ms):
    game.extra["path"] = ms
    game.loop.jobs.group("blue").spawn(game.search, "path", name="path")


def plant_frame_job(game, ms):
    game.extra["load"] = ms
    game.loop.frame_jobs.spawn(game.search, "load", name="load")


def plant_share(game, ms):
    game.extra["plan"] = ms
    game.loop.jobs.share(lambda grant: game.work("plan", 0), name="plan")


def plant_delivery(game, ms):
    game.loop.jobs.spawn(lambda: (yield), on_done=lambda _: game.work("", ms), name="route")


def plant_forced_job(game, ms):
    def long_search():
        for _ in range(ms * 4):
            game.work("", 0.5)
            yield

    game.loop.jobs.spawn(long_search, deliver_in=1, name="forced")


def plant_garbage(game, ms):
    class Litter:
        def __del__(self):
            game.work("", ms)

    def make_litter(dt):
        litter = Litter()
        litter.me = litter
        del litter
        gc.collect(0)

    game.loop.schedule.once(make_litter, ticks=1)


FAULTS = {
    ("task", "aim"): plant_slow("aim"),
    ("task", "sound"): plant_slow("sound"),
    ("body", "tick body"): plant_slow("tick body"),
    ("drawing", "drawing"): plant_slow("drawing"),
    ("presenting", "presenting"): plant_slow("presenting"),
    ("job", "roam"): plant_slow("roam"),
    ("job", "path"): plant_job,
    ("job", "load"): plant_frame_job,
    ("share", "plan"): plant_share,
    ("delivery", "route"): plant_delivery,
    ("delivery", "forced"): plant_forced_job,
    ("gc", "garbage collection"): plant_garbage,
}


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize(
    ("setting", "culprit"),
    [
        (setting, culprit)
        for setting in ["capped", "20 fps", "async", "vsync", "vsync own flip", *FREE[:4], *LATE]
        for culprit in FAULTS
        if not ("own flip" in setting and culprit[0] == "presenting")
    ],
    ids=str,
)
def test_a_planted_culprit_is_named(setting, culprit):
    game = Game(setting)
    game.plant = lambda: FAULTS[culprit](game, 60 if "20 fps" in setting else 23)
    hitches = game.run(AT + 6)
    assert named(hitches[:1]) == [culprit]
    assert set(named(hitches)) == {culprit}
    assert sum(hitches[0].breakdown.values()) == pytest.approx(hitches[0].seconds, abs=1e-9)


def test_a_hitch_has_exact_figures():
    game = Game("20 fps", jobs=False)
    game.plant = lambda: game.extra.update(aim=60)
    (hitch,) = game.run()
    assert (hitch.frame, hitch.culprit, hitch.group) == (AT, "aim", "red")
    assert (hitch.seconds, hitch.late) == (0.0674, 0.0174)
    assert hitch.breakdown == {
        "aim": 0.0601, "drawing": 0.004, "think": 0.002, "tick body": 0.001,
        "presenting": 0.0002, "sound": 0.0001,
    }  # fmt: skip
    assert str(hitch) == "frame 44 took 67.4 ms, 17.4 ms late: task aim in red (60.1 ms)"


@pytest.mark.parametrize("setting", ["capped", "vsync", "hosted vsync", "hosted vsync own flip"])
def test_the_culprit_is_what_was_unusual_and_not_what_was_largest(setting):
    game = Game(setting, jobs=False)
    game.loop.schedule.every(lambda dt: game.work("physics", 8), name="physics")
    game.plant = lambda: game.extra.update(aim=3)
    hitches = [hitch for hitch in game.run() if hitch.frame >= AT]
    assert set(named(hitches)) == {("task", "aim")}
    assert hitches[0].breakdown["physics"] > hitches[0].breakdown["aim"]


def test_a_rare_task_that_has_always_fitted_is_not_blamed():
    game = Game("capped")
    game.loop.schedule.every(lambda dt: game.work("", 8), ticks=10, phase=7, name="census")
    game.plant = lambda: game.extra.update(drawing=4)
    (hitch,) = game.run()
    assert (hitch.culprit, hitch.breakdown["census"]) == ("drawing", 0.008)


@pytest.mark.parametrize("setting", ["capped", "vsync"])
def test_a_long_step_at_the_end_of_the_slack_is_blamed_and_not_the_job_that_filled_it(setting):
    game = Game(setting)

    def sly():
        while game.number < AT or (game.clock.now_ns() + 2_500_000) % 16_666_667 > 2_500_000:
            game.work("", 0.1)
            yield
        game.work("", 4)

    game.loop.jobs.spawn(sly, name="sly")
    assert named(game.run()) == [("job", "sly")]


def test_oversleeping_is_named_though_a_job_has_just_begun_to_fill_the_slack():
    game = Game("capped", jobs=False)

    def plant():
        game.loop.jobs.ceiling, game.clock.oversleep = 0.008, 0.003
        game.loop.jobs.spawn(game.search, "roam")

    game.plant = plant
    hitches = game.run(AT + 3)
    assert named(hitches) == [("oversleeping", "oversleeping")] * 4
    assert hitches[0].breakdown["oversleeping"] == 0.003


def test_a_collection_in_slack_is_named_and_counted_once():
    game = Game("capped", jobs=False)
    game.loop.collect_garbage, litter = True, []

    def slow(phase, info):
        if phase == "start":
            game.work("collecting", 0)

    def plant():
        game.extra["collecting"] = 20
        litter.extend([] for _ in range(5000))

    game.plant = plant
    gc.callbacks.append(slow)
    try:
        hitches = game.run()
    finally:
        gc.callbacks.remove(slow)
    assert named(hitches) == [("gc", "garbage collection")]
    assert hitches[0].breakdown["garbage collection"] == 0.02
    assert [cost.seconds for cost in game.profiler.costs() if cost.kind == "gc"] == [0.02]


def test_an_automatic_collection_is_not_blamed_on_the_task_that_it_struck():
    game, litter, freed = Game("capped"), [], []
    gc.collect()  # or an incremental collector may have nothing to do for a long time

    class Slow:
        def __del__(self):
            game.work("", 20)
            freed.append(True)

    def allocate(dt):
        slow = Slow()
        slow.me = slow
        del slow
        while not freed and len(litter) < 10**7:
            litter.append([])

    game.plant = lambda: game.loop.schedule.once(allocate, ticks=1)
    (hitch,) = game.run()
    assert hitch.culprit == "garbage collection"
    assert not any("allocate" in name for name in hitch.breakdown)


def test_a_slow_asyncio_task_is_outside_the_loop():
    game = Game("async")
    game.plant = lambda: asyncio.get_running_loop().call_soon(game.work, "", 20)
    assert named(game.run()) == [("outside", "outside the loop")]


def test_a_slow_host_is_outside_the_loop():
    clock = FakeClock()
    loop = Loop(clock=clock)
    with Profiler(loop) as profiler:
        for number in range(1, 20):
            loop.advance(seconds=0.016).finish()
            clock.advance(seconds=0.05 if number == 10 else 0.016)
    assert [(h.frame, h.culprit, h.late) for h in profiler.hitches] == [
        (11, "outside the loop", 0.034)
    ]


def test_when_every_frame_is_late_a_spike_is_still_told_from_the_rest():
    game = Game("locked")
    game.loop.schedule.every(lambda dt: game.work("", 30), name="physics")
    game.plant = lambda: game.extra.update(aim=8)
    culprits = {hitch.frame: hitch.culprit for hitch in game.run()}
    assert culprits.pop(AT) == "aim"
    assert culprits.pop(AT + 1) == "physics"
    assert set(culprits.values()) == {"physics"}


def test_a_part_that_turns_slow_for_good_stays_the_culprit():
    game = Game("locked", jobs=False)
    game.loop.schedule.every(lambda dt: game.work("", 8), name="physics")
    game.plant = lambda: game.loop.schedule.every(lambda dt: game.work("", 3), name="weather")
    hitches = game.run(AT + 100)
    assert len(hitches) == 101
    assert set(named(hitches)) == {("task", "weather")}


def test_untimed_tasks_are_blamed_by_their_stage():
    game = Game("capped", time_tasks=False)
    game.plant = lambda: game.extra.update(aim=20)
    assert named(game.run()) == [("tasks", "before tasks")]
    assert game.profiler.costs(by="task") == []
    assert "before tasks" in [cost.name for cost in game.profiler.costs()]


def test_a_parallel_group_is_blamed_as_one():
    game = Game("capped")
    with ThreadPoolExecutor(1) as pool:
        game.loop.schedule.group("boids", executor=pool).every(lambda dt: game.work("flock", 0))
        game.plant = lambda: game.extra.update(flock=20)
        assert named(game.run()) == [("group", "boids")]


@pytest.mark.slow
def test_a_culprit_is_found_among_thousands_of_names():
    game = Game("capped", jobs=False)

    def plant():
        for number in range(5000):
            ms = 20 if number == 4321 else 0.001
            game.loop.schedule.once(lambda dt, ms=ms: game.work("", ms), ticks=1, name=f"n{number}")

    game.plant = plant
    (hitch,) = game.run()
    assert hitch.culprit == "n4321"
    assert len(hitch.breakdown) <= 17
    assert sum(hitch.breakdown.values()) == pytest.approx(hitch.seconds, abs=1e-9)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("setting", ["capped", "vsync", "vsync own flip"])
def test_hitches_are_the_frames_that_the_loop_counts_as_late(setting):
    game = Game(setting, noise=0.3)
    game.loop.schedule.every(lambda dt: game.work("", game.random.expovariate(0.3)))
    assert len(game.run(300)) == game.loop.stats().late_frames > 3


def test_tolerance_lets_small_lateness_pass():
    game = Game("capped", jobs=False, tolerance=0.005)
    game.plant = lambda: game.extra.update(drawing=13)
    assert (game.run(), game.loop.stats().late_frames) == ([], 1)


def test_time_between_two_runs_is_no_hitch():
    game = Game("uncapped")
    with game.profiler:
        for frames in (20, 40):
            for frame in game.loop:
                game.frame(frame, frames)
            game.work("", 5000)
    assert (game.profiler.hitches, game.profiler.frame_count) == ([], 40)


def test_a_clock_that_jumps_back_is_no_hitch_and_later_ones_are_named():
    game = Game("capped")
    game.clock.advance(seconds=10)
    game.loop.schedule.once(lambda dt: game.work("", -5000), ticks=20)
    game.plant = lambda: game.extra.update(aim=20)
    (hitch,) = game.run()
    assert (hitch.culprit, hitch.breakdown["drawing"]) == ("aim", 0.004)


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["capped", "30 Hz", "vsync", "vsync 30 Hz", "hosted"])
def test_a_replay_is_smooth_until_a_fault_and_no_late_frame_is_hidden(tmp_path, setting):
    pytest.importorskip("msgspec")
    from evenframe import replay

    live = Game(setting)
    with replay.record(live.loop, tmp_path / "game.replay"):
        assert live.run(AT + 60) == []
    for fault in ({}, {"aim": 40}, {"roam": 60}):
        again = Game(setting)
        again.plant = partial(again.extra.update, fault)
        with replay.play(again.loop, tmp_path / "game.replay"):
            hitches = again.run(frames=AT + 70)
        assert again.loop.tick_count == live.loop.tick_count
        if setting != "hosted":  # which has no deadlines
            assert len(hitches) == again.loop.stats().late_frames
        early = [hitch for hitch in hitches if hitch.frame < again.number]  # the last does the rest
        assert [hitch.culprit for hitch in early[:1]] == list(fault)
        assert all(hitch.frame >= AT for hitch in hitches)
        if not fault:
            assert again.profiler.tick_time() == live.profiler.tick_time() == 0.0031


def test_the_usual_tolerance_is_an_eighth_of_a_short_frame():
    loop = Loop(max_fps=500, clock=FakeClock())
    with Profiler(loop) as profiler:
        for frame in loop:
            loop.clock.advance(seconds={10: 0.0022, 20: 0.0026}.get(frame.number, 0.001))
            if frame.number == 30:
                break
    assert (len(profiler.hitches), loop.stats().late_frames) == (1, 1)
