"""arcade owns the loop, and advances evenframe in `on_update`.

Sixty fireflies each choose a heading once a second, two on every tick and never all at once. It
runs until closed, or for a number of ticks given as an argument.
"""

import sys

import arcade
from pyglet.math import Vec2

from evenframe import Loop
from evenframe.motion import Smooth

HOME = Vec2(320.0, 200.0)


class Firefly(arcade.SpriteCircle):
    def __init__(self, loop: Loop) -> None:
        super().__init__(6, arcade.color.AMBER)
        self.loop = loop
        self.place = Smooth(HOME)  # the simulation's; `position` is only where it is drawn
        self.think(0)
        loop.schedule.every(self.think, seconds=1)

    def think(self, dt: float) -> None:
        goal = Vec2(self.loop.random.uniform(0, 640), self.loop.random.uniform(0, 400))
        self.heading = (goal - self.place.current).normalize()

    def fly(self, dt: float) -> None:
        self.place.move_to(self.place.current + self.heading * (90 * dt))


class Meadow(arcade.Window):
    def __init__(self, ticks: int | None) -> None:
        super().__init__(640, 400, "evenframe: arcade")
        self.last_tick = ticks
        self.loop = Loop(tick_rate=30)
        self.fireflies: arcade.SpriteList[Firefly] = arcade.SpriteList()
        self.fireflies.extend([Firefly(self.loop) for _ in range(60)])

    def on_update(self, delta_time: float) -> None:
        frame = self.loop.advance(seconds=delta_time)  # also runs the last frame's jobs
        for tick in frame.ticks():
            for firefly in self.fireflies:
                firefly.fly(tick.dt)
            if tick.number == self.last_tick:
                self.loop.stop()
        for firefly in self.fireflies:
            firefly.position = firefly.place.at(frame.alpha)
        if self.loop.stopped:
            self.close()

    def on_draw(self) -> None:
        self.clear((20, 32, 46))
        self.fireflies.draw()


def main(ticks: int | None = None) -> None:
    meadow = Meadow(ticks)
    arcade.run()
    farthest = max(HOME.distance(firefly.position) for firefly in meadow.fireflies)
    print(f"{meadow.loop.tick_count} ticks; the boldest firefly moved {farthest:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
