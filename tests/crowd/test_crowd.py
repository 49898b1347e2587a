import math
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from evenframe import Schedule
from evenframe.crowd import Crowd

NOT_COUNTS = [-1, 1.5, math.nan, math.inf, True, "2"]


class World:
    """A crowd that logs its calls by tick."""

    def __init__(self, size, ticks, rate=10, **options):
        self.schedule = Schedule(tick_rate=rate)
        self.group = self.schedule.group("all")
        self.calls = {}
        self.crowd = Crowd(self.group, self.update, size=size, ticks=ticks, **options)

    def update(self, indices, dt):
        self.calls[self.schedule.tick_count] = dict(zip(indices.tolist(), dt.tolist(), strict=True))

    def run(self, ticks):
        """Return how many ran on each of the next ticks."""
        loads = []
        for _ in range(ticks):
            self.schedule.tick()
            loads.append(len(self.calls.get(self.schedule.tick_count, ())))
        return loads

    def runs_of(self, index):
        return {number: call[index] for number, call in self.calls.items() if index in call}


def test_members_are_spread_evenly_in_stretches_of_memory():
    world = World(300, 30)
    assert world.run(60) == [10] * 60
    assert list(world.calls[32]) == list(range(10, 20))


def test_dt_is_the_same_float_that_a_task_gets():
    world, seen = World(3, 3), []
    world.schedule.every(seen.append, ticks=3)
    world.run(300)
    assert world.runs_of(2)[300] == seen[-1] == 0.3


def test_update_is_not_called_when_nobody_is_due():
    world = World(1, 5)
    world.run(10)
    assert len(world.calls) == 2


def test_members_added_one_at_a_time_fill_the_emptiest_ticks():
    world = World(0, 6)
    for index in range(24):
        world.crowd.add(index)
        world.run(1)
    assert world.run(6) == [4] * 6


