"""Every figure here is worked out by hand, in the comment above it."""

import math
from functools import partial

import pytest

from evenframe import lab
from evenframe.lab import Machine

exactly = partial(pytest.approx, abs=1e-9)
NONSENSE = [-1, math.nan, math.inf, True, "1"]


def run(mode, machine="fast", seconds=1, **settings):
    return lab.simulate(machine, modes=[mode], seconds=seconds, **settings)[mode]


def figures(report):
    return report.fps, report.game_speed, report.input_delay, report.judder, report.idle


@pytest.mark.parametrize("mode", ["frameskip", "locked", "variable"])
def test_an_input_waits_half_a_frame_to_be_read_and_a_frame_to_be_shown(mode):
    # Frames of 20 ms hold 3 ms of work.
    assert figures(run(mode, tick_rate=50, max_fps=50)) == exactly((50, 1, 0.03, 0, 0.85))


def test_interpolation_doubles_the_frames_and_shows_a_tick_in_two_halves():
    # Inputs wait 20 ms for a tick, whose halves are shown 40 and 60 ms later. 5 ms of 40 is work.
    report = run("interpolated", tick_rate=25, max_fps=50)
    assert figures(report) == exactly((50, 1, 0.07, 0, 0.875))


def test_unpaced_frames_last_as_long_as_their_work():
    report = run("unpaced", Machine(update=0.001, render=0.003), tick_rate=50)
    assert figures(report) == exactly((250, 5, 0.006, 0, 0))


def test_slow_drawing_slows_only_the_modes_of_one_fixed_tick_a_frame():
    reports = lab.simulate(Machine(update=0, render=0.04), tick_rate=50, seconds=1)
    assert {mode: (report.fps, report.game_speed) for mode, report in reports.items()} == {
        "interpolated": (25, 1),
        "frameskip": (25, 1),
        "locked": (25, 0.5),
        "variable": (25, 1),
        "unpaced": (25, 0.5),
    }


def test_frame_skip_judders_when_frames_are_no_whole_number_of_ticks():
    # Frames of 30 ms show 20 and 40 ms of the game in turn.
    reports = lab.simulate(Machine(update=0, render=0.03), tick_rate=50, seconds=0.6)
    assert reports["frameskip"].judder == exactly(0.01)
    assert reports["interpolated"].judder == exactly(0)


def test_slow_ticks_slow_every_fixed_mode():
    # One tick of 20 ms in each frame of 32 ms.
    reports = lab.simulate("slow-ticks", tick_rate=50, seconds=1)
    assert [report.game_speed for report in reports.values()] == [0.625, 0.625, 0.625, 1, 0.625]


def test_a_locked_game_loses_the_time_of_a_hitch():
    # Each second has 44 frames of 20 ms and one of 120 ms, and each frame shows 20 ms of game.
    report = run("locked", Machine(update=0, render=0, hitch=0.12), 2, tick_rate=50)
    even = 0.02 / 0.9
    judder = math.sqrt((44 * (even - 0.02) ** 2 + (even - 0.12) ** 2) / 45)
    # Inputs from just before the hitch, from during it, and from the other 43 frames.
    delay = 0.02 * (0.01 + 0.12) + 0.12 * (0.06 + 0.02) + 0.86 * (0.01 + 0.02)
    assert figures(report) == exactly((45, 0.9, delay, judder, 0.88))
    assert report.worst_frame == 0.12


def test_an_interpolated_game_makes_up_a_hitch_as_far_as_max_lag():
    machine = Machine(update=0, render=0, hitch=0.12)
    assert run("interpolated", machine, tick_rate=50, max_fps=50).game_speed == 1
    # Six ticks are owed and three are kept.
    assert run("interpolated", machine, tick_rate=50, max_fps=50, max_lag=0.06).game_speed == 0.94


def test_a_coarse_timer_keeps_the_rate_and_makes_frames_uneven():
    # Deadlines 25 ms apart are met 30 and 20 ms apart. A variable step is always the other one.
    reports = lab.simulate(Machine(timer=0.01), tick_rate=40, max_fps=40, seconds=1)
    assert (reports["locked"].fps, reports["locked"].judder) == exactly((40, 0.005))
    assert (reports["variable"].fps, reports["variable"].judder) == exactly((40, 0.01))


def test_ticks_that_do_not_divide_the_refresh_rate_judder_unless_interpolated():
    # Steps of 25 ms are shown for 20, 20, 20 and 40 ms. Waiting for the display is idle time.
    reports = lab.simulate(Machine(refresh_rate=50), tick_rate=40, seconds=1)
    skipping, smooth = reports["frameskip"], reports["interpolated"]
    assert (skipping.fps, skipping.idle) == exactly((40, 0.88))
    assert skipping.judder == exactly(math.sqrt((3 * 0.005**2 + 0.015**2) / 4))
    assert (smooth.fps, smooth.game_speed, smooth.judder) == pytest.approx((50, 1, 0), abs=1e-6)


def test_pictures_count_from_the_end_of_the_warm_up():
    pictures = run("locked", Machine(update=0.25, render=0.25), tick_rate=4).pictures
    assert pictures == tuple((number / 2, number / 4) for number in range(9))


@pytest.mark.slow
def test_a_free_game_that_never_waits_has_no_limit():
    report = run("unpaced", Machine(update=0, render=0))
    assert (report.fps, report.game_speed, report.idle) == (math.inf, math.inf, 0)
    assert math.isnan(report.input_delay)


@pytest.mark.slow
def test_a_run_of_very_many_ticks_is_cut_short_and_still_right():
    report = run("frameskip", Machine(update=0), 60, tick_rate=2000, max_fps=1)
    assert (report.fps, report.game_speed) == (1, 1)
    assert len(report.pictures) < 12


@pytest.mark.parametrize("name", ["update", "render", "hitch", "timer", "refresh_rate"])
@pytest.mark.parametrize("value", [*NONSENSE, 1e6])
def test_a_machine_refuses_nonsense(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        Machine(**{name: value})


@pytest.mark.parametrize("name", ["machine", "modes", "seconds", "tick_rate", "max_fps", "max_lag"])
@pytest.mark.parametrize("value", [*NONSENSE, 0, []])
def test_simulate_refuses_nonsense(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        lab.simulate(**{name: value})


def test_a_mode_setting_points_to_modes():
    with pytest.raises(TypeError, match=r"modes=\['locked'\]"):
        lab.simulate(mode="locked")


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("render", "write machine=Machine(render=2)"),
        ("factor", "that is for measure()"),
        ("clock", "that is for measure()"),
        ("fps", "a loop's settings are tick_rate, max_fps,"),
    ],
)
def test_an_unknown_argument_says_where_it_belongs(name, fix):
    with pytest.raises(TypeError) as raised:
        lab.simulate(**{name: 2})
    assert str(raised.value).startswith(f"simulate() has no argument {name!r}: {fix}")
