"""After random operations, each way of going back gives the state from before.

The ways are undoing, restoring, forking and loading. The game then goes on as an unbroken one.
`--long` tries many more seeds.
"""

import random
from collections import deque
from functools import partial

import pytest

from evenframe import Loop, saving, script
from evenframe.testing import FakeClock

pytest.importorskip("msgspec")
from evenframe.net import Session

PERIODS = [
    {},
    {"ticks": 3},
    {"ticks": 2.5},
    {"seconds": 0.25},
    {"seconds": 0.7},
    {"seconds": 1 / 3},
]
DELAYS = [{"ticks": 1}, {"ticks": 7}, {"seconds": 0.11}, {"seconds": 0.9}]
TICKS = 60


@saving.resumable
def total(size):
    yield from range(size)
    return size


class Game:
    """Few tasks, scripts and jobs are at hand, so that each meets many operations."""

    def __init__(self, loop):
        self.loop, self.log, self.names, self.x = loop, [], 0, 0.0
        self.scopes = [loop.schedule, loop.schedule.group("slow")]
        self.scopes[1].time_scale = 0.7  # so that its time falls between the ticks
        self.tasks, self.scripts, self.jobs = deque(maxlen=4), deque(maxlen=3), deque(maxlen=6)

    def note(self, *what):
        self.log.append(repr((self.loop.tick_count, *what)))

    def readings(self):
        return [
            [(task.paused, task.remaining, task.why()) for task in self.tasks],
            [(one.done, one.paused, one.why()) for one in self.scripts],
            [(group.paused, group.time_scale) for group in self.scopes[1:]],
            (self.loop.tick_count, self.loop.time, len(self.loop.schedule.tasks()), self.x),
            (self.loop.jobs.pending, len(self.log)),
        ]

    def update(self, tick):
        dice = self.loop.random
        self.note(self.readings())
        if tick.number % 8 == 0:  # files each task again, which shows what its fields have kept
            for task in self.loop.schedule.tasks():
                task.paused = True
        elif tick.number % 8 == 1:
            for task in self.loop.schedule.tasks():
                task.paused = False
        for _ in range(4 + len(tick.inputs)):  # so a wrong guess takes another way
            self.names += 1
            act = dice.choice(
                [self.add_task, *[self.change_task] * 2, self.use_script, self.use_job]
            )
            try:
                (act if dice.random() < 0.9 else self.use_group)(
                    dice, partial(self.note, self.names)
                )
            except (RuntimeError, ValueError) as error:  # such as adding to a group that has ended
                self.note(str(error))

    def add_task(self, dice, note):
        scope = dice.choice(self.scopes)
        order = dice.choice(
            [{}, {"priority": 1}, {"stage": "after"}, {"name": "a"}, {"after": "a"}]
        )
        if len(self.tasks) == self.tasks.maxlen and dice.random() < 0.7:
            self.tasks[0].cancel()
        match dice.randrange(4):
            case 0:
                self.tasks.append(scope.once(note, **dice.choice(DELAYS), **order))
            case 1:
                self.tasks.append(scope.repeat(note, **dice.choice(DELAYS), times=3))
            case _:
                self.tasks.append(scope.every(note, **dice.choice(PERIODS), **order))

    def change_task(self, dice, note):
        for task in dice.sample(self.tasks, min(1, len(self.tasks))):
            pause = partial(setattr, task, "paused", not task.paused)
            reschedule = partial(task.reschedule, **dice.choice(DELAYS))
            dice.choice([task.wake, task.wake, task.restart, reschedule, pause, pause])()

    def use_group(self, dice, note):
        scope, roll = dice.choice(self.scopes), dice.random()
        if scope is self.loop.schedule or roll < 0.1:
            self.scopes = [self.scopes[0], *self.scopes[1:][-2:], scope.group(str(self.names))]
        elif roll < 0.2:
            scope.cancel()
        elif roll < 0.6:
            scope.paused = not scope.paused
        else:
            scope.time_scale = dice.choice([0, 0.5, 1, 1 / 3, 2])

    def use_script(self, dice, note):
        roll = dice.random()
        if not self.scripts or roll < 0.2:
            self.scripts.append(dice.choice(self.scopes).start(self.live, note))
        elif roll < 0.25:
            dice.choice(self.scripts).cancel()
        else:
            one = dice.choice(self.scripts)
            one.paused = not one.paused

    @saving.resumable
    async def live(self, note):
        dice = self.loop.random
        for step in range(4):
            match dice.randrange(6):
                case 0:
                    await script.tween(self, "x", to=step, seconds=0.35)
                case 1:
                    note(await self.loop.jobs.spawn(total, 3, deliver_in=2))
                case 2:
                    note(await script.first(script.wait(seconds=0.4), script.wait(ticks=3)))
                case _:
                    await script.wait(**dice.choice(DELAYS))
            note(step)

    def use_job(self, dice, note):
        if self.jobs and dice.random() < 0.4:
            dice.choice(self.jobs).cancel()
            return
        deliver_in = 8 - self.loop.tick_count % 8  # so that many are due on one tick
        more = dice.choice([{}, {}, {"key": 1}, {"owner": self.scopes[-1]}])
        self.jobs.append(
            self.loop.jobs.spawn(total, 5, deliver_in=deliver_in, on_done=note, **more)
        )


