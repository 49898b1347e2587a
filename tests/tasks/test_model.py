"""Random use of a schedule, compared with a model that is slow and plainly right."""

import math
import random
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

import pytest

from evenframe import Schedule
from evenframe.testing import check_determinism

RATE = 20
PERIODS = [1, 1, 2, 3, 4, 6, 7, 12, Fraction(5, 2), Fraction(32, 5)]


@dataclass(eq=False)
class Entry:
    name: str
    period: Fraction | None  # None for a timer
    phase: int
    delay: int
    stage: str
    priority: int
    after: tuple
    paused: bool = False
    woken: bool = False
    waited: int = 0
    longest: Fraction | None = None
    rung: bool = False

    def rank(self):
        return (self.stage == "after", -self.priority, self.period or math.inf, int(self.name))


@dataclass
class Model:
    entries: dict = field(default_factory=dict)
    number: int = 0

    def is_due(self, entry):
        if entry.period is None:
            return entry.woken or entry.delay <= 0
        starving = entry.longest is not None and entry.waited >= entry.longest
        return entry.woken or starving or (self.number + entry.phase) % entry.period < 1

    def tick(self, call):
        self.number += 1
        order, left = [], sorted(self.entries.values(), key=Entry.rank)
        while left:
            names = {entry.name for entry in left}
            order.append(next(entry for entry in left if names.isdisjoint(entry.after)))
            left.remove(order[-1])
        running = [entry for entry in order if not entry.paused]
        for entry in running:
            entry.waited += 1
            entry.delay -= 1
        due = [entry for entry in running if self.is_due(entry)]
        for entry in due:
            entry.woken, entry.rung = False, entry.period is None
        for entry in due:
            if entry.name in self.entries:
                waited, entry.waited, entry.longest = entry.waited, 0, None
                call(entry.name, waited / RATE)
        for entry in due:
            if entry.rung and not entry.woken:
                self.entries.pop(entry.name, None)

    def reschedule(self, entry, ticks, phase):
        if entry.period is None:
            entry.delay, entry.rung = math.ceil(ticks), False
        elif (ticks, phase) != (entry.period, entry.phase):
            entry.longest = max(entry.longest or entry.period, ticks)
            entry.period, entry.phase = ticks, phase


class Player:
    """Does random things to a real schedule, and writes them down for the model to repeat."""

    def __init__(self, seed, *, linked=False, groups=False, schedule=None):
        self.seed, self.linked = seed, linked
        self.schedule = schedule or Schedule(RATE)
        self.scopes = [self.schedule]
        for _ in range(3 * groups):
            self.scopes.append(self.scopes[-1].group("nested"))
        self.tasks, self.calls, self.script = {}, [], {}
        self.made = 0

    def act(self, moment, count):
        dice = random.Random(f"{self.seed} {moment}")
        for _ in range(count(dice)):
            self.script.setdefault(moment, []).append(self.one_act(dice))

    def one_act(self, dice):
        live = [name for name, task in self.tasks.items() if not task.done]
        verb = dice.choice(["add", "add", "cancel", "pause", "wake", "reschedule", "reschedule"])
        if not live or (verb == "add" and len(live) < 60):
            return self.add(dice, live)
        name = dice.choice(live)
        task = self.tasks[name]
        if verb == "pause":
            task.paused = not task.paused
        elif verb == "wake":
            task.wake()
        elif verb == "reschedule":
            ticks = dice.choice(PERIODS)
            task.reschedule(ticks=ticks)
            return verb, name, ticks, task.phase
        else:
            task.cancel()
            return ("cancel", name)
        return verb, name

    def add(self, dice, live):
        name, self.made = str(self.made), self.made + 1
        options = {"stage": dice.choice(["before", "after"]), "priority": dice.choice([0, 0, 1, 2])}
        after = ()
        if self.linked:  # by number, so that there is no cycle; some of them do not exist yet
            options["stage"] = "before"
            names = [str(dice.randrange(self.made + 5)) for _ in range(dice.randrange(3))]
            after = tuple(n for n in names if (int(n) % 7, int(n)) < (int(name) % 7, int(name)))
        scope, ticks = dice.choice(self.scopes), dice.choice(PERIODS)

        def run(dt):
            self.calls.append((self.schedule.tick_count, name, dt))
            self.act((self.schedule.tick_count, name), lambda dice: dice.random() < 0.15)

        if dice.random() < 0.3:
            task = scope.once(run, ticks=ticks, name=name, after=after, **options)
            entry = (None, 0, math.ceil(ticks))
        else:
            phase = dice.randrange(int(ticks)) if self.linked or dice.random() < 0.3 else None
            task = scope.every(run, ticks=ticks, phase=phase, name=name, after=after, **options)
            entry = (ticks, task.phase, 0)
        self.tasks[name] = task
        return "add", name, *entry, options["stage"], options["priority"], after


