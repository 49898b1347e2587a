"""A game of ordinary objects with timers and scripts, whose machines come and go."""

import random
from collections import defaultdict
from fractions import Fraction

from evenframe import Loop, saving, script
from evenframe.net import Session
from evenframe.testing import FakeClock


class Gun:
    def __init__(self):
        self.loaded, self.shots = True, 0

    def reload(self, dt):
        self.loaded = True


class Game:
    """The first to shoot `goal` times wins."""

    def __init__(self, loop, players, goal):
        self.loop, self.goal, self.session = loop, goal, None
        self.guns = [Gun() for _ in range(players)]
        self.mix, self.wind, self.winner, self.ballast = 0, 0, None, b""
        loop.schedule.start(self.weather)

    @saving.resumable
    async def weather(self):
        while True:
            await script.wait(ticks=7 + self.mix % 5)
            self.wind = self.loop.random.randrange(100)

    def update(self, tick):
        self.mix = (self.mix * 7 + sum(tick.departed) + len(tick.departed) + self.wind) % 1_000_003
        for player, values in enumerate(tick.player_inputs):
            gun = self.guns[player]
            for value in values:
                self.mix += value * (player + 1)
                if gun.loaded:
                    gun.loaded, gun.shots = False, gun.shots + 1
                    self.loop.schedule.once(gun.reload, ticks=9)
            if self.wins(gun) and self.winner is None:
                self.winner = player
                if self.session is not None:
                    self.session.end()

    def wins(self, gun):
        return gun.shots >= self.goal

    def state(self):
        return {"mix": self.mix, "guns": [vars(gun) for gun in self.guns], "winner": self.winner}


class Machine:
    def __init__(self, players, local, goal, loop=None, rate=60, **options):
        self.loop = loop or Loop(clock=FakeClock(), tick_rate=rate)
        self.game = Game(self.loop, players, goal)
        options = {"world": self.game, "spectators": 2 * (local is not None), **options}
        self.game.session = self.session = Session(
            self.loop, players=players, local=local, **options
        )
        self.running, self.fps, self.owed = True, rate, 0

    def outcome(self):
        return self.session.state, self.loop.tick_count, self.game.state()


class Party:
    """Machines by number: the players, then spectators. Each direction has a delay of its own."""

    def __init__(
        self, players=3, *, seed=0, loss=0.1, goal=10**9, busy=0.2, most_delay=6, **options
    ):
        self.players, self.goal, self.options = players, goal, options
        self.rng, self.loss, self.busy = random.Random(seed), loss, busy
        self.delays = defaultdict(lambda: self.rng.randint(1, most_delay))
        self.machines, self.flying = {}, defaultdict(list)
        self.frames, self.bytes_sent = 0, defaultdict(int)
        for number in range(players):
            self.start(number)

    def __getitem__(self, number):
        return self.machines[number]

    def start(self, number, **options):
        local = number if number < self.players else None
        options = {**self.options, **options}
        self.machines[number] = Machine(self.players, local, self.goal, **options)
        return self.machines[number]

    def hear(self, number):
        for frame in [frame for frame, to in self.flying if to == number and frame <= self.frames]:
            for sender, datagram in self.flying.pop((frame, number)):
                self[number].session.receive(sender, datagram)
        if self.rng.random() < self.busy:
            self[number].loop.inputs.push(self.frames)

    def speak(self, number):
        for to, datagram in self[number].session.outgoing():
            assert len(datagram) <= 1200
            self.bytes_sent[number] += len(datagram)
            if to in self.machines and self[to].running and self.rng.random() >= self.loss:
                delay = self.delays[number, to] + self.rng.randint(0, 1)
                self.flying[self.frames + delay, to].append((number, datagram))

    def run(self, frames):
        for _ in range(frames):
            self.frames += 1
            for number, machine in self.machines.items():
                machine.owed += machine.running * Fraction(
                    machine.fps, self.options.get("rate", 60)
                )
                while machine.running and machine.owed >= 1:
                    machine.owed -= 1
                    self.hear(number)
                    for tick in machine.loop.advance(seconds=Fraction(1, machine.fps)).ticks():
                        machine.game.update(tick)
                    self.speak(number)
                    machine.running = not machine.loop.stopped
            if not any(machine.running for machine in self.machines.values()):
                return

    def outcome(self, *numbers):
        """Assert that some machines, or all, have one outcome, and return it."""
        first, *others = (self[number].outcome() for number in numbers or self.machines)
        assert others == [first] * len(others)
        return first
