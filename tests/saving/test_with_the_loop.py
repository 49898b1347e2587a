"""What saving does to a loop, and together with each of its other parts."""

import copy
import heapq
import json
import os
import queue
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from evenframe import Budget, Loop, Schedule, replay, saving, script
from evenframe.motion import History, Smooth
from evenframe.net import Session
from evenframe.profiling import Profiler
from evenframe.saving import SaveError
from evenframe.saving._games import Capture, load_bytes, world_graph
from evenframe.saving.records import simulation
from evenframe.testing import FakeClock


def unpaced(**options):
    loop = Loop(tick_rate=10, mode="unpaced", **options)
    loop.jobs.steps_per_tick = 1
    return loop


@pytest.fixture(params=["load", "restore", "fork"])
def again(request, path):
    """Take a game, play on, and return a loop and a world that stand where it was taken."""

    def take(loop, world, **options):
        if request.param == "fork":
            return saving.fork(loop, world, **options)
        if request.param == "load":
            saving.save(loop, world, path, **options)
            return (new := unpaced()), saving.load(new, path, **options)
        snapshot = saving.snapshot(loop, world, **options)
        loop.run(ticks=2)
        snapshot.restore()
        return loop, world

    return take


def count(log, to):
    for number in range(to):
        log.append(number)
        yield
    return "counted"


@saving.resumable
def count_on(log, to):
    for number in range(to):
        log.append(number)
        yield
    return "counted"


@saving.resumable
async def tidy(log):
    try:
        await script.wait(ticks=5)
    finally:
        log.append("finally")


async def stubborn():
    await script.wait(ticks=5)


@pytest.mark.parametrize("job", [count, count_on])
def test_a_job_takes_each_step_once_whether_it_is_resumable_or_not(again, job):
    loop, log = unpaced(), []
    loop.jobs.spawn(job, log, 3, on_done=log.append)
    loop.run(ticks=1)
    loop, log = again(loop, log)
    loop.run(ticks=9)
    assert log == [0, 1, 2, "counted"]


def test_a_resumable_function_may_be_local_and_share_its_variables(again):
    loop, log = unpaced(), []

    @saving.resumable
    async def knock(times=2):
        left = times

        def answer(dt):
            nonlocal left
            left -= 1

        while left:
            loop.schedule.once(answer, ticks=2)
            await script.until(lambda was=left: left < was)
            log.append((loop.tick_count, left))

    loop.schedule.start(knock)
    loop.run(ticks=2)
    new_loop, new_log = again(loop, log)
    new_loop.run(ticks=9)
    assert new_log == [(3, 1), (5, 0)]


def square(number):
    return number * number


@pytest.mark.parametrize("how", ["executor", "preempt"])
@pytest.mark.slow
def test_a_job_on_a_thread_starts_again_and_is_delivered_on_its_tick(again, how):
    with ThreadPoolExecutor(1) as pool:
        loop, log = unpaced(), []
        options = {"executor": pool} if how == "executor" else {"preempt": True}
        loop.jobs.spawn(square, 7, deliver_in=4, on_done=log.append, **options)
        loop, log = again(loop, log, assets={"pool": pool})
        loop.run(ticks=3)
        assert log == []
        loop.run(ticks=1)
        assert log == [49]


def test_an_executor_has_to_be_an_asset(path):
    with ThreadPoolExecutor(1) as pool:
        loop = unpaced()
        loop.jobs.spawn(square, 7, executor=pool)
        with pytest.raises(SaveError, match=r"<executor of job square> is a .* name it in assets="):
            saving.save(loop, None, path)


def test_a_script_that_is_not_resumable_is_refused_with_its_path(again):
    loop = unpaced()
    world = {"guards": [loop.schedule.start(stubborn)]}
    loop.run(ticks=1)
    words = (
        r"^world\['guards'\]\[0\]\.<script stubborn> cannot be saved: .* Put @resumable above it"
    )
    with pytest.raises(SaveError, match=words):
        again(loop, world)


@saving.resumable
def search(goal):
    line, push = queue.PriorityQueue(), heapq.heappush
    line.put(goal)
    yield
    push(line.queue, 1)
    return line.get(), line.get()


def test_what_a_search_keeps_in_its_variables_is_saved(again):
    loop, log = unpaced(), []
    loop.jobs.spawn(search, 5, on_done=log.append)
    loop.run(ticks=1)
    loop, log = again(loop, log)
    loop.run(ticks=2)
    assert log == [(1, 5)]


def test_generators_and_iterators_in_the_world_go_on(again):
    log, items = [], [1, 2, 3]
    world = {"numbers": count_on(log, 3), "items": iter(items), "log": log, "list": items}
    next(world["numbers"]), next(world["items"])
    _, world = again(unpaced(), world)
    world["list"].append(4)
    assert (list(world["items"]), len(list(world["numbers"]))) == ([2, 3, 4], 2)
    assert world["log"] == [0, 1, 2]


