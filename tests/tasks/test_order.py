"""The order of a tick's tasks, and what an exception does to it."""

import random

import pytest

from evenframe import Schedule


class Log(list):
    def __call__(self, name):
        return lambda dt: self.append(name)

    def after(self, schedule, ticks=1):
        for _ in range(ticks):
            self.clear()
            schedule.tick()
        return " ".join(self)


def test_order_is_stage_then_priority_then_period_then_timers_then_joining():
    schedule, log = Schedule(), Log()
    schedule.every(log("late"), stage="after", priority=9)
    schedule.once(log("timer"), ticks=2)
    schedule.every(log("slow"), ticks=2, phase=0)
    schedule.every(log("first"))
    schedule.group("g").every(log("second"))
    schedule.every(log("third"))
    schedule.once(log("urgent"), ticks=2, priority=1)
    assert log.after(schedule, 2) == "urgent first second third slow timer late"


def test_a_dependent_runs_as_soon_as_its_prerequisites_have():
    schedule, log = Schedule(), Log()
    schedule.every(log("other"))
    schedule.every(log("camera"), priority=9, after="player")
    player = schedule.every(log("player"), priority=1, name="player")
    assert log.after(schedule) == "player camera other"
    player.cancel()
    assert log.after(schedule) == "camera other"


def test_a_cycle_is_refused_with_its_path_and_changes_nothing():
    schedule, log = Schedule(), Log()
    schedule.every(log("a"), name="a", after="c")
    b = schedule.every(log("b"), name="b", after="a")
    with pytest.raises(ValueError, match="'c' after 'b' after 'a' after 'c'"):
        schedule.every(log("c"), name="c", after=b)
    with pytest.raises(ValueError, match="'d' after 'd'"):
        schedule.every(log("d"), name="d", after="d")
    assert log.after(schedule) == "a b"


@pytest.mark.slow
def test_a_chain_of_a_thousand_dependents_runs_in_order():
    schedule, log = Schedule(), Log()
    for index in reversed(range(1000)):
        schedule.every(log(str(index)), name=str(index), after=str(index - 1), priority=-index)
    assert log.after(schedule).split() == [str(index) for index in range(1000)]


def test_impossible_dependencies_are_refused():
    schedule = Schedule()
    late = schedule.every(print, stage="after")
    schedule.every(print, after="later")
    with pytest.raises(ValueError, match="same stage"):
        schedule.every(print, after=late)
    with pytest.raises(ValueError, match="same stage"):
        schedule.every(print, stage="after", name="later")
    with pytest.raises(ValueError, match="another schedule"):
        Schedule().every(print, after=late)
    with pytest.raises(TypeError, match="after must be tasks or their names"):
        schedule.every(print, after=print)


def test_a_dependent_keeps_sharing_ticks_with_its_prerequisite():
    schedule = Schedule()
    aim = schedule.every(print, ticks=12, after="look")
    for _ in range(5):
        schedule.every(print, ticks=6)
    look = schedule.every(print, ticks=6, name="look", phase=5)
    shoot = schedule.every(print, ticks=12, after=aim)
    assert aim.phase % 6 == 5
    assert shoot.phase == aim.phase
    look.reschedule(ticks=4)
    assert aim.phase % 4 == look.phase == 1
    assert shoot.phase == aim.phase


def test_a_task_that_another_cancels_in_the_same_tick_does_not_run():
    schedule, log = Schedule(), Log()
    schedule.every(lambda dt: [task.cancel() for task in victims])
    victims = [schedule.every(log("periodic")), schedule.once(log("timer"))]
    schedule.every(log("bystander"))
    assert log.after(schedule) == "bystander"


def test_a_task_added_in_a_tick_first_runs_in_the_next():
    schedule, log = Schedule(), Log()
    schedule.every(log("old"), stage="after")
    schedule.once(lambda dt: schedule.every(log("new"), stage="after"))
    assert [log.after(schedule), log.after(schedule)] == ["old", "old new"]


def test_equal_tasks_keep_their_order_while_others_come_and_go():
    schedule, log, others = Schedule(), Log(), []
    for name in "abcdef":
        others += [schedule.every(lambda dt: None) for _ in range(9)]
        schedule.every(log(name))
    for index in range(54):
        others[index * 7 % 54].cancel()
        others.append(schedule.every(lambda dt: None, priority=index % 3 - 1))
        assert log.after(schedule) == "a b c d e f"


@pytest.mark.parametrize("measuring", [False, True])
def test_an_error_names_task_and_tick_and_no_task_is_skipped_or_repeated(measuring):
    schedule, log = Schedule(), Log()
    schedule.measuring = measuring

    def b(dt):
        log.append("B")
        if schedule.tick_count == 3:
            raise KeyError("lost")

    for fn in (log("A"), b, log("C")):
        schedule.every(fn)
    schedule.once(lambda dt: 1 / 0, ticks=3, stage="after", name="divide")
    log.after(schedule, 2)
    with pytest.raises(KeyError) as caught:
        log.after(schedule)
    assert caught.value.__notes__ == [
        "raised by task 'b' on tick 3",
        "task 'divide' on tick 3 also raised ZeroDivisionError('division by zero')",
    ]
    assert log == ["A", "B", "C"]
    assert log.after(schedule) == "A B C"


def test_a_handler_takes_each_error():
    errors = []
    schedule = Schedule(on_error=errors.append)
    schedule.every(lambda dt: 1 / 0)
    schedule.every(lambda dt: [][0])
    schedule.tick()
    assert [type(error) for error in errors] == [ZeroDivisionError, IndexError]


def test_ctrl_c_is_never_held_back_and_loses_no_run():
    schedule, log = Schedule(on_error=print), Log()

    def interrupt(dt):
        raise KeyboardInterrupt

    schedule.once(interrupt, priority=1)
    schedule.every(log("task"))
    with pytest.raises(KeyboardInterrupt):
        schedule.tick()
    assert log == []
    assert (log.after(schedule), schedule.tick_count) == ("task task", 2)


def test_ticking_from_inside_a_task_is_refused():
    schedule = Schedule()
    schedule.once(lambda dt: schedule.tick())
    with pytest.raises(RuntimeError, match="one of its own tasks"):
        schedule.tick()
    assert schedule.tick_count == 1


def test_an_urgent_task_that_joins_many_others_still_runs_first():
    schedule, log = Schedule(), Log()
    schedule.every(log("often"))
    for _ in range(20):
        schedule.every(lambda dt: None, ticks=2, phase=0)
    log.after(schedule, 2)
    schedule.every(log("urgent"), ticks=2, phase=0, priority=1)
    assert log.after(schedule, 2) == "urgent often"


@pytest.mark.parametrize("seed", range(10))
def test_with_shared_names_the_most_urgent_task_whose_prerequisites_ran_is_next(seed):
    dice, schedule, log, live = random.Random(seed), Schedule(), [], {}
    for serial in range(60):
        name, priority = dice.randrange(8), dice.randrange(3)
        after = {str(other) for other in dice.sample(range(name), min(name, dice.randrange(3)))}
        key = (-priority, serial)
        task = schedule.every(
            lambda dt, key=key: log.append(key), name=str(name), after=after, priority=priority
        )
        live[key] = (task, after)
        if dice.random() < 0.4:
            live.pop(dice.choice(list(live)))[0].cancel()
        if dice.random() < 0.5:
            left, wanted = dict(live), []
            while left:
                names = {task.name for task, _ in left.values()}
                wanted.append(min(key for key in left if names.isdisjoint(left[key][1])))
                del left[wanted[-1]]
            log.clear()
            schedule.tick()
            assert log == wanted
