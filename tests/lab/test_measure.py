import math
import sys

import pytest

from evenframe import lab
from evenframe.testing import FakeClock


@pytest.fixture
def work():
    """Stands in for the real clock that a game's work is timed on."""
    return FakeClock()


def run(game, work, mode="locked", **more):
    return lab.measure(game, clock=work, modes=[mode], seconds=1, tick_rate=50, **more)[mode]


def test_ticks_tasks_and_drawing_all_take_the_factor(work):
    def game(loop):
        loop.schedule.every(lambda dt: work.advance(seconds=0.001))
        loop.frame_schedule.every(lambda dt: work.advance(seconds=0.002))
        loop.run(lambda tick: work.advance(seconds=0.003), lambda f: work.advance(seconds=0.004))

    assert run(game, work).idle == 0.5
    slow = run(game, work, factor=4)
    assert (slow.fps, slow.game_speed, slow.idle) == (25, 0.5, 0)


def test_jobs_get_fewer_steps_on_a_slower_machine_and_frames_stay_even(work):
    def steps_a_frame(factor):
        counts = []

        def think():
            while True:
                work.advance(seconds=0.001)
                counts[-1] += 1
                yield

        def game(loop):
            loop.jobs.spawn(think)
            loop.run(lambda tick: counts.append(0))

        assert run(game, work, factor=factor).worst_frame == 0.02
        return counts[-2]

    assert (steps_a_frame(3), steps_a_frame(6)) == (6, 3)


def test_a_game_that_flips_by_itself_shows_its_picture_before_the_wait(work):
    def game(loop):
        loop.run(draw=lambda frame: work.advance(seconds=0.003))

    assert run(game, work).input_delay == 0.013
    assert run(game, work, present=lambda: None).input_delay == 0.03


def test_the_games_own_present_runs_once_a_frame_and_is_work(work):
    flips, frames = [], []

    def game(loop):
        loop.present = lambda: flips.append(work.advance(seconds=0.0001))
        for frame in loop:
            list(frame.ticks())
            frames.append(frame.finish())

    assert run(game, work, factor=2).idle == 0.99
    assert len(flips) == len(frames) == 100


def test_a_machine_lends_its_display_and_not_its_costs(work):
    machine = lab.Machine(update=1, refresh_rate=50)
    report = run(lambda loop: loop.run(), work, "unpaced", machine=machine)
    assert (report.fps, report.idle) == (50, 1)


def test_loading_before_and_between_runs_is_not_counted(work):
    def game(loop):
        while True:  # a game that never looks at why its loop ended
            work.advance(seconds=30)
            loop.schedule.once(lambda dt: loop.stop(), ticks=20)
            loop.run()

    report = run(game, work)
    assert (report.fps, report.worst_frame) == (50, 0.02)


def test_an_async_game_may_leave_its_loop_and_come_back(work):
    async def game(loop):
        async for _ in loop:
            break
        async for frame in loop:
            for _ in frame.ticks():
                work.advance(seconds=0.01)

    assert run(game, work, factor=4).game_speed == 0.5


def test_a_paused_game_has_frames_and_no_input_delay(work):
    def game(loop):
        loop.paused = True
        loop.run()

    report = run(game, work, "interpolated")
    assert (report.fps, report.game_speed, report.judder) == (60, 0, 0)
    assert math.isnan(report.input_delay)


def test_each_mode_plays_the_same_game_with_no_inputs_but_its_own(work):
    seen = []

    def game(loop):
        seen.append((loop.mode, loop.random.random()))
        loop.run(lambda tick: seen.extend(tick.inputs))

    lab.measure(game, clock=work, modes=["locked", "variable"], seconds=0.1)
    assert seen == [("locked", seen[0][1]), ("variable", seen[0][1])]


def test_a_game_that_exits_after_its_loop_is_measured_in_every_mode(work):
    def game(loop):
        loop.run(lambda tick: work.advance(seconds=0.01))
        sys.exit()

    reports = lab.measure(game, clock=work, modes=["locked", "unpaced"], seconds=1, tick_rate=50)
    assert [report.fps for report in reports.values()] == [50, 100]


def test_a_game_that_exits_before_the_lab_has_stopped_it_does_exit(work):
    with pytest.raises(SystemExit, match="no save file"):
        run(lambda loop: loop.run(lambda tick: sys.exit("no save file")), work)


def test_the_system_clock_is_the_default():
    report = lab.measure(lambda loop: loop.run(), modes=["locked"], seconds=0.1)["locked"]
    assert 0 <= report.idle < 1  # whatever this computer's speed, the loop's own work takes time


@pytest.mark.parametrize(
    ("game", "error", "words"),
    [
        (lambda loop: None, ValueError, "too few frames"),
        (lambda loop: loop.advance(seconds=1), RuntimeError, "loop.run"),
        (lambda loop: loop.run(lambda tick: 1 / 0), ZeroDivisionError, "zero"),
        ("game", TypeError, "game must be a function"),
    ],
)
def test_a_game_that_cannot_be_measured_says_why(work, game, error, words):
    with pytest.raises(error, match=words):
        run(game, work)


@pytest.mark.parametrize("name", ["factor", "clock"])
@pytest.mark.parametrize("value", [0, -1, math.nan, math.inf, True, "1", 1e9])
def test_nonsense_is_refused_before_the_game_starts(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        lab.measure(pytest.fail, **{name: value})
