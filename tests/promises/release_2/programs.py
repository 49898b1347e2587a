"""The programs of the files beside it, which release 2 wrote with `python programs.py write FOLDER`.

`python programs.py NAME FOLDER` opens one file, and prints what `outcomes.json` has for it.
"""

import io
import json
import queue
import random
import sys
import types
import weakref
import zlib
from contextlib import redirect_stdout
from pathlib import Path

from busy_game import Game

from evenframe import Budget, Loop, replay, saving
from evenframe.testing import FakeClock

NOBODY = object()


def expect_broken(error):
    if type(error) is not KeyError:
        raise error


def new_loop(seed, mode="unpaced"):
    loop = Loop(10, mode=mode, seed=seed, clock=FakeClock(), on_error=expect_broken)
    loop.jobs.steps_per_tick = 8
    return loop


def random_save(path, seed, calm):
    """A calm game goes on exactly. In a busy one the jobs may be served in another order."""
    loop = new_loop(seed)
    if WRITING:
        game = Game(loop, calm)
        loop.run(game.update, ticks=70)
        saving.save(loop, game, path)
    else:
        game = saving.load(loop, path)
    print(game.sum, game.readings(), loop.jobs.pending, len(loop.schedule.tasks()))
    loop.run(game.update, ticks=30)
    print(loop.tick_count, game.sum if calm else "")


def recording(path, make, ticks, *, seeks=True):
    """Play from the start, and from each keyframe."""
    if WRITING:
        world = make(new_loop(1))
        more = {"world": world, "keyframe_every": 25} if seeks else {}
        with replay.record(world.loop, path, state=lambda: world.sum, **more):
            world.loop.run(world.update, ticks=ticks)
        return print({(world.loop.tick_count, world.sum)})
    endings = set()
    for goal in (None, *replay.info(path).keyframes):
        world = make(new_loop(1))
        more = {"world": world} if seeks else {}
        with replay.play(world.loop, path, state=lambda: world.sum, **more) as playback:
            if goal is not None:
                playback.seek(goal)
            world.loop.run(world.update)
        endings.add((world.loop.tick_count, world.sum))
    return print(endings)


def shifted_game(seed):
    def make(loop):
        loop.random.seed(seed)
        return Game(loop, calm=False)

    return make


class Chase:
    """A `Budget` of the game's own, under overload. No log holds its steps: the rules make them."""

    def __init__(self, loop, timed):
        self.loop, self.sum, self.clock = loop, 0, FakeClock() if timed else None
        self.budget = Budget(self.clock)
        self.groups = [self.budget, self.budget.group("far", weight=2), self.budget.group("few")]
        self.groups[2].max_started = 2
        dice = random.Random(2)
        self.sizes = [dice.choice([5, 5, 5, 20, 90, 400, 10**9]) for _ in range(45)]

    def note(self, *what):
        self.sum = zlib.crc32(ascii((self.loop.tick_count, what)).encode(), self.sum)

    @saving.resumable
    def search(self, who, size):
        for _ in range(size):
            if self.clock:
                self.clock.advance(seconds=0.0002)
            self.note(who)
            yield
        return who

    @saving.resumable
    def scout(self, size):
        return (yield from self.search("scout", size))

    def update(self, tick):
        for who, size in enumerate(self.sizes):
            if (who + tick.number) % 9 == 0:
                group, weight = self.groups[who % 5 % 3], 1 + 3 * (who % 7 == 0)
                group.spawn(self.search, who, size, key=who, weight=weight, on_done=self.note)
        if tick.number % 20 == 1:
            self.budget.spawn(self.scout, 10**9 if tick.number < 70 else 30).weight = 1.5
        if self.clock:
            self.budget.spend(seconds=0.008)
        else:
            self.budget.spend(steps=60)


class Speed(float):
    pass


class Title(str):
    pass


class Blob(bytes):
    pass


class Thing:
    def name(self):
        return "thing"


def describe(thing):
    return type(thing).__name__


def rare_kinds(path):
    """The kinds that `save_1` lacks."""
    loop = new_loop(1)
    if WRITING:
        thing, stack, line = Thing(), queue.LifoQueue(), queue.Queue()
        stack.put(1), stack.put(2), line.put(3)
        world = [
            thing, stack, line, weakref.WeakKeyDictionary({thing: 4}),
            weakref.WeakValueDictionary({5: thing}), weakref.WeakMethod(thing.name),
            types.MethodType(describe, thing), NOBODY, Speed(1.5), Title("é"), Blob(b"b"),
        ]  # fmt: skip
        saving.save(loop, world, path)
    else:
        world = saving.load(loop, path)
    thing, stack, line, by_key, by_value, method, bound, marker, *values = world
    print(stack.get(), line.get(), by_key[thing], by_value[5] is thing, method()(), bound())
    print(marker is NOBODY, [(describe(one), ascii(one)) for one in values])


def pygame_kinds(path):
    import pygame

    from evenframe.hosts.pygame import Controls

    loop = new_loop(1)
    if WRITING:
        controls, group, sprite = Controls(loop), pygame.sprite.Group(), pygame.sprite.Sprite()
        sprite.rect = pygame.Rect(1, 2, 3, 4)
        group.add(sprite)
        pygame.display.init()
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_a, scancode=4))
        for frame in loop:
            for _ in controls.ticks(frame, pygame.event.get(pygame.KEYDOWN)):
                loop.stop()
        values = [
            pygame.Vector2(1, 2), pygame.Vector3(1, 2, 3), pygame.FRect(0.5, 1, 2, 3),
            pygame.Color(1, 2, 3, 4), pygame.event.Event(pygame.USEREVENT, a=1),
        ]  # fmt: skip
        world = [controls, group, pygame.key.get_pressed(), values]
        saving.save(loop, world, path)
    else:
        world = saving.load(loop, path)
    controls, group, keys, values = world
    pygame.display.init()
    print(bool(controls.keys[pygame.K_a]), [tuple(one.rect) for one in group], keys[pygame.K_a])
    print([tuple(one) for one in values[:4]], values[4].a)


PROGRAMS = {
    "calm_1.save": lambda path: random_save(path, 1, calm=True),
    "calm_2.save": lambda path: random_save(path, 2, calm=True),
    "busy_3.save": lambda path: random_save(path, 3, calm=False),
    "busy_4.save": lambda path: random_save(path, 4, calm=False),
    "rare_kinds.save": rare_kinds,
    "pygame_kinds.save": pygame_kinds,
    "busy_5.replay": lambda path: recording(path, shifted_game(5), 90),
    "busy_6.replay": lambda path: recording(path, shifted_game(6), 90),
    "counted_budget.replay": lambda path: recording(path, lambda loop: Chase(loop, False), 110),
    "timed_budget.replay": lambda path: recording(
        path, lambda loop: Chase(loop, True), 200, seeks=False
    ),
}

WRITING, FOLDER = sys.argv[1] == "write", Path(sys.argv[2])
outcomes = {}
for name in PROGRAMS if WRITING else sys.argv[1].split(","):
    with redirect_stdout(io.StringIO()) as printed:
        PROGRAMS[name](FOLDER / name)
    outcomes[name] = printed.getvalue()
print(json.dumps(outcomes, indent=1))
