from itertools import islice

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock


@pytest.fixture
def shown():
    return []


@pytest.fixture
def loop(shown):
    loop = Loop(tick_rate=50, max_fps=50, clock=FakeClock())
    loop.present = lambda: shown.append(loop.stats().frames + 1)
    loop.draw_on_demand = True
    return loop


def test_only_the_first_frame_and_those_asked_for_are_drawn_while_ticks_go_on(loop, shown):
    drawn = []
    loop.schedule.once(lambda dt: [loop.redraw(), loop.redraw()], ticks=20)
    loop.schedule.once(lambda dt: loop.stop(), ticks=50)
    loop.run(draw=lambda frame: drawn.append(frame.number))
    assert drawn == shown == [1, 21]
    assert (loop.tick_count, loop.clock.now_ns()) == (50, 1_020_000_000)


def test_a_request_made_while_drawing_is_for_the_next_frame(loop, shown):
    for frame in islice(loop, 6):
        if frame.should_draw and frame.number < 3:
            loop.redraw()  # an animation that goes on
            assert frame.should_draw
    assert shown == [1, 2, 3]


def test_a_request_that_comes_too_late_is_kept_and_shows_no_undrawn_frame(loop, shown):
    drawn = []
    for frame in islice(loop, 6):
        if frame.should_draw:
            drawn.append(frame.number)
        if frame.number == 3:
            loop.redraw()
    assert drawn == shown == [1, 4]


def test_a_request_from_a_job_is_for_the_next_frame(loop, shown):
    def load():
        yield
        loop.redraw()

    for frame in islice(loop, 6):
        if frame.number == 3:
            loop.frame_jobs.spawn(load)
    assert shown == [1, 4]


def test_a_game_that_never_asks_is_presented_on_demand_too(loop, shown):
    for frame in islice(loop, 6):
        if frame.number == 3:
            loop.redraw()
    assert shown == [1, 3]


def test_a_host_may_ask_after_finishing(loop):
    answers = []
    for number in range(1, 5):
        frame = loop.advance(seconds=0.02)
        if number == 3:
            loop.redraw()
        frame.finish()
        answers.append(frame.should_draw)
    assert answers == [True, False, True, False]


def test_turning_it_off_draws_every_frame_again(loop, shown):
    for frame in islice(loop, 6):
        loop.draw_on_demand = frame.number < 4
    assert shown == [1, 4, 5]
