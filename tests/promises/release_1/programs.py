"""Games written against release 1, with its public API only. They are frozen with their recordings.

Each takes a `Game`, puts its work on `game.loop`, and runs it. All that it sees goes into
`game.note`, so that any other order, `dt` or step count is a `Desync` that names the topic.
"""

import asyncio
import collections
import dataclasses
import enum
import math
import os
import random
import zlib
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from evenframe import Budget, Loop, Needs, Schedule, replay
from evenframe.crowd import Crowd
from evenframe.lod import Detail, Level
from evenframe.motion import Smooth
from evenframe.testing import FakeClock

PROGRAMS = {}


def program(*, before=None, recording=None, **settings):
    """Register a game, with its loop's settings, `record`'s, and what it does before recording."""

    def register(fn, name=None):
        PROGRAMS[name or fn.__name__] = (fn, settings, recording or {}, before)
        return fn

    return register


class Game:
    def __init__(self, loop, live):
        self.loop, self.live = loop, live
        self.trails, self.parts, self.state = {}, {}, self._state
        self.outside = random.Random(5)  # the player and the machine, who are absent in a replay

    def _state(self):
        return self.trails | self.parts

    def note(self, topic, *seen):
        count, checksum = self.trails.get(topic, (0, 0))
        self.trails[topic] = (count + 1, zlib.crc32(ascii(seen).encode(), checksum))

    def noting(self, topic, name):
        return lambda value: self.note(topic, name, self.loop.tick_count, value)

    def work(self, seconds):
        """Take time on the machine that recorded. The one that plays is far quicker."""
        if self.live:
            self.loop.clock.advance(seconds=seconds)

    def search(self, name, steps, cost=0.0002):
        try:
            for step in range(steps):
                self.work(cost)
                self.note("steps", name, step, self.loop.tick_count)
                yield step
            return name
        finally:
            self.note("ends", name)

    def run(self, ticks, update=None, frame_work=None):
        loop, last = self.loop, self.loop.tick_count + ticks
        for frame in loop:
            if self.live and frame_work:
                frame_work(frame)
            for tick in frame.ticks():
                self.note("ticks", tick.number, tick.dt, loop.time, loop.pressure)
                if update:
                    update(tick)
                if tick.number == last:
                    loop.stop()

    def outcome(self):
        trails = {topic: list(trail) for topic, trail in sorted(self.trails.items())}
        return {"last tick": self.loop.tick_count, "time": self.loop.time, **trails}


def record(name, path):
    fn, settings, recording, before = PROGRAMS[name]
    game = Game(Loop(clock=FakeClock(), **{"seed": 7, **settings}), live=True)
    if before:
        before(game)
    with replay.record(game.loop, path, **{"state": lambda: game.state(), **recording}):
        fn(game)
    return game.outcome()


def play(name, path, *, skip_to=None, **settings):
    fn, recorded, recording, before = PROGRAMS[name]
    settings |= {"seed": replay.info(path).seed, "tick_rate": recorded.get("tick_rate", 60)}
    game = Game(Loop(clock=FakeClock(), **settings), live=False)
    if before:
        before(game)
    state = recording.get("state", lambda: game.state())
    with replay.play(game.loop, path, state=state, skip_to=skip_to) as playback:
        fn(game)
    assert playback.finished
    return game.outcome()