def new_loop(seed, mode="unpaced"):
    return Loop(10, mode=mode, seed=seed, clock=FakeClock())


def played(game, ticks):
    game.loop.run(game.update, ticks=ticks)
    return game.log


def check_restore_fork_and_load(seed, path):
    expected, game = played(Game(new_loop(seed)), TICKS), Game(new_loop(seed))
    first = random.Random(seed).randrange(10, TICKS - 15)
    played(game, first)
    before = game.readings()
    snapshot = saving.snapshot(game.loop, game)
    saving.save(game.loop, game, path)
    _, forked = saving.fork(game.loop, game)
    game.loop.inputs.push("another way")
    played(game, 9)
    snapshot.restore()
    for copy in (game, forked, saving.load(new_loop(0), path)):
        assert copy.readings() == before
        assert played(copy, TICKS - first) == expected


def check_undo(seed):
    """Each of two peers hears late of the other's inputs, and so undoes ticks again and again."""
    games = [Game(new_loop(seed, "interpolated")) for _ in range(2)]
    sessions = [
        Session(game.loop, players=2, local=me, world=game, input_delay=0)
        for me, game in enumerate(games)
    ]
    dice, under_way, inputs, undone = random.Random(seed), deque([[], [], []]), {}, 0
    while min(session.confirmed_tick for session in sessions) < TICKS:
        for sender, datagram in under_way.popleft():
            sessions[1 - sender].receive(sender, datagram)
        under_way.append([])
        for me, (game, session) in enumerate(zip(games, sessions, strict=True)):
            if dice.random() < 0.15:
                game.loop.inputs.push(me)
            game.loop.clock.advance(seconds=0.1)
            for tick in game.loop.advance(seconds=0.1).ticks():
                game.update(tick)
                undone += tick.resimulating
                if me == 0:
                    inputs[tick.number] = tick.inputs
            under_way[-1] += [(me, datagram) for _, datagram in session.outgoing()]
    unbroken = Game(new_loop(games[0].loop.seed))
    for number in range(1, TICKS + 1):
        for value in inputs[number]:
            unbroken.loop.inputs.push(value)
        played(unbroken, 1)
    assert undone
    for game in games:
        assert game.log[: len(unbroken.log)] == unbroken.log


@pytest.mark.parametrize("seed", range(4))
def test_restoring_forking_and_loading_give_the_state_from_before(seed, long, tmp_path):
    for each in range(seed, 800 if long else 4, 4):
        check_restore_fork_and_load(each, tmp_path / "game.save")


@pytest.mark.parametrize("seed", range(3))
def test_undone_ticks_leave_nothing_behind(seed, long):
    for each in range(seed, 300 if long else 3, 3):
        check_undo(each)
