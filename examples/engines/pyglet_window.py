"""pyglet owns the loop, and advances evenframe once a frame.

The hunter picks a new goal twice a second, and a click gives it one. It runs until closed, or for
a number of ticks given as an argument.
"""

import sys

import pyglet
from pyglet.math import Vec2

from evenframe import Loop
from evenframe.motion import Smooth


def main(ticks: int | None = None) -> None:
    window = pyglet.window.Window(640, 400, caption="evenframe: pyglet")
    marker = pyglet.shapes.Star(0, 0, 12, 5, 5, color=(120, 200, 255))
    hunter = pyglet.shapes.Circle(0, 0, 18, color=(255, 165, 0))

    loop = Loop(tick_rate=20)  # few ticks, and still smooth
    start = position = Vec2(40.0, 40.0)
    goal = Vec2(500.0, 300.0)
    drawn = Smooth(position)

    def think(dt: float) -> None:
        nonlocal goal
        goal = Vec2(loop.random.uniform(100, 620), loop.random.uniform(100, 380))

    loop.schedule.every(think, seconds=0.5)

    def on_frame(dt: float) -> None:
        nonlocal goal, position
        frame = loop.advance(seconds=dt)
        for tick in frame.ticks():
            if tick.inputs:
                goal = Vec2(*tick.inputs[-1])
            position += (goal - position) * (3 * tick.dt)
            drawn.move_to(position)
            if tick.number == ticks:
                loop.stop()
        marker.position, hunter.position = goal, drawn.at(frame.alpha)
        window.draw(dt)  # calls on_draw, and flips
        frame.finish()  # jobs run here, once the picture is out
        if loop.stopped:
            pyglet.app.exit()

    @window.event
    def on_mouse_press(x: int, y: int, button: int, modifiers: int) -> None:
        loop.inputs.push((x, y))

    @window.event
    def on_draw() -> None:
        window.clear()
        marker.draw()
        hunter.draw()

    @window.event
    def on_close() -> None:
        pyglet.clock.unschedule(on_frame)  # a closed window cannot be drawn

    pyglet.clock.schedule_interval(on_frame, 1 / 60)
    pyglet.app.run(None)  # None: on_frame does the drawing
    print(f"{loop.tick_count} ticks; the hunter moved {position.distance(start):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
