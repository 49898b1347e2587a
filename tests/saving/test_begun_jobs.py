"""A begun job that cannot be resumed never does its work twice."""

import pytest

from evenframe import Budget, Loop, replay, saving
from evenframe.testing import FakeClock


def pay_wages(world, workers=100):
    for _ in range(workers):
        world["gold"] -= 1
        yield
    return "paid"


def for_ever(world):
    while True:
        world["gold"] -= 1
        yield


def until_told(world):
    while world["gold"]:
        yield


def begun(job=pay_wages, **options):
    loop = Loop(mode="unpaced", clock=FakeClock())
    world = {"gold": 100, "log": []}
    loop.jobs.steps_per_tick = 10
    loop.jobs.spawn(job, world, on_done=world["log"].append, **options)
    loop.run(ticks=2)
    return loop, world


def to_the_end(loop, world):
    loop.run(ticks=30)
    return world["gold"], world["log"]


@pytest.mark.parametrize("way", ["save", "snapshot", "fork"])
def test_it_is_run_to_its_end_first_and_delivered_on_a_tick(path, way):
    loop, world = begun()
    taken = getattr(saving, way)(loop, world, *[path] * (way == "save"))
    assert (world["gold"], world["log"]) == (0, [])
    assert to_the_end(loop, world) == (0, ["paid"])
    if way == "save":
        world = saving.load(loop, path)
    elif way == "fork":
        loop, world = taken
    else:
        taken.restore()
    assert world["log"] == []
    assert to_the_end(loop, world) == (0, ["paid"])


def test_so_is_a_job_of_a_budget_in_the_world(path):
    world = {"gold": 100, "budget": Budget()}
    world["budget"].spawn(pay_wages, world)
    world["budget"].spend(steps=5)
    saving.save(Loop(), world, path)
    world = saving.load(Loop(), path)
    world["budget"].spend(steps=500)
    assert world["gold"] == 0


def test_one_that_cannot_end_is_refused_before_it_takes_a_step():
    loop, world = begun(for_ever)
    gold = world["gold"]
    with pytest.raises(saving.SaveError, match=r"'for_ever' has begun, and it never .*@resumable"):
        saving.snapshot(loop, world)
    assert world["gold"] == gold


@pytest.mark.slow
def test_one_that_takes_too_long_is_refused_by_name(path):
    with pytest.raises(saving.SaveError, match=r"'until_told' .* did not end within 1 s"):
        saving.save(*begun(until_told), path)
    assert not path.exists()


def test_autosave_waits_for_it(path):
    loop, world = begun()
    gold, job = world["gold"], saving.autosave(loop, world, path)
    loop.run(ticks=1)
    assert world["gold"] == gold - 10
    while not job.done:
        loop.run(ticks=1)
    assert saving.info(path).tick > 8
    assert to_the_end(loop, saving.load(loop, path)) == (0, ["paid"])


def test_autosave_does_not_wait_for_ever(path):
    loop, world = begun(for_ever)
    saving.autosave(loop, world, path)
    loop.clock.advance(seconds=5)
    with pytest.raises(saving.SaveError, match="for_ever"):
        loop.run(ticks=3)


def test_an_autosave_that_waits_holds_the_game_from_before_a_load(path, tmp_path):
    saving.save(Loop(), None, tmp_path / "other.save")
    loop, world = begun()
    saving.autosave(loop, world, path)
    saving.load(loop, tmp_path / "other.save")
    assert to_the_end(loop, saving.load(loop, path)) == (0, ["paid"])


def test_in_a_recording_save_is_refused_and_autosave_changes_nothing(path, tmp_path):
    def play(saves):
        loop, world = Loop(mode="unpaced", clock=FakeClock()), {"gold": 100}
        loop.jobs.steps_per_tick, seen = 10, []
        with replay.record(loop, tmp_path / f"{saves}.replay"):
            loop.jobs.spawn(pay_wages, world)
            loop.run(ticks=2)
            if saves:
                with pytest.raises(saving.SaveError, match="would change a recording"):
                    saving.save(loop, world, path)
                saving.autosave(loop, world, path)
            loop.run(lambda tick: seen.append(world["gold"]), ticks=15)
        return seen

    assert play(saves=True) == play(saves=False)
    assert saving.load(Loop(), path) == {"gold": 0}
