"""Panda3D owns the loop, and advances evenframe in a task.

A moon orbits under gravity, which stays stable because `dt` is fixed. P pauses. It runs until
closed, or for a number of ticks given as an argument.
"""

import sys

from direct.showbase.ShowBase import ShowBase
from direct.task.Task import Task
from panda3d.core import Vec3, loadPrcFileData

from evenframe import Loop
from evenframe.motion import Smooth

START = Vec3(5, 0, 0)


def main(ticks: int | None = None) -> None:
    loadPrcFileData("", "window-title evenframe: Panda3D\nwin-size 640 400")
    loadPrcFileData("", "audio-library-name null")
    base = ShowBase()
    base.disableMouse()
    base.setBackgroundColor(0.08, 0.13, 0.18)
    base.camera.setPos(0, -22, 7)
    base.camera.lookAt(0, 0, 0)
    base.loader.loadModel("models/smiley").reparentTo(base.render)
    moon = base.loader.loadModel("models/frowney")
    moon.reparentTo(base.render)
    moon.setScale(0.5)

    loop = Loop(tick_rate=60)
    position, velocity = Vec3(START), Vec3(0, 5, 0)
    drawn = Smooth(position)

    def advance(task: Task) -> int:
        nonlocal position, velocity
        frame = loop.advance(seconds=base.clock.dt)
        for tick in frame.ticks():
            velocity -= position * (160 * tick.dt / position.length() ** 3)
            position += velocity * tick.dt
            drawn.move_to(position)
            if tick.number == ticks:
                loop.stop()
        moon.setPos(drawn.at(frame.alpha))
        if loop.stopped:
            base.taskMgr.stop()
        return task.cont

    def toggle_pause() -> None:
        loop.paused = not loop.paused

    base.accept("p", toggle_pause)
    base.exitFunc = lambda: report(loop, position)
    base.taskMgr.add(advance, "evenframe", sort=10)  # after events (0), before drawing (50)
    base.run()
    base.userExit()


def report(loop: Loop, position: Vec3) -> None:
    print(f"{loop.tick_count} ticks; the moon moved {(position - START).length():.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
