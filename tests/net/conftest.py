"""A small game, played by several peers over an imitated link."""

import copy
import random
from collections import defaultdict
from fractions import Fraction

import pytest

from evenframe import Loop
from evenframe.testing import FakeClock

pytest.importorskip("msgspec")
from evenframe.net import Session


class Peer:
    """Its state depends on every input, their order and `loop.random`."""

    def __init__(self, index, players, loop_options, options):
        self.index = index
        self.loop = Loop(**{"clock": FakeClock(), **loop_options})
        self.world = {"mix": 0, "dice": 0, "items": []}
        options = {"players": players, "local": index, **options}
        self.session = Session(self.loop, **{"save": self.save, "load": self.load, **options})
        self.seconds = Fraction(1, 60)
        self.running = True
        self.on_tick = None
        self.history = {}  # each tick's latest run
        self.runs = []

    def save(self):
        return copy.deepcopy(self.world)

    def load(self, saved):
        self.world.update(saved)

    def update(self, tick):
        for player, values in enumerate(tick.player_inputs):
            for value in values:
                salt = value if isinstance(value, int) else 1
                self.world["mix"] = (self.world["mix"] * 31 + salt * 8 + player) % 1_000_003
                self.world["dice"] = self.loop.random.randrange(1000)
        if self.on_tick is not None:
            self.on_tick(self, tick)
        if self.history is not None:
            self.runs.append((tick.number, tick.resimulating))
            self.history[tick.number] = (tick.player_inputs, self.save(), self.session.departed)

    def frame(self):
        for tick in self.loop.advance(seconds=self.seconds).ticks():
            self.update(tick)

    def received(self, player):
        """All the values of one player, over the confirmed ticks."""
        final = (run for tick, run in self.history.items() if tick <= self.session.confirmed_tick)
        return [value for run in final for value in run[0][player]]


class Match:
    """`each` gives single peers other options, and `loops` other arguments for their `Loop`."""

    def __init__(self, players=2, *, delay=(1, 1), loss=0, doubles=0, each=(), loops=(), **options):
        self.peers = [
            Peer(n, players, dict(loops).get(n, {}), {**options, **dict(each).get(n, {})})
            for n in range(players)
        ]
        self.delay, self.loss, self.doubles = delay, loss, doubles
        self.blocked = set()  # (sender, receiver)
        self.random = random.Random(5)
        self.frames = self.longest = self.sent = 0
        self.in_flight = defaultdict(list)
        self.errors = None  # a dict, to gather them and not raise

    def __getitem__(self, index):
        return self.peers[index]

    def run(self, frames, busy=0):
        """In each frame, a peer pushes the frame's number with a chance of `busy`."""
        pushed = [[] for _ in self.peers]
        for _ in range(frames):
            self.frames += 1
            arriving = self.in_flight.pop(self.frames, [])
            self.random.shuffle(arriving)
            for sender, receiver, datagram in arriving:
                self.peers[receiver].session.receive(sender, datagram)
            for peer in self.peers:
                if peer.running:
                    if self.random.random() < busy:
                        peer.loop.inputs.push(self.frames)
                        pushed[peer.index].append(self.frames)
                    self._frame(peer)
        return pushed

    def _frame(self, peer):
        try:
            peer.frame()
        except Exception as error:
            if self.errors is None:
                raise
            self.errors[peer.index], peer.running = error, False
            return
        for receiver, datagram in peer.session.outgoing():
            self.longest, self.sent = max(self.longest, len(datagram)), self.sent + 1
            if (peer.index, receiver) in self.blocked or receiver >= len(self.peers):
                continue
            for _ in range(1 + (self.random.random() < self.doubles)):
                if self.random.random() >= self.loss:
                    when = self.frames + self.random.randint(*self.delay)
                    self.in_flight[when].append((peer.index, receiver, datagram))
        peer.running = not peer.loop.stopped

    def until_errors(self, frames=120):
        self.errors = {}
        self.run(frames)
        return self.errors

    def agreed(self, *indices):
        """Assert that peers agree on every tick that all have confirmed, and return how many."""
        peers = [self.peers[index] for index in indices] or self.peers
        through = min(peer.session.confirmed_tick for peer in peers)
        for tick in range(1, through + 1):
            assert all(peer.history[tick] == peers[0].history[tick] for peer in peers), tick
        return through


@pytest.fixture
def match():
    return Match


@pytest.fixture
def bad_link():
    return {"delay": (1, 6), "loss": 0.1, "doubles": 0.05}
