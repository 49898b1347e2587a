import math
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from evenframe import Schedule
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.testing import check_determinism

SETTLING_TICKS = 6  # after which the governor judges a new level of pressure
LEVELS = [Level(ticks=1, below=10, sheds=False), Level(ticks=4, below=100), Level(ticks=16)]
CAPPED = [Level(ticks=1, below=10, cap=2), Level(ticks=4, below=100, cap=3), Level(ticks=16)]


class World:
    """Scores in an array, and the time that each entity has been given."""

    def __init__(self, scores, levels=LEVELS, schedule=None, **options):
        self.schedule = schedule or Schedule(tick_rate=10)
        self.scores = np.array(scores, float)
        self.given = np.zeros(len(scores))
        self.scored = []
        self.detail = self.build(levels, options)

    def score(self, who):
        self.scored.extend(np.atleast_1d(who).tolist())
        return self.result(who)

    def result(self, who):
        return self.scores[who]

    def press(self, level):
        self.schedule._hooks.pressure = level  # only a loop's governor does this, under overload

    def update(self, who, dt):
        self.given[who] += dt

    def run(self, ticks):
        for _ in range(ticks):
            self.schedule.tick()
        return self.periods()


class CrowdWorld(World):
    def build(self, levels, options):
        self.crowd = Crowd(self.schedule, self.update, size=len(self.scores), ticks=2)
        return Detail(self.crowd, self.score, levels, **options)

    def periods(self):
        return self.crowd.periods.tolist()

    def who(self, index):
        return index

    def join(self, index):
        self.crowd.add(index)

    def leave(self, index):
        self.crowd.remove(index)


class TaskWorld(World):
    def build(self, levels, options):
        self.detail = Detail(self.schedule, self.score, levels, **options)
        self.tasks = {}
        for index in range(len(self.scores)):
            self.join(index)
        return self.detail

    def periods(self):
        return [0 if task.done else task.period for task in self.tasks.values()]

    def who(self, index):
        return self.tasks[index]

    def join(self, index):
        self.tasks[index] = self.schedule.every(lambda dt: self.update(index, dt), ticks=2)
        self.detail.add(self.tasks[index], index)

    def leave(self, index):
        self.tasks[index].cancel()


@pytest.fixture(params=[CrowdWorld, TaskWorld])
def make(request):
    return request.param


def test_scores_choose_periods(make):
    world = make([-5, 9.99, 10, 99, 100, math.inf])
    assert world.detail.level_of(world.who(0)) == -1
    assert world.run(15) == [1, 1, 4, 4, 16, 16]
    assert world.detail.counts == [2, 2, 2]
    assert world.detail.level_of([world.who(5), world.who(2)]).tolist() == [2, 1]


def test_everyone_is_scored_once_a_sweep_and_as_many_on_each_tick(make):
    world = make(range(30), ticks=10)
    for tick in range(1, 21):
        world.run(1)
        assert len(world.scored) == 3 * tick
    assert world.scored == list(range(30)) * 2


def test_a_newcomer_is_scored_by_the_end_of_the_next_sweep(make):
    world = make([500] * 6, ticks=5)
    world.scores, world.given = np.append(world.scores, 50), np.zeros(7)
    world.run(1)
    world.join(6)
    assert (world.run(8)[6], world.run(1)[6]) == (2, 4)


def test_a_task_that_has_ended_is_no_error_before_or_after_it_is_forgotten():
    world = TaskWorld([5, 50, 500])
    detail, tasks = world.detail, list(world.tasks.values())
    detail.rescore()
    tasks[0].cancel()
    assert detail.level_of(tasks).tolist() == [0, 1, 2]
    detail.rescore()
    detail.exempt(tasks[:2])
    assert (detail.level_of(tasks).tolist(), detail.level_of(tasks[0])) == ([-1, 0, 2], -1)
    detail.remove(tasks[:2])
    assert detail.counts == [0, 0, 1]


def test_a_period_given_as_a_small_numpy_integer_does_not_wrap_round_when_shed(make):
    world = make([0], [Level(ticks=np.uint8(100))])
    world.press(2)
    assert world.run(1) == [400]


def test_a_score_function_without_a_parameter_is_refused_at_once():
    with pytest.raises(TypeError, match="lambda subject"):
        Detail(Schedule(), lambda: 0, LEVELS)
    with pytest.raises(TypeError, match="lambda indices"):
        Detail(Crowd(Schedule(), print), lambda: 0, LEVELS)


def test_a_score_that_wavers_at_a_border_changes_nothing(make):
    world, periods = make([0], ticks=1), []
    for score in (10.5, 9.9, 10.5, 9.9, 10.9, 11, 10.1, 9.9, 105):
        world.scores[0] = score
        periods += world.run(1)
    assert periods == [4, 1, 1, 1, 1, 4, 4, 1, 4]