def test_the_loop_and_its_parts_in_a_world_become_those_of_the_new_loop(again):
    def parts(loop):
        held = [loop, loop.schedule, loop.jobs, loop.inputs, loop.random, loop.frame_schedule]
        return [*held, loop.stop, loop.inputs.push, loop.random.random, loop.random.choice]

    loop = unpaced()
    loop, world = again(loop, parts(loop))
    assert world == parts(loop)


def test_waiting_inputs_the_rate_and_the_seed_come_back(again):
    loop, seen = unpaced(seed=7), []
    loop.run(ticks=1)
    loop.inputs.push("jump")
    loop.tick_rate = 4
    loop, _ = again(loop, None)
    loop.run(seen.append, ticks=1)
    assert (seen[0].number, seen[0].dt, seen[0].inputs, loop.seed) == (2, 0.25, ("jump",), 7)


def test_a_schedule_and_a_budget_that_work_alone_are_part_of_the_world(again):
    schedule, budget, log = Schedule(tick_rate=10), Budget(), []
    room = schedule.group("room")
    room.once(log.append, ticks=2)
    budget.group("g").spawn(count_on, log, 2, owner=room)
    schedule.tick(), budget.spend(steps=1)
    loop = unpaced()
    loop.schedule.every(lambda dt: (schedule.tick(), budget.spend(steps=1)))
    loop, log = again(loop, log)
    loop.run(ticks=3)
    assert log == [0, 0.2, 1]


@pytest.mark.slow
def test_large_and_parallel_groups_and_rebalanced_tasks_go_on_alike(again):
    def begun():
        loop, log = unpaced(), [[], []]
        large, side_by_side = loop.schedule.group("l"), loop.schedule.group("p", executor=pool)
        for number in range(300):
            large.every(lambda dt, n=number: log[0].append((n, dt)), seconds=0.2 + number % 3 / 8)
        side_by_side.every(log[1].append, ticks=3)
        loop.run(ticks=2)
        loop.schedule.rebalance()
        return loop, log

    with ThreadPoolExecutor(1) as pool:
        games = [begun(), again(*begun(), assets={"pool": pool})]
        for loop, _ in games:
            loop.run(ticks=6)
    assert games[0][1] == games[1][1]


class Walker(Smooth):
    def walk(self, dt):
        self.steps += 1
        self.move_to(self.current + 6)


def test_smooth_values_histories_and_controls_read_the_same(again):
    pygame = pytest.importorskip("pygame")
    from evenframe.hosts.pygame import Controls

    def read(walker, history, controls):
        return walker.at(0.5), walker.steps, history.at(0.5), controls.events

    loop, history = unpaced(), History()
    task = loop.schedule.every(lambda dt: walker.walk(dt), ticks=6)
    walker, controls = Walker(0.0, moved_by=task), Controls(loop)
    walker.steps = 0
    history.add(0, 0.0), history.add(1, 4.0)
    loop.run(ticks=16)
    loop.inputs.push(pygame.event.Event(pygame.KEYDOWN, key=5))
    loop.run(controls.read, ticks=1)
    expected = read(walker, history, controls)
    assert expected[:3] == (11.5, 2, 2.0)
    assert read(*again(loop, (walker, history, controls))[1]) == expected


@pytest.mark.parametrize("how", ["load", "restore"])
def test_what_the_loop_held_ends_and_none_of_its_clean_up_runs(path, how):
    loop, log = unpaced(), []
    saving.save(loop, None, path)
    snapshot = saving.snapshot(loop, None)
    room = loop.schedule.group("room")
    handles = [room.every(log.append), room.start(tidy, log), loop.jobs.spawn(count, log, 9)]
    loop.run(ticks=1)
    log.clear()
    snapshot.restore() if how == "restore" else saving.load(loop, path)
    loop.run(ticks=9)
    assert (log, [handle.done for handle in handles]) == ([], [True] * 3)
    for handle in (*handles, room):
        handle.cancel()  # which does no harm


def test_snapshots_may_be_restored_in_any_order():
    loop, log, snapshots = unpaced(), [], []
    handle = loop.schedule.start(tidy, log)
    for _ in range(8):
        snapshots.append(saving.snapshot(loop, log))
        loop.run(ticks=1)
    for tick in (3, 7, 0, 3, 2, 5):
        snapshots[tick].restore()
        assert (loop.tick_count, handle.done, log) == (tick, tick > 5, ["finally"] * (tick > 5))
        loop.run(ticks=tick % 2 * 9)
        assert log == ["finally"] * (tick > 5 or tick % 2)