def repeat_on(model, acts):
    for verb, name, *details in acts:
        entry = model.entries.get(name)
        if verb == "add":
            model.entries[name] = Entry(name, *details)
        elif verb == "cancel":
            del model.entries[name]
        elif verb == "pause":
            entry.paused = not entry.paused
        elif verb == "wake":
            entry.woken = True
        else:
            model.reschedule(entry, *details)


@pytest.mark.slow(but_the_first=True)
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("kind", [{}, {"linked": True}, {"groups": True}], ids=str)
def test_random_use_gives_the_calls_order_and_dt_of_the_model(seed, kind):
    player, model, calls = Player(seed, **kind), Model(), []

    def call(name, dt):
        calls.append((model.number, name, dt))
        repeat_on(model, player.script.get((model.number, name), ()))

    for number in range(120):
        player.act(number, lambda dice: dice.randrange(4))
        player.schedule.tick()
        repeat_on(model, player.script.get(number, ()))
        model.tick(call)
        assert player.calls == calls
    assert len(calls) > 50


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("unit", ["ticks", "seconds"])
def test_however_it_is_rescheduled_no_task_starves_and_dt_adds_up(seed, unit):
    dice, schedule = random.Random(seed), Schedule(RATE)
    last, longest, total, tasks = [0] * 20, [8] * 20, [0.0] * 20, []

    def runner(index):
        def run(dt):
            total[index] += dt
            last[index], longest[index] = schedule.tick_count, tasks[index].period
            assert total[index] == pytest.approx(schedule.time, abs=1e-9)

        return run

    tasks += [schedule.every(runner(index), ticks=8) for index in range(20)]
    for _ in range(300):
        for index in dice.sample(range(20), 12):
            ticks = dice.choice(PERIODS[2:])
            tasks[index].reschedule(**{unit: ticks if unit == "ticks" else Fraction(ticks, RATE)})
            longest[index] = max(longest[index], ticks)
        schedule.tick()
        for index in range(20):
            assert schedule.tick_count - last[index] < math.ceil(longest[index])


class Roller(Player):
    """Also changes its groups, and uses seconds and automatic phases with dependencies."""

    def __init__(self, seed, loop):
        super().__init__(seed, groups=True, schedule=loop.schedule)
        self.true_seed = seed
        self.schedule.every(lambda dt: self.act(self.schedule.tick_count, lambda dice: 3))

    def update(self, tick):
        self.seed = self.true_seed if tick.inputs else "a wrong guess"
        assert tick.number < 80 or not tick.inputs or len(self.calls) > 30

    def state(self):
        return {"calls": repr(self.calls[-40:]), "count": len(self.calls)}

    def save(self):
        return self.seed, dict(self.tasks), len(self.calls), self.made, list(self.scopes)

    def load(self, saved):
        self.seed, self.tasks, count, self.made, self.scopes = saved
        del self.calls[count:]

    def one_act(self, dice):
        group, luck = dice.choice(self.scopes[1:]), dice.random()
        live = [task for task in self.tasks.values() if not task.done]
        if luck < 0.05:
            group.paused = dice.random() < 0.3
        elif luck < 0.1:
            group.time_scale = dice.choice([0, 1, 1 / 3, 2.5])
        elif luck < 0.2 and live:
            dice.choice(live).reschedule(seconds=dice.choice([0.12, 0.3]))
        elif luck < 0.3 and live:
            name, self.made = str(self.made), self.made + 1
            self.tasks[name] = group.every(
                lambda dt: self.calls.append((name, dt)),
                ticks=dice.choice(PERIODS),
                stage="after",
                priority=3,
                after=dice.choice(live),
            )
        elif luck < 0.32:
            group.cancel()
            self.scopes = self.scopes[: self.scopes.index(group)]
            self.scopes.append(self.scopes[-1].group("new"))
        elif luck < 0.33:
            self.schedule.rebalance()
        else:
            super().one_act(dice)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(15))
def test_a_schedule_that_keeps_rolling_back_ends_as_one_that_never_did(seed):
    pytest.importorskip("msgspec")
    inputs = {tick: ["true"] for tick in range(1, 81)}  # which a guess lacks
    only = {"frame_rates": (), "processes": 0, "saves": False}
    game = partial(Roller, seed)
    runs = check_determinism(game, ticks=80, inputs=inputs, tick_rate=RATE, rollback=6, **only)
    assert "under rollback of 6 ticks" in runs