@pytest.mark.parametrize(("old", "new"), [(4, 8), (8, 4), (6, 10), (1, 12), (12, 1)])
def test_changing_everyone_at_once_makes_no_spike(old, new):
    world = World(1200, old)
    world.run(17)
    world.crowd.reschedule(range(1200), ticks=new)
    assert world.run(24) == [1200 // new] * 24


def test_members_that_cannot_wait_share_the_ticks_that_they_can():
    world = World(1200, 12)
    world.run(20)
    world.crowd.remove(range(100, 1200))
    world.crowd.reschedule(range(100), ticks=10)  # they ran on 13, and are due by 25
    assert world.run(5) == [20] * 5
    assert world.runs_of(0) == {1: 0.1, 13: 1.2, 21: 0.8}


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("periods", [[255], [256], range(4080, 4097)])
def test_a_change_to_long_periods_keeps_every_wait_within_its_own(periods):
    world, ticks = World(340, 5), np.resize(periods, 340)
    world.run(5)
    world.crowd.reschedule(range(340), ticks=ticks)
    world.run(max(periods))
    for index, period in enumerate(ticks):
        (before, _), (after, dt), *_ = world.runs_of(index).items()
        assert after - before <= period
        assert dt == (after - before) / 10


def test_the_load_evens_out_when_whole_ticks_have_been_removed():
    world = World(400, 4)
    world.crowd.remove(range(200))
    world.run(4)
    assert world.run(8) == [50] * 8


def test_a_far_member_that_comes_close_runs_on_the_next_tick_with_all_its_time():
    world = World(20, 20)
    world.run(3)
    world.crowd.reschedule(19, ticks=1)
    world.run(2)
    assert world.runs_of(19) == {4: 0.4, 5: 0.1}


def test_asking_for_the_same_period_moves_nobody():
    world = World(8, 4)
    for _ in range(12):
        world.crowd.reschedule(range(8), ticks=9)
        world.crowd.reschedule(range(8), ticks=4)
        world.run(1)
    assert list(world.runs_of(7)) == [4, 8, 12]


def test_removal_acts_in_its_tick_and_other_changes_from_the_next():
    world = World(3, 1)

    def meddle(dt):
        world.crowd.remove([0, 1])
        world.crowd.add([1, 3])
        world.crowd.reschedule(2, ticks=100)

    world.group.once(meddle, ticks=2, priority=1)
    world.run(3)
    assert world.calls[2] == {2: 0.1}
    assert (world.runs_of(0), world.runs_of(1)) == ({1: 0.1}, {1: 0.1, 3: 0.1})
    assert world.runs_of(3) == {3: 0.1}


def test_a_groups_pause_and_time_scale_hold():
    world = World(2, 2)
    world.run(1)
    world.group.paused = True
    assert world.run(5) == [0] * 5
    world.group.paused, world.group.time_scale = False, 0.5
    world.run(3)
    assert world.runs_of(1) == {7: pytest.approx(0.15, abs=1e-16), 9: 0.1}


def test_vacancies_are_the_lowest_free_places():
    crowd = World(5, 2).crowd
    crowd.remove([3, 1, 1])
    assert (crowd.vacancies(1).tolist(), crowd.vacancies(4).tolist()) == ([1], [1, 3, 5, 6])
    crowd.add([9, 9], ticks=7)
    assert (len(crowd), crowd.size, crowd.periods.tolist()[8:]) == (4, 10, [0, 7])


@pytest.mark.parametrize("mask", [np.array, list])
def test_a_mask_names_members_only_if_it_covers_all_places(mask):
    crowd = World(4, 2).crowd
    crowd.remove(mask([True, False, False, True, False]))
    assert crowd.periods.tolist() == [0, 2, 2, 0]
    with pytest.raises(ValueError, match=r"indices\[mask\]"):
        crowd.remove(mask([False, True]))


def test_the_arrays_passed_in_and_out_belong_to_the_caller():
    schedule, seen = Schedule(), []

    def update(indices, dt):
        seen.append(sorted(indices.tolist()))
        indices[:], dt[:] = 0, 0

    crowd, joining = Crowd(schedule, update, size=2), np.array([2, 3])
    crowd.add(joining)
    joining[:] = 0
    crowd.periods[:] = 0
    schedule.tick()
    schedule.tick()
    assert seen == [[0, 1, 2, 3]] * 2


def test_an_error_in_update_names_the_crowd_and_repeats_nobody():
    schedule, seen = Schedule(), []

    def update(indices, dt):
        seen.extend(indices.tolist())
        raise KeyError

    Crowd(schedule, update, size=2, ticks=2, name="sheep")
    for _ in range(2):
        with pytest.raises(KeyError) as caught:
            schedule.tick()
    assert seen == [0, 1]
    assert "sheep" in caught.value.__notes__[0]


def test_a_cancelled_crowd_never_runs_and_refuses_changes():
    world = World(4, 1)
    world.group.once(lambda dt: world.crowd.cancel(), priority=1)
    assert world.run(2) == [0, 0]
    with pytest.raises(RuntimeError, match="cancelled"):
        world.crowd.add(4)


def test_changes_are_refused_where_the_simulation_may_not_change():
    world = World(2, 2)
    crowd = world.crowd
    changes = [lambda: crowd.add(2), lambda: crowd.remove(0), lambda: crowd.reschedule(0, ticks=1)]
    with ThreadPoolExecutor(1) as executor:
        for change in changes:
            world.schedule.group("g", executor=executor).once(lambda dt, change=change: change())
            with pytest.raises(RuntimeError, match="may not change"):
                world.schedule.tick()
    assert crowd.periods.tolist() == [2, 2]


def test_memory_stays_bounded_through_many_periods_and_a_long_pause():
    world = World(2000, 1)
    for period in range(2, 30):
        world.crowd.reschedule(range(2000), ticks=period)
        world.run(1)
    assert len(world.crowd._wheel._rows._members) < 8 * 2000
    for step in range(1100):
        world.crowd.reschedule(step, ticks=1)
    assert len(world.crowd._changed) <= 1024
    assert world.run(1)[0] > 1100
    for step in range(1100):
        world.crowd.remove(step)
    assert len(world.crowd._removed) <= 1024
    world.run(1)
    assert min(world.calls[world.schedule.tick_count]) >= 1100


def _flock(executor):
    schedule, age = Schedule(), np.zeros(3000)

    def update(indices, dt):
        age[indices] += dt * (1 + indices % 7)
        crowd.reschedule(indices, ticks=1 + (age[indices] * 100).astype(int) % 5)
        crowd.remove(indices[age[indices] > 2])

    crowd = Crowd(schedule, update, size=3000, ticks=3, executor=executor, chunk_size=200)
    for _ in range(25):
        schedule.tick()
    return age.tolist(), crowd.periods.tolist(), len(crowd)


def test_chunks_that_change_their_members_give_the_state_of_a_serial_run():
    with ThreadPoolExecutor(3) as pool:
        state = _flock(pool)
    assert state == _flock(None)
    assert 0 < state[2] < 3000


def test_who_runs_when_does_not_depend_on_how_a_ticks_removals_were_split():
    def play(split):
        world = World(400, 4)
        doomed = np.random.default_rng(1).permutation(300)[:150]
        for part in split(doomed):
            world.crowd.remove(part)
        world.run(12)
        return [list(call.items()) for call in world.calls.values()]

    whole = play(lambda doomed: [doomed])
    assert play(lambda doomed: np.array_split(doomed, 5)) == whole
    assert play(reversed) == whole


def test_chunks_run_side_by_side_and_all_end_before_the_first_error_is_raised():
    schedule, meeting, ran = Schedule(), threading.Barrier(3, timeout=30), []

    def update(indices, dt):
        meeting.wait()
        ran.extend(indices.tolist())
        if indices[0]:
            raise KeyError(indices[0])

    with ThreadPoolExecutor(2) as pool:
        Crowd(schedule, update, size=6, executor=pool, chunk_size=2)
        with pytest.raises(KeyError) as caught:
            schedule.tick()
        assert (sorted(ran), caught.value.args) == (list(range(6)), (2,))


def test_a_busy_or_closed_pool_costs_no_member_its_run():
    schedule, ran, release = Schedule(), [], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(release.wait, 30)
        Crowd(schedule, lambda i, dt: ran.extend(i.tolist()), size=4, executor=pool, chunk_size=1)
        schedule.tick()
        release.set()
    with pytest.raises(RuntimeError, match="shutdown"):
        schedule.tick()
    assert ran == [0, 1, 2, 3] * 2


@pytest.mark.parametrize("bad", NOT_COUNTS)
@pytest.mark.parametrize("name", ["size", "ticks", "chunk_size", "executor"])
def test_a_bad_argument_leaves_nothing_on_the_schedule(name, bad):
    schedule = Schedule()
    with pytest.raises((TypeError, ValueError), match=name):
        Crowd(schedule, print, **{"size": 2, name: bad})
    assert schedule.tasks() == []


@pytest.mark.parametrize("bad", [*NOT_COUNTS, 0, 4097, [1], [1, 0], [1.0, 2.0], [[1, 2]], None])
def test_bad_periods_change_nothing(bad):
    crowd = World(2, [3, 5]).crowd
    for change, indices in ((crowd.reschedule, [0, 1]), (crowd.add, [2, 3])):
        with pytest.raises((TypeError, ValueError), match="ticks"):
            change(indices, ticks=bad)
    assert crowd.periods.tolist() == [3, 5]


@pytest.mark.parametrize("bad", [*NOT_COUNTS, [0, -1], [0, 2**26], [0, [1]], range(10**12), None])
def test_bad_indices_change_nothing(bad):
    crowd = World(2, 3).crowd
    for change in (crowd.add, crowd.remove, lambda who: crowd.reschedule(who, ticks=1)):
        with pytest.raises((TypeError, ValueError), match="indices"):
            change(bad)
    assert crowd.periods.tolist() == [3, 3]


def test_mistakes_are_explained():
    crowd = World(3, 2).crowd
    crowd.remove(1)
    with pytest.raises(ValueError, match="vacancies"):
        crowd.add(2)
    with pytest.raises(ValueError, match="1, which is not a member"):
        crowd.reschedule([0, 1], ticks=4)
    with pytest.raises(ValueError, match="size is 3"):
        crowd.remove(7)
    with pytest.raises(ValueError, match="count"):
        crowd.vacancies(-1)
    with pytest.raises(TypeError, match=r"loop\.schedule"):
        Crowd(None, print)
    with ProcessPoolExecutor(1) as pool, pytest.raises(TypeError, match="threads"):
        Crowd(Schedule(), print, executor=pool)
