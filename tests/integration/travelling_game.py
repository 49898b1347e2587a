"""A small game whose files go between systems and builds: `travelling_game.py VERB FILE`.

It prints where it ended. It reaches every part through a bare `import evenframe`.
"""

import json
import sys

import evenframe


def count_to(number):
    yield from range(number)
    return number


class World:
    def __init__(self, loop):
        self.name, self.gold, self.x, self.keys = "숲 é\r\n", 0, 0.0, set()
        self.random, self.jobs = loop.random, loop.jobs
        loop.schedule.every(self.walk, ticks=3)
        loop.schedule.group("mine").every(self.dig, seconds=0.1)

    def walk(self, dt):
        self.x += dt * self.random.random()

    def dig(self, dt):
        self.jobs.spawn(count_to, self.random.randrange(50), deliver_in=9, on_done=self.earn)

    def earn(self, gold):
        self.gold += gold

    def update(self, tick):
        self.keys.update(tick.inputs)

    def state(self):
        return {"name": self.name, "gold": self.gold, "x": self.x, "keys": sorted(self.keys)}


def main(verb, path):
    loop = evenframe.Loop(max_fps=240, seed=1 if verb in ("record", "save") else 2)
    loop.speed = 4
    if verb in ("record", "play"):
        with getattr(evenframe.replay, verb)(loop, path, state=lambda: world.state()):
            world = World(loop)
            loop.inputs.push(verb)
            loop.run(world.update, ticks=60)
    else:
        if verb == "save":
            world = World(loop)
            loop.inputs.push(verb)
            loop.run(world.update, ticks=30)
            evenframe.saving.save(loop, world, path)
        else:
            world = evenframe.saving.load(loop, path)
        loop.run(world.update, ticks=30)
    print(json.dumps({"tick": loop.tick_count, **world.state()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
