import copy
from itertools import pairwise

import numpy as np
import pytest

from evenframe import Loop
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.motion import Smooth


class Walker:
    """Goes one pixel a tick, and is drawn twice a tick."""

    def __init__(self, ticks=6):
        self.loop, self.x, self.speed = Loop(60), 0.0, 60
        self.group = self.loop.schedule.group("walkers")
        self.task = self.group.every(self.walk, ticks=ticks)
        self.smooth = Smooth(0.0, moved_by=self.task)

    def walk(self, dt):
        self.x += self.speed * dt
        self.smooth.move_to(self.x)

    def draw(self, frames):
        drawn = []
        for _ in range(frames):
            frame = self.loop.advance(seconds=1 / 120)
            list(frame.ticks())
            drawn.append(self.smooth.at(frame.alpha))
        return drawn


def steps(drawn):
    return {round(after - before, 4) for before, after in pairwise(drawn)}


@pytest.mark.parametrize("ticks", [1, 2.5, 6, 30])
def test_a_walker_is_drawn_at_an_even_speed_whatever_its_period(ticks):
    walker = Walker(ticks)
    walker.draw(130)
    assert steps(walker.draw(130)) == {0.5}


@pytest.mark.parametrize("first", [1, 6])
@pytest.mark.parametrize("frames", [37, 40, 45])
def test_its_speed_stays_as_its_period_changes(first, frames):
    walker, drawn = Walker(first), []
    walker.draw(40)
    for ticks in (3, 1, 12, 2, 6, 1):
        walker.task.reschedule(ticks=ticks)
        drawn += walker.draw(frames)
    assert steps(drawn) == {0.5}


def test_a_walker_that_stops_is_never_drawn_past_its_place():
    walker = Walker()
    drawn = walker.draw(60)
    walker.speed = 0
    drawn += walker.draw(60)
    assert max(drawn) == drawn[-1] == walker.x


def test_a_long_lag_is_made_up_gently_once_the_period_is_short():
    walker = Walker(30)
    drawn = walker.draw(200)[-1:]
    walker.task.reschedule(ticks=1)
    drawn += walker.draw(400)
    assert 0.5 <= min(steps(drawn)) < max(steps(drawn)) < 0.7
    assert walker.x - drawn[-1] < 10


@pytest.mark.parametrize("ticks", [1, 6])
@pytest.mark.parametrize("what", ["group", "task"])
@pytest.mark.parametrize("frames", [60, 61, 65])
def test_a_pause_holds_it_still_and_it_never_goes_back(what, ticks, frames):
    walker = Walker(ticks)
    before = walker.draw(frames)
    getattr(walker, what).paused = True
    during = walker.draw(21)
    getattr(walker, what).paused = False
    after = walker.draw(60)
    assert steps(during) == {0}
    assert 0 <= min(steps(before + during + after)) < max(steps(before + during + after)) <= 1
    assert steps(after[-20:]) == {0.5}


def test_with_a_group_it_rests_on_the_ticks_on_which_it_is_not_moved():
    loop = Loop(60)
    x = Smooth(0.0, moved_by=loop.schedule.group("hero"))
    for _ in loop.advance(seconds=1 / 60).ticks():
        x.move_to(4)
    assert x.at(0.5) == 2
    list(loop.advance(seconds=1 / 60).ticks())
    assert x.at(0.5) == 4


def test_a_cancelled_walker_ends_its_step_and_stands():
    walker = Walker()
    walker.draw(63)
    walker.task.cancel()
    assert set(walker.draw(40)[20:]) == {walker.x}


def test_a_copy_goes_on_from_the_middle_of_a_step():
    walker = Walker()
    walker.draw(63)
    smooth = copy.deepcopy(walker.smooth)
    assert smooth.at(0.75) == walker.smooth.at(0.75) < walker.x


def test_what_cannot_move_it_is_refused_at_once():
    with pytest.raises(TypeError, match="not its function"):
        Smooth(0, moved_by=print)
    with pytest.raises(TypeError, match="frame_schedule"):
        Smooth(0, moved_by=Loop().frame_schedule)


def test_its_speed_stays_as_a_detail_moves_it_between_levels():
    walker, distance, drawn, periods = Walker(1), [0], [], set()
    levels = [Level(ticks=1, below=100), Level(ticks=6)]
    Detail(walker.loop.schedule, lambda subject: distance[0], levels).add(walker.task, walker)
    walker.draw(20)
    for distance[0] in (500, 0, 500, 0):
        drawn += walker.draw(70)
        periods.add(walker.task.period)
    assert (steps(drawn), periods) == ({0.5}, {1, 6})


def test_each_member_of_a_crowd_is_drawn_evenly_by_its_own_period():
    loop, places = Loop(60), np.zeros((3, 2))
    group = loop.schedule.group("herd")

    def walk(indices, dt):
        places[indices, 0] += 60 * dt

    def draw(frames):
        drawn = []
        for _ in range(frames):
            frame = loop.advance(seconds=1 / 120)
            for _ in frame.ticks():
                smooth.move_to(places)
            drawn.append(smooth.at(frame.alpha)[:, 0])
        return drawn

    def row_steps(drawn):
        return set(np.diff(drawn, axis=0).round(4).ravel())

    crowd = Crowd(group, walk, size=3, ticks=[1, 4, 6])
    smooth = Smooth(places, moved_by=crowd)
    draw(40)
    before = draw(41)
    group.paused = True
    during = draw(20)
    group.paused = False
    crowd.reschedule([0, 1, 2], ticks=[6, 1, 2])
    after = draw(200)
    assert (row_steps(before), row_steps(during), row_steps(after[-20:])) == ({0.5}, {0}, {0.5})
    assert min(row_steps(before + during + after)) == 0
