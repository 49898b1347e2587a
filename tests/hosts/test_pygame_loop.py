"""On SDL's dummy driver. Real focus and minimising are in integration/test_engines.py."""

import math
from itertools import islice

import pytest

pygame = pytest.importorskip("pygame")

from evenframe.hosts.pygame import PygameLoop  # noqa: E402
from evenframe.testing import FakeClock  # noqa: E402


@pytest.fixture(autouse=True)
def screen(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    yield pygame.display.set_mode((64, 64))
    pygame.display.quit()


@pytest.fixture
def window(monkeypatch):
    state = {"focused": True, "shown": True, "rate": 0}
    monkeypatch.setattr(pygame.key, "get_focused", lambda: state["focused"])
    monkeypatch.setattr(pygame.display, "get_active", lambda: state["shown"])
    monkeypatch.setattr(pygame.display, "get_current_refresh_rate", lambda: state["rate"])
    return state


def fps(frames):
    """The rate two frames on, by when any change has acted."""
    for frame in islice(frames, 2):
        list(frame.ticks())
    return round(1 / frame.dt, 2)


def test_it_flips_once_a_frame(monkeypatch):
    flips = []
    monkeypatch.setattr(pygame.display, "flip", lambda: flips.append(loop.tick_count))
    loop = PygameLoop(clock=FakeClock())
    loop.run(lambda tick: tick.number == 3 and loop.stop())
    assert flips == [0, 1, 2, 3]


def test_with_no_display_to_flip_it_names_both_cures():
    pygame.display.quit()
    pygame.display.init()
    with pytest.raises(RuntimeError, match=r"set_mode\(\).*present=window\.flip"):
        PygameLoop(clock=FakeClock()).run()


def test_the_game_gets_every_event():
    loop, kinds = PygameLoop(clock=FakeClock()), [pygame.WINDOWFOCUSLOST, pygame.KEYDOWN]
    pygame.event.clear()
    for kind in kinds:
        pygame.event.post(pygame.event.Event(kind))
    fps(iter(loop))
    assert [event.type for event in pygame.event.get()] == kinds


def test_it_may_be_made_before_the_window_and_outlive_it():
    pygame.display.quit()
    loop = PygameLoop(clock=FakeClock())
    pygame.display.set_mode((64, 64))
    for frame in loop:
        if frame.number == 2:
            pygame.quit()
        if frame.number == 3:
            loop.stop()
    assert (loop.max_fps, loop.stats().frames) == (60, 3)


def test_the_cap_follows_the_display_until_the_game_sets_its_own(window):
    loop = PygameLoop(clock=FakeClock())
    frames = iter(loop)
    for reported, expected in [(0, 60), (144, 144), (59, 60), (75, 75)]:
        window["rate"] = reported
        assert fps(frames) == loop.max_fps == expected
    loop.max_fps, window["rate"] = 40, 120
    assert fps(frames) == 40
    loop.max_fps = "display"
    assert fps(frames) == 120


@pytest.mark.parametrize("cap", [5000, None])
def test_it_rests_in_the_background_at_full_game_speed(window, cap):
    clock = FakeClock()
    loop = PygameLoop(max_fps=cap, clock=clock, present=lambda: clock.advance(seconds=0.0002))
    frames = iter(loop)
    fps(frames)
    for focused, shown, expected in [(False, True, 30), (False, False, 10), (True, True, 5000)]:
        window.update(focused=focused, shown=shown)
        fps(frames)
        assert (fps(frames), loop.max_fps) == (expected, cap)
    assert loop.tick_count == clock.now_ns() * 60 // 10**9


def test_a_cap_set_in_the_background_is_kept_and_never_raised(window):
    loop = PygameLoop(clock=FakeClock())
    frames = iter(loop)
    fps(frames)
    window["focused"] = False
    for cap, expected in [(20, 20), (120, 30), (30, 30)]:
        loop.max_fps = cap
        assert fps(frames) == expected
    window["focused"] = True
    assert fps(frames) == 30


def test_a_window_that_never_had_the_focus_runs_at_full_rate(window):
    window.update(focused=False, shown=False)
    assert fps(iter(PygameLoop(clock=FakeClock()))) == 60


def test_resting_can_be_turned_off(window):
    frames = iter(PygameLoop(unfocused_fps=None, minimized_fps=None, clock=FakeClock()))
    fps(frames)
    window.update(focused=False, shown=False)
    assert fps(frames) == 60


def test_a_resized_window_is_drawn_again_on_demand():
    loop = PygameLoop(clock=FakeClock())
    loop.draw_on_demand = True
    drawn = []
    for frame in islice(loop, 5):
        drawn.append(frame.should_draw)
        if frame.number == 3:
            pygame.display.set_mode((80, 80))
    assert drawn == [True, False, False, True, False]


@pytest.mark.parametrize("bad", [0, -1, math.nan, math.inf, True, "60"])
def test_bad_caps_are_refused_by_name(bad):
    for name in ("max_fps", "unfocused_fps", "minimized_fps"):
        with pytest.raises((TypeError, ValueError), match=name):
            PygameLoop(**{name: bad})
    loop = PygameLoop(max_fps=50)
    with pytest.raises((TypeError, ValueError), match="max_fps"):
        loop.max_fps = bad
    assert loop.max_fps == 50