def calls(loop, path):
    saving.save(loop, None, path)
    taking = [saving.save, saving.autosave]
    return {
        "take": [
            *(lambda call=call: call(loop, None, path) for call in taking),
            *(lambda call=call: call(loop, None) for call in (saving.snapshot, saving.fork)),
        ],
        "replace": [lambda: saving.load(loop, path), saving.snapshot(loop, None).restore],
    }


def assert_all_refused(some, words):
    for call in some:
        with pytest.raises(RuntimeError, match=words):
            call()


def test_every_call_is_refused_inside_a_tick_a_task_or_a_job(path):
    loop, tried = unpaced(), []
    every_call = [call for some in calls(loop, path).values() for call in some]

    def attempt(_=None):
        tried.append(assert_all_refused(every_call, "set a flag here"))

    def job():
        yield attempt()

    loop.schedule.once(attempt), loop.jobs.spawn(job)
    loop.run(attempt, ticks=1)
    assert len(tried) == 3


def test_drawing_and_tasks_on_frames_may_save_and_load_and_a_pause_stays(path):
    loop, ticks = Loop(clock=FakeClock()), []
    loop.frame_schedule.once(lambda dt: saving.save(loop, None, path), frames=4)
    for frame in loop:
        list(frame.ticks())
        ticks.append(loop.tick_count)
        if frame.number == 6:
            loop.paused = True
            saving.load(loop, path)
        if frame.number == 8:
            break
    assert (ticks, loop.paused) == ([0, 1, 2, 3, 4, 5, 2, 2], True)


class Slow:
    def __setstate__(self, state):
        state["clock"].advance(seconds=2)


def test_the_time_that_a_load_takes_is_not_owed(path):
    loop, slow, taken = Loop(clock=FakeClock()), Slow(), []
    slow.clock = loop.clock
    saving.save(loop, slow, path)
    for frame in loop:
        taken.append(len(list(frame.ticks())))
        if frame.number == 2:
            saving.load(loop, path)
        if frame.number == 4:
            break
    assert (taken, loop.dropped_ticks) == ([0, 1, 1, 1], 0)


