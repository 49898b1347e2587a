"""Random games with groups, links and changes of rate make the calls that version 1.0 made.

A recording holds none of this, so it plays only if every phase and every `dt` comes out the same.
The digests were taken with version 1.0, and must never be taken again.
"""

import hashlib
import random
from contextlib import suppress

import pytest

from evenframe import Schedule

DIGESTS = {
    0: "ac61719ecebe35e2",
    25: "0d5aef5f428d67ba",
    50: "18be69c255e7e884",
    75: "4638328f10d2feec",
}


class Game:
    def __init__(self, seed):
        self.dice, self.schedule = random.Random(seed), Schedule(60)
        self.scopes, self.tasks, self.calls = [self.schedule], [], []

    def period(self):
        if self.dice.random() < 0.6:
            return {"ticks": self.dice.choice([1, 1, 2, 3, 4, 6, 12, 2.5])}
        return {"seconds": self.dice.choice([0.1, 0.25, 0.3, 0.07])}

    def add(self):
        dice, index = self.dice, len(self.tasks)

        def run(dt):
            self.calls.append((self.schedule.tick_count, index, dt))
            if dice.random() < 0.03:
                self.act()

        scope, after = dice.choice(self.scopes), dice.sample("abcdef", dice.choice([0, 1, 1, 2]))
        add = scope.every if dice.random() < 0.75 else scope.once
        options = {"name": dice.choice("abcdef"), "after": after, "priority": dice.randrange(3)}
        self.tasks.append(add(run, **options, **self.period()))

    def act(self):
        dice, live = self.dice, [task for task in self.tasks if not task.done]
        luck, group = dice.random(), dice.choice(self.scopes)
        with suppress(ValueError):  # a cycle
            if luck < 0.4 or not live:
                self.add()
            elif luck < 0.5:
                dice.choice(live).cancel()
            elif luck < 0.56:
                dice.choice(live).paused = dice.random() < 0.4
            elif luck < 0.68:
                dice.choice(live).reschedule(**self.period())
            elif luck < 0.71:
                self.schedule.tick_rate = dice.choice([10, 30, 64])
            elif luck < 0.76 or group is self.schedule:
                self.scopes.append(group.group("g"))
            elif luck < 0.88:
                group.paused = dice.random() < 0.3
            else:
                group.time_scale = dice.choice([1, 1, 1, 0, 1 / 3, 0.7, 2])


def digest(seeds):
    calls = []
    for game in map(Game, seeds):
        for _ in range(100):
            for _ in range(game.dice.randrange(4)):
                game.act()
            game.schedule.tick()
        calls += game.calls
    return hashlib.sha256(repr(calls).encode()).hexdigest()[:16]


@pytest.mark.slow
@pytest.mark.parametrize("first", DIGESTS)
def test_random_games_make_the_calls_that_recordings_expect(first):
    assert digest(range(first, first + 25)) == DIGESTS[first]
