"""The shooter example's server and two bots, over an imitated link."""

import heapq
import random
import runpy
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

from evenframe import Loop
from evenframe.testing import FakeClock

SHOOTER = runpy.run_path(str(Path(__file__).parents[2] / "examples/servers/server_shooter.py"))


class Firefight:
    """Time is counted in real milliseconds. The clients' clocks are 1% fast and 1% slow."""

    def __init__(self, seed, *, trip=100, jitter=20, loss=0.05, drift=0.01, fps=(60, 60)):
        self.rng, self.link = random.Random(seed), (trip, jitter, loss)
        self.arena = SHOOTER["Arena"](Loop(clock=FakeClock()), clients=2)
        self.views = {n: SHOOTER["View"](Loop(clock=FakeClock())) for n in (1, 2)}
        self.fps = {0: 60, 1: fps[0], 2: fps[1]}
        self.lengths = {
            0: 1000 / 60,
            1: 1000 / fps[0] / (1 + drift),
            2: 1000 / fps[1] / (1 - drift),
        }
        self.frames = [(5.0 * n, n) for n in range(3)]
        self.flying = {n: [] for n in range(3)}
        self.frozen, self.now = set(), 0.0
        self.reversals = self.drawn = 0
        self.shown = {}

    def send(self, to, sender, datagram):
        trip, jitter, loss = self.link
        if self.rng.random() >= loss:  # the jitter is either way, on each leg
            due = self.now + trip / 2 + self.rng.uniform(-jitter, jitter)
            heapq.heappush(self.flying[to], (due, sender, datagram))

    def arrived(self, at):
        while self.flying[at] and self.flying[at][0][0] <= self.now:
            yield heapq.heappop(self.flying[at])[1:]

    def run(self, seconds):
        end = self.now + 1000 * seconds
        while self.now < end:
            self.now, who = self.frames[0]
            heapq.heapreplace(self.frames, (self.now + self.lengths[who], who))
            if who not in self.frozen:
                (self.client_frame if who else self.server_frame)(who)

    def server_frame(self, _):
        frame = self.arena.loop.advance(seconds=Fraction(1, 60))
        for client, datagram in self.arrived(0):
            self.arena.server.receive(client, datagram)
        for tick in frame.ticks():
            self.arena.update(tick)
        for client, datagram in self.arena.server.outgoing():
            self.send(client, 0, datagram)

    def client_frame(self, who):
        view = self.views[who]
        frame = view.loop.advance(seconds=Fraction(1, self.fps[who]))
        for _, datagram in self.arrived(who):
            view.client.receive(datagram)
        view.correct()
        for tick in frame.ticks():
            view.update(tick)
        for datagram in view.client.outgoing():
            self.send(0, who, datagram)
        SHOOTER["play_as_bot"](view, frame.number + 50 * who)
        view.loop.inputs.push("nothing")  # so that every tick has an input that can be late
        self.watch(who, view)

    def watch(self, who, view):
        """Count the frames in which a rival goes the other way than it walked all that while."""
        rival, time = view.rivals().get(3 - who), view.client.view_time
        before, self.shown[who] = self.shown.get(who), rival and (time, rival[0])
        if rival and before and self.arena.loop.time - time < 0.4:
            past = [self.arena.past.at(time + back / 60).get(3 - who) for back in range(-6, 7)]
            if all(past):
                steps = {(b[0] > a[0]) - (b[0] < a[0]) for a, b in pairwise(past)}
                if len(steps) == 1:
                    self.drawn += 1
                    self.reversals += time < before[0] or (rival[0] - before[1]) * steps.pop() < 0

    def figures(self):
        """The part of inputs that was on time, and of shots that hit, for the worse client."""
        stats = [self.arena.server.stats(n) for n in (1, 2)]
        on_time = min(1 - each.late_inputs / each.inputs for each in stats)
        return on_time, min(self.arena.hits[n] / self.arena.shots[n] for n in (1, 2))
