"""raylib: evenframe owns the loop, and takes the place of `set_target_fps`.

Space makes the ball jump. It runs until closed, or for a number of ticks given as an argument.
"""

import math
import sys

import pyray

from evenframe import Loop
from evenframe.motion import Smooth

START, FLOOR, RADIUS = (40.0, 60.0), 340, 20


def main(ticks: int | None = None) -> None:
    pyray.set_trace_log_level(pyray.TraceLogLevel.LOG_WARNING)
    # Without this flag, raylib blocks for as long as its window is minimised.
    pyray.set_config_flags(pyray.ConfigFlags.FLAG_WINDOW_ALWAYS_RUN)
    pyray.init_window(640, 400, "evenframe: raylib")
    refresh_rate = pyray.get_monitor_refresh_rate(pyray.get_current_monitor())
    # end_drawing() shows the frame and then reads input, so it belongs after the wait.
    loop = Loop(tick_rate=50, max_fps=max(refresh_rate, 60), present=pyray.end_drawing)

    (x, y), speed_x, speed_y = START, 180.0, 0.0
    ball = Smooth((x, y))

    for frame in loop:
        if pyray.window_should_close():
            loop.stop()
        if pyray.is_key_pressed(pyray.KeyboardKey.KEY_SPACE):
            loop.inputs.push("jump")  # kept for the next tick, even if this frame has none

        for tick in frame.ticks():
            speed_y = -500 if "jump" in tick.inputs else speed_y + 900 * tick.dt
            x, y = x + speed_x * tick.dt, y + speed_y * tick.dt
            if y > FLOOR - RADIUS:
                y, speed_y = FLOOR - RADIUS, -0.8 * speed_y
            if not RADIUS < x < 640 - RADIUS:
                speed_x = -speed_x
            ball.move_to((x, y))
            if tick.number == ticks:
                loop.stop()

        pyray.begin_drawing()
        pyray.clear_background((20, 32, 46, 255))
        pyray.draw_rectangle(0, FLOOR, 640, 400 - FLOOR, pyray.DARKGRAY)
        pyray.draw_circle_v(ball.at(frame.alpha), RADIUS, pyray.ORANGE)
        pyray.draw_text(f"{loop.stats().fps:.0f} fps", 10, 10, 20, pyray.LIGHTGRAY)

    pyray.close_window()
    print(f"{loop.tick_count} ticks; the ball moved {math.dist(START, (x, y)):.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
