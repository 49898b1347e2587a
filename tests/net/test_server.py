import contextlib
import random
import runpy
from itertools import groupby
from pathlib import Path

import pytest

from evenframe import Loop, replay, saving
from evenframe.net import Client, Server, SessionError
from evenframe.testing import FakeClock

Firefight = runpy.run_path(str(Path(__file__).with_name("arena.py")))["Firefight"]
WIRE = runpy.run_path(str(Path(__file__).with_name("datagrams.py")))


class Pair:
    """A server and one client, with `delay` frames on each way."""

    def __init__(self, delay=3, **options):
        self.host, self.guest = Loop(clock=FakeClock()), Loop(clock=FakeClock())
        self.server, self.client = Server(self.host, clients=2), Client(self.guest, **options)
        self.up, self.down = ([[] for _ in range(delay)] for _ in range(2))
        self.ticks, self.number = [], 1

    def run(self, frames, *, cut=False):
        for _ in range(frames):
            frame = self.host.advance(seconds=1 / 60)
            for datagram in self.up.pop(0):
                self.server.receive(self.number, datagram)
            self.ticks += frame.ticks()
            self.down.append([data for to, data in self.server.outgoing() if to == self.number])
            frame = self.guest.advance(seconds=1 / 60)
            for datagram in self.down.pop(0):
                self.client.receive(datagram)
            list(frame.ticks())
            self.up.append([] if cut else self.client.outgoing())

    def received(self):
        return [(tick.number, value) for tick in self.ticks for value in tick.player_inputs[1]]


def test_an_input_reaches_the_tick_that_it_was_meant_for():
    pair = Pair()
    pair.run(200)
    pair.guest.inputs.push("jump")
    pair.run(1)
    (meant,) = (n for n in range(220) if pair.client.inputs_after((n - 1) / 60) == [("jump",)])
    pair.run(20)
    assert pair.received() == [(meant, "jump")]
    assert meant - 201 == 5  # three on the way, and two to spare
    assert (pair.server.stats(1).late_inputs, pair.client.ping) == (0, pytest.approx(0.1))


def test_inputs_are_not_held_up_after_the_server_has_gone_back_to_a_save():
    pair = Pair()
    start = saving.snapshot(pair.host, {})
    pair.run(300)
    for value in range(40):
        pair.guest.inputs.push(value)
        pair.run(1)
        if value == 10:
            start.restore()
    pair.run(10)
    assert [value for _, value in pair.received()] == list(range(40))


def test_a_client_of_another_wire_version_gets_an_answer():
    pair = Pair()
    pair.server.receive(1, WIRE["sealed"](b"", version=9))
    assert [(client, data[:4]) for client, data in pair.server.outgoing()] == [(1, b"EVF\x03")]


def test_late_inputs_are_counted_and_none_is_lost_doubled_or_out_of_order():
    pair = Pair()
    pair.run(100)
    for value in range(30):
        pair.guest.inputs.push((value, "x" * 200))
        pair.run(1, cut=True)
    pair.run(100)
    assert [value[0] for _, value in pair.received()] == list(range(30))
    assert (pair.server.stats(1).inputs, pair.server.stats(1).late_inputs) == (30, 30)


def test_a_client_takes_no_tick_before_the_answer_and_owes_none_after_it():
    pair = Pair()
    pair.run(60, cut=True)
    assert (pair.guest.tick_count, pair.client.connected, pair.client.ping) == (0, False, None)
    pair.run(16)  # two round trips
    assert (pair.guest.tick_count, pair.guest.dropped_ticks, pair.client.connected) == (4, 0, True)


def test_a_client_that_crashes_and_is_back_within_the_timeout_is_seen_to_leave_and_come():
    pair = Pair()
    pair.guest.inputs.push("key down")
    pair.run(60)
    pair.run(120, cut=True)
    pair.guest = Loop(clock=FakeClock())
    pair.client = Client(pair.guest)
    pair.guest.inputs.push("hello")
    pair.run(40)
    seen = [tick.player_inputs[1] or 1 in tick.departed for tick in pair.ticks[15:]]
    assert [event for event, _ in groupby(seen) if event] == [("key down",), True, ("hello",)]


def test_a_client_learns_that_its_server_has_restarted():
    pair = Pair()
    pair.run(300)
    pair.server.send(1, "old match")
    pair.run(5)
    assert pair.client.restarts == 0
    pair.host, pair.ticks = Loop(clock=FakeClock()), []
    pair.server = Server(pair.host, clients=2)
    pair.run(30)
    pair.guest.inputs.push("new match")
    pair.run(15)
    assert (pair.client.restarts, pair.client.snapshots()) == (1, [])
    assert [value for _, value in pair.received()] == ["new match"]
    assert 0.5 < pair.client.view_time < pair.host.time


def test_a_client_whose_address_gets_another_number_connects_again():
    pair = Pair()
    pair.run(60)
    pair.number = 2
    pair.run(30)
    pair.guest.inputs.push("moved")
    pair.run(15)
    assert [value for tick in pair.ticks for value in tick.player_inputs[2]] == ["moved"]


def test_a_stray_datagram_of_another_version_is_counted_and_many_are_an_error():
    pair, other, foreign = Pair(), Pair(), WIRE["sealed"](b"", version=9)
    pair.client.receive(foreign)
    pair.run(30)
    assert (pair.client.connected, pair.client.stats().bad_datagrams) == (True, 1)
    for _ in range(8):
        other.client.receive(foreign)
    with pytest.raises(SessionError, match="version 9 of the wire format"):
        other.run(1)