def modes(game):
    """Uneven frames, a long hitch, pauses, steps, and changes of speed and of tick rate."""
    loop = game.loop
    loop.schedule.every(game.noting("tasks", "thirds"), ticks=3)
    loop.schedule.every(game.noting("tasks", "tenths"), seconds=0.1, stage="after")
    loop.schedule.once(game.noting("tasks", "timer"), seconds=0.75)
    loop.frame_schedule.every(lambda dt: game.work(0.0001), frames=2)

    def update(tick):
        game.note("inputs", tick.inputs, loop.random.random())
        if tick.number % 9 == 1:
            loop.jobs.spawn(game.search, tick.number, 40, on_done=game.noting("done", "search"))
        if tick.number in (20, 45):
            loop.tick_rate = 59.94 if tick.number == 20 else 25
        if tick.number == 30:
            loop.speed = 2
        if tick.number == 55:
            loop.paused = True

    def frame_work(frame):
        game.work(0.4 if frame.number == 12 else game.outside.randrange(14) / 1000)
        for _ in range(game.outside.randrange(3)):
            loop.inputs.push(("key", frame.number))
        if frame.number % 20 == 5:
            loop.paused = True
            loop.frame_jobs.spawn(lambda: (game.work(0.0003) for _ in range(20)))
        if frame.number % 20 == 7 and loop.paused:
            loop.step(2)
        if frame.number % 20 == 10:
            loop.paused = False
        if frame.number == 33:
            loop.tick_rate = 48

    game.run(70, update, frame_work)


for mode in ("interpolated", "frameskip", "locked", "variable", "unpaced"):
    program(mode=mode, tick_rate=50, max_fps=75)(modes, mode)


