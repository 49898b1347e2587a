"""Fixed and variable ticking side by side. An object chooses by where it registers.

The ball is physics, so it wants the same dt every time. The spinner is decoration, so it wants
every frame, and keeps turning while the game is paused.
"""

from evenframe import Loop


class Ball:
    height, speed = 10.0, 0.0

    def fall(self, dt: float) -> None:
        self.speed -= 9.8 * dt
        self.height += self.speed * dt


class Spinner:
    degrees = 0.0

    def turn(self, dt: float) -> None:
        self.degrees += 360 * dt


def play(fps: int) -> None:
    loop, ball, spinner = Loop(tick_rate=50, max_fps=fps), Ball(), Spinner()
    loop.schedule.every(ball.fall)
    loop.frame_schedule.every(spinner.turn)

    # A pause of 0.3 real seconds, which only the frame schedule can end.
    loop.frame_schedule.once(lambda dt: setattr(loop, "paused", True), seconds=0.1)
    loop.frame_schedule.once(lambda dt: setattr(loop, "paused", False), seconds=0.4)
    loop.schedule.once(lambda dt: loop.stop(), seconds=0.5)
    loop.run()
    print(f"{fps:3} fps: ball at {ball.height!r} m, spinner at {spinner.degrees:.0f} degrees")


play(30)
play(144)
