"""Jobs in a network game, whose wrong guesses are undone."""

from dataclasses import dataclass

import numpy as np
import pytest

pytest.importorskip("msgspec")

from evenframe import Loop, net, replay, saving
from evenframe.testing import FakeClock

LATE = 6  # frames that a datagram takes


def play(loop, update, *, key_on=(), ticks=30, look=lambda: None):
    """Run a game whose other player presses a key on some ticks. The news of each comes late.

    Only the loop is rolled back, so a test's own lists show every run of a tick. `look` is called
    just after each rollback.
    """
    other, wire = Loop(clock=FakeClock(), seed=1), []
    sessions = [
        net.Session(
            one, players=2, local=local, save=int, load=load, input_delay=0, check_every=None
        )
        for local, (one, load) in enumerate([(loop, lambda _: look()), (other, id)])
    ]
    updates = [update, lambda tick: tick.number + 1 in key_on and other.inputs.push("key")]
    with sessions[0], sessions[1]:
        for frame in range(500):
            for at, sender, to, data in wire:
                if at == frame:
                    sessions[to].receive(sender, data)
            for local, one in enumerate((loop, other)):
                current = one.advance(seconds=1 / 60)
                for tick in current.ticks():
                    updates[local](tick)
                current.finish(seconds=0.001)
                wire += [(frame + LATE, local, *sent) for sent in sessions[local].outgoing()]
            if loop.tick_count >= ticks:
                return
    pytest.fail("the game stood still")


@pytest.fixture
def loop():
    return Loop(clock=FakeClock(), seed=1)


@saving.resumable
def add_up(to):
    total = 0
    for number in range(to):
        total += number
        yield
    return total


def test_a_rollback_brings_back_delivered_and_cancelled_jobs_and_ends_guessed_ones(loop):
    log, jobs, states, group = [], [], [], loop.jobs.group("g")
    note = lambda total: log.append((loop.tick_count, total))  # noqa: E731
    jobs.append(loop.jobs.spawn(add_up, 3, deliver_in=11, on_done=note))
    jobs.append(group.spawn(add_up, 4, deliver_in=20, on_done=note))

    def update(tick):
        if tick.number == 10 and not tick.inputs:
            group.cancel()
            jobs.append(loop.jobs.spawn(add_up, 5, deliver_in=2, on_done=note))

    play(loop, update, key_on=[10], look=lambda: states.append([job.state for job in jobs]))
    assert states == [["waiting", "waiting", "cancelled"]]
    assert log == [(11, 3), (12, 10), (11, 3), (20, 6)]


def test_a_rollback_restores_weights_limits_and_the_oldest_job(loop):
    group, seen = loop.jobs.group("faction", ticks=4, phase=0), []
    jobs = [group.spawn(add_up, 9, deliver_in=1000) for _ in range(2)]

    def update(tick):
        if tick.number == 10 and not tick.inputs:
            group.weight, group.max_jobs = 2, 5
            jobs[0].cancel()
            group.cancel()
        if tick.number == 25:
            jobs.append(group.spawn(add_up, 9, deliver_in=1000))
            seen.append(jobs[-1].why())

    play(loop, update, key_on=[10])
    assert (group.weight, group.max_jobs, loop.jobs.oldest) == (1, 1_000_000, jobs[0])
    assert seen == ["its group 'faction' is not due until tick 28"]


def test_jobs_of_one_tick_are_delivered_in_the_order_of_spawning_after_a_rollback(loop):
    log = []
    jobs = [loop.jobs.spawn(add_up, to, deliver_in=20, on_done=log.append) for to in (2, 3, 4)]
    play(loop, lambda tick: tick.number == 10 and (tick.inputs or jobs[0].cancel()), key_on=[10])
    assert log == [1, 3, 6]


@pytest.mark.parametrize("guess", ["pause", "cancel"])
def test_what_became_of_a_jobs_owner_rolls_back(loop, guess):
    unit, log = loop.schedule.group("unit"), []
    note = lambda total: log.append((loop.tick_count, total))  # noqa: E731
    loop.jobs.spawn(add_up, 10, deliver_in=20, owner=unit, on_done=note)

    def update(tick):
        if tick.number == 10 and not tick.inputs:
            unit.cancel() if guess == "cancel" else setattr(unit, "paused", True)

    play(loop, update, key_on=[10])
    assert log == [(20, 45)]


def test_a_keyframe_between_a_rollback_and_a_second_delivery_has_the_result(loop, tmp_path):
    results, path = [], tmp_path / "match"
    with replay.record(loop, path, world=results, keyframe_every=11):
        loop.jobs.spawn(add_up, 10, deliver_in=12, on_done=results.append)
        play(loop, id, key_on=[10], look=results.clear)
    again, results = Loop(clock=FakeClock()), []
    with replay.play(again, path, world=results, check=False) as playback:
        playback.seek(14)
        again.run(lambda tick: tick.number == 14 and again.stop())
    assert results == [45]


@dataclass
class Route:
    cells: list


@pytest.mark.parametrize(
    ("make", "use", "computed"),
    [
        (lambda: [1, 2], len, 1),
        (lambda: [1, 2], list.pop, 1),
        (lambda: {"path": [[1], 2]}, lambda found: found["path"][0].pop(), 1),
        (lambda: np.ones(3), lambda found: found.fill(0), 1),
        (lambda: [Route([1])], list.pop, 1),
        (lambda: Route([1]), repr, 1),
        (lambda: Route([1]), lambda found: found.cells.pop(), 3),
    ],
)
def test_a_rollback_delivers_the_result_as_it_was_without_computing_it_again(
    loop, make, use, computed
):
    runs, seen = [], []

    def search():
        yield
        runs.append(1)
        return make()

    loop.jobs.spawn(search, deliver_in=13, on_done=lambda it: (seen.append(repr(it)), use(it)))
    play(loop, id, key_on=[10, 12])
    assert (len(runs), seen) == (computed, [repr(make())] * 3)


def test_a_kept_result_refers_to_the_games_own_objects_and_not_to_copies(loop):
    door, unit, seen = Route([]), Route([]), []

    def search(unit):
        yield
        return [unit, door]

    def arrive(found):
        seen.extend([id(found.pop()), id(found.pop())])
        unit.cells.append(1)

    loop.jobs.spawn(search, unit, deliver_in=13, on_done=arrive)
    play(loop, id, key_on=[10, 12])
    assert seen == [id(door), id(unit)] * 3


def test_work_that_cannot_roll_back_is_refused(loop):
    with net.Session(loop, players=2, local=0, save=int, load=id):
        for refused in (lambda: loop.jobs.spawn(add_up, 1), lambda: loop.jobs.share(print)):
            with pytest.raises(RuntimeError, match="this machine's speed"):
                refused()
        with pytest.raises(TypeError, match="used up its list_iterator: pass a list"):
            loop.jobs.spawn(lambda cells: (yield from cells), iter([1]), deliver_in=2)
