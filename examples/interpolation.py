"""Smooth movement from slow ticks: interpolation and prediction, side by side.

A ball bounces between two walls at 10 ticks a second, and is drawn at 60 frames a second.
"""

from itertools import pairwise

from evenframe import Loop
from evenframe.motion import Smooth, predict

WALL = 100.0
TICK_RATE = 10


def main() -> None:
    loop = Loop(tick_rate=TICK_RATE, max_fps=60)
    x, velocity = 0.0, 130.0  # pixels, and pixels a second
    ball = Smooth(x)
    drawn: dict[str, list[float]] = {"last tick": [], "interpolated": [], "predicted": []}

    for frame in loop:
        for tick in frame.ticks():
            x += velocity * tick.dt
            if not 0 <= x <= WALL:
                x, velocity = min(max(x, 0), WALL), -velocity
            ball.move_to(x)

        drawn["last tick"].append(x)
        drawn["interpolated"].append(ball.at(frame.alpha))
        drawn["predicted"].append(predict(x, velocity, frame.alpha / TICK_RATE))
        if loop.time >= 1.5:
            loop.stop()

    print(f"{'drawn at':14}{'frames that moved':>19}{'largest step':>14}{'into the wall':>15}")
    for name, places in drawn.items():
        steps = [abs(after - before) for before, after in pairwise(places)]
        moved = sum(step > 0 for step in steps) / len(steps)
        print(f"{name:14}{moved:19.0%}{max(steps):11.1f} px{max(0, max(places) - WALL):12.1f} px")


if __name__ == "__main__":
    main()