def test_a_game_can_be_loaded_after_an_error_has_cut_a_tick_short(path):
    loop, log = unpaced(), []
    loop.schedule.every(log.append, stage="after")
    saving.save(loop, log, path)
    loop.schedule.once(lambda dt: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        loop.run()
    with pytest.raises(RuntimeError, match="an error has cut one short"):
        saving.save(loop, log, path)
    loaded = saving.load(loop, path)
    loop.run(ticks=2)
    assert (log, loaded, loop.tick_count) == ([], [0.1, 0.1], 2)


def test_a_tick_that_a_break_has_left_is_finished_before_it_is_saved(path):
    loop, log = unpaced(), []
    loop.schedule.every(log.append, stage="after")
    for frame in loop:
        for _ in frame.ticks():
            break
        saving.save(loop, log, path)
        break
    assert saving.load(loop, path) == [0.1]


def test_a_task_of_frames_is_refused_in_a_file_and_left_alone_in_memory(path):
    loop = unpaced()
    world = {"blink": loop.frame_schedule.every(lambda dt: None)}
    with pytest.raises(SaveError, match=r"world\['blink'\] is .* frame_schedule"):
        saving.save(loop, world, path)
    snapshot = saving.snapshot(loop, world)
    world["blink"].cancel()
    snapshot.restore()
    assert world["blink"].done


def test_in_memory_the_games_own_subclass_of_a_thread_is_refused_and_not_shared_in_silence():
    class Worker(threading.Thread):
        pass

    with pytest.raises(SaveError, match=r"world\[0\] is a Worker, a subclass of threading"):
        saving.snapshot(unpaced(), [Worker()])


def test_a_job_that_failed_in_a_library_keeps_the_words_of_its_error(path):
    def parse():
        yield json.loads("")

    loop = unpaced(on_error=lambda error: None)
    job = loop.jobs.spawn(parse)
    loop.run(ticks=2)
    saving.save(loop, job, path)
    with pytest.raises(RuntimeError, match="JSONDecodeError"):
        saving.load(loop, path).result()


def test_a_recorded_game_may_be_taken_and_not_replaced_and_still_plays(path, tmp_path):
    def play(door):
        loop, log = unpaced(seed=1), []
        some = calls(loop, path)
        with door(loop, tmp_path / "game.replay", state=lambda: log):
            loop.jobs.spawn(count_on, log, 5)
            loop.run(lambda tick: log.append(loop.random.random()), ticks=2)
            for call in some["take"] if door is replay.record else ():
                call()
            assert_all_refused(some["replace"], "cannot be part of a recording")
            loop.run(lambda tick: log.append(loop.random.random()), ticks=2)
        return log

    assert play(replay.record) == play(replay.play)


def test_a_networked_game_may_be_taken_and_not_replaced(path):
    loop = Loop(clock=FakeClock())
    some = calls(loop, path)
    world = [Session(loop, players=2, local=0, save=tuple, load=len)]
    saving.save(loop, world, path)
    assert saving.load(Loop(), path) == saving.fork(loop, world)[1] == [None]
    loop.inputs.push("sent")
    for call in some["take"]:
        call()
    assert_all_refused(some["replace"], "on this machine alone")
    with warnings.catch_warnings(action="error"):
        assert copy.deepcopy(loop) is loop


# For keyframes and sessions


def test_a_capture_names_the_jobs_that_would_start_again():
    loop = unpaced()
    loop.jobs.steps_per_tick = 9
    for job, options in [(count, {}), (count_on, {}), (count, {"deliver_in": 9})]:
        loop.jobs.spawn(job, [], 99, **options)
    assert Capture(loop, None, {}).restarted == []
    loop.run(ticks=2)
    [words] = Capture(loop, None, {}).restarted
    assert words.startswith("job 'count': ")


class World:
    pass


def test_a_given_world_is_refilled_or_else_left_as_it_was():
    loop, world = unpaced(), World()
    world.me, world.lock = world, os
    data = Capture(loop, world, {"os": os}).to_bytes()
    world.me, world.later = None, 1
    with pytest.raises(SaveError, match="its world is not a dict"):
        load_bytes(loop, data, {"os": os}, into={})
    with pytest.MonkeyPatch.context() as failing, pytest.raises(SaveError):
        failing.setattr(simulation, "put_state", None)
        load_bytes(loop, data, {"os": os}, into=world)
    assert vars(world) == {"me": None, "lock": os, "later": 1}
    assert load_bytes(loop, data, {"os": os}, into=world) is world
    assert vars(world) == {"me": world, "lock": os}


def test_a_snapshot_of_the_world_alone_reaches_through_the_loop_and_leaves_it():
    loop, by_timer, by_script, by_job = unpaced(), [], [], []
    timer = loop.schedule.once(by_timer.append, ticks=3)
    handles = [timer, loop.schedule.start(tidy, by_script)]
    handles.append(loop.jobs.spawn(count, [], 1, deliver_in=3, on_done=by_job.append))
    loop.run(ticks=1)
    restore = world_graph(loop, [timer], {}).refill
    loop.run(ticks=9)
    assert by_timer and by_script and by_job
    restore()
    assert by_timer == by_script == by_job == []
    assert ([handle.done for handle in handles], loop.tick_count) == ([True] * 3, 10)


@pytest.mark.slow
def test_the_profiler_names_the_cost_of_a_load(path):
    loop, slow = Loop(clock=FakeClock()), Slow()
    slow.clock = loop.clock
    saving.save(loop, slow, path)
    with Profiler(loop) as profiler:
        for frame in loop:
            list(frame.ticks())
            if frame.number == 2:
                saving.load(loop, path)
            if frame.number == 4:
                break
    assert "saving.load" in profiler.summary()


def for_ever():
    while True:
        yield


@pytest.mark.parametrize("how", ["load", "restore"])
def test_a_frame_job_ends_with_an_owner_that_a_load_has_ended(path, how):
    loop = unpaced()
    saving.save(loop, None, path)
    start = saving.snapshot(loop, None)
    job = loop.frame_jobs.spawn(for_ever, owner=loop.schedule.group("level"))
    start.restore() if how == "restore" else saving.load(loop, path)
    assert job.state == "cancelled"


def test_a_frame_job_follows_an_owner_that_a_snapshot_has_put_back():
    loop = unpaced()
    level = loop.schedule.group("level")
    start = saving.snapshot(loop, level)
    job = loop.frame_jobs.spawn(for_ever, owner=level)
    level.paused = True
    loop.run(ticks=1)
    assert job.why() == "paused with its owner"
    start.restore()
    assert job.why() != "paused with its owner"
    level.cancel()
    assert job.state == "cancelled"


@saving.resumable
def posts(log):
    try:
        yield from (1, 2, 3)
    finally:
        log.append("released")


@saving.resumable
async def visit_one(log):
    for _ in posts(log):
        await script.wait(ticks=3)
        break
    log.append("home")


def test_a_generator_that_a_script_leaves_is_closed_at_once(again):
    loop, log = unpaced(), []
    loop.schedule.start(visit_one, log)
    loop.run(ticks=2)
    loop, log = again(loop, log)
    loop.run(ticks=8)
    assert log == ["released", "home"]
