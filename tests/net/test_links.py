"""What goes to an address that has not answered, and how fast a large game is sent."""

import random
from collections import deque

import pytest

from evenframe import Loop
from evenframe.net import Client, Server, Session
from evenframe.testing import FakeClock


def frames(loop, end, count):
    sent = []
    for _ in range(count):
        list(loop.advance(seconds=1 / 60).ticks())
        sent += end.outgoing()
    return sent


@pytest.mark.parametrize("of", ["server", "session"])
def test_an_address_that_has_not_answered_gets_at_most_three_times_what_it_sent(of):
    """Address 1 is a true guest. Address 2 sends copies of all that the guest sends."""
    host_loop, guest_loop = Loop(clock=FakeClock()), Loop(clock=FakeClock())
    if of == "server":
        host, guest = Server(host_loop, clients=2), Client(guest_loop)
    else:
        world = {"map": random.Random(1).randbytes(30_000)}
        host = Session(host_loop, players=1, local=0, world=world, spectators=2, check_every=None)
        guest = Session(guest_loop, players=1, local=None, world={})
    came, went = 0, {1: 0, 2: 0}
    for _ in range(40):
        for sent in frames(guest_loop, guest, 1):
            datagram = sent if of == "server" else sent[1]
            host.receive(1, datagram), host.receive(2, datagram)
            came += len(datagram)
        if of == "server":
            host.send(1, bytes(2000)), host.send(2, bytes(2000))
        for to, datagram in frames(host_loop, host, 1):
            went[to] += len(datagram)
            if to == 1:
                guest.receive(datagram) if of == "server" else guest.receive(0, datagram)
        assert went[2] <= 3 * came
    assert went[1] > 30_000
    assert [to for to, _ in frames(host_loop, host, 20) if to == 2] == []


@pytest.mark.slow
@pytest.mark.parametrize(("bytes_a_second", "queue"), [(125_000, 65_536), (60_000, 8_000)])
def test_a_game_is_sent_as_fast_as_the_link_allows_and_the_players_keep_their_speed(
    bytes_a_second, queue
):
    terrain = random.Random(1).randbytes(3 * bytes_a_second)
    loops = [Loop(clock=FakeClock()) for _ in range(3)]
    worlds = [{"map": terrain}, {"map": terrain}, {}]
    sessions = [
        Session(loops[n], players=2, local=local, world=worlds[n], spectators=1, check_every=None)
        for n, local in enumerate((0, 1, None))
    ]
    queues, credit, offered = [deque(), deque(), deque()], [0, 0, 0], 0
    for _ in range(360):
        for me, waiting in enumerate(queues):
            for to, datagram in frames(loops[me], sessions[me], 1):
                offered += len(datagram)
                if sum(len(each) for _, each in waiting) < queue:
                    waiting.append((to, datagram))
            credit[me] = credit[me] + bytes_a_second / 60 if waiting else 0
            while waiting and credit[me] >= len(waiting[0][1]):
                to, datagram = waiting.popleft()
                credit[me] -= len(datagram)
                sessions[to].receive(me, datagram)
    assert worlds[2] == worlds[0]
    assert loops[1].tick_count > 345
    assert offered < 1.5 * len(terrain)
