"""Random scripts and countdowns, compared with a model that only counts down fractions."""

import random
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import pytest

from evenframe import Loop, script
from evenframe.saving import resumable
from evenframe.testing import FakeClock, check_determinism

SECONDS = [Fraction(1, 100), Fraction(11, 100), Fraction(1, 4), Fraction(1, 3), Fraction(7, 10)]
TICKS = [1, 1, 2, 5, Fraction(5, 2), Fraction(1, 2)]
SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 30))]


def length(dice):
    unit, sizes = ("seconds", SECONDS) if dice.random() < 0.6 else ("ticks", TICKS)
    return unit, dice.choice(sizes)


def plan(seed, ticks):
    """Return what the game does in the body of each tick. Group n + 1 is inside group n."""
    dice, made, acts = random.Random(seed), 0, []
    for _ in range(ticks):
        acts.append([])
        for _ in range(dice.randrange(3)):
            luck, group = dice.random(), dice.randrange(3)
            if luck < 0.25 or not made:
                act = ("script", group, [length(dice) for _ in range(dice.randrange(1, 20))])
            elif luck < 0.35:
                act = ("repeat", group, [length(dice)] * dice.randrange(1, 30))
            elif luck < 0.6:
                act = ("pause", dice.randrange(made), dice.random() < 0.4)
            elif luck < 0.65:
                act = ("cancel", dice.randrange(made), None)
            elif luck < 0.8:
                act = ("pause group", group, dice.random() < 0.2)
            elif luck < 0.95:
                act = ("scale", group, dice.choice([0, 1, 1, 1, 2, Fraction(1, 3)]))
            else:
                act = ("rate", None, dice.choice([10, 30, 64]))
            made += act[0] in ("script", "repeat")
            acts[-1].append(act)
    return acts


@dataclass
class Sleeper:
    kind: str
    group: int
    lengths: list
    unit: str
    left: Fraction
    paused: bool = False
    runs: int = 0


@dataclass
class Model:
    rate: int = 30
    sleepers: list = field(default_factory=list)
    paused: list = field(default_factory=lambda: [False] * 3)
    scales: list = field(default_factory=lambda: [1] * 3)
    log: list = field(default_factory=list)

    def tick(self, number):
        for kind in ("repeat", "script"):
            for index, one in enumerate(self.sleepers):
                if one.kind == kind and not one.paused and not any(self.paused[: one.group + 1]):
                    self.count_down(one, (number, index))

    def count_down(self, one, entry):
        dt = Fraction(1, self.rate)
        for scale in self.scales[: one.group + 1]:
            dt *= scale
        one.left -= dt if one.unit == "seconds" else 1
        while one.left <= 0 and one.kind:
            self.log.append(entry)
            if one.lengths:
                unit, more = one.lengths.pop(0)
                one.unit, one.left = unit, more + (one.left if unit == one.unit else 0)
            else:
                one.kind = None

    def act(self, verb, who, value):
        if verb == "script":
            self.sleepers.append(Sleeper(verb, who, list(value), "ticks", 1))
        elif verb == "repeat":
            self.sleepers.append(Sleeper(verb, who, value[1:], *value[0]))
        elif verb == "pause":
            self.sleepers[who].paused = value
        elif verb == "cancel":
            self.sleepers[who].kind = None
        elif verb == "rate":
            self.rate = value
        else:
            (self.scales if verb == "scale" else self.paused)[who] = value