@program(tick_rate=64)
def tasks(game):
    """Tasks and groups of every kind, changed at random from ticks and from tasks."""
    loop, pick = game.loop, game.loop.random
    scopes, made = [loop.schedule], []
    periods = [{"ticks": n} for n in (1, 2, 3, 2.5, 7, 12, 30)]
    periods += [{"seconds": s} for s in (0.001, 0.05, 0.1, 1 / 3)]

    def add():
        scope, name = pick.choice(scopes), f"task {len(made)}"
        order = {"stage": pick.choice(["before", "after"]), "priority": pick.randrange(-1, 2)}

        def fn(dt):
            game.note("tasks", name, loop.tick.number, dt)
            if pick.random() < 0.05:
                change()

        if pick.random() < 0.3:
            delay = pick.choice([{}, {"ticks": 0}, {"ticks": 9}, {"seconds": 0.21}])
            made.append((scope.once(fn, **delay, **order), "once"))
        elif pick.random() < 0.2:
            made.append((scope.every(fn, ticks=6, phase=pick.randrange(6), **order), "every"))
        else:
            cost = pick.randrange(1, 9)
            made.append((scope.every(fn, **pick.choice(periods), cost=cost, **order), "every"))

    def change():
        (task, kind), action = pick.choice(made), pick.randrange(6)
        if task.done:
            return
        if action == 0:
            task.cancel()
        elif action == 1:
            task.wake()
        elif action == 2:
            task.paused = not task.paused
        else:
            task.reschedule(**pick.choice(periods if kind == "every" else periods[4:]))

    def update(tick):
        add()
        change()
        group = pick.choice(scopes[1:])
        if tick.number % 5 == 0:
            group.time_scale = pick.choice([0.25, 0.5, 1, 1, 3])
        if tick.number % 7 == 0:
            group.paused = not group.paused
        if tick.number % 40 == 0:
            scopes.pop().cancel()
        if tick.number == 70:
            loop.tick_rate = 30
        game.note("groups", [(group.time, group.paused) for group in scopes[1:]])
        game.note("lives", [task.done for task, _ in made])

    for number in range(7):
        scopes.append(scopes[number // 2].group(f"group {number}"))
    for _ in range(40):
        add()
    game.run(130, update)


@program()
def links(game):
    """`after=` on tasks and on names, which are shared, given later, moved and cancelled."""
    loop, pick, made = game.loop, game.loop.random, []

    def add():
        rank = pick.randrange(6)  # links point to lower ranks, so there is no cycle
        after = [f"rank {lower}" for lower in range(rank) if pick.random() < 0.3]
        earlier = [task for other, task in made if other < rank and not task.done]
        if earlier and pick.random() < 0.5:
            after.append(pick.choice(earlier))
        how = pick.choice([loop.schedule.every] * 3 + [squad.every, loop.schedule.once])
        fn, ticks = game.noting("order", len(made)), pick.choice([1, 2, 4, 6, 12])
        name, priority = f"rank {rank}" if pick.random() < 0.7 else None, pick.randrange(3)
        made.append((rank, how(fn, ticks=ticks, after=after, name=name, priority=priority)))

    def update(tick):
        add()
        _, task = pick.choice(made)
        if not task.done:
            action = pick.randrange(4)
            if action < 2:
                task.cancel()
            elif action == 2:
                task.reschedule(ticks=pick.choice([3, 4, 12]))
            else:
                task.paused = not task.paused
        if tick.number == 40:
            loop.schedule.rebalance()
        if tick.number in (25, 32):
            squad.paused = not squad.paused

    squad = loop.schedule.group("squad")
    for _ in range(25):
        add()
    game.run(70, update)


@program()
def rebalancing(game):
    """The planner at once and as a job, by declared and by measured costs."""
    loop, pick, made = game.loop, game.loop.random, []

    def add(number):
        cost = pick.randrange(1, 12)

        def fn(dt):
            game.work((13 - cost) * 0.00002)
            game.note("tasks", number, loop.tick_count, dt)

        ticks = pick.choice([2, 3, 4, 5, 6, 10, 12, 15])
        made.append(loop.schedule.every(fn, ticks=ticks, cost=cost))

    def update(tick):
        if tick.number % 6 == 0:
            made.pop(pick.randrange(len(made))).cancel()
        if tick.number in (10, 30):
            loop.schedule.rebalance(measured=tick.number == 30)
        if tick.number in (40, 70):
            loop.jobs.spawn(
                loop.schedule.rebalance_job,
                tick.number == 70,
                on_done=lambda result: game.note("planned", loop.tick_count),
            )
        if tick.number == 41:
            add("late")
        game.note("phases", [float(task.phase) for task in made])

    loop.schedule.measuring = True
    loop.jobs.spawn(game.search, "rival", 700, 0.001)
    for number in range(26):
        add(number)
    game.run(100, update)


@program(tick_rate=30, max_fps=50)
def jobs(game):
    """Weights, groups, keys, limits, long steps, and jobs that start and cancel jobs."""
    loop, pick, made = game.loop, game.loop.random, []
    ai = loop.jobs.group("ai", weight=3)
    budgets = [loop.jobs, ai, ai.group("paths", ticks=2), loop.jobs.group("rare", ticks=5, phase=1)]

    def parent(name):
        yield from game.search(name, 3)
        spawn(game.search, 6)
        loop.schedule.once(game.noting("timers", name), ticks=2)
        game.note("random", pick.random())
        yield Needs(seconds=0.004)
        game.work(0.004)
        pick.choice(made[:-1]).cancel()
        yield
        return name

    def spawn(fn, *args):
        name, key = len(made), pick.choice([None, None, "a", "b", ("unit", 3)])
        weight, on_done = pick.choice([0.5, 1, 1, 4]), game.noting("done", name)
        budget = pick.choice(budgets)
        made.append(budget.spawn(fn, name, *args, key=key, weight=weight, on_done=on_done))

    def update(tick):
        spawn(game.search, pick.randrange(90), pick.choice([0.0001, 0.0004, 0.002]))
        spawn(parent)
        if tick.number == 5:
            loop.jobs.spawn(game.search, "too long", 3, 0.03)
        if tick.number % 4 == 0:
            pick.choice(made).weight = 2
            budgets[1].weight = pick.randrange(1, 5)
        if tick.number in (15, 25):
            ai.max_started = 2 if tick.number == 15 else None
            loop.jobs.ceiling = 0.003 if tick.number == 15 else None
        if tick.number in (28, 33):
            loop.jobs.max_jobs = 5 if tick.number == 28 else 1000
        if tick.number == 42:
            budgets.pop(2).cancel()
        if tick.number == 50:
            loop.jobs.cancel()
            budgets[1:] = [loop.jobs.group("ai")]
        game.note("jobs", [(job.state, job.best) for job in made[-20:]])
        game.note("counts", [budget.pending for budget in budgets], loop.jobs.refused)

    for _ in range(5):
        spawn(game.search, 50)
    game.run(60, update, lambda frame: game.work(game.outside.randrange(8, 22) / 1000))


@program()
def chasers(game):
    """More keyed searches than the slack pays for, each replaced before most are done."""
    loop = game.loop

    def chase(who):
        done = game.noting("done", who)
        return lambda dt: loop.jobs.spawn(game.search, who, 3 + who, 0.0005, key=who, on_done=done)

    for who in range(20):
        loop.schedule.every(chase(who), ticks=8)
    game.run(40, None, lambda frame: game.work(0.008))


@program(tick_rate=30, max_fps=144)
def shares(game):
    """Shares that poll, that read their seconds and that overrun, beside a job."""
    loop = game.loop

    def polls(name):
        def think(grant):
            count = 0
            while count < 25 and not grant.expired():
                game.work(0.0002)
                count += 1
            game.note("polls", name, loop.tick_count, count, grant.seconds)

        return think

    def reads(grant):
        game.work(grant.seconds / 2)
        game.note("reads", loop.tick_count, grant.seconds)

    def overruns(grant):
        game.work(0.005)
        loop.jobs.spawn(game.search, "from a share", 2, on_done=game.noting("done", "share's"))

    herd = loop.jobs.group("herd", weight=2, ticks=2)
    hero, rat = loop.jobs.share(polls("hero"), weight=9), herd.share(polls("rat"), name="rat")
    herd.share(reads, ticks=3, phase=1)
    loop.jobs.share(overruns, ticks=4, needs=0.003)
    loop.jobs.spawn(game.search, "busy", 500, 0.001)

    def update(tick):
        if tick.number == 15:
            hero.weight = 1
        if tick.number == 25:
            rat.cancel()
            loop.jobs.share(polls("cat"), ticks=2)

    game.run(40, update, lambda frame: game.work(game.outside.randrange(4) / 1000))


def squares(count, work=None):
    total = 0
    for number in range(count):
        total += number * number
        if work:
            work(0.0005)
        yield
    return total


class Workers(Executor):
    """Finishes what it was given when it is told to, or at once."""

    def __init__(self, at_once):
        self.at_once, self.waiting = at_once, []

    def submit(self, fn, /, *args, **kwargs):
        future = Future()
        self.waiting.append((future, lambda: fn(*args, **kwargs)))
        if self.at_once:
            self.finish(0)
        return future

    def finish(self, index):
        future, call = self.waiting.pop(index)
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)


@program()
def deliveries(game):
    """`deliver_in`, executors that finish out of order, and a parallel group."""
    loop, workers, made = game.loop, Workers(at_once=not game.live), []
    cells = [0.0] * 4

    def update(tick):
        number, done = tick.number, game.noting("done", tick.number)
        how = [
            {"deliver_in": 1 + number % 7, "key": number % 3},
            {"executor": workers},
            {"executor": pool, "deliver_in": 3},
            {"executor": workers, "key": "far"},
        ][number % 4]
        slowly = () if "executor" in how else (game.work,)
        made.append(loop.jobs.spawn(squares, number, *slowly, on_done=done, **how))
        if number % 5 == 0:
            loop.jobs.spawn(pow, number, 2, executor=workers, on_done=game.noting("done", "plain"))
            loop.jobs.spawn(game.search, number, 30, on_done=game.noting("done", "local"))
        if number % 11 == 0:
            made[-2].cancel()
        game.note("jobs", [job.done for job in made], cells)

    def frame_work(frame):
        game.work(0.011)
        while workers.waiting and game.outside.random() < 0.45:
            workers.finish(game.outside.randrange(len(workers.waiting)))

    def grow(index):
        return lambda dt: cells.__setitem__(index, cells[index] + dt * index)

    with ThreadPoolExecutor(2) as pool:
        side_by_side = loop.schedule.group("cells", executor=pool)
        for index in range(4):
            side_by_side.every(grow(index), ticks=1 + index, priority=1)
        game.run(50, update, frame_work)


@program()
def errors(game):
    """Tasks, jobs and `on_done` that raise, where the game catches each and runs on."""
    loop = game.loop

    def fail(what):
        raise ValueError(what)

    def doomed(name):
        yield from game.search(name, 12)
        fail(name)

    def start(dt):
        loop.jobs.spawn(doomed, f"job {loop.tick_count}")
        loop.jobs.spawn(game.search, "fine", 20, on_done=fail)

    loop.schedule.every(lambda dt: fail("before"), ticks=7)
    loop.schedule.every(lambda dt: fail("after"), ticks=11, stage="after")
    loop.schedule.every(game.noting("tasks", "bystander"), priority=-1)
    loop.schedule.every(start, ticks=9)
    while loop.tick_count < 45:
        try:
            game.run(45 - loop.tick_count, None, lambda frame: game.work(0.012))
        except ValueError as error:
            game.note("caught", loop.tick_count, str(error))


@program(recording={"check_every": 3})
def crowds(game):
    """A crowd whose members come, go and change, in a group that is paused and scaled."""
    loop, pick = game.loop, game.loop.random
    age = game.parts["age"] = np.zeros(400)

    def move(indices, dt):
        age[indices] += dt
        game.note("members", indices.tolist())

    def update(tick):
        members = np.flatnonzero(crowd.periods).tolist()
        crowd.remove(pick.sample(members, 3))
        crowd.add(crowd.vacancies(4), ticks=pick.choice([1, 4, 9]))
        members = pick.sample(np.flatnonzero(crowd.periods).tolist(), 10)
        crowd.reschedule(members, ticks=[pick.choice([2, 5, 20]) for _ in members])
        herd.paused = 20 <= tick.number < 26
        if tick.number == 30:
            herd.time_scale, loop.tick_rate = 0.5, 40
        if tick.number == 45:
            swarm.cancel()

    def swim(indices, dt):
        depth[indices] += dt

    depth = game.parts["depth"] = np.zeros(100)
    herd = loop.schedule.group("herd")
    crowd = Crowd(herd, move, size=300, ticks=6, stage="after", name="herd")
    with ThreadPoolExecutor(2) as pool:
        swarm = Crowd(loop.schedule, swim, size=100, ticks=2, executor=pool, chunk_size=16)
        game.run(60, update)


@program()
def pressure(game):
    """Detail on tasks and on a crowd, shed under an overload and taken back after it."""
    loop = game.loop
    levels = [Level(ticks=1, below=10, cap=4, sheds=False), Level(ticks=2, below=60)]
    levels.append(Level(ticks=8))

    def distance(who):
        return (who * 7 + loop.tick_count) % 100

    def think(who):
        def fn(dt):
            game.work(0.0025 if 35 < loop.tick_count < 80 else 0.0001)
            game.note("tasks", who, loop.tick_count, dt)

        return fn

    made = [loop.schedule.every(think(who)) for who in range(30)]
    detail = Detail(loop.schedule, distance, levels, ticks=5)
    for who, task in enumerate(made):
        detail.add(task, who)
    crowd = Crowd(loop.schedule, lambda i, dt: game.note("crowd", i.tolist(), dt.tolist()), size=40)
    of_crowd = Detail(crowd, distance, levels, hysteresis=0.2)
    of_crowd.exempt([39])
    of_crowd.rescore()

    def update(tick):
        if tick.number == 20:
            detail.exempt(made[3])
            detail.remove(made[4])
            made[5].cancel()
        if tick.number == 90:
            detail.exempt(made[3], False)
            detail.rescore()
        if tick.number == 150:
            of_crowd.cancel()
        elif tick.number < 150:
            game.note("levels", detail.counts, of_crowd.counts, int(detail.level_of(made[9])))
        if loop.pressure:
            game.note("pressure", tick.number, loop.pressure)

    game.run(170, update)


@program(tick_rate=40)
def runs(game):
    """One recording over all four drivers, with a `break`, and jobs that outlive each run."""
    loop = game.loop
    loop.schedule.every(game.noting("tasks", "slow"), seconds=0.12)
    loop.schedule.every(lambda dt: loop.jobs.spawn(game.search, loop.tick_count, 70), ticks=6)
    loop.schedule.every(lambda dt: loop.stop(), ticks=12, phase=0, stage="after")

    def update(tick):
        game.note("ticks", tick.number, tick.inputs)

    async def run_in_asyncio():
        async for frame in loop:
            for tick in frame.ticks():
                update(tick)

    loop.run(update, lambda frame: game.work(0.01))
    loop.inputs.push("between two runs")
    game.work(3)
    asyncio.run(run_in_asyncio())
    while loop.tick_count < 36:
        frame = loop.advance(seconds=0.021)
        for tick in frame.ticks():
            update(tick)
        frame.finish()
    for frame in loop:
        if any(update(tick) or tick.number == 41 for tick in frame.ticks()):
            break
    loop.run(update)


@program(tick_rate=20)
def helpers(game):
    """A `Schedule`, a `Budget` spent by steps and a `Smooth` as parts of the world."""
    schedule, budget, drawn = Schedule(tick_rate=20), Budget(), Smooth(0.0)

    def think(grant):
        while not grant.expired():
            game.note("polls", game.loop.tick_count)

    def update(tick):
        schedule.tick()
        if tick.number == 8:
            budget.share(think)
        game.note("spent", budget.spend(steps=10).steps)
        drawn.move_to(drawn.current + 1.5)
        game.note("drawn", drawn.previous, drawn.at(0.5))

    for number in range(9):
        schedule.every(game.noting("tasks", number), ticks=3)
    budget.spawn(game.search, "alone", 45, on_done=game.noting("done", "alone"))
    game.run(14, update)


def _rival_searches(game, budget):
    for number, steps in enumerate([30, 8, 60, 15, 15, 15]):
        weight = 3 if number == 4 else 1
        budget.spawn(game.search, number, steps, weight=weight, on_done=game.noting("done", number))


@program()
def own_budget(game):
    """Rival jobs in a `Budget` of the game's own. No log holds their steps: the rules make them."""
    budget = Budget()
    _rival_searches(game, budget)
    _rival_searches(game, budget.group("nested", weight=2))

    def update(tick):
        budget.spawn(game.search, f"keyed {tick.number}", 9, key=tick.number % 3)
        budget.spend(steps=17)

    game.run(30, update)


def _menu(game):
    game.loop.random.gauss(0, 1)  # leaves a second number waiting
    if game.live:
        game.loop.jobs.spawn(squares, 3)
        game.loop.schedule.once(lambda dt: setattr(game.loop, "tick_rate", 45), ticks=4)
        game.run(11)
        game.trails.clear()


@program(before=_menu, recording={"flush_every": 0, "metadata": {"level": (3, "é"), 4: {b"x"}}})
def after_a_menu(game):
    """Begun on a loop that had ticked, run a job and used its random numbers."""
    game.note("random", round(game.loop.random.gauss(0, 1), 9))
    game.loop.schedule.every(game.noting("tasks", "slow"), seconds=0.1)
    game.loop.schedule.every(game.noting("tasks", "fourths"), ticks=4)
    _rival_searches(game, game.loop.jobs)
    game.run(20, None, lambda frame: game.work(0.013))


@program(seed=2**63 - 1, tick_rate=1000, recording={"state": None, "flush_every": 60})
def unchecked(game):
    """No `state=`, and more events than one block holds."""
    game.loop.schedule.every(lambda dt: game.note("random", game.loop.random.random()), ticks=500)
    game.run(4200)


class Weapon(enum.Enum):
    BOW = "bow"


class Speed(enum.IntEnum):
    FAST = 2


class Keys(enum.Flag):
    LEFT = 1
    JUMP = 4


class Cell(NamedTuple):
    x: int
    y: int


@dataclasses.dataclass
class Order:
    unit: int
    path: list


@dataclasses.dataclass(frozen=True, slots=True)
class Shot:
    weapon: Weapon
    at: Cell


def _show_each(game, values, states):
    """Push each value, which becomes the state. Then go through states that are no inputs."""
    shown = [None]
    game.state = lambda: shown[0]

    def update(tick):
        game.note("types", [type(value).__name__.rstrip("_") for value in tick.inputs])
        more = tick.number - len(values) - 1
        shown[0] = {"inputs": tick.inputs} if more < 0 else states[more]
        if tick.number < len(values):
            game.loop.inputs.push(values[tick.number])

    game.loop.inputs.push(values[0])
    game.run(len(values) + len(states), update)


@program()
def values(game):
    """Every kind of input and of state."""
    inputs = [
        *(None, True, 0, -(2**63), 2**64 - 1, 2**200, -(2**70), 0.1, -0.0, math.inf, math.nan),
        *(1 - 2j, "", "지도 🎲", "\udc80", b"\0\xff", bytearray(b"ab"), (), [1, (2, [3])]),
        *({"b": 1, "a": {(1, 2): None}}, {"x", "y", 3}, frozenset({(1, "a"), 2.5})),
        *(Weapon.BOW, Speed.FAST, Keys.LEFT | Keys.JUMP, Keys(0), Cell(1, 2)),
        *(Order(3, [Cell(0, 0)]), Shot(Weapon.BOW, Cell(4, 5))),
        *(np.float32(0.1), np.float64(-0.0), np.int8(-3), np.uint64(2**63), np.bool_(True)),
        *(np.complex64(1j), np.str_("text"), np.zeros((0, 3)), np.array(5, np.int32)),
        *(np.arange(6, dtype="<i2").reshape(2, 3).T, np.array([1.5, math.nan, -0.0], ">f8")),
        *(np.array([True, False]), np.array([1.5], np.float16)),
        *(list(range(40)), [0.5, -0.0, math.nan] * 5, [(n, n / 2, str(n)) for n in range(20)]),
    ]
    states = [
        *(7, "text", [], {}, Cell(1, 2), Order(1, [2]), {Weapon.BOW: 1, 5: 2}, {(1, 2): 3}),
        *({n: n for n in range(300)}, collections.deque([1, 2]), Fraction(1, 3)),
        *(collections.Counter("hello"), collections.OrderedDict(b=1, a=2)),
        *({"orders": [Order(n, [n]) for n in range(12)]}, {"cells": [Cell(1, 2)] * 12}),
        *(np.arange(5000, dtype=np.float32), {"sets": [{n, -n} for n in range(12)]}),
    ]
    _show_each(game, inputs, states)


@program()
def pygame_values(game):
    """pygame's vectors and rectangles, alone and in long lists."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from pygame import FRect, Rect, Vector2, Vector3

    inputs = [Vector2(0.1, -0.0), Vector3(1, 2, 3), Rect(-1, 2, 30, 40), FRect(0.5, 1, 2, 3.25)]
    rects = [Rect(n, -n, 300 * n, 70_000 * n) for n in range(30)]
    states = [
        {"rects": rects, "mixed": [*rects, *inputs, None], "pairs": [(1, r) for r in rects]},
        {"vectors": [Vector2(n / 3, -0.0) for n in range(30)], "nan": [Vector2(math.nan, 1)] * 9},
        {"floats": [FRect(n / 3, -0.0, 1, 1) for n in range(30)]},
    ]
    _show_each(game, inputs, states)