def test_under_a_cap_the_lowest_scores_win_and_the_rest_move_down(make):
    world = make([9, 8, 7, 6, 5, 4, 3, 500], CAPPED, hysteresis=0)
    for _ in range(15):
        periods = world.run(1)
        assert periods.count(1) <= 2
        assert periods.count(4) <= 3
    assert periods == [16, 16, 4, 4, 4, 1, 1, 16]


def test_a_place_under_a_cap_is_kept_until_a_rival_is_clearly_better(make):
    world = make([6, 5, 5], CAPPED, ticks=1)
    assert world.run(1) == [4, 1, 1]
    world.scores[0] = 4.7
    assert world.run(3) == [4, 1, 1]
    world.scores[0] = 4.5
    assert world.run(1) == [1, 1, 4]


def test_equal_scores_do_not_swap_places(make):
    world = make([50, 0, 0], CAPPED, ticks=1)
    world.run(1)
    world.scores[0] = 0
    assert world.run(3) == [4, 1, 1]


def test_one_that_leaves_frees_its_place_and_hands_nothing_on(make):
    world = make([1, 2, 3, 500], CAPPED)
    world.detail.exempt(world.who(3))
    world.run(15)
    world.leave(0)
    world.leave(3)
    assert world.run(30) == [0, 1, 1, 0]
    world.join(3)
    assert world.run(30) == [0, 1, 1, 16]
    assert world.detail.counts == [2, 0, 1]


def test_pressure_doubles_periods_in_time_for_the_governor_and_then_lets_go(make):
    world = make([1, 50, 500, 500] * 5, ticks=60)
    for index in range(3, 20, 4):
        world.detail.exempt(world.who(index))
    world.detail.rescore()
    for pressure, periods in ((1, [1, 8, 32, 1]), (4, [1, 64, 256, 1]), (0, [1, 4, 16, 1])):
        world.press(pressure)
        assert world.run(SETTLING_TICKS - 1) == periods * 5
    world.scores[:] = 0
    world.detail.rescore()
    world.run(1)
    assert world.given == pytest.approx([world.schedule.time] * 20, abs=1e-12)


def test_the_exempt_are_outside_caps_and_pressure_until_released(make):
    world = make([500, 1, 2], CAPPED, ticks=1)
    world.detail.exempt(world.who(0))
    world.press(1)
    assert world.run(5) == [1, 2, 2]
    assert 0 not in world.scored
    world.detail.exempt(world.who(0), False)
    assert world.run(1) == [32, 2, 2]


def test_shedding_stops_at_the_longest_period(make):
    world = make([0], [Level(ticks=3000)])
    world.press(4)
    assert world.run(1) == [4096]


def test_a_task_says_when_it_was_shed():
    world = TaskWorld([1, 50, 50])
    world.press(1)
    world.run(15)
    assert ["shed" in task.why() for task in world.tasks.values()] == [False, True, True]
    world.detail.remove(world.tasks[1])
    assert (world.periods(), "shed" in world.tasks[1].why()) == ([1, 4, 8], False)
    world.press(0)
    world.run(5)
    assert "shed" not in world.tasks[2].why()


def test_cancelling_ends_scoring_and_shedding(make):
    world = make([1, 50])
    world.press(2)
    assert world.run(15) == [1, 16]
    world.detail.cancel()
    world.detail.cancel()
    world.scores[:] = 500
    assert world.run(20) == [1, 4]
    with pytest.raises(RuntimeError, match="cancelled"):
        world.detail.rescore()


def test_a_crowd_has_one_detail_at_a_time_which_ends_with_it():
    world = CrowdWorld([1, 50])
    with pytest.raises(ValueError, match="already"):
        Detail(world.crowd, world.score, LEVELS)
    world.detail.cancel()
    Detail(world.crowd, world.score, CAPPED)
    world.crowd.cancel()
    world.run(1)
    assert world.schedule.tasks() == []


def test_a_nan_score_is_named_and_holds_nobody_else_up(make):
    world = make([1, math.nan, 500], ticks=1)
    with pytest.raises(ValueError, match=r"(member 1|task .*) is NaN"):
        world.run(1)
    assert world.periods() == [1, 2, 16]


@pytest.mark.parametrize("result", [None, "3", [1, 2, 3], np.zeros((2, 2))])
def test_a_score_that_is_no_number_is_refused(make, result):
    world = make([1, 2])
    world.result = lambda who: result
    with pytest.raises(TypeError, match="score"):
        world.detail.rescore()


def test_a_score_function_may_not_change_the_simulation(make):
    world = make([1, 2])
    world.result = lambda who: world.leave(0)
    with pytest.raises(RuntimeError, match="only read"):
        world.detail.rescore()


@pytest.mark.parametrize("broken", [lambda: 1 / 0, lambda: None])
def test_a_score_that_fails_holds_no_other_task_up(broken):
    world = TaskWorld([1, 50, 500], ticks=1)
    world.result = lambda who: broken() if who == 1 else world.scores[who]
    with pytest.raises((ZeroDivisionError, TypeError)):
        world.run(1)
    assert world.periods() == [1, 2, 16]


