"""A game that does a little of everything, at random. A calm one has no jobs that compete."""

import zlib
from collections import deque
from functools import partial

import numpy as np

from evenframe import saving, script
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.motion import Smooth

LEVELS = [Level(ticks=1, below=3, cap=2), Level(ticks=3, below=7), Level(ticks=5)]
PERIODS = [{}, {"ticks": 2}, {"ticks": 6}, {"ticks": 2.5}, {"seconds": 0.25}, {"seconds": 1 / 3}]
DELAYS = [{"ticks": 1}, {"ticks": 7}, {"seconds": 0.11}, {"seconds": 0.9}]


class Actor:
    __slots__ = ("game", "name", "x")

    def __init__(self, game):
        self.game, self.name, self.x = game, game.next_name(), 0.0

    def think(self, dt):
        self.x += dt
        self.game.note(self.name, dt)

    @saving.resumable
    async def live(self, steps):
        game = self.game
        try:
            for step, delay in enumerate(steps):
                match game.loop.random.randrange(7):
                    case 0:
                        await script.tween(self, "x", to=step, ease=lambda t: t * t, seconds=0.35)
                    case 1 if not game.calm:
                        game.note(await game.loop.jobs.spawn(self.search, 9))
                    case 2:
                        due = game.loop.tick_count + 4
                        await script.until(lambda due=due: game.loop.tick_count >= due)
                    case 3:
                        game.note(await script.first(self.rest(delay), script.wait(ticks=3)))
                    case 4:
                        game.note(await game.loop.schedule.start(self.rest, delay))
                    case 5:
                        await self.rest(delay)
                    case _:
                        await script.wait(**delay)
                game.note(self.name, step, self.x)
        finally:
            game.note(self.name, "ends")
        return self.name

    @saving.resumable
    async def rest(self, delay):
        await script.wait(**delay)
        return self.x

    @saving.resumable
    def search(self, size):
        seen = []
        try:
            while len(seen) < size:
                seen.append(self.x)
                self.game.note(self.name, "step")
                yield len(seen)
        finally:
            self.game.note(self.name, "stops")
        return sum(seen)

    def plan(self, grant):
        polls = 0
        while polls < 3 and not grant.expired():
            polls += 1
        self.game.note(self.name, "polls", polls)


@saving.resumable
def total(size):
    found = 0
    for number in range(size):
        found += number
        yield
    return found


@saving.resumable
def broken(steps):
    yield from range(steps)
    raise KeyError(steps)


class Game:
    def __init__(self, loop, calm):
        self.loop, self.calm, self.sum, self.names = loop, calm, 0, 0
        self.scopes, self.budgets = [loop.schedule], [loop.jobs]
        self.tasks, self.scripts, self.jobs, self.shares = (deque(maxlen=12) for _ in range(4))
        self.places, self.noise, self.camera = np.zeros(40), np.random.default_rng(1), Smooth(0.0)
        self.crowd = Crowd(loop.schedule.group("crowd"), self.walk, size=20, ticks=3)
        self.details = [
            Detail(self.crowd, lambda indices: self.places[indices] % 10, LEVELS, ticks=4),
            Detail(loop.schedule, lambda actor: actor.x * 7 % 10, LEVELS, ticks=3),
        ]

    def next_name(self):
        self.names += 1
        return self.names

    def note(self, *what):
        self.sum = zlib.crc32(ascii((self.loop.tick_count, *what)).encode(), self.sum)

    def walk(self, indices, dt):
        self.places[indices] += dt + self.noise.random(len(indices))
        self.note(indices.tolist(), dt.tolist())

    def update(self, tick):
        self.note(tick.dt, tick.inputs, self.loop.time, self.loop.jobs.pending)
        self.camera.move_to(self.camera.at(0.5) + 1)
        self.note(self.readings())
        for _ in range(3):
            self.act()

    def readings(self):
        tasks = [(task.paused, task.remaining) for task in self.tasks]
        jobs = [(job.state, job.age) for job in self.jobs if not self.calm]
        return self.camera.current, tasks, [one.done for one in self.scripts], jobs

    def act(self):
        changes = [self.add_task, self.change_task, self.change_group, self.use_jobs, self.use_rest]
        try:
            self.loop.random.choice(changes)(self.loop.random)
        except (RuntimeError, ValueError):  # such as adding to a group that has ended
            self.note("refused")

    def add_task(self, random):
        scope, actor = random.choice(self.scopes), Actor(self)
        call = random.choice([actor.think, partial(Actor.think, actor), lambda dt: actor.think(dt)])
        order = random.choice([{}, {}, {"priority": 1}, {"stage": "after"}])
        order |= random.choice([{}, {}, {"name": "lead"}, {"after": "lead"}])
        if self.tasks and random.random() < 0.15:
            order["after"] = random.choice(self.tasks)
        match random.randrange(5):
            case 0:
                self.tasks.append(scope.once(call, **random.choice(DELAYS), **order))
            case 1:
                times = random.choice([None, 3])
                self.tasks.append(scope.repeat(call, **random.choice(DELAYS), times=times))
            case 2:
                self.details[1].add(scope.every(call), actor)
            case 3:
                self.scripts.append(scope.start(actor.live, random.choices(DELAYS, k=4)))
            case _:
                self.tasks.append(scope.every(call, **random.choice(PERIODS), **order))

    def change_task(self, random):
        if self.scripts and random.random() < 0.3:
            one = random.choice(self.scripts)
            one.cancel() if random.random() < 0.3 else setattr(one, "paused", not one.paused)
        elif self.tasks:
            task = random.choice(self.tasks)
            random.choice([
                task.wake, task.cancel, task.restart,
                partial(task.reschedule, **random.choice(DELAYS)),
                *[lambda: setattr(task, "paused", not task.paused)] * 2,
            ])()  # fmt: skip

    def change_group(self, random):
        scope, roll = random.choice(self.scopes), random.random()
        if scope is self.loop.schedule or roll < 0.15:
            self.scopes.append(scope.group(f"group {self.next_name()}"))
        elif roll < 0.2:
            scope.cancel()
        elif roll < 0.6:
            scope.paused = not scope.paused and roll < 0.4
        else:
            scope.time_scale = random.choice([0, 0.5, 1, 1, 1 / 3, 2])

    def use_jobs(self, random):
        budget, actor = random.choice(self.budgets), Actor(self)
        options = {"on_done": self.note, "weight": random.choice([1, 1, 3])}
        options |= random.choice([{}, {"key": 1}, {"owner": random.choice(self.scopes[-2:])}])
        match 3 if self.calm else random.randrange(9):
            case 0:
                self.budgets.append(budget.group("jobs", weight=2, ticks=random.choice([1, 3])))
                self.budgets[-1].max_started = random.choice([None, 1])
            case 1:
                self.shares.append(budget.share(actor.plan, ticks=random.choice([1, 4])))
            case 2 if self.jobs:
                random.choice([*self.jobs, *self.shares, *self.budgets[2:]]).cancel()
            case 3:
                self.jobs.append(budget.spawn(total, 12, deliver_in=6, **options))
            case 4:
                self.jobs.append(budget.spawn(broken, 2, **options))
            case _:
                self.jobs.append(budget.spawn(actor.search, random.randrange(30), **options))

    def use_rest(self, random):
        match random.randrange(5):
            case 0:
                self.loop.tick_rate = random.choice([10, 30, 12.5])
            case 1:
                self.crowd.remove(random.sample(range(20), 3))
            case 2:
                self.crowd.add(self.crowd.vacancies(min(3, 30 - len(self.crowd))))
            case _:
                self.loop.inputs.push(random.gauss(0, 1))
