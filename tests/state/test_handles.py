"""Deep copies of worlds that hold a loop's parts."""

import copy

import pytest

from evenframe import Loop, Schedule, net
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level


def search():
    yield


def test_a_deep_copy_shares_every_part_of_a_loop():
    loop = Loop()
    crowd = Crowd(loop.schedule, print)
    parts = [loop.inputs, loop.random, crowd, Detail(crowd, abs, [Level(ticks=1)])]
    for schedule in (loop.schedule, loop.frame_schedule):
        group = schedule.group("guards")
        parts += [schedule, group, group.every(print), schedule.once(print)]
    for jobs in (loop.jobs, loop.frame_jobs):
        group = jobs.group("guards")
        parts += [jobs, group, group.spawn(search), jobs.share(print)]
    assert [part for part in parts if copy.deepcopy(part) is not part] == []


def test_a_world_that_holds_its_loop_is_refused_unless_a_session_needs_the_copy():
    world = {"loop": Loop()}
    with pytest.raises(TypeError, match=r"use evenframe\.saving\.fork"):
        copy.deepcopy(world)
    with net.Session(world["loop"], players=2, local=0, world={}):
        assert copy.deepcopy(world)["loop"] is world["loop"]


def test_a_deep_copy_of_a_schedule_that_works_alone_runs_by_itself():
    class World:
        def __init__(self):
            self.schedule, self.runs = Schedule(), 0
            self.task = self.schedule.every(self.run)

        def run(self, dt):
            self.runs += 1

    world = World()
    twin = copy.deepcopy(world)
    twin.schedule.tick()
    twin.task.cancel()
    for _ in range(3):
        world.schedule.tick()
        twin.schedule.tick()
    assert (world.runs, twin.runs) == (3, 1)
