"""Bullet time for one group: the enemies slow down, and the player does not."""

from dataclasses import dataclass

from evenframe import Loop


@dataclass
class Fighter:
    metres: float = 0.0
    shots: int = 0

    def run(self, dt: float) -> None:
        self.metres += 5 * dt

    def shoot(self, dt: float) -> None:
        self.shots += 1


loop = Loop(mode="unpaced")
player, enemy = Fighter(), Fighter()
enemies = loop.schedule.group("enemies")
for scope, fighter in ((loop.schedule, player), (enemies, enemy)):
    scope.every(fighter.run)  # every tick even when slowed, so motion stays smooth
    scope.every(fighter.shoot, seconds=0.25)  # follows the group's own time


def report(dt: float) -> None:
    print(f"{loop.time:.0f} s: player {player.metres:4.1f} m and {player.shots:2} shots,", end=" ")
    print(f"enemy {enemy.metres:4.1f} m and {enemy.shots} shots")


loop.schedule.every(report, seconds=1, phase=0, stage="after")
loop.schedule.once(lambda dt: setattr(enemies, "time_scale", 0.25), seconds=1)
loop.schedule.once(lambda dt: setattr(enemies, "time_scale", 1), seconds=3)
loop.schedule.once(lambda dt: loop.stop(), seconds=4)
loop.run()
