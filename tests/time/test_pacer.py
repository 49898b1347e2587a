import random
from fractions import Fraction
from itertools import pairwise
from types import SimpleNamespace

import pytest

from evenframe._time.pacer import Pacer
from evenframe.testing import FakeClock

MS = 1_000_000
AT_50 = Fraction(20 * MS)
AT_60 = Fraction(10**9, 60)


class PatchableFakeClock(FakeClock):
    """A subclass has no slots, so a test can replace its methods."""


def frame(pacer, clock, period, work=0.0, not_before=None):
    """Run one frame, and return what `begin` gave."""
    times = pacer.begin()
    clock.advance(seconds=work)
    pacer.now_ns()
    pacer.aim(period, not_before)
    for deadline in pacer.waits():
        clock.wait_until(deadline)
    pacer.flip()
    return times


def ends_ms(works, clock=None, present=None):
    clock = clock or PatchableFakeClock()
    pacer, ends = Pacer(clock, present), []
    for work in works:
        frame(pacer, clock, AT_50, work / 1000)
        ends.append(clock.now_ns() / MS)
    return ends


def test_deadlines_are_whole_periods_from_the_origin_rounded_up():
    clock = PatchableFakeClock()
    pacer = Pacer(clock, None)
    times = [frame(pacer, clock, AT_60, 0.002) for _ in range(4)]
    assert [start for start, _, _ in times] == [0, 16_666_667, 33_333_334, 50_000_000]
    assert times[0] == (0, 0, 0)
    assert times[3] == (50_000_000, 16_666_666, 16_666_666)


def test_small_lateness_is_made_up_and_large_lateness_is_written_off():
    assert ends_ms([1, 23, 1, 1]) == [20, 43, 60, 80]
    assert ends_ms([1, 33, 1, 1]) == [20, 53, 73, 93]


def test_a_stall_in_presenting_or_in_sleeping_rushes_no_frame():
    clock, costs = PatchableFakeClock(), iter([0, 0, 0.1, 0, 0])
    assert ends_ms([1] * 5, clock, lambda: clock.advance(seconds=next(costs)))[2:] == [
        160,
        180,
        200,
    ]
    assert ends_ms([1] * 3, FakeClock(oversleep=0.1)) == [120, 240, 360]


def test_lateness_is_how_far_past_the_deadline_a_frame_ended():
    clock = PatchableFakeClock()
    pacer = Pacer(clock, None)
    frame(pacer, clock, AT_50, 0.019)
    assert pacer.late_ns == 0
    frame(pacer, clock, AT_50, 0.027)
    assert (pacer.late_ns, pacer.deadline_ns, pacer.slack_ns()) == (7 * MS, 40 * MS, 0)


def test_slack_is_all_that_is_left_and_none_without_a_deadline():
    clock = PatchableFakeClock()
    pacer = Pacer(clock, None)
    pacer.begin()
    clock.advance(seconds=0.002)
    pacer.aim(AT_50)
    assert (pacer.slack_ns(), pacer.frame_period_ns) == (18 * MS, 20 * MS)
    pacer.aim(None)
    assert (pacer.slack_ns(), pacer.deadline_ns, list(pacer.waits())) == (None, None, [])


def test_jobs_that_tend_to_overrun_are_stopped_sooner():
    clock = PatchableFakeClock()
    pacer, late = Pacer(clock, None), []
    for _ in range(100):
        pacer.begin()
        pacer.aim(AT_50)
        clock.wait_until(clock.now_ns() + pacer.slack_ns() + 150_000)
        pacer.now_ns()
        for deadline in pacer.waits():
            clock.wait_until(deadline)
        pacer.flip()
        late.append(pacer.late_ns)
    assert late[0] == 150_000
    assert max(late[5:]) < 2000


def test_a_tick_that_is_not_yet_due_moves_the_deadline_only_later():
    clock = PatchableFakeClock()
    pacer = Pacer(clock, None)
    ends = []
    for period, not_before in [(AT_50, 5), (AT_50, 70), (AT_50, 0), (None, 95)]:
        frame(pacer, clock, period, not_before=not_before * MS)
        ends.append(clock.now_ns() // MS)
    assert ends == [20, 70, 90, 95]


def test_time_before_a_restart_does_not_count():
    clock = PatchableFakeClock()
    pacer = Pacer(clock, None)
    frame(pacer, clock, AT_50)
    pacer.restart()
    clock.advance(seconds=0.003)
    assert frame(pacer, clock, AT_50) == (23 * MS, 0, 0)
    assert clock.now_ns() == 43 * MS


def test_a_clock_that_stood_still_causes_no_long_wait_afterwards():
    clock = PatchableFakeClock()
    pacer, wait, clock.wait_until = Pacer(clock, None), clock.wait_until, lambda deadline: None
    for _ in range(100):
        frame(pacer, clock, AT_50)
    clock.wait_until = wait
    frame(pacer, clock, AT_50)
    assert clock.now_ns() == 20 * MS


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("period", [AT_60, None])
@pytest.mark.parametrize("seed", range(3))
def test_noisy_work_is_never_taken_for_a_display(period, seed):
    clock, rng = PatchableFakeClock(), random.Random(seed)
    cost = lambda: clock.advance(seconds=rng.choice([0.003, 0.006, rng.uniform(0.003, 0.004)]))  # noqa: E731
    for pacer in (Pacer(clock, cost), Pacer(clock, None)):
        for _ in range(500):
            frame(pacer, clock, period, rng.choice([0.005, 0.01]))
            assert pacer.refresh_rate is None


@pytest.mark.slow
def test_steady_time_has_no_jitter_and_does_not_drift():
    clock, rng = PatchableFakeClock(refresh_rate=59.94), random.Random(1)

    def present():
        clock.present()
        clock.advance(seconds=rng.randrange(400) / 1e6)

    pacer = Pacer(clock, present)
    _, real, steady = zip(*(frame(pacer, clock, AT_60, 0.002) for _ in range(3000)), strict=True)
    assert max(real[300:]) - min(real[300:]) > 700_000
    assert max(steady[300:]) - min(steady[300:]) < 25_000
    assert abs(sum(real) - sum(steady)) < 400_000


@pytest.mark.parametrize(("browser", "cap"), [(60, 60), (59.94, 60), (60, 30), (144, 60)])
def test_under_pygbag_frames_follow_the_animation_frames(monkeypatch, browser, cap):
    system = SimpleNamespace(platform="emscripten", modules=["pygbag"])
    monkeypatch.setattr("evenframe._time.clock.sys", system)
    clock = PatchableFakeClock(refresh_rate=browser)
    clock.advance(seconds=0.005)
    clock.wait_until = lambda deadline: clock.present()
    pacer = Pacer(clock, None)
    starts = [frame(pacer, clock, Fraction(10**9, cap), 0.002)[0] for _ in range(620)][19:]
    assert 600e9 / (starts[-1] - starts[0]) == pytest.approx(min(browser, cap), rel=0.001)
    if browser < 100:
        assert len({round((b - a) / MS) for a, b in pairwise(starts)}) == 1
        assert pacer.late_ns < MS / 10