@pytest.mark.parametrize("loss", [0, 0.1])
def test_snapshots_of_64_kib_arrive_whole_and_the_newest_always_does(loss):
    pair, rng, sent = Pair(), random.Random(1), {}
    pair.run(30)
    for frame in range(200):
        if frame < 60:
            sent[pair.host.time] = rng.randbytes(65_533)
            pair.server.send(1, sent[pair.host.time])
        pair.run(1)
        assert max(map(len, pair.down[-1])) <= 1200
        pair.down[-1] = [datagram for datagram in pair.down[-1] if rng.random() >= loss]
    arrived = pair.client.snapshots()
    assert all(sent[time] == snapshot for time, snapshot in arrived)
    assert (len(arrived) > 1, arrived[-1][0]) == (True, max(sent))


def test_a_silent_client_has_departed_until_it_speaks_or_starts_again():
    pair = Pair()
    pair.run(30)
    assert pair.ticks[-1].departed == (2,)
    pair.run(400, cut=True)
    assert (pair.ticks[-1].departed, pair.client.connected) == ((1, 2), False)
    pair.guest = Loop(clock=FakeClock())
    pair.client = Client(pair.guest)
    pair.guest.inputs.push("back")
    pair.run(40)
    assert (pair.ticks[-1].departed, pair.received()[-1][1]) == ((2,), "back")


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("who", ["host", "guest"])
def test_after_a_long_pause_on_either_side_inputs_are_on_time_again(who):
    pair = Pair()
    pair.run(60)
    getattr(pair, who).paused = True
    pair.run(600)
    getattr(pair, who).paused = False
    pair.run(500)
    pair.guest.inputs.push("jump")
    pair.run(9)
    assert (len(pair.received()), pair.server.stats(1).late_inputs) == (1, 0)


def test_another_version_or_tick_rate_is_an_error_on_the_client():
    with pytest.raises(SessionError, match=r"version=''.*version='2'"):
        Pair(version="2").run(20)
    pair = Pair()
    pair.guest.tick_rate = 30
    with pytest.raises(SessionError, match=r"tick_rate=60.*tick_rate=30"):
        pair.run(20)


def test_what_cannot_be_sent_is_refused_where_it_is_given():
    pair = Pair()
    with pytest.raises(ValueError, match="an input takes 2003 bytes"):
        pair.guest.inputs.push("x" * 2000)
    with pytest.raises(ValueError, match=r"65,?536"):
        pair.server.send(1, "x" * 2**16)
    with pytest.raises(ValueError, match="clients count from 1"):
        pair.server.send(0, None)
    with pytest.raises(RuntimeError, match="close that one first"):
        Client(pair.host)


def test_a_servers_recording_plays_on_a_plain_loop_and_a_clients_is_refused(tmp_path):
    pair, again, played = Pair(), Loop(mode="unpaced"), []
    with replay.record(pair.host, tmp_path / "match"):
        for value in range(40):
            pair.guest.inputs.push(value)
            pair.host.inputs.push(-value)
            pair.run(1)
    with replay.play(again, tmp_path / "match"):
        again.run(played.append)
    assert played == pair.ticks
    assert len(pair.received()) == 34
    with pytest.raises(RuntimeError, match="record the server's loop"):
        replay.record(pair.guest, tmp_path / "client")


def test_datagrams_that_are_changed_and_sealed_again_break_neither_side():
    rng, pair, damaged = random.Random(1), Pair(), 0
    for round_ in range(400):
        pair.guest.inputs.push(("walk", round_))
        pair.server.send(1, {"at": round_, "map": "x" * rng.choice([1, 2000])})
        pair.run(1)
        for way in (pair.up[-1], pair.down[-1]):
            for datagram in way[:1] if 20 < round_ < 395 else ():
                way += WIRE["forged"](rng, datagram), rng.randbytes(30), datagram[:-1]
                damaged += 2
    assert pair.server.stats(1).bad_datagrams + pair.client.stats().bad_datagrams > damaged > 500
    assert pair.host.tick_count == 400


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "fps"), [(1, (60, 60)), (2, (30, 144))])
def test_on_a_bad_link_inputs_are_on_time_rivals_never_reverse_and_shots_hit(seed, fps):
    fight = Firefight(seed, fps=fps)
    fight.run(60)
    on_time, hit = fight.figures()
    assert on_time >= 0.99
    assert hit >= 0.95
    assert fight.reversals == 0 < fight.drawn


def test_a_shooter_cannot_claim_a_past_beyond_the_bound():
    fight = Firefight(0, loss=0)
    fight.run(1.5)
    arena, when, (x, y, *_) = fight.arena, fight.arena.loop.time, fight.arena.walkers[2]
    outcomes = []
    for seconds in (0.3, 0.7):
        fight.run(seconds)
        hits, arena.loaded_on[1] = arena.hits[1], 0
        arena.shoot(1, (x, y), when)
        outcomes.append(arena.hits[1] - hits)
    assert outcomes == [1, 0]


def test_a_client_of_another_version_never_enters_the_game():
    pair = Pair(version="2")
    for _ in range(40):
        with contextlib.suppress(SessionError):
            pair.run(1)
        pair.up += [pair.client.outgoing()] * (3 - len(pair.up))
    with pytest.raises(SessionError, match="version='2'"):
        pair.run(1)
    assert {tick.departed for tick in pair.ticks} == {(1, 2)}