class Meddler:
    def __init__(self, make, seed, loop):
        self.seed, self.world = seed, make([0] * 12, CAPPED, loop.schedule, ticks=4)

    def update(self, tick):
        world, rng = self.world, random.Random(f"{self.seed} {tick.inputs} {tick.number}")
        assert world.detail.counts[1] <= 3
        world.scores[:] = [rng.choice([5, 50, 200]) * rng.random() for _ in range(12)]
        world.press(rng.random() < 0.1)
        index = rng.randrange(12)
        if not world.periods()[index]:
            world.join(index)
        elif rng.random() < 0.5:
            world.leave(index)
        else:
            world.detail.exempt(world.who(index), rng.random() < 0.3)

    def state(self):
        world = self.world
        return {"periods": world.periods(), "counts": world.detail.counts, "given": world.given}

    def save(self):
        return self.world.given.copy(), dict(getattr(self.world, "tasks", {}))

    def load(self, saved):
        self.world.given, self.world.tasks = saved


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_random_histories_keep_the_caps_and_roll_back_without_a_trace(make, seed):
    pytest.importorskip("msgspec")
    inputs = {tick: ["true"] for tick in range(1, 61)}  # which a guess lacks
    only = {"frame_rates": (), "processes": 0, "saves": False}
    game = partial(Meddler, make, seed)
    runs = check_determinism(game, ticks=60, inputs=inputs, tick_rate=10, rollback=5, **only)
    assert "under rollback of 5 ticks" in runs


@pytest.mark.parametrize("bad", [math.nan, math.inf, True, "2"])
def test_bad_numbers_are_refused(bad):
    for name in ("ticks", "below", "cap"):
        with pytest.raises((TypeError, ValueError), match=name):
            Level(**{"ticks": 1, name: bad})
    schedule = Schedule()
    for name in ("hysteresis", "ticks"):
        for value in (bad, -1):
            with pytest.raises((TypeError, ValueError), match=name):
                Detail(schedule, abs, LEVELS, **{name: value})
    assert schedule.tasks() == []


@pytest.mark.parametrize("options", [{"ticks": 0}, {"cap": 0}, {"cap": -1}, {"sheds": "no"}])
def test_a_senseless_level_is_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Level(**{"ticks": 1} | options)


@pytest.mark.parametrize(
    "levels",
    [
        [],
        [1, 4],
        LEVELS[:2],
        [LEVELS[1], LEVELS[0], LEVELS[2]],
        [Level(ticks=1), Level(ticks=2)],
        [Level(ticks=8, below=1), Level(ticks=2)],
    ],
)
def test_levels_that_do_not_fit_together_are_refused(levels):
    with pytest.raises((TypeError, ValueError), match="levels"):
        Detail(Schedule(), abs, levels)


def test_only_a_live_periodic_task_of_the_same_schedule_is_added_once():
    world = TaskWorld([1, 2])
    ended = world.schedule.every(print)
    ended.cancel()
    for task in (print, world.schedule.once(print), Schedule().every(print), world.tasks[0], ended):
        with pytest.raises((TypeError, ValueError), match="task"):
            world.detail.add(task)
    with pytest.raises(TypeError, match=r"crowd\.add"):
        CrowdWorld([1]).detail.add(ended)


@pytest.mark.parametrize("let_go", ["remove", "cancel", "cancel its group"])
def test_a_task_is_in_one_detail_at_a_time(let_go):
    schedule = Schedule()
    task, group = schedule.every(abs), schedule.group("g")
    near, far = Detail(group, lambda task: 5, LEVELS), Detail(schedule, lambda task: 500, LEVELS)
    near.add(task)
    with pytest.raises(ValueError, match="is in another Detail"):
        far.add(task)
    {"remove": lambda: near.remove(task), "cancel": near.cancel}.get(let_go, group.cancel)()
    far.add(task)
    far.rescore()
    assert task.period == 16


def test_a_detail_is_refused_on_a_parallel_group_and_works_for_its_tasks():
    schedule = Schedule()
    with ThreadPoolExecutor(1) as executor:
        inner = schedule.group("g", executor=executor).group("inner")
        for target in (inner, Crowd(inner, max)):
            with pytest.raises(ValueError, match="group 'g', whose tasks run side by side"):
                Detail(target, abs, LEVELS)
        task = inner.every(abs)
        Detail(schedule, lambda task: 50, LEVELS).add(task)
        schedule.tick()
    assert task.period == 4


def test_no_part_of_a_schedule_takes_an_attribute_that_it_would_ignore():
    async def idle():
        pass

    schedule = Schedule()
    for thing in (
        schedule, schedule.group("g"), schedule.every(abs), schedule.once(abs),
        schedule.repeat(abs, ticks=1), schedule.start(idle), Crowd(schedule, max), LEVELS[0],
        Detail(schedule, abs, LEVELS),
    ):  # fmt: skip
        with pytest.raises(AttributeError):
            thing.hysteresis = 2
