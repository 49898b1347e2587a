import pytest

from evenframe import Loop, SystemClock
from evenframe._tools.run import slowing
from evenframe.testing import FakeClock


@pytest.fixture
def machine(monkeypatch):
    """A fake clock on which only `work()` uses the processor."""

    class Machine:
        clock, worked_ns = FakeClock(), 0

        def work(self, ms):
            self.worked_ns += ms * 10**6
            self.clock.advance(seconds=ms / 1000)

    def spin(length_ns):
        machine.clock.wait_until(machine.clock.now_ns() + length_ns)

    machine = Machine()
    monkeypatch.setattr(slowing, "_work_ns", lambda: machine.worked_ns)
    monkeypatch.setattr(slowing, "_spin", spin)
    monkeypatch.setattr(SystemClock, "now_ns", staticmethod(machine.clock.now_ns))
    monkeypatch.setattr(SystemClock, "wait_until", lambda _, ns: machine.clock.wait_until(ns))
    return machine


def test_work_takes_four_times_as_long_and_waiting_does_not(machine):
    brake = slowing.Brake(4)
    brake.rested()
    machine.work(3)
    machine.clock.advance(seconds=0.010)
    brake.resting(for_player=False)
    assert machine.clock.now_ns() == 22_000_000


def test_a_slowed_loop_keeps_its_game_speed_with_fewer_frames(machine):
    slowing.Brake(4)
    loop = Loop()
    lengths = []
    for frame in loop:
        list(frame.ticks())
        machine.work(10)
        lengths.append(frame.dt)
        if frame.number == 26:
            break
    assert (set(lengths[1:]), loop.tick_count) == ({0.04}, 60)


def test_the_spin_that_ends_a_wait_is_no_work(machine, monkeypatch):
    def spin_until(clock, deadline_ns):
        while clock.now_ns() < deadline_ns:
            machine.work(1)

    monkeypatch.setattr(SystemClock, "wait_until", spin_until)
    slowing.Brake(4).rested()
    machine.work(1)
    SystemClock().wait_until(10_000_000)
    assert SystemClock().now_ns() == 10_000_000
