"""Changes at awkward moments: in a pass, between its slices, and across a rollback."""

import asyncio

import pytest

from evenframe import Budget, Loop, Needs
from evenframe.testing import FakeClock


def forever(log, name=None):
    while True:
        log.append(name)
        yield


@pytest.mark.parametrize(("outer", "inner", "passes"), [(2, 2, 30), (4, 2, 15), (2, 6, 10)])
@pytest.mark.parametrize("phase", [None, 0, 1])
def test_a_periodic_group_inside_another_is_not_shut_out_by_its_phase(outer, inner, passes, phase):
    budget, steps = Budget(), []
    group = budget.group("faction", ticks=outer).group("scout", ticks=inner, phase=phase)
    group.spawn(forever, steps)
    for _ in range(12):
        budget.spend(steps=2)
    steps.clear()
    for _ in range(60):
        budget.spend(steps=2)
    assert len(steps) == 2 * passes


def test_raising_a_weight_acts_at_once_even_on_work_that_ran_at_a_tiny_one():
    budget, log = Budget(), []
    idler = budget.spawn(forever, log, "idler", weight=0.01)
    budget.spawn(forever, log, "other")
    while "idler" not in log:
        budget.spend(steps=640)  # in turns of 20 steps
    idler.weight = 1
    log.clear()
    for _ in range(200):
        budget.spend(steps=1)
    assert 80 <= log.count("idler") <= 105  # half, give or take a time slice or two


def test_lowering_a_weight_and_raising_it_again_earns_nothing():
    budget, log = Budget(), []
    jobs = [budget.spawn(forever, log, name) for name in "ab"]
    for _ in range(100):
        budget.spend(steps=1)
        jobs[0].weight = 0.001
        jobs[0].weight = 1
    assert log.count("a") == 50


def test_a_tiny_weight_reads_back_as_one_that_can_be_set():
    job = Budget().spawn(forever, [], weight=1e-8)
    assert job.weight == pytest.approx(1e-8, rel=0.1)


def test_the_outermost_budget_has_no_weight_to_set():
    with pytest.raises(RuntimeError, match=r"group\(weight=\)"):
        Budget().weight = 2


def test_a_job_whose_forerunner_cancels_the_group_is_cancelled_too():
    budget, log = Budget(), []
    group = budget.group("unit")

    def last_order():
        try:
            yield
        finally:
            group.cancel()

    group.spawn(last_order, key="order")
    budget.spend(steps=1)
    job = group.spawn(forever, log, key="order")
    budget.spend(steps=5)
    assert (job.state, budget.pending, log) == ("cancelled", 0, [])


def test_the_finally_of_a_deliver_in_job_cannot_change_the_simulation():
    errors = []
    budget = Budget(on_error=errors.append)

    def search():
        try:
            yield
        finally:  # reached only on a machine that had time to start the job
            budget.spawn(forever, [])

    job = budget.spawn(search, deliver_in=5)
    budget.spend(steps=1)
    job.cancel()
    budget.spend(steps=0)
    assert budget.pending == 0
    assert "deliver_in" in str(errors[0])


@pytest.mark.parametrize("change", ["cancel", "reweigh"])
def test_another_task_may_change_anything_between_the_slices_of_a_pass(change):
    clock, log = FakeClock(), []
    loop = Loop(clock=clock)

    def work(name, needs=None):
        while True:
            clock.advance(seconds=0.0005)
            log.append(name)
            yield needs

    group = loop.jobs.group("doomed")
    claims = [group.share(lambda grant: clock.advance(seconds=0.001)) for _ in range(3)]
    claims += [group.spawn(work, "doomed", Needs(seconds=ms / 1000)) for ms in (0, 15, 500)]
    loop.jobs.spawn(work, "other")

    async def meddle():
        while "doomed" not in log:
            await asyncio.sleep(0)
        assert loop.stats().frames <= 1
        for claim in (group, *claims):
            claim.weight = 1e-6
        if change == "cancel":
            group.cancel()
        log.clear()

    async def main():
        meddler = asyncio.create_task(meddle())
        async for frame in loop:
            if any(tick.number == 5 for tick in frame.ticks()):
                loop.stop()
        await meddler

    asyncio.run(main())
    assert set(log) == {"other"}
    assert loop.jobs.pending == (1 if change == "cancel" else 4)


def test_a_pause_ends_the_pass_within_a_millisecond():
    clock, log = FakeClock(), []
    loop = Loop(clock=clock)

    def work():
        loop.paused = True
        for _ in forever(log):
            clock.advance(seconds=0.0001)
            yield

    loop.jobs.spawn(work)
    loop.advance(seconds=0).finish(seconds=0.015)
    assert len(log) == 10
