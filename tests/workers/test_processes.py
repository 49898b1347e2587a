"""Jobs in real processes."""

import os
import subprocess
import sys
import textwrap
import time

import pytest

from evenframe import Budget, Loop, Schedule, saving
from evenframe.crowd import Crowd
from evenframe.workers import Processes

pytest.importorskip("loky")
pytestmark = pytest.mark.slow


def finish(budget, *jobs):
    end = time.monotonic() + 60
    while not all(job.done for job in jobs):
        assert time.monotonic() < end
        budget.spend(steps=1)
        time.sleep(0.002)


def wait_for(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def script(tmp_path, code, *words):
    (tmp_path / "game.py").write_text(textwrap.dedent(code))
    command = [sys.executable, "game.py", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=tmp_path, text=True, **pipes)


def test_a_shared_object_is_sent_once_and_comes_back_as_itself():
    def visit(notes, nested):  # local, so that it travels as code
        yield
        notes.append(os.getpid())
        return len(notes), nested["map"] is notes, notes

    notes, budget = [], Budget()
    with Processes(1, shared=[notes]) as pool:
        jobs = [budget.spawn(visit, notes, {"map": notes}, executor=pool) for _ in range(3)]
        finish(budget, *jobs)
    assert [job.result()[:2] for job in jobs] == [(1, True), (2, True), (3, True)]
    assert jobs[0].result()[2] is notes == []


def test_a_worker_that_is_killed_in_a_job_fails_that_job_and_no_other(tmp_path):
    def work(name):
        (tmp_path / f"{name}.part").write_text(str(os.getpid()))
        (tmp_path / f"{name}.part").rename(tmp_path / name)
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return name

    errors = []
    budget = Budget(on_error=errors.append)
    with Processes(2) as pool:
        jobs = [budget.spawn(work, name, executor=pool) for name in "abc"]
        budget.spend(steps=1)
        wait_for(lambda: (tmp_path / "a").exists() and (tmp_path / "b").exists())
        os.kill(int((tmp_path / "a").read_text()), 9)
        finish(budget, jobs[0])
        (tmp_path / "go").touch()
        finish(budget, *jobs)
    assert [job.result() for job in jobs[1:]] == ["b", "c"]
    assert [str(error) for error in errors] == [
        "the job's worker has died: it crashed, or was killed"
    ]


def test_a_script_needs_no_guard_and_gets_its_own_classes_back(tmp_path):
    game = script(
        tmp_path,
        """
        from evenframe import Loop, workers
        MAP, speed = list(range(9)), 1
        class Lost(Exception): pass
        class Route:
            def speed(self): return speed
        class Odd(Exception):
            def __init__(self, a, b): super().__init__(a)
        def find(how):
            if how: raise Lost("no way") if how == 1 else Odd(1, 2)
            return Route(), MAP
        print("once")
        pool, errors = workers.Processes(1, shared=[MAP]), []
        loop = Loop(mode="unpaced", on_error=errors.append)
        jobs = [loop.jobs.spawn(find, how, executor=pool, deliver_in=1) for how in range(3)]
        loop.run(ticks=2)
        route, same = jobs[0].result()
        speed = 2
        print(type(route) is Route, route.speed(), same is MAP, type(errors[0]) is Lost)
        print("in find" in errors[0].__notes__[0], repr(errors[1])[:20])
        """,
    )
    printed, complaints = game.communicate(timeout=60)
    assert printed == "once\nTrue 2 True True\nTrue RuntimeError('Odd(1)\n", complaints


@pytest.mark.parametrize("how", ["killed", "ends", "leaves the block"])
def test_workers_end_with_the_game_even_in_an_endless_job(tmp_path, how):
    game = script(
        tmp_path,
        """
        import os, sys, time
        from evenframe.workers import Processes
        def endless():
            open("begun", "w").close()
            while True: pass
        pool = Processes(1)
        future = pool.submit(endless)
        while not os.path.exists("begun") or sys.argv[1] == "killed": time.sleep(0.01)
        if sys.argv[1] != "ends":
            with pool: pass
            print(future.exception())
        """,
        how,
    )
    wait_for((tmp_path / "begun").exists)
    if how == "killed":
        game.kill()
    printed, complaints = game.communicate(timeout=60)  # a worker would keep the pipes open
    if how != "killed":
        assert (game.returncode, complaints) == (0, "")
        assert ("shut down" in printed) == (how != "ends")


def test_a_save_with_a_pending_job_loads_and_the_job_starts_again(tmp_path):
    heights, world, loop = [3, 9, 4], [], Loop(mode="unpaced")
    with Processes(1, shared=[heights]) as pool:
        assets = {"pool": pool, "map": heights, "max": max}
        loop.jobs.spawn(max, heights, executor=pool, deliver_in=5, on_done=world.append)
        loop.run(ticks=1)
        saving.save(loop, world, tmp_path / "save", assets=assets)
    with Processes(1, shared=[heights]) as pool:
        loop = Loop(mode="unpaced")
        world = saving.load(loop, tmp_path / "save", assets=assets | {"pool": pool})
        loop.run(ticks=5)
    assert world == [9]


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [({"count": 0}, ValueError, "count must be"), ({"shared": {1: 2}}, TypeError, r"shared=\[")],
)
def test_a_bad_argument_is_refused(options, error, words):
    with pytest.raises(error, match=words):
        Processes(**options)


def test_tasks_and_crowds_refuse_it_since_they_change_the_world_in_place():
    with Processes(1) as pool:
        with pytest.raises(TypeError, match="pool of threads"):
            Schedule().group("guards", executor=pool)
        with pytest.raises(TypeError, match="pool of threads"):
            Crowd(Schedule(), print, size=1, executor=pool)