class Game:
    def __init__(self, loop):
        self.loop, self.log, self.made, self.groups = loop, [], [], [loop.schedule.group("g")]
        for _ in range(2):
            self.groups.append(self.groups[-1].group("g"))

    async def sleep(self, index, lengths):
        self.log.append((self.loop.tick_count, index))
        for unit, size in lengths:
            if unit == "seconds" and index % 3 == 0:
                await script.tween(SimpleNamespace(x=0), "x", to=1, seconds=size)
            elif index % 3 == 1:
                await script.wait(**{unit: float(size) if unit == "seconds" else size})
            else:
                await script.first(script.until(bool), script.wait(**{unit: size}))
            self.log.append((self.loop.tick_count, index))

    def act(self, verb, who, value):
        index = len(self.made)
        if verb == "script":
            self.made.append(self.groups[who].start(self.sleep, index, value))
        elif verb == "repeat":
            self.made.append(
                self.groups[who].repeat(
                    lambda dt: self.log.append((self.loop.tick_count, index)),
                    times=len(value),
                    **dict(value),
                )
            )
        elif verb == "pause":
            self.made[who].paused = value
        elif verb == "cancel":
            self.made[who].cancel()
        elif verb == "rate":
            self.loop.tick_rate = value
        else:
            setattr(self.groups[who], "time_scale" if verb == "scale" else "paused", value)

    def play(self, acts):
        def update(tick):
            for act in acts[tick.number - 1]:
                self.act(*act)

        self.loop.run(update, ticks=len(acts))
        return self.log


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", SEEDS)
def test_random_scripts_and_countdowns_keep_exact_time_and_order_and_replay(seed, tmp_path):
    replay = pytest.importorskip("evenframe.replay")
    acts, model = plan(seed, 150), Model()
    for number, some in enumerate(acts, 1):
        model.tick(number)
        for act in some:
            model.act(*act)
    assert len(model.log) > 20

    live, again = Loop(30, clock=FakeClock()), Loop(30, max_fps=17, clock=FakeClock())
    game = Game(live)
    with replay.record(live, tmp_path / "game.replay", state=lambda: len(game.log)):
        assert game.play(acts) == model.log
    game = Game(again)
    with replay.play(again, tmp_path / "game.replay", state=lambda: len(game.log)):
        assert game.play(acts) == model.log


class Brawl:
    """Scripts that start, await, race, pause and cancel one another, by the dice of each tick."""

    def __init__(self, seed, loop):
        self.seed = self.true_seed = seed
        self.schedule, self.log, self.alarm = loop.schedule, [], script.Signal()
        self.groups = [self.schedule.group("g") for _ in range(3)]
        self.schedule.every(self.meddle, stage="after")

    def update(self, tick):
        self.seed = self.true_seed if tick.inputs else "a wrong guess"
        if tick.number % 5 == 0:
            self.alarm.emit(tick.number)

    def state(self):
        return {"log": repr(self.log)}

    def save(self):
        return self.seed, len(self.log)

    def load(self, saved):
        self.seed, size = saved
        del self.log[size:]

    def dice(self):
        return random.Random(f"{self.seed} {self.schedule.tick_count} {len(self.log)}")

    def meddle(self, dt):
        dice = self.dice()
        group, luck = dice.choice(self.groups), dice.random()
        if luck < 0.4:
            group.start(self.fight, 0)
        elif luck < 0.5:
            group.paused = dice.random() < 0.3
        elif luck < 0.6:
            group.time_scale = dice.choice([1, 0.5, 3])
        elif luck < 0.8 and group.tasks():
            dice.choice(group.tasks()).paused = dice.random() < 0.4
        elif luck < 0.9 and group.tasks():
            dice.choice(group.tasks()).cancel()

    def choose(self, depth):
        dice = self.dice()
        group, luck = dice.choice(self.groups), dice.random() if depth < 2 else 0
        if luck < 0.5:
            return script.wait(**dict([length(dice)]))
        if luck < 0.6:
            return group.repeat(self.log.append, seconds=0.15, times=3)
        if luck < 0.75:
            return group.start(self.fight, depth + 1)
        if luck < 0.85 and group.tasks():
            return dice.choice(group.tasks())
        join = dice.choice([script.first, script.all])
        return join(self.fight(depth + 1), script.wait(seconds=0.8), self.alarm)

    @resumable
    async def fight(self, depth):
        try:
            for turn in range(4):
                try:
                    result = await self.choose(depth)
                except RuntimeError:
                    result = "cancelled"
                self.log.append((self.schedule.tick_count, depth, turn, result))
            return len(self.log)
        finally:
            self.log.append("end")


@pytest.mark.parametrize("seed", SEEDS)
def test_scripts_that_keep_rolling_back_end_as_those_that_never_did(seed):
    pytest.importorskip("msgspec")
    straight = Brawl(seed, loop := Loop(10, mode="unpaced"))
    loop.run(ticks=60)
    assert len(straight.log) >= 10
    inputs = {tick: ["true"] for tick in range(1, 61)}  # which a guess lacks
    only = {"frame_rates": (), "processes": 0, "saves": False}
    game = partial(Brawl, seed)
    runs = check_determinism(game, ticks=60, inputs=inputs, tick_rate=10, rollback=6, **only)
    assert "under rollback of 6 ticks" in runs
